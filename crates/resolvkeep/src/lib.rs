//! The resolvkeep program. `ARCHITECTURE.md` shows how its parts fit together.
#![warn(missing_docs)]

mod cli;
mod daemon;
mod deploy;
mod dispatch;
mod doctor;
mod log;
mod survey;
mod terminal;

pub use cli::{command, main};
