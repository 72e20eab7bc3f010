//! `check` and `status`: the file as it is now, and what the daemon says of itself.

use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Finding},
    settings::{Pin, Settings},
    status::{Report, Snapshot},
    text,
};

use super::{Verdict, args::StatusFormat, print, print_json};
use crate::{host::config::Sources, survey::Survey};

pub fn check(sources: &Sources, quiet: bool) -> anyhow::Result<Verdict> {
    let settings = sources.load()?;
    let findings = Survey::inspect(sources, &settings).findings();
    let is_right = !findings.iter().any(Finding::is_failure);
    if !(quiet && is_right) {
        let verdict = if is_right { "right" } else { "not right" };
        let lines: String = findings.iter().map(|finding| format!("  {finding}\n")).collect();
        print(format!("{} is {verdict}\n{lines}", escape_path(&settings.resolv_conf)))?;
    }
    Ok(Verdict::fine_if(is_right))
}

pub fn status(sources: &Sources, format: StatusFormat) -> anyhow::Result<Verdict> {
    let (settings, daemon) = settings_and_daemon(sources)?;
    let report = report(&Survey::inspect(sources, &settings), daemon.as_ref());
    match format {
        StatusFormat::Text => print(report.text())?,
        StatusFormat::Json => print_json(&report)?,
        StatusFormat::Prometheus => print(report.prometheus())?,
    }
    Ok(Verdict::fine_if(report.running && report.in_order))
}

/// A running daemon may have been given flags. Where our own settings are silent, its stand.
pub fn settings_and_daemon(sources: &Sources) -> anyhow::Result<(Settings, Option<Snapshot>)> {
    let mut settings = sources.load()?;
    let is_about_our_file = |daemon: &Snapshot| {
        daemon.resolv_conf == settings.resolv_conf || settings.is_default("resolv_conf")
    };
    let daemon =
        sources.state(&settings).and_then(|it| it.running_daemon()).filter(is_about_our_file);
    if let Some(daemon) = &daemon {
        settings.resolv_conf.clone_from(&daemon.resolv_conf);
        if settings.is_default("nameservers") {
            settings.nameservers = daemon.pins.iter().copied().map(Pin::Address).collect();
        }
    }
    Ok((settings, daemon))
}

pub fn report(survey: &Survey, daemon: Option<&Snapshot>) -> Report {
    let mut warnings = survey.findings();
    for warning in daemon.map_or_else(|| without_daemon(survey), |it| it.warnings.clone()) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    Report {
        running: daemon.is_some(),
        pid: daemon.map(|it| it.process.pid),
        version: daemon.map(|it| it.version.clone()),
        role: daemon.map(|it| it.role),
        reason: daemon.map(|it| it.reason.clone()),
        resolv_conf: escape_path(&survey.settings.resolv_conf),
        in_order: survey.is_in_order(),
        pins: shown(&survey.rules.pins),
        nameservers: shown(&text::servers(survey.text())),
        upstreams: shown(&text::upstreams(survey.text(), &survey.rules)),
        writes: daemon.map_or(0, |it| it.writes),
        repairs: daemon.map_or(0, |it| it.repairs),
        warnings,
    }
}

fn without_daemon(survey: &Survey) -> Vec<Finding> {
    let start = "run `systemctl start resolvkeep`, or `resolvkeep install`";
    let evidence = "no daemon keeps the file, so the next writer's order will stay";
    let mut findings = vec![Finding::new(Code::DaemonNotRunning, evidence, start)];
    if survey.nm.drop_in.claim_is_ours() {
        let evidence = "our claim keeps NetworkManager off the file, and nobody else updates it";
        let cure = "start the daemon, or run `resolvkeep release`";
        findings.push(Finding::new(Code::ClaimOrphaned, evidence, cure));
    }
    findings
}

fn shown(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
