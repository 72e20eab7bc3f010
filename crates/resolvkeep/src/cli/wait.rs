//! `wait`: block until names can be resolved.

use std::time::{Duration, Instant};

use anyhow::bail;
use resolvkeep_core::{
    finding::{Code, Finding},
    lookup,
    role::{self, Role},
    status::Snapshot,
    text,
};

use super::Verdict;
use crate::{
    host::{bus, config::Sources, dns, nm},
    survey::{Survey, settings_and_daemon},
};

const INTERVAL: Duration = Duration::from_millis(100);
const DNS_PATIENCE: Duration = Duration::from_millis(500);

pub fn wait(
    sources: &Sources,
    timeout: Option<Duration>,
    name: Option<String>,
) -> anyhow::Result<Verdict> {
    let started = Instant::now();
    loop {
        let (settings, daemon) = settings_and_daemon(sources)?;
        let view = if settings.is_system_file() {
            bus::ask_once(nm::ask)
        } else {
            None
        };
        let survey = Survey::inspect(sources, &settings);
        let obstacle = obstacle(&survey, daemon.as_ref(), view.unwrap_or(Ok(None)))
            .or_else(|| unresolved(&survey, name.as_deref()?));
        match (obstacle, timeout) {
            (None, _) => return Ok(Verdict::Fine),
            (Some(why), Some(limit)) if started.elapsed() >= limit => {
                bail!("gave up after {} s: {why}", limit.as_secs_f64())
            }
            (Some(why), _) => tracing::debug!("waiting: {why}"),
        }
        std::thread::sleep(INTERVAL);
    }
}

/// An error in `nm` means that it is on the bus, and not yet or no longer answering.
fn obstacle(
    survey: &Survey,
    daemon: Option<&Snapshot>,
    nm: zbus::Result<Option<nm::View>>,
) -> Option<String> {
    if let Some(failure) = survey.findings().into_iter().find(Finding::is_failure) {
        return Some(failure.to_string());
    }
    let is_connecting = nm
        .as_ref()
        .map_or(true, |it| it.as_ref().is_some_and(|it| it.is_connecting));
    let rc_manager = nm.ok().flatten().map(|view| view.rc_manager);
    let claim_was_refused =
        daemon.is_some_and(|it| it.warnings.iter().any(|it| it.code == Code::ClaimFailed));
    let facts = role::Facts {
        claim_was_refused,
        ..survey.role_facts(rc_manager)
    };
    let (role, _) = role::decide(&facts);

    let claim_is_coming = daemon.is_some() && role == Role::Claimed && !survey.nm.drop_in.exists;
    let claim_is_unread = survey.nm.drop_in.exists && rc_manager.is_some_and(|it| it.writes());
    if claim_is_coming || claim_is_unread {
        return Some("the claim on NetworkManager's file is not settled".into());
    }
    let expects_upstream = role.follows_networkmanager() || is_connecting;
    let (_, upstreams) = survey.servers_and_upstreams();
    if expects_upstream
        && upstreams.is_empty()
        && survey
            .forwarders(survey.text())
            .is_none_or(|it| it.is_empty())
    {
        return Some("the file has no upstream server yet".into());
    }
    // After a reboot, what we hold is from the network before.
    (is_connecting && !upstreams.is_empty() && !text::has_own_server(survey.text()))
        .then(|| "the file has only held servers, and NetworkManager is still connecting".into())
}

fn unresolved(survey: &Survey, name: &str) -> Option<String> {
    let pin = (*survey.rules.pins.first()?).into();
    let deadline = Instant::now() + DNS_PATIENCE;
    let names = lookup::candidates(name, survey.text());
    let answer = match bus::block_on(dns::search(&pin, &names, deadline)) {
        Ok(search) => search.answer,
        Err(error) => return Some(format!("cannot ask {pin}: {error}")),
    };
    (!answer.is_found()).then(|| format!("{pin} has no address for {name} ({answer})"))
}
