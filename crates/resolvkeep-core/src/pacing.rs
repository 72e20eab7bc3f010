//! Pacing work: a burst goes through at once, a storm is slowed, and a failure is tried again.

use std::time::{Duration, Instant};

/// In a storm, choosing the node's address gets one part of a core in this many.
pub const ADDRESS_REST_FACTOR: u32 = 50;

/// The pin must follow a new address even where a choice takes very long.
pub const LONGEST_ADDRESS_REST: Duration = Duration::from_secs(10);

/// In a storm of mounts or routes, we look no more often than this.
pub const STORM_INTERVAL: Duration = Duration::from_millis(100);

/// How far ahead of its pace throttled work may get. A few changes in a row are no storm.
const THROTTLE_CREDIT: Duration = Duration::from_secs(1);

/// No event tells us when a full disk has room, or an immutable flag is gone.
pub const FAILURE_RETRY: Duration = Duration::from_secs(1);

/// The delay after `failures` failures in a row: `first`, and then twice as long each time.
pub fn back_off(first: Duration, longest: Duration, failures: u32) -> Duration {
    let factor = 2_u32.saturating_pow(failures.saturating_sub(1));
    first.saturating_mul(factor).min(longest)
}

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
