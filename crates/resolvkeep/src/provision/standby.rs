//! The script and units that keep the local resolver's files while the daemon is off.

use super::unit::Unit;

/// Each of these pulls the standby in, so that its own unit needs no edit.
pub const RESOLVERS: [&str; 3] = ["coredns.service", "dnsmasq.service", "unbound.service"];
pub const LOCAL_SCRIPT: &str = "/usr/local/lib/resolvkeep/standby";
pub const PACKAGED_SCRIPT: &str = "/usr/lib/resolvkeep/standby";
pub const SCRIPT: &str = include_str!("../../systemd/resolvkeep-standby.sh");

/// The unit's text, for a host without the RPM.
pub fn for_local_script(unit: Unit) -> String {
    unit.text.replace(PACKAGED_SCRIPT, LOCAL_SCRIPT)
}
