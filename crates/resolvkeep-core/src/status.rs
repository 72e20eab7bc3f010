//! The daemon's snapshot, and the report behind every format of `status`.

use std::{fmt::Write, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{escape::escape, finding::Finding, role::Role};

/// A process that can be told from a later one with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// In clock ticks since boot.
    pub started: u64,
}

/// The content of `status.json`. A stored format: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub version: String,
    pub process: Process,
    pub resolv_conf: PathBuf,
    /// The keys that it was given, as TOML.
    pub settings: String,
    pub role: Role,
    pub reason: String,
    pub writes: u64,
    pub repairs: u64,
    pub warnings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Report {
    pub running: bool,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub role: Option<Role>,
    pub reason: Option<String>,
    pub resolv_conf: String,
    pub in_order: bool,
    pub pins: Vec<String>,
    pub nameservers: Vec<String>,
    pub upstreams: Vec<String>,
    pub writes: u64,
    pub repairs: u64,
    pub warnings: Vec<Finding>,
}

impl Report {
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

    pub fn prometheus(&self) -> String {
        let plain = |value: u64| vec![(String::new(), value)];
        let roles = Role::ALL.map(|role| (label("role", role), u64::from(self.role == Some(role))));
        let servers = self
            .nameservers
            .iter()
            .zip(1..)
            .map(|(address, place): (_, u32)| {
                (
                    format!("{},{}", label("place", place), label("address", address)),
                    1,
                )
            });
        let mut warnings = std::collections::BTreeMap::new();
        for warning in &self.warnings {
            *warnings
                .entry(label("code", warning.code.name()))
                .or_default() += 1;
        }
        let metrics = [
            (
                "running",
                "Whether the daemon is alive.",
                plain(self.running.into()),
            ),
            (
                "in_order",
                "Whether the pins come first.",
                plain(self.in_order.into()),
            ),
            ("role", "The daemon's role.", roles.into()),
            (
                "nameserver",
                "The servers in use, by place.",
                servers.collect(),
            ),
            (
                "upstreams",
                "Servers that are not pins.",
                plain(self.upstreams.len() as u64),
            ),
            (
                "writes_total",
                "Writes since the daemon started.",
                plain(self.writes),
            ),
            (
                "repairs_total",
                "Writes that mended another program's text.",
                plain(self.repairs),
            ),
            (
                "warnings",
                "Current warnings, by code.",
                warnings.into_iter().collect(),
            ),
        ];
        let mut text = String::new();
        for (name, help, samples) in metrics {
            let kind = if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            };
            let name = format!("resolvkeep_{name}");
            let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
            for (labels, value) in samples {
                let labels = if labels.is_empty() {
                    labels
                } else {
                    format!("{{{labels}}}")
                };
                let _ = writeln!(text, "{name}{labels} {value}");
            }
        }
        text
    }
}

fn label(name: &str, value: impl ToString) -> String {
    let value = escape(value.to_string())
        .replace('\\', r"\\")
        .replace('"', "\\\"");
    format!("{name}=\"{value}\"")
}
