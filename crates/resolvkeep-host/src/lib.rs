//! All that resolvkeep reads from the host, or does to it: one module for each outside thing.
//!
//! It returns plain results, and knows nothing of the machine in `resolvkeep-keeper`.

pub mod bus;
pub mod cluster_node;
pub mod config;
pub mod error;
pub mod file;
pub mod local_resolver;
pub mod net;
pub mod nm;
pub mod nss;
pub mod process;
pub mod reloader;
pub mod resolved;
pub mod spool;
pub mod state;
pub mod systemd;
pub mod watch;
mod worker;
