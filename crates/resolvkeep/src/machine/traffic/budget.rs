//! How much CPU other programs' writes may cost us.

use std::time::{Duration, Instant};

use crate::machine::timing::{BUSY_FILE_CPU_CREDIT, LONGEST_PAUSE};

/// While we keep up with the writers, we may use one part of a core in this many.
const SHARE_WHILE_WATCHING: u32 = 3;
/// Once we cannot, each repair is undone at once and so is worth little.
const SHARE_WHILE_PAUSING: u32 = 100;

/// The CPU time that we have used, less what the clock has earned us since.
#[derive(Debug)]
pub struct Budget {
    debt: Duration,
    counted_at: Instant,
    cpu_time: Duration,
}

impl Budget {
    pub fn new(now: Instant) -> Self {
        Self {
            debt: Duration::ZERO,
            counted_at: now,
            cpu_time: Duration::ZERO,
        }
    }

    /// `cpu_time` is all that the process has used so far.
    pub fn count(&mut self, now: Instant, cpu_time: Duration, was_pausing: bool) {
        let share = if was_pausing {
            SHARE_WHILE_PAUSING
        } else {
            SHARE_WHILE_WATCHING
        };
        let used = cpu_time.saturating_sub(self.cpu_time);
        let earned = (now - self.counted_at) / share;
        let most = BUSY_FILE_CPU_CREDIT + LONGEST_PAUSE / SHARE_WHILE_PAUSING;
        *self = Self {
            debt: (self.debt + used).saturating_sub(earned).min(most),
            counted_at: now,
            cpu_time,
        };
    }

    pub fn forgive(&mut self) {
        self.debt = Duration::ZERO;
    }

    /// The pause that would pay for what we have used beyond our credit.
    pub fn pause_owed(&self) -> Duration {
        self.debt.saturating_sub(BUSY_FILE_CPU_CREDIT) * SHARE_WHILE_PAUSING
    }

    pub fn is_low(&self) -> bool {
        self.debt > BUSY_FILE_CPU_CREDIT / 2
    }
}
