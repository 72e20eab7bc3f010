//! Giving bootstrap kubelet the node's address. With none, it starts as it would without us.

mod command;
mod script;
mod unit;

pub use script::patch;
pub use unit::patch_unit;

/// The script that starts kubelet on a bootstrap node, from OpenShift 4.8.
pub const SCRIPT: &str = "/usr/local/bin/kubelet.sh";
/// Its unit, which holds the flags itself in 4.6 and 4.7.
pub const UNIT: &str = "kubelet.service";
/// A drop-in for that unit. By default, systemd would end our wait and start it over, for ever.
pub const TIMEOUT_DROP_IN: &str = "[Service]\n\
    # 150 s for `resolvkeep node-ip`, and the usual 90 s for kubelet.\n\
    TimeoutStartSec=240\n";

const COMMENT: &str = "# Added by resolvkeep. With no address in two minutes, kubelet starts as it would without us.\n";
const NO_ADDRESS: &str = "resolvkeep gave no address, so kubelet chooses its own";

/// `timeout` is for a binary that hangs.
fn question(program: &str) -> String {
    format!("timeout 150 {program} node-ip --for-kubelet --wait 120")
}
