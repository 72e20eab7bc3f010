//! The resolvkeep program. Its decisions are in `resolvkeep-core`; this is the shell around them.

mod cli;
mod daemon;
mod deploy;
mod dispatch;
mod doctor;
mod host;
mod log;
mod release;
mod survey;

pub use cli::{command, main};
