//! The resolvkeep program. `ARCHITECTURE.md` shows how its parts fit together.
#![warn(missing_docs)]

mod cli;
mod console;
mod daemon;
mod dispatch;
mod doctor;
mod inspect;
mod log;
mod metrics;
mod node_ip;
mod provision;
mod trace;
mod wait;

pub use cli::{command, main};
pub use log::id::MESSAGE_IDS;
