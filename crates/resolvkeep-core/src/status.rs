//! The daemon's snapshot, and the report behind every format of `status`.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{escape::escape, finding::Finding, role::Role};

/// A process that can be told from a later one with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// The process id.
    pub pid: u32,
    /// In clock ticks since boot.
    pub started: u64,
}

/// The content of `status.json`. A stored format: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The daemon's version.
    pub version: String,
    /// The daemon's process, by which a reader tells whether this is stale.
    pub process: Process,
    /// The file that it keeps.
    pub resolv_conf: PathBuf,
    /// The keys that it was given, as TOML.
    pub settings: String,
    /// Its role now.
    pub role: Role,
    /// Why it has that role.
    pub reason: String,
    /// Its writes since it started.
    pub writes: u64,
    /// Those writes that mended another program's text.
    pub repairs: u64,
    /// What is wrong now.
    pub warnings: Vec<Finding>,
}

/// The daemon's snapshot beside the file as it is now. Serialized, it is the JSON of `status`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Report {
    /// Whether the daemon is alive.
    pub running: bool,
    /// The daemon's process id, if it runs.
    pub pid: Option<u32>,
    /// The daemon's version, if it runs.
    pub version: Option<String>,
    /// The daemon's role, if it runs.
    pub role: Option<Role>,
    /// Why it has that role.
    pub reason: Option<String>,
    /// The file's path.
    pub resolv_conf: String,
    /// Whether the local resolver comes first.
    pub in_order: bool,
    /// The servers that should come first.
    pub pins: Vec<String>,
    /// The servers in the file, in order.
    pub nameservers: Vec<String>,
    /// The servers that are not pins.
    pub upstreams: Vec<String>,
    /// The daemon's writes since it started.
    pub writes: u64,
    /// Those writes that mended another program's text.
    pub repairs: u64,
    /// What is wrong now.
    pub warnings: Vec<Finding>,
}

impl Report {
    /// The report for people, one row to a line.
    pub fn text(&self) -> String {
        let list = |items: &[String]| {
            if items.is_empty() {
                "none".into()
            } else {
                items.join(" ")
            }
        };
        let daemon = match (self.pid, &self.version) {
            (Some(pid), Some(version)) => format!("running, pid {pid}, version {version}"),
            (Some(pid), None) => format!("running, pid {pid}"),
            _ => "not running".into(),
        };
        let order = if self.in_order {
            "in order"
        } else {
            "not in order"
        };
        let mut rows = vec![("daemon", daemon)];
        if let (Some(role), Some(reason)) = (self.role, &self.reason) {
            rows.push(("role", format!("{role}: {reason}")));
        }
        rows.extend([
            ("file", format!("{}, {order}", self.resolv_conf)),
            ("nameservers", list(&self.nameservers)),
            ("upstreams", list(&self.upstreams)),
            (
                "writes",
                format!("{}, of which {} were repairs", self.writes, self.repairs),
            ),
        ]);
        rows.extend(
            self.warnings
                .iter()
                .map(|warning| ("warning", warning.to_string())),
        );
        rows.into_iter()
            .map(|(name, value)| format!("{name:<12} {}\n", escape(value)))
            .collect()
    }

    /// The report in Prometheus's text format.
    pub fn prometheus(&self) -> String {
        let plain = |value| {
            vec![Sample {
                labels: String::new(),
                value,
            }]
        };
        let roles = Role::ALL.map(|role| Sample {
            labels: label("role", role),
            value: u64::from(self.role == Some(role)),
        });
        let servers = self
            .nameservers
            .iter()
            .enumerate()
            .map(|(index, address)| Sample {
                labels: format!(
                    "{},{}",
                    label("place", index + 1),
                    label("address", address)
                ),
                value: 1,
            });
        let mut counts = BTreeMap::new();
        for warning in &self.warnings {
            *counts
                .entry(label("code", warning.code.name()))
                .or_default() += 1;
        }
        let warnings = counts
            .into_iter()
            .map(|(labels, value)| Sample { labels, value });
        [
            metric(
                "running",
                "Whether the daemon is alive.",
                plain(self.running.into()),
            ),
            metric(
                "in_order",
                "Whether the local resolver comes first.",
                plain(self.in_order.into()),
            ),
            metric("role", "How the daemon keeps the file.", roles),
            metric("nameserver", "The servers in use, by place.", servers),
            metric(
                "upstreams",
                "Servers other than the local resolver.",
                plain(self.upstreams.len() as u64),
            ),
            metric(
                "writes_total",
                "Writes since the daemon started.",
                plain(self.writes),
            ),
            metric(
                "repairs_total",
                "Writes that mended another program's text.",
                plain(self.repairs),
            ),
            metric("warnings", "Current warnings, by code.", warnings),
        ]
        .concat()
    }
}

struct Sample {
    /// Without the braces. Empty for a metric that has none.
    labels: String,
    value: u64,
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
