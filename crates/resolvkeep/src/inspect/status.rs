//! `check` and `status`: the file as it is now, what the daemon says of itself, and who answers.

use std::{
    io,
    time::{Duration, Instant, UNIX_EPOCH},
};

use clap::ValueEnum;
use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Finding},
    metrics,
    status::{NameCheck, Report, ServerCheck, Snapshot},
};
use resolvkeep_host::{bus::block_on, config::ConfigSources, state::receipt::Receipt};

use super::{
    Cures, EffectiveSettings, Survey,
    health::{self, Demand, Facts, NameLookup, Probe},
};
use crate::console::{Verdict, print, print_json};

/// For the servers, so that `status` ends within a second.
const TIMEOUT: Duration = Duration::from_millis(800);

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
            .map(|finding| format!("  {}\n", finding.labelled()))
            .collect();
        print(format!(
            "{} is {verdict}\n{lines}",
            escape_path(&settings.resolv_conf)
        ))?;
    }
    Ok(Verdict::fine_if(is_right))
}

pub fn status(
    sources: &ConfigSources,
    format: StatusFormat,
    quiet: bool,
) -> anyhow::Result<Verdict> {
    let effective = EffectiveSettings::find(sources);
    let report = examine(sources, &effective)?;
    match format {
        StatusFormat::Text if quiet && report.ok && effective.config_error.is_none() => {}
        StatusFormat::Text => print(report.text())?,
        StatusFormat::Json => print_json(&report)?,
        StatusFormat::Prometheus => print(as_metrics(&report))?,
    }
    match effective.config_error {
        Some(error) => Err(error.into()),
        None => Ok(Verdict::fine_if(report.ok)),
    }
}

pub fn as_metrics(report: &Report) -> String {
    metrics::render(report, UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Looks at the host, and asks its servers.
pub fn examine(sources: &ConfigSources, effective: &EffectiveSettings) -> io::Result<Report> {
    let (settings, daemon) = (&effective.settings, effective.daemon.as_ref());
    let survey = Survey::inspect(sources, settings);
    let deadline = Instant::now() + TIMEOUT;
    let (facts, names) = block_on(async {
        tokio::join!(
            health::observe(&survey, deadline),
            health::look_up_required_names(&survey, deadline),
        )
    })?;
    let facts = Facts { names, ..facts };

    let mut findings = Vec::from_iter(effective.config_finding());
    findings.extend(survey.findings_with(daemon).into_iter().map(as_of_now));
    findings.extend(health::dead_ends(&survey));
    findings.extend(settings.without_ignored(health::findings(&facts, Demand::Working)));
    Cures::choose(sources, &survey, daemon).improve(&mut findings);
    Ok(report(&survey, daemon, &facts, findings))
}

/// `wait` and `install` let resolved stray from a pin that has yet to start. It is no longer first, though.
fn as_of_now(finding: Finding) -> Finding {
    if finding.code == Code::ResolvedStrays {
        finding.into_failure()
    } else {
        finding
    }
}

fn report(
    survey: &Survey,
    daemon: Option<&Snapshot>,
    facts: &Facts,
    warnings: Vec<Finding>,
) -> Report {
    let (servers, upstreams) = survey.servers_and_upstreams();
    let pid = daemon
        .map(|daemon| daemon.process.pid)
        .or_else(|| survey.unheard_daemon()?.pid);
    let has_failed =
        warnings.iter().any(Finding::is_failure) || survey.observation.has_failed_read();
    let pin_checks = facts.pins.iter().map(|probe| server_check("pin", probe));
    let upstream_checks = facts
        .upstreams
        .iter()
        .map(|probe| server_check("upstream", probe));
    Report {
        ok: pid.is_some() && survey.is_in_order() && !has_failed,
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
        servers: pin_checks.chain(upstream_checks).collect(),
        names: facts.names.iter().map(name_check).collect(),
        wrong_ratio: daemon
            .and_then(|daemon| daemon.wrong_time.as_ref())
            .map(|time| time.share(Receipt::clock())),
        warnings,
    }
}

fn server_check(kind: &'static str, probe: &Probe) -> ServerCheck {
    ServerCheck {
        address: probe.server.to_string(),
        kind,
        up: !probe.is_down(),
        result: probe.fresh.kind(),
        milliseconds: milliseconds(probe.time),
    }
}

fn name_check(lookup: &NameLookup) -> NameCheck {
    NameCheck {
        name: lookup.name.clone(),
        result: lookup.answer.kind(),
        addresses: lookup.answer.addresses().into(),
        milliseconds: milliseconds(lookup.time),
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

fn shown(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
