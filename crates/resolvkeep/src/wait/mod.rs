//! `wait`: block until names can be resolved.

pub mod is_keeping;

use std::time::{Duration, Instant};

use anyhow::bail;
use resolvkeep_core::{
    finding::{Code, Finding},
    nm_config::NmBuild,
    observed::{DropIn, Standing, nm::Presence},
    role::{self, RcManager, Role},
    settings::parse_duration,
    status::Snapshot,
    text,
};
use resolvkeep_host::{
    bus,
    config::ConfigSources,
    nm,
    systemd::{self, own_unit},
};
use resolvkeep_keeper::role::{Knowledge, facts};

use crate::{
    console::{Verdict, flags::host_name},
    doctor::{self, dns, glibc},
    inspect::{Cures, Survey, settings_and_daemon},
};

const INTERVAL: Duration = Duration::from_millis(100);
const DNS_TIMEOUT: Duration = Duration::from_millis(500);
/// glibc gives up sooner, with three silent servers and its usual settings.
const LONGEST_LOOKUP: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Give up after this long, such as 30, 30s or 2m. Without it, wait for ever
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Also wait until the local resolver has an address for this name, and programs get it
    #[arg(long, value_name = "NAME", value_parser = host_name)]
    resolves: Option<String>,
    /// Do not wait for resolvkeep.service if it is off, or for a network that nobody is setting up
    #[arg(long)]
    boot: bool,
}

pub fn wait(sources: &ConfigSources, args: &Args) -> anyhow::Result<Verdict> {
    let started = Instant::now();
    loop {
        if args.boot && is_switched_off(sources)? {
            tracing::info!("{} is off, so there is nothing to wait for", own_unit::NAME);
            return Ok(Verdict::Fine);
        }
        let (settings, daemon) = settings_and_daemon(sources)?;
        let nm = if settings.is_system_file() {
            nm::presence()?
        } else {
            Presence::Absent
        };
        let build = if let Presence::Present(view) = &nm {
            nm::build(view)
        } else {
            NmBuild::default()
        };
        let survey = Survey::inspect_with(sources, &settings, &build);
        let time_left = args.timeout.map_or(Duration::MAX, |limit| {
            limit.saturating_sub(started.elapsed())
        });
        let for_programs = time_left.clamp(DNS_TIMEOUT, LONGEST_LOOKUP);
        let obstacle = obstacle(sources, &survey, daemon.as_ref(), &nm, args.boot)
            .or_else(|| untaken_text(sources, &survey, daemon.as_ref()?))
            .or_else(|| unresolved(&survey, args.resolves.as_deref()?, for_programs));
        match (obstacle, args.timeout) {
            (None, _) => return Ok(Verdict::Fine),
            (Some(why), Some(limit)) if started.elapsed() >= limit => {
                bail!("gave up after {} s: {why}", limit.as_secs_f64())
            }
            (Some(why), _) => tracing::debug!("waiting: {why}"),
        }
        std::thread::sleep(INTERVAL);
    }
}

/// A unit that has failed is an error: no daemon is coming, and that is nobody's wish.
fn is_switched_off(sources: &ConfigSources) -> anyhow::Result<bool> {
    if sources.state_of_any_daemon().running_daemon().is_some() {
        return Ok(false);
    }
    let state = systemd::property(own_unit::NAME, "ActiveState")?;
    let is_masked = own_unit::standing() == Standing::MaskedOrGone;
    if state == "failed" && !is_masked {
        sources.load()?;
        bail!("{} has failed", own_unit::NAME);
    }
    Ok(state == "inactive" || is_masked)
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
        has_a_pin: !survey.rules.pins.is_empty(),
    };
    let (role, _) = role::decide(&facts(survey.settings, &survey.observation, known));
    role
}

fn obstacle(
    sources: &ConfigSources,
    survey: &Survey,
    daemon: Option<&Snapshot>,
    nm: &Presence,
    is_boot: bool,
) -> Option<String> {
    if let Some(failure) = survey.findings().into_iter().find(Finding::is_failure) {
        let mut failures = [failure];
        Cures::choose(sources, survey, daemon).improve(&mut failures);
        return failures.first().map(Finding::to_string);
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
        return Some("NetworkManager has yet to hand the file over".into());
    }
    let (_, upstreams) = survey.servers_and_upstreams();
    let has_forwarders = !survey.lookups().forwarders().is_empty();
    let expects_upstream = is_connecting || (role.follows_networkmanager() && !is_boot);
    if expects_upstream && upstreams.is_empty() && !has_forwarders {
        return Some("the file has no upstream server yet".into());
    }
    // After a reboot, what we hold is from the network before.
    if is_connecting && !upstreams.is_empty() && !text::has_own_server(survey.text()) {
        return Some(
            "the file has only servers from earlier, and NetworkManager is still connecting".into(),
        );
    }
    // The file may be the last boot's, and NetworkManager's first write will take the pin out.
    let nm_keeps_off = match nm {
        Presence::Present(view) => view.rc_manager == RcManager::Unmanaged,
        _ => survey.observation.nm().config.opt_out().is_some(),
    };
    let gets_nms_text = role.follows_networkmanager() || !nm_keeps_off;
    if is_connecting && gets_nms_text && !survey.lookups().nm_has_upstream() {
        return Some("NetworkManager is still connecting, and has no server yet".into());
    }
    None
}

/// The daemon saves its copy of NetworkManager's text only once that is in the file.
pub fn untaken_text(sources: &ConfigSources, survey: &Survey, daemon: &Snapshot) -> Option<String> {
    let runtime = survey.observation.nm().runtime.as_ref()?;
    if !daemon.role.follows_networkmanager() || survey.observation.nm().run_is_full {
        return None;
    }
    let saved = match sources.state_of_any_daemon().load(&survey.rules) {
        Ok(saved) => saved,
        Err(why) => return Some(why.to_string()),
    };
    if saved.sources.nm.text() == Some(&runtime.bytes) {
        return None;
    }
    Some("the daemon has yet to take NetworkManager's latest text".into())
}

/// `timeout` is how long programs may take.
fn unresolved(survey: &Survey, name: &str, timeout: Duration) -> Option<String> {
    let pin = (*survey.rules.pins.first()?).into();
    let names = glibc::search_list(survey.text()).names(name);
    let ask = async {
        let found = dns::search(&pin, &names, Instant::now() + DNS_TIMEOUT).await;
        let pins = found.answer;
        if !pins.is_found() {
            return Some(format!("{pin} has no address for {name} ({pins})"));
        }
        let see_doctor = format!("see `resolvkeep doctor {name}`");
        // A search domain may have answered in the name's place.
        let mut is_in_doubt = found.name != name.trim_end_matches('.');
        // Only now, or a cache on the way would keep the denial.
        if survey.settings.is_system_file()
            && let Some(programs) = glibc::ask(name, Instant::now() + timeout).await
        {
            if !programs.is_found() {
                return Some(format!(
                    "{pin} knows {name}, but programs get no address; {see_doctor}"
                ));
            }
            is_in_doubt |= !programs.agrees_with(&pins);
        }
        if !is_in_doubt {
            return None;
        }
        let finding = doctor::misdirection(survey, name).await?;
        Some(format!("{}; {see_doctor}", finding.message))
    };
    bus::block_on(ask).unwrap_or_else(|error| Some(format!("cannot ask {pin}: {error}")))
}
