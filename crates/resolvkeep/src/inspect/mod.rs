//! Looking at the host without changing it: for the daemon, and for every command that reports.

mod basis;
mod cures;
mod findings;
mod look;
pub mod status;
mod survey;

pub use basis::{Basis, last_daemons_settings, settings_and_daemon};
pub use cures::Cures;
pub use look::{Handles, look, surroundings};

pub use survey::Survey;
