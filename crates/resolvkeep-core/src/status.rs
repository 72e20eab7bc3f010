//! The daemon's snapshot, and the report behind every format of `status`.

use std::{net::IpAddr, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{escape::escape, finding::Finding, role::Role, wrong_time::WrongTime};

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
    /// When the file was wrong. Releases up to 0.2.0 did not store it.
    #[serde(default)]
    pub wrong_time: Option<WrongTime>,
}

/// The daemon's snapshot beside the file as it is now. Serialized, it is the JSON of `status`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// Whether the daemon runs, the pin is first, and no finding is a failure.
    pub ok: bool,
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
    /// The share of the last hour for which the file was wrong, if the daemon says.
    pub wrong_ratio: Option<f64>,
    /// The pins, and then the upstreams that were asked.
    pub servers: Vec<ServerCheck>,
    /// The names in `must_resolve`.
    pub names: Vec<NameCheck>,
    /// What is wrong now, failures too.
    pub warnings: Vec<Finding>,
}

/// What a server has said about a made-up name.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ServerCheck {
    /// As resolv.conf would spell it.
    pub address: String,
    /// `pin` or `upstream`.
    pub kind: &'static str,
    /// Whether it has replied to any of our questions.
    pub up: bool,
    /// Such as `nxdomain`, `refused` or `silent`.
    pub result: &'static str,
    /// How long that took.
    pub milliseconds: f64,
}

/// What programs get for a name.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NameCheck {
    /// As the config has it.
    pub name: String,
    /// Such as `answer`, `nxdomain` or `silent`.
    pub result: &'static str,
    /// Empty unless it resolves.
    pub addresses: Vec<IpAddr>,
    /// How long that took.
    pub milliseconds: f64,
}

impl ServerCheck {
    fn text(&self) -> String {
        let state = match self.result {
            "answer" | "no-address" | "nxdomain" => "answers".to_owned(),
            result if self.up => format!("is up, but gives no answer ({result})"),
            result => format!("is down ({result})"),
        };
        format!("{} {state}, {:.1} ms", self.address, self.milliseconds)
    }
}

impl NameCheck {
    fn text(&self) -> String {
        let outcome = match self.addresses.first() {
            Some(address) => format!("is {address}"),
            None => format!("does not resolve ({})", self.result),
        };
        format!("{} {outcome}, {:.1} ms", self.name, self.milliseconds)
    }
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
        if let Some(ratio) = self.wrong_ratio {
            let percent = ratio * 100.0;
            rows.push((
                "file wrong",
                format!("{percent:.3}% of the last hour, or of the daemon's run"),
            ));
        }
        rows.extend(self.servers.iter().map(|check| (check.kind, check.text())));
        rows.extend(self.names.iter().map(|check| ("name", check.text())));
        for finding in &self.warnings {
            rows.push((finding.severity.name(), finding.to_string()));
        }
        rows.into_iter()
            .map(|(name, value)| format!("{name:<12} {}\n", escape(value)))
            .collect()
    }
}
