//! dnsmasq, CoreDNS and unbound: reading their configs, and telling them of new upstreams.

mod config;
pub mod listeners;
pub(crate) mod signal;

pub use self::config::{forwarding, read_config, read_config_in_use, starts};
