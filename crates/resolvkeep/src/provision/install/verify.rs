//! Whether the unit's daemon has today's config, and does its job.

use std::time::{Duration, Instant};

use anyhow::bail;
use resolvkeep_core::finding::{Code, Finding};
use resolvkeep_host::config::ConfigSources;

use crate::inspect::{Cures, Survey, settings_and_daemon};

/// Longer than systemd-resolved may take to come back with our settings.
const TIMEOUT: Duration = Duration::from_secs(8);
const INTERVAL: Duration = Duration::from_millis(100);

/// Finds where the unit's running daemon gets its settings. Only `cli` can read its command line.
pub type UnitsSources = fn() -> Option<ConfigSources>;

pub fn config_has_changed(units_sources: UnitsSources) -> bool {
    let Some(sources) = units_sources() else {
        return false;
    };
    let (Some(daemon), Ok(settings)) = (
        sources.state_of_any_daemon().running_daemon(),
        sources.load(),
    ) else {
        return false;
    };
    let mut warnings = daemon.snapshot.warnings.iter();
    daemon.snapshot.settings != settings.to_toml()
        || warnings.any(|warning| warning.code == Code::ConfigRejected)
}

/// Adds all that is amiss to `findings`. It is an error if any of that is a failure.
pub fn verify(units_sources: UnitsSources, findings: &mut Vec<Finding>) -> anyhow::Result<()> {
    let sources = units_sources().unwrap_or_default();
    let deadline = Instant::now() + TIMEOUT;
    let found = loop {
        let (settings, daemon) = settings_and_daemon(&sources)?;
        let survey = Survey::inspect(&sources, &settings);
        let mut found = survey.findings_with(daemon.as_ref());
        if !found.iter().any(Finding::is_failure) || Instant::now() >= deadline {
            Cures::choose(&sources, &survey, daemon.as_ref()).improve(&mut found);
            break found;
        }
        std::thread::sleep(INTERVAL);
    };
    findings.extend_from_slice(&found);
    let Some(failure) = found.iter().find(|finding| finding.is_failure()) else {
        return Ok(());
    };
    // The pin's absence is only the symptom, if there is more to tell.
    let is_cause = |finding: &&Finding| {
        finding.code == Code::Immutable
            || (finding.is_failure() && finding.code != Code::PinNotFirst)
    };
    bail!("{}", found.iter().find(is_cause).unwrap_or(failure))
}
