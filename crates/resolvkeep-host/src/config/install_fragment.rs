//! The config file that `install` and `ignition` write. It has a [signature](crate::file::signature).

pub const PATH: &str = "/etc/resolvkeep/config.d/50-install.toml";
