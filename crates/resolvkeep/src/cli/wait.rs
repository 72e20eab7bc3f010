//! `wait`: block until names can be resolved.

use std::time::{Duration, Instant};

use anyhow::bail;
use resolvkeep_core::{
    finding::{Code, Finding},
    lookup,
    nm_config::NmBuild,
    role::{self, RcManager, Role},
    status::Snapshot,
    text,
};

use super::Verdict;
use crate::{
    host::{bus, config::Sources, dns, nm},
    machine::{
        DropIn,
        nm::Presence,
        role::{Knowledge, facts},
    },
    survey::{Survey, settings_and_daemon},
};

const INTERVAL: Duration = Duration::from_millis(100);
const DNS_TIMEOUT: Duration = Duration::from_millis(500);

pub fn wait(
    sources: &Sources,
    timeout: Option<Duration>,
    name: Option<String>,
) -> anyhow::Result<Verdict> {
    let started = Instant::now();
    loop {
        let (settings, daemon) = settings_and_daemon(sources)?;
        let nm = if settings.is_system_file() {
            ask_nm()
        } else {
            Presence::Absent
        };
        let build = if let Presence::Present(view) = &nm {
            nm::build(view)
        } else {
            NmBuild::default()
        };
        let survey = Survey::inspect_with(sources, &settings, &build);
        let obstacle = obstacle(&survey, daemon.as_ref(), &nm)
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

fn ask_nm() -> Presence {
    match bus::ask_once(nm::ask) {
        Some(Ok(Some(view))) => Presence::Present(view),
        None | Some(Ok(None)) => Presence::Absent,
        Some(Err(error)) => {
            tracing::debug!("NetworkManager is on the bus and does not answer: {error}");
            Presence::Unresponsive { last_way: None }
        }
    }
}

/// The role that the daemon has, or is about to take, by the machine's own rule.
fn expected_role(survey: &Survey, daemon: Option<&Snapshot>, nm: &Presence) -> Role {
    let warnings = daemon.map_or(&[][..], |daemon| &daemon.warnings);
    let known = Knowledge {
        nm,
        nms_way_before_claim: match survey.observation.nm().drop_in {
            DropIn::Missing => None,
            DropIn::InPlace {
                nm_wrote_through_links: true,
            } => Some(RcManager::File),
            DropIn::InPlace { .. } | DropIn::Withdrawn => Some(RcManager::Symlink),
        },
        claim_was_refused: warnings
            .iter()
            .any(|warning| warning.code == Code::ClaimFailed),
        link: survey.link(),
        expects_late_write: false,
    };
    let (role, _) = role::decide(&facts(survey.settings, &survey.observation, known));
    role
}

fn obstacle(survey: &Survey, daemon: Option<&Snapshot>, nm: &Presence) -> Option<String> {
    if let Some(failure) = survey.findings().into_iter().find(Finding::is_failure) {
        return Some(failure.to_string());
    }
    let (is_connecting, nm_writes) = match nm {
        Presence::Present(view) => (view.is_connecting, view.rc_manager.writes()),
        Presence::Unresponsive { .. } => (true, false),
        Presence::Absent | Presence::Unasked => (false, false),
    };
    let role = expected_role(survey, daemon, nm);
    let has_drop_in = survey.observation.nm().drop_in.is_in_place();
    let claim_is_coming = daemon.is_some() && role == Role::Claimed && !has_drop_in;
    if claim_is_coming || (has_drop_in && nm_writes) {
        return Some("the claim on NetworkManager's file is not settled".into());
    }
    let (_, upstreams) = survey.servers_and_upstreams();
    let has_forwarders = !survey.lookups().forwarders().is_empty();
    if (role.follows_networkmanager() || is_connecting) && upstreams.is_empty() && !has_forwarders {
        return Some("the file has no upstream server yet".into());
    }
    // After a reboot, what we hold is from the network before.
    if is_connecting && !upstreams.is_empty() && !text::has_own_server(survey.text()) {
        return Some(
            "the file has only held servers, and NetworkManager is still connecting".into(),
        );
    }
    None
}

fn unresolved(survey: &Survey, name: &str) -> Option<String> {
    let pin = (*survey.rules.pins.first()?).into();
    let deadline = Instant::now() + DNS_TIMEOUT;
    let names = lookup::candidates(name, survey.text());
    let answer = match bus::block_on(dns::search(&pin, &names, deadline)) {
        Ok(search) => search.answer,
        Err(error) => return Some(format!("cannot ask {pin}: {error}")),
    };
    (!answer.is_found()).then(|| format!("{pin} has no address for {name} ({answer})"))
}
