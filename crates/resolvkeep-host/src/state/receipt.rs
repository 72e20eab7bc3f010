//! The daemon's answer to a reload. A stored format.

use std::{io, time::Duration};

use resolvkeep_core::finding::Finding;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::State;

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// When the daemon began to read the config, by [`Self::clock`].
    pub read_at: Duration,
    /// `None` if it has taken the config.
    pub rejection: Option<Finding>,
}

impl Receipt {
    pub const FILE: &str = "reload.json";

    /// The same for every process, and never set back.
    pub fn clock() -> Duration {
        clock_gettime(ClockId::Monotonic)
            .try_into()
            .unwrap_or_default()
    }

    /// A receipt from the future is an earlier boot's, in a state directory that outlasts one.
    pub fn read(state: &State) -> Option<Self> {
        let bytes = state
            .read_unsaved(Self::FILE)
            .or_else(|| state.read(Self::FILE))?;
        let receipt: Self = serde_json::from_slice(&bytes).ok()?;
        Some(receipt).filter(|receipt| receipt.read_at <= Self::clock())
    }

    pub fn save(&self, state: &State) -> io::Result<()> {
        state.save(Self::FILE, Some(&serde_json::to_vec(self)?))
    }
}
