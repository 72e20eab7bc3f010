//! The report of `status` in Prometheus's text format.

use std::{collections::BTreeMap, time::Duration};

use crate::{escape::escape, role::Role, status::Report};

/// In the directory of node_exporter's textfile collector.
pub const FILE_NAME: &str = "resolvkeep.prom";

/// `now` is the time since 1970, by which an alert can tell that the text is old.
pub fn render(report: &Report, now: Duration) -> String {
    [
        metric("ok", "Whether resolvkeep status passes.", plain(report.ok)),
        metric(
            "checked_timestamp_seconds",
            "When these metrics were taken.",
            plain(now.as_secs() as f64),
        ),
        of_the_daemon(report),
        of_servers(report),
        of_names(report),
        of_findings(report),
    ]
    .concat()
}

fn of_the_daemon(report: &Report) -> String {
    let roles = Role::ALL.map(|role| sample(label("role", role), report.role == Some(role)));
    let places = report.nameservers.iter().zip(1..).map(|(address, place)| {
        let labels = [label("place", place), label("address", address)];
        sample(labels.join(","), true)
    });
    [
        metric(
            "running",
            "Whether the daemon is alive.",
            plain(report.running),
        ),
        metric(
            "in_order",
            "Whether the local resolver comes first.",
            plain(report.in_order),
        ),
        metric("role", "How the daemon keeps the file.", roles),
        metric("nameserver", "The servers in use, by place.", places),
        metric(
            "upstreams",
            "Servers other than the local resolver.",
            plain(report.upstreams.len() as f64),
        ),
        metric(
            "writes_total",
            "Writes since the daemon started.",
            plain(report.writes as f64),
        ),
        metric(
            "repairs_total",
            "Writes that mended another program's text.",
            plain(report.repairs as f64),
        ),
        metric(
            "file_wrong_ratio",
            "The share of the last hour, or of the daemon's run, for which the file was wrong.",
            report.wrong_ratio.into_iter().flat_map(plain),
        ),
    ]
    .concat()
}

fn of_servers(report: &Report) -> String {
    let (mut up, mut times) = (Vec::new(), Vec::new());
    for check in &report.servers {
        let labels = [label("kind", check.kind), label("address", &check.address)].join(",");
        up.push(sample(labels.clone(), check.up));
        times.push(sample(labels, seconds(check.milliseconds)));
    }
    let time_help = "How long the server took over a made-up name.";
    metric("server_up", "Whether the server replies.", up)
        + &metric("server_response_seconds", time_help, times)
}

fn of_names(report: &Report) -> String {
    let (mut found, mut times) = (Vec::new(), Vec::new());
    for check in &report.names {
        let labels = label("name", &check.name);
        found.push(sample(labels.clone(), !check.addresses.is_empty()));
        times.push(sample(labels, seconds(check.milliseconds)));
    }
    let found_help = "Whether this name of must_resolve resolves.";
    metric("name_resolves", found_help, found)
        + &metric("name_lookup_seconds", "How long its lookup took.", times)
}

fn of_findings(report: &Report) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    for finding in &report.warnings {
        let labels = [
            label("code", finding.code.name()),
            label("severity", finding.severity.name()),
        ];
        *counts.entry(labels.join(",")).or_default() += 1;
    }
    let samples = counts
        .into_iter()
        .map(|(labels, count)| sample(labels, count));
    metric(
        "warnings",
        "Current findings, by code and severity.",
        samples,
    )
}

/// To the microsecond.
fn seconds(milliseconds: f64) -> f64 {
    (milliseconds * 1e3).round() / 1e6
}

struct Sample {
    /// Without the braces. Empty for a metric that has none.
    labels: String,
    value: f64,
}

fn sample(labels: String, value: impl Into<f64>) -> Sample {
    let value = value.into();
    Sample { labels, value }
}

fn plain(value: impl Into<f64>) -> [Sample; 1] {
    [sample(String::new(), value)]
}

fn metric(name: &str, help: &str, samples: impl IntoIterator<Item = Sample>) -> String {
    let kind = if name.ends_with("_total") {
        "counter"
    } else {
        "gauge"
    };
    let name = format!("resolvkeep_{name}");
    let mut text = format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    for Sample { labels, value } in samples {
        if labels.is_empty() {
            text += &format!("{name} {value}\n");
        } else {
            text += &format!("{name}{{{labels}}} {value}\n");
        }
    }
    text
}

fn label(name: &str, value: impl ToString) -> String {
    let value = escape(value.to_string())
        .replace('\\', r"\\")
        .replace('"', "\\\"");
    format!("{name}=\"{value}\"")
}
