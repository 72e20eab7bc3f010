//! The editor, settings and rules of resolvkeep. Facts in, values out: no I/O, clock or async.
#![forbid(unsafe_code)]

pub mod access;
pub mod accounts;
pub mod checkup;
mod code;
pub mod encoding;
pub mod escape;
pub mod finding;
pub mod forwarding;
pub mod local_resolver;
pub mod metrics;
pub mod nm_config;
pub mod nsswitch;
pub mod observed;
mod own_addresses;
pub mod pacing;
pub mod remedy;
pub mod resolved;
pub mod role;
pub mod saved;
pub mod settings;
pub mod status;
pub mod text;
pub mod wrong_time;
