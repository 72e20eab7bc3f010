//! `dns-change`: once for each settled change, after the file is right.

use std::{convert::Infallible, path::Path, time::Duration};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::Cause,
    settings::Settings,
};
use resolvkeep_host::{
    config::ConfigSources,
    error::is_failure,
    file, resolved, state,
    watch::{Interest, Watcher, alarm::Alarm, mounts},
};
use tokio::time::{sleep, timeout};

use super::{events::Event, queue::Queue, record::Record};
use crate::inspect::{Survey, settings_and_daemon};

/// Longer than the gaps in a script's writes, and than our own repair.
const SETTLE: Duration = Duration::from_millis(150);
/// A file that never rests is reported all the same.
const MOST_SETTLES: u32 = 20;
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub async fn follow(
    sources: &ConfigSources,
    settings: &Settings,
    queue: &Queue<'_>,
    record: &Record,
) -> Infallible {
    let alarm = Alarm::default();
    let mut watcher = Watcher::new(alarm.clone());
    mounts::watch(alarm.clone());
    loop {
        let settings = match settings_and_daemon(sources) {
            Ok((current, _)) => current,
            Err(error) => {
                tracing::debug!("keeping the settings from our start: {error}");
                settings.clone()
            }
        };
        let survey = Survey::inspect(sources, &settings);
        let mut interests = survey.file_interests();
        interests.push(Interest::at(resolved::UPLINKS, Cause::Resolved));
        // The daemon can end a failure without writing the file, as by configuring resolved. Its
        // status changes then.
        interests.extend(
            sources
                .state(&settings)
                .map(|directory| Interest::at(directory.path(state::STATUS), Cause::State)),
        );
        if watcher.watch(interests) {
            continue;
        }

        let checksum = checksum(&survey);
        let is_news = checksum.is_some() && checksum != record.with(|announced| announced.dns);
        if is_news && is_right(&survey) {
            record.with(|announced| announced.dns = checksum);
            queue.push(Event::dns_change());
        }
        // No event tells us when a file can be read again.
        let must_poll = watcher.warning().is_some()
            || checksum.is_none()
            || survey.observation.has_failed_read();

        // While we hold the file open, a mount on it cannot be undone.
        drop(survey);
        if must_poll {
            sleep(POLL_INTERVAL).await;
            continue;
        }
        let mut causes = alarm.next_causes().await;
        for _ in 0..MOST_SETTLES {
            match timeout(SETTLE, alarm.next_causes()).await {
                Ok(more) => causes = causes.with(more),
                Err(_) => break,
            }
        }
        if causes.has(Cause::Mounts) {
            watcher.invalidate();
        }
    }
}

/// Changes with the file's text and, where lookups go to systemd-resolved, with its servers.
/// `None` if those could not be read.
fn checksum(survey: &Survey) -> Option<u32> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(survey.text());
    if survey.asks_resolved() {
        match file::read(Path::new(resolved::UPLINKS)) {
            Ok(uplinks) => hasher.update(&uplinks),
            Err(error) if is_failure(&error) => return None,
            Err(error) => tracing::debug!("cannot read {}: {error}", resolved::UPLINKS),
        }
    }
    Some(hasher.finalize())
}

/// With no daemon, nobody will make the file right, so scripts must not wait for that.
pub fn is_right_or_has_no_daemon(sources: &ConfigSources) -> bool {
    match settings_and_daemon(sources) {
        Ok((settings, Some(_))) => is_right(&Survey::inspect(sources, &settings)),
        _ => true,
    }
}

/// Another program's file may stay unreadable, and must not keep scripts from their events.
fn is_right(survey: &Survey) -> bool {
    let is_obstacle = |finding: &Finding| finding.is_failure() && finding.code != Code::ReadFailed;
    survey.observation.file.is_ok() && !survey.findings().iter().any(is_obstacle)
}
