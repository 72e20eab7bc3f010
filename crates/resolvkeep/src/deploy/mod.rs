//! What goes onto a host, whether by `install` or through Ignition.

pub mod fragment;
pub mod plan;
pub mod unit;

/// Where the RPM has the binary, and where the units in `systemd/` look for it.
pub const PACKAGED_BINARY: &str = "/usr/bin/resolvkeep";
/// On RHCOS this stays reachable when a new `/usr` is mounted.
pub const LOCAL_BINARY: &str = "/usr/local/bin/resolvkeep";
