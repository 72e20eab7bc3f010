//! Where a cluster node has the stock prepender's unit, and our drop-in for it.

use crate::NODE_PREPENDER;

/// The name of each drop-in that a MachineConfig of ours adds.
pub const DROP_IN: &str = "20-resolvkeep.conf";

/// Where a node of OpenShift 4.12 or later has the stock prepender.
pub fn prependers_unit() -> String {
    format!("/etc/systemd/system/{NODE_PREPENDER}")
}

/// The drop-in that has the stock prepender stand down.
pub fn prependers_drop_in() -> String {
    format!("{}.d/{DROP_IN}", prependers_unit())
}
