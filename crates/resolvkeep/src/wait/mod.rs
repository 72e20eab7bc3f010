//! `wait`: block until names can be resolved.

mod facts;
pub mod is_keeping;
mod obstacle;
mod pause;
pub mod resolver;

use std::time::{Duration, Instant};

use anyhow::bail;
use resolvkeep_core::{
    finding::Finding,
    nm_config::NmBuild,
    observed::{Standing, nm::Presence},
    settings::parse_duration,
    status::Snapshot,
};
use resolvkeep_host::{
    bus,
    config::ConfigSources,
    nm,
    systemd::{self, own_unit},
};

use self::{obstacle::Waiter, pause::Pause};
use crate::{
    console::{Verdict, flags::host_name},
    doctor,
    inspect::{
        Cures, Survey,
        dns::{self, glibc},
        settings_and_daemon,
    },
};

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
    let waiter = if args.boot {
        Waiter::Boot
    } else {
        Waiter::Command
    };
    loop {
        if args.boot && is_switched_off(sources)? {
            tracing::info!("{} is off, so there is nothing to wait for", own_unit::NAME);
            return Ok(Verdict::Fine);
        }
        let (settings, daemon) = settings_and_daemon(sources)?;
        let state = sources.state_of_any_daemon();
        let pause = Pause::until_a_change_to([&settings.resolv_conf, &state.directory]);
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
        let obstacle = why_not_ready(sources, &survey, daemon.as_ref(), &nm, waiter)
            .or_else(|| unresolved(&survey, args.resolves.as_deref()?, for_programs));
        match (obstacle, args.timeout) {
            (None, _) => return Ok(Verdict::Fine),
            (Some(why), Some(limit)) if started.elapsed() >= limit => {
                bail!("gave up after {} s: {why}", limit.as_secs_f64())
            }
            (Some(why), _) => tracing::debug!("waiting: {why}"),
        }
        pause.take();
    }
}

/// A unit that has failed is an error: no daemon is coming, and that is nobody's wish.
fn is_switched_off(sources: &ConfigSources) -> anyhow::Result<bool> {
    if sources.state_of_any_daemon().running_daemon().is_some() {
        return Ok(false);
    }
    let state = systemd::property(own_unit::NAME, "ActiveState")?;
    let is_masked = own_unit::standing()? == Standing::MaskedOrGone;
    if state == "failed" && !is_masked {
        sources.load_to_pin()?;
        bail!("{} has failed", own_unit::NAME);
    }
    Ok(state == "inactive" || is_masked)
}

fn why_not_ready(
    sources: &ConfigSources,
    survey: &Survey,
    daemon: Option<&Snapshot>,
    nm: &Presence,
    waiter: Waiter,
) -> Option<String> {
    if let Some(failure) = survey.findings().into_iter().find(Finding::is_failure) {
        let mut failures = [failure];
        Cures::choose(sources, survey, daemon).improve(&mut failures);
        return failures.first().map(Finding::labelled);
    }
    let role = facts::expected_role(survey, daemon, nm);
    match facts::gather(sources, survey, daemon, nm, role) {
        Ok(facts) => obstacle::find(waiter, &facts).map(|obstacle| obstacle.to_string()),
        Err(unreadable) => Some(unreadable.labelled()),
    }
}

/// `timeout` is how long programs may take.
fn unresolved(survey: &Survey, name: &str, timeout: Duration) -> Option<String> {
    let pin = (*survey.rules.pins.first()?).into();
    let names = glibc::search_list(survey.text()).names(name);
    let ask = async {
        let deadline = Instant::now() + DNS_TIMEOUT;
        let found = dns::Client::default().search(&pin, &names, deadline).await;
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
