//! How a cluster node is told from any other host, the bootstrap node included.

use crate::{NODE_SCRIPT, SINGLE_NODE_SCRIPT};

/// The pool's rendered MachineConfig, once the operator's daemon has run on the node.
pub const CURRENT_CONFIG: &str = "/etc/machine-config-daemon/currentconfig";

/// Files that only a cluster node has. Ignition writes all but the last, so they are there before
/// any unit of the first boot.
///
/// Three others would mislead. A bootstrap node may have `ignition-machine-config-encapsulated.json`
/// too, and under the assisted installer the operator's daemon runs there, and has a directory.
/// After a bootstrap in place, the cluster node has a `bootkube.service`.
pub const SIGNS: [&str; 7] = [
    SINGLE_NODE_SCRIPT,
    NODE_SCRIPT,
    "/etc/systemd/system/on-prem-resolv-prepender.service",
    "/etc/systemd/system/machine-config-daemon-firstboot.service",
    "/etc/machine-config-daemon/node-annotations.json",
    "/etc/mcs-machine-config-content.json",
    CURRENT_CONFIG,
];
