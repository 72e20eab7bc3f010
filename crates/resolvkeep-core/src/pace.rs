//! Telling a busy file from a fight over it.

use std::time::Duration;

// Work is paid for from a budget that refills in real time. Twenty rewrites a second, each with a
// repair and up to six looks, never drain it, and a full one pays for a burst of over 150.
const FULL_BUDGET: Duration = Duration::from_secs(8);
const REPAIR_COST: Duration = Duration::from_millis(36);
const LOOK_COST: Duration = Duration::from_millis(2);
const FIGHT_ENDS_AFTER: Duration = Duration::from_secs(2);

/// In a fight we stop watching the file, and repair it this often.
pub const FIGHT_INTERVAL: Duration = Duration::from_millis(500);

/// How much work other writers have caused lately.
#[derive(Debug, Default)]
pub struct Pace {
    spent: Duration,
    /// In a fight, how long the file has been left alone.
    quiet_for: Option<Duration>,
}

/// What one pass found that another program had done to the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// Nothing.
    None,
    /// It was written, and is still right.
    Touched,
    /// It needed a repair.
    MadeWrong,
}

impl Pace {
    /// Returns true from when the budget runs out until the file is left alone for 2 s.
    pub fn is_fighting(&self) -> bool {
        self.quiet_for.is_some()
    }

    /// Accounts for one pass.
    pub fn record(&mut self, since_last_pass: Duration, disturbance: Disturbance) {
        match self.quiet_for {
            Some(_) if disturbance != Disturbance::None => self.quiet_for = Some(Duration::ZERO),
            Some(quiet) if quiet + since_last_pass >= FIGHT_ENDS_AFTER => *self = Self::default(),
            Some(quiet) => self.quiet_for = Some(quiet + since_last_pass),
            None => {
                let cost = match disturbance {
                    Disturbance::None => Duration::ZERO,
                    Disturbance::Touched => LOOK_COST,
                    Disturbance::MadeWrong => REPAIR_COST,
                };
                self.spent = self.spent.saturating_sub(since_last_pass) + cost;
                self.quiet_for = (self.spent > FULL_BUDGET).then_some(Duration::ZERO);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(pace: &mut Pace, times: u32, gap_ms: u64) {
        for _ in 0..times {
            pace.record(Duration::from_millis(gap_ms), Disturbance::MadeWrong);
            for _ in 0..6 {
                pace.record(Duration::ZERO, Disturbance::Touched);
            }
        }
    }

    #[test]
    fn twenty_rewrites_a_second_and_a_burst_of_a_hundred_are_no_fight() {
        let mut pace = Pace::default();
        rewrite(&mut pace, 100_000, 50);
        rewrite(&mut pace, 100, 0);
        assert!(!pace.is_fighting());
    }

    #[test]
    fn a_fight_lasts_until_the_file_is_left_alone() {
        let mut pace = Pace::default();
        rewrite(&mut pace, 300, 1);
        assert!(pace.is_fighting());
        rewrite(&mut pace, 100, 500);
        pace.record(FIGHT_INTERVAL, Disturbance::None);
        assert!(pace.is_fighting());
        pace.record(FIGHT_ENDS_AFTER, Disturbance::None);
        rewrite(&mut pace, 100, 0);
        assert!(!pace.is_fighting());
    }
}
