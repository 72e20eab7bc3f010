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

use super::{Verdict, status::settings_and_daemon};
use crate::{
    host::{
        bus::{Bus, block_on},
        config::Sources,
        dns, nm,
    },
    survey::Survey,
};

const INTERVAL: Duration = Duration::from_millis(50);
const DNS_PATIENCE: Duration = Duration::from_millis(500);

pub fn wait(
    sources: &Sources,
    timeout: Option<Duration>,
    name: Option<String>,
) -> anyhow::Result<Verdict> {
    let started = Instant::now();
    block_on(async {
        let mut bus = None;
        loop {
            let (settings, daemon) = settings_and_daemon(sources)?;
            let view = if settings.is_system_file() { ask_nm(&mut bus).await } else { Ok(None) };
            let survey = Survey::inspect(sources, &settings);
            let obstacle = obstacle(&survey, daemon.as_ref(), view)
                .or_else(|| unresolved(&survey, name.as_deref()?));
            match (obstacle, timeout) {
                (None, _) => return Ok(Verdict::Fine),
                (Some(why), Some(limit)) if started.elapsed() >= limit => {
                    bail!("gave up after {} s: {why}", limit.as_secs_f64())
                }
                (Some(why), _) => tracing::debug!("waiting: {why}"),
            }
            tokio::time::sleep(INTERVAL).await;
        }
    })?
}

/// An error means that it is on the bus, and not yet or no longer answering.
async fn ask_nm(bus: &mut Option<Bus>) -> Result<Option<nm::View>, ()> {
    if bus.is_none() {
        *bus = Bus::connect().await.ok();
    }
    let Some(connected) = bus.take() else { return Ok(None) };
    let view = nm::ask(&connected).await.map_err(drop)?;
    *bus = Some(connected);
    Ok(view)
}

fn obstacle(
    survey: &Survey,
    daemon: Option<&Snapshot>,
    nm: Result<Option<nm::View>, ()>,
) -> Option<String> {
    if let Some(failure) = survey.findings().into_iter().find(Finding::is_failure) {
        return Some(failure.to_string());
    }
    let is_connecting =
        nm.as_ref().map_or(true, |it| it.as_ref().is_some_and(|it| it.is_connecting));
    let rc_manager = nm.ok().flatten().map(|view| view.rc_manager);
    let claim_was_refused =
        daemon.is_some_and(|it| it.warnings.iter().any(|it| it.code == Code::ClaimFailed));
    let facts = role::Facts { claim_was_refused, ..survey.role_facts(rc_manager) };
    let (role, _) = role::decide(&facts);

    let claim_is_coming = daemon.is_some() && role == Role::Claimed && !survey.nm.drop_in.exists;
    let claim_is_unread = survey.nm.drop_in.exists && rc_manager.is_some_and(|it| it.writes());
    if claim_is_coming || claim_is_unread {
        return Some("the claim on NetworkManager's file is not settled".into());
    }
    let expects_upstream = role.follows_networkmanager() || is_connecting;
    let upstreams = text::upstreams(survey.text(), &survey.rules);
    if expects_upstream
        && upstreams.is_empty()
        && survey.forwarders(survey.text()).is_none_or(|it| it.is_empty())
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
    let mut first = None;
    for candidate in lookup::candidates(name, survey.text()) {
        let answer = dns::ask(&pin, &candidate, deadline);
        if answer.is_found() {
            return None;
        }
        first.get_or_insert(answer);
    }
    Some(format!(
        "{pin} has no address for {name} ({})",
        first.unwrap_or(lookup::Answer::NoSuchName)
    ))
}
