//! How a cluster node is told from any other host, the bootstrap node included.

use serde_json::Value;

use crate::{NODE_SCRIPT, SINGLE_NODE_SCRIPT};

/// The pool's rendered MachineConfig, once the operator's daemon has run on the node.
pub const CURRENT_CONFIG: &str = "/etc/machine-config-daemon/currentconfig";
/// While this exists, the units from our MachineConfig are skipped. The operator does not own it.
pub const OFF_SWITCH: &str = "/etc/resolvkeep/off";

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

/// Returns true if this MachineConfig, in JSON, supplies the unit or says whether it is enabled.
pub fn owns_unit(machine_config: &[u8], name: &str) -> bool {
    let resource: Value = serde_json::from_slice(machine_config).unwrap_or_default();
    let units = &resource["spec"]["config"]["systemd"]["units"];
    units.as_array().into_iter().flatten().any(|unit| {
        unit["name"] == name && (unit["contents"].is_string() || unit["enabled"].is_boolean())
    })
}
