//! dnsmasq, CoreDNS and unbound: reading their configs, and telling them of new upstreams.

mod config;
mod reloader;
mod signal;

pub use self::{config::read_config, reloader::Reloader};
