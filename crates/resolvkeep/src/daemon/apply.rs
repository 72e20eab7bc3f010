//! `apply`: one repair, with no daemon.

use std::time::{Duration, Instant};

use resolvkeep_core::{
    escape::escape_path, finding::Finding, role::Role, settings::Settings, text,
};
use resolvkeep_host::{bus::block_on, config::ConfigSources, state::LockError};
use resolvkeep_keeper::{
    Goal,
    texts::hold::{Hold, UpstreamSources, networkmanagers_offer},
};

use super::settings::writable_settings;
use crate::{
    console::{Verdict, diff::diff, print},
    daemon,
    inspect::Survey,
    log,
};

/// How long a running daemon gets to make the file right.
const DAEMON_TIMEOUT: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(50);

pub fn apply(sources: &ConfigSources) -> anyhow::Result<Verdict> {
    let settings = writable_settings(sources)?;
    match sources.state(&settings).map(|state| state.lock()) {
        Some(Err(LockError::HeldBy(pid))) => {
            tracing::info!("the daemon with pid {pid} keeps the file, so we leave it to that");
            wait_for_the_daemon(sources, &settings);
        }
        // The file matters more than a lock that cannot be had.
        lock => {
            if let Some(Err(error)) = &lock {
                tracing::debug!("going on without a lock: {error}");
            }
            block_on(daemon::run_once(sources, &settings, Goal::Apply))??;
        }
    }
    let after = Survey::inspect(sources, &settings);
    let mut findings = after.findings();
    findings.extend(
        after
            .link_left_alone()
            .filter(|finding| !findings.contains(finding)),
    );
    let findings = settings.without_ignored(findings);
    findings.iter().for_each(log::warning);
    Ok(Verdict::fine_if(!findings.iter().any(Finding::is_failure)))
}

fn wait_for_the_daemon(sources: &ConfigSources, settings: &Settings) {
    let deadline = Instant::now() + DAEMON_TIMEOUT;
    let is_wrong = || {
        Survey::inspect(sources, settings)
            .findings()
            .iter()
            .any(Finding::is_failure)
    };
    while is_wrong() && Instant::now() < deadline {
        std::thread::sleep(INTERVAL);
    }
}

pub fn dry_run(sources: &ConfigSources) -> anyhow::Result<Verdict> {
    let settings = sources.load_to_pin()?;
    let survey = Survey::inspect(sources, &settings);
    if let Err(unusable) = &survey.observation.file {
        return Err(unusable.clone().into());
    }
    if let Some(link) = survey.link_left_alone() {
        log::warning(&link);
        return Ok(Verdict::fine_if(survey.is_in_order()));
    }
    let mut hold = Hold::default();
    if let Some(state) = sources.state(&settings) {
        hold.last_seen = state.load(&survey.rules)?.last_seen;
    }
    let believed = survey.observation.trusted_bytes();
    let from = UpstreamSources {
        latest: &believed,
        networkmanager: networkmanagers_offer(survey.observation.nm(), Role::Repairing),
        file: &believed,
    };
    let (text, hold) = hold.update(Instant::now(), &from, &settings, &survey.rules);
    let pinned = text::pin(&text, &survey.rules, &hold.last_seen);
    if pinned != survey.text() {
        let path = escape_path(&settings.resolv_conf);
        print(format!(
            "--- {path}\n+++ {path}\n{}",
            diff(survey.text(), &pinned)
        ))?;
    }
    Ok(Verdict::Fine)
}
