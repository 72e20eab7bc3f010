//! `check` and `status`: the file as it is now, and what the daemon says of itself.

use clap::ValueEnum;
use resolvkeep_core::{
    escape::escape_path,
    finding::Finding,
    status::{Report, Snapshot},
};
use resolvkeep_host::config::ConfigSources;

use super::{Cures, EffectiveSettings, Survey};
use crate::console::{Verdict, print, print_json};

#[derive(Clone, Copy, ValueEnum)]
pub enum StatusFormat {
    Text,
    Json,
    Prometheus,
}

pub fn check(sources: &ConfigSources, quiet: bool) -> anyhow::Result<Verdict> {
    let settings = sources.load()?;
    let survey = Survey::inspect(sources, &settings);
    let mut findings = survey.findings();
    let daemon = sources
        .state_of_any_daemon()
        .running_daemon()
        .map(|daemon| daemon.snapshot);
    let daemon = daemon.filter(|daemon| daemon.resolv_conf == settings.resolv_conf);
    Cures::choose(sources, &survey, daemon.as_ref()).improve(&mut findings);
    let is_right = !findings.iter().any(Finding::is_failure);
    if !(quiet && is_right) {
        let verdict = if is_right { "right" } else { "not right" };
        let lines: String = findings
            .iter()
            .map(|finding| format!("  {finding}\n"))
            .collect();
        print(format!(
            "{} is {verdict}\n{lines}",
            escape_path(&settings.resolv_conf)
        ))?;
    }
    Ok(Verdict::fine_if(is_right))
}

pub fn status(sources: &ConfigSources, format: StatusFormat) -> anyhow::Result<Verdict> {
    let effective = EffectiveSettings::find(sources);
    let (survey, daemon) = (
        Survey::inspect(sources, &effective.settings),
        effective.daemon.as_ref(),
    );
    let mut report = report(&survey, daemon);
    Cures::choose(sources, &survey, daemon).improve(&mut report.warnings);
    report.warnings.splice(..0, effective.config_finding());
    match format {
        StatusFormat::Text => print(report.text())?,
        StatusFormat::Json => print_json(&report)?,
        StatusFormat::Prometheus => print(report.prometheus())?,
    }
    match effective.config_error {
        Some(error) => Err(error.into()),
        None => Ok(Verdict::fine_if(
            report.running && report.in_order && !survey.observation.has_failed_read(),
        )),
    }
}

fn report(survey: &Survey, daemon: Option<&Snapshot>) -> Report {
    let warnings = survey.findings_with(daemon);
    let (servers, upstreams) = survey.servers_and_upstreams();
    let pid = daemon
        .map(|daemon| daemon.process.pid)
        .or_else(|| survey.unheard_daemon()?.pid);
    Report {
        running: pid.is_some(),
        pid,
        version: daemon.map(|daemon| daemon.version.clone()),
        role: daemon.map(|daemon| daemon.role),
        reason: daemon.map(|daemon| daemon.reason.clone()),
        resolv_conf: escape_path(&survey.settings.resolv_conf),
        in_order: survey.is_in_order(),
        pins: shown(&survey.rules.pins),
        nameservers: shown(&servers),
        upstreams: shown(&upstreams),
        writes: daemon.map_or(0, |daemon| daemon.writes),
        repairs: daemon.map_or(0, |daemon| daemon.repairs),
        warnings,
    }
}

fn shown(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
