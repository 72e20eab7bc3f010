//! How much CPU other programs' writes may cost us.

use std::time::{Duration, Instant};

use crate::timing::{BUSY_FILE_CPU_CREDIT, LONGEST_PAUSE};

/// While the file is right, we earn one part of a core in this many.
const SHARE_WHILE_RIGHT: u32 = 3;
/// Repairs that are undone at once are worth little, and get only this.
const SHARE_WHILE_WRONG: u32 = 100;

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
    pub fn count(&mut self, now: Instant, cpu_time: Duration, was_right: bool) {
        let share = if was_right {
            SHARE_WHILE_RIGHT
        } else {
            SHARE_WHILE_WRONG
        };
        let used = cpu_time.saturating_sub(self.cpu_time);
        let earned = (now - self.counted_at) / share;
        let most = BUSY_FILE_CPU_CREDIT + LONGEST_PAUSE / SHARE_WHILE_WRONG;
        *self = Self {
            debt: (self.debt + used).saturating_sub(earned).min(most),
            counted_at: now,
            cpu_time,
        };
    }

    pub fn clear_debt(&mut self) {
        self.debt = Duration::ZERO;
    }

    /// The pause that would pay for what we have used beyond our credit.
    pub fn pause_owed(&self) -> Duration {
        self.debt.saturating_sub(BUSY_FILE_CPU_CREDIT) * SHARE_WHILE_WRONG
    }

    pub fn is_low(&self) -> bool {
        self.debt > BUSY_FILE_CPU_CREDIT / 2
    }
}
