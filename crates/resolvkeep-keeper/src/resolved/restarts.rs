//! Backing off from restarts that bring resolved back to the pin only for a while.

use std::time::Instant;

use resolvkeep_core::pacing::back_off;

use crate::timing::{
    FIRST_RESOLVED_RESTART_GAP, LONGEST_RESOLVED_RESTART_GAP, RESOLVED_RESTART_MEMORY,
};

/// The restarts that we made because resolved had moved on to another server.
#[derive(Debug, Default)]
pub struct Restarts {
    /// How many came in a row.
    count: u32,
    last: Option<Instant>,
}

impl Restarts {
    pub fn has_any(&self) -> bool {
        self.last.is_some()
    }

    pub fn allows_another(&self, now: Instant) -> bool {
        let gap = back_off(
            FIRST_RESOLVED_RESTART_GAP,
            LONGEST_RESOLVED_RESTART_GAP,
            self.count,
        );
        self.last.is_none_or(|last| now >= last + gap)
    }

    pub fn record(&mut self, now: Instant) {
        let is_in_a_row = self
            .last
            .is_some_and(|last| now - last < RESOLVED_RESTART_MEMORY);
        self.count = if is_in_a_row {
            self.count.saturating_add(1)
        } else {
            1
        };
        self.last = Some(now);
    }
}
