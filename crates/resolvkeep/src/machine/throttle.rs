//! Letting a burst of work through at once, and slowing an unbroken storm of it.

use std::time::{Duration, Instant};

use super::timing::THROTTLE_CREDIT;

/// Each piece of work is charged some time, and the debt runs down with the clock.
#[derive(Debug, Default)]
pub struct Throttle {
    in_debt_until: Option<Instant>,
}

impl Throttle {
    pub fn charge(&mut self, now: Instant, cost: Duration) {
        let earlier = self.in_debt_until.map_or(now, |moment| moment.max(now));
        self.in_debt_until = Some(earlier + cost);
    }

    /// The moment before which no more work is to begin. It may be past.
    pub fn rests_until(&self) -> Option<Instant> {
        self.in_debt_until?.checked_sub(THROTTLE_CREDIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_free_and_a_storm_is_paced() {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let start = Instant::now();
        let cost = THROTTLE_CREDIT / 10;
        let mut throttle = Throttle::default();
        let mut finish = |mut now: Instant, pieces| {
            for _ in 0..pieces {
                throttle.charge(now, cost);
                now = now.max(throttle.rests_until().unwrap());
            }
            now
        };
        assert_eq!(finish(start, 10), start);
        assert_eq!(finish(start, 100), start + cost * 100);
        let after_a_calm = start + cost * 1000;
        assert_eq!(finish(after_a_calm, 10), after_a_calm);
    }
}
