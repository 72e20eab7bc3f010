//! What goes onto a host, by `install`, through Ignition or in a MachineConfig.

pub mod cluster_node;
mod fetch;
pub mod fragment;
pub mod ignition;
pub mod install;
pub mod machine_config;
mod node_binary;
pub mod standby;
pub mod unit;

/// Where the RPM has the binary, and where the units in `systemd/` look for it.
pub const PACKAGED_BINARY: &str = "/usr/bin/resolvkeep";
/// On RHCOS this stays reachable when a new `/usr` is mounted.
pub const LOCAL_BINARY: &str = "/usr/local/bin/resolvkeep";

/// Where a hand install puts each man page, and its text. The units cite them.
pub const MAN_PAGES: [(&str, &str); 4] = [
    (
        "/usr/local/share/man/man8/resolvkeep.8",
        include_str!("../../man/resolvkeep.8"),
    ),
    (
        "/usr/local/share/man/man5/resolvkeep.5",
        include_str!("../../man/resolvkeep.5"),
    ),
    (
        "/usr/local/share/man/man5/resolvkeep.conf.5",
        include_str!("../../man/resolvkeep.conf.5"),
    ),
    (
        "/usr/local/share/man/man5/resolvkeep.toml.5",
        include_str!("../../man/resolvkeep.toml.5"),
    ),
];
