//! Looking at the host without changing it: for the daemon, and for every command that reports.

mod cures;
pub mod dns;
mod effective_settings;
mod findings;
pub mod health;
mod look;
mod resolved;
pub mod status;
mod survey;

pub use cures::Cures;
pub use effective_settings::{EffectiveSettings, last_daemons_settings, settings_and_daemon};
pub use look::{Handles, look, surroundings};

pub use survey::Survey;
