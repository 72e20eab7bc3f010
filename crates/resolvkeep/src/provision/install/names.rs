//! Whether ordinary names still resolve with the pin first.

use std::time::{Duration, Instant};

use anyhow::bail;
use resolvkeep_core::{finding::Finding, settings::Settings};
use resolvkeep_host::{bus::block_on, config::ConfigSources};

use super::verify::UnitsSources;
use crate::{
    inspect::{
        Survey,
        health::{self, Demand, Facts},
        settings_and_daemon,
    },
    log,
};

const DNS_TIMEOUT: Duration = Duration::from_secs(1);
/// For a resolver to read the upstreams that the daemon has just published.
const TIMEOUT: Duration = Duration::from_secs(3);
const INTERVAL: Duration = Duration::from_millis(200);

/// The error after which `install` undoes its work.
#[derive(Debug, thiserror::Error)]
#[error("they are lost to the local resolver, so the host goes back to how it was")]
pub struct NamesLost;

/// Before any change, so that no lookup fails.
pub fn refuse_a_pin_that_denies(
    sources: &ConfigSources,
    settings: &Settings,
) -> anyhow::Result<()> {
    let mut facts = observe(sources, settings)?;
    // One that is down or fails may only lack the upstreams that the daemon will give it.
    facts.pins.retain(|pin| pin.fresh.is_final());
    let findings = health::findings(&facts, Demand::NoNameLost);
    if let Some(failure) = findings.iter().find(|finding| finding.is_failure()) {
        log::warning(failure);
        bail!("ordinary names would no longer resolve, so nothing was changed");
    }
    Ok(())
}

/// Adds all that is amiss with the servers to `findings`.
pub fn check(units_sources: UnitsSources, findings: &mut Vec<Finding>) -> anyhow::Result<()> {
    let sources = units_sources().unwrap_or_default();
    let (settings, _) = settings_and_daemon(&sources)?;
    let deadline = Instant::now() + TIMEOUT;
    loop {
        let found = health::findings(&observe(&sources, &settings)?, Demand::NoNameLost);
        let has_failed = found.iter().any(Finding::is_failure);
        if !has_failed || Instant::now() >= deadline {
            findings.extend(settings.without_ignored(found));
            anyhow::ensure!(!has_failed, NamesLost);
            return Ok(());
        }
        std::thread::sleep(INTERVAL);
    }
}

fn observe(sources: &ConfigSources, settings: &Settings) -> std::io::Result<Facts> {
    let survey = Survey::inspect(sources, settings);
    block_on(health::observe(&survey, Instant::now() + DNS_TIMEOUT))
}
