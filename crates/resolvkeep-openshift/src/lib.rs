//! What resolvkeep knows of OpenShift. Like `resolvkeep-core`, it does no I/O.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod binary;
pub mod binary_source;
pub mod cluster;
mod family;
pub mod ignition;
pub mod kubelet;
pub mod machine_config;
pub mod node;
pub mod node_ip;
pub mod prepender;
mod yaml;

use std::borrow::Cow;

use resolvkeep_core::encoding;

/// The dispatcher script that resolvkeep replaces on a bootstrap node.
pub const OLD_SCRIPT: &str = "/etc/NetworkManager/dispatcher.d/30-local-dns-prepender";

/// The script that puts a cluster node's own address first. It has other jobs, and must stay.
pub const NODE_SCRIPT: &str = "/etc/NetworkManager/dispatcher.d/30-resolv-prepender";
/// The unit through which that script writes the file, from OpenShift 4.12.
pub const NODE_PREPENDER: &str = "on-prem-resolv-prepender.service";
/// The assisted installer's script for a single-node cluster.
pub const SINGLE_NODE_SCRIPT: &str = "/etc/NetworkManager/dispatcher.d/forcedns";

/// Whether the [`OLD_SCRIPT`] builds the file from NetworkManager's, as `mode = "follow"` does.
pub fn script_follows_networkmanager(script: &[u8]) -> bool {
    script_mentions(script, "/run/NetworkManager/resolv.conf")
}

/// False for the empty shell that the installer leaves of it where no local resolver runs.
pub fn script_pins_a_resolver(script: &[u8]) -> bool {
    script_mentions(script, "resolv.conf") || script_mentions(script, "resolved.conf")
}

fn script_mentions(script: &[u8], words: &str) -> bool {
    String::from_utf8_lossy(script)
        .lines()
        .any(|line| !line.trim_start().starts_with('#') && line.contains(words))
}

/// These inputs hold the cluster's keys, so a problem names a field or a place and quotes nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Problem(String);

impl Problem {
    fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

fn check_size(bytes: &[u8], largest: u64) -> Result<(), Problem> {
    if bytes.len() as u64 > largest {
        return Err(Problem(format!("it is over {} MiB", largest >> 20)));
    }
    Ok(())
}

fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    let decoded = encoding::decode(bytes);
    match decoded.malformed_line() {
        None => Ok(decoded.text),
        Some(line) => Err(Problem(format!(
            "line {line} is not UTF-8 text; save the file as UTF-8"
        ))),
    }
}
