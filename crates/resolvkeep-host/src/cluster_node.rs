//! Whether this host is a node of a cluster, and what must not be done to one.

use resolvkeep_core::settings::{ConfigError, Place, Settings};
use resolvkeep_openshift::{SINGLE_NODE_SCRIPT, node, prepender};

use crate::{
    file::{self, root::Root},
    systemd::own_unit,
};

/// Several times what the cluster can store.
const LARGEST_MACHINE_CONFIG: u64 = 16 << 20;

/// A file that shows the host to be a cluster node.
pub fn sign(root: &Root) -> Option<&'static str> {
    let mut signs = node::SIGNS.into_iter();
    signs.find(|path| root.has(path).unwrap_or(false))
}

/// Pods inherit a node's file, and the default pin would lead each of them to itself.
pub fn refuse_the_default_pin(root: &Root, settings: &Settings) -> Result<(), ConfigError> {
    if !settings.is_default("nameservers") || !settings.is_system_file() {
        return Ok(());
    }
    let Some(sign) = sign(root) else {
        return Ok(());
    };
    // A single node's cluster has no VIPs, and so `machineconfig` would refuse it.
    let other_way = match sign {
        SINGLE_NODE_SCRIPT => "",
        _ => "roll out `resolvkeep machineconfig`, or ",
    };
    Err(ConfigError {
        place: Place("nameservers".into()),
        problem: format!(
            "this is a cluster node, since it has {sign}, and its pods could not use the default \
             nameserver 127.0.0.1: {other_way}give `--nameserver node-ip`, or the node's address"
        ),
        may_pass: false,
    })
}

/// Returns true if the cluster's operator owns our unit, by our MachineConfig or by an admin's.
pub fn has_us_from_a_machine_config(root: &Root) -> bool {
    let current_config = || {
        let path = root.follow(node::CURRENT_CONFIG)?;
        file::read_up_to(&path, LARGEST_MACHINE_CONFIG)
    };
    root.has(prepender::prependers_drop_in()).unwrap_or(false)
        || current_config().is_ok_and(|bytes| node::owns_unit(&bytes, own_unit::NAME))
}
