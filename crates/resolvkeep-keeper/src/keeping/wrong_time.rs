//! Timing the spells for which the file is wrong.

use std::time::{Duration, Instant};

use resolvkeep_core::{observed::Observation, role::Role, text, wrong_time::WrongTime};

use crate::{file::File, parts::Parts};

pub struct Stopwatch {
    /// One moment, and what the monotonic clock read then. Other processes know only the second.
    epoch: (Instant, Duration),
    looked_at: Instant,
    /// `None` until the file is first at rest, so that our own start counts against nobody.
    current: Option<WrongTime>,
    /// As of the last look at a file at rest. Saving a newer one would delay a repair under way.
    shown: Option<WrongTime>,
}

impl Stopwatch {
    pub fn new(now: Instant, clock: Duration) -> Self {
        Self {
            epoch: (now, clock),
            looked_at: now,
            current: None,
            shown: None,
        }
    }

    pub fn looked(&mut self, now: Instant) {
        self.looked_at = now;
    }

    /// A repair shows that the look before it found the file wrong.
    pub fn wrote(&mut self, now: Instant, is_repair: bool) {
        let (looked_at, now) = (self.clock_at(self.looked_at), self.clock_at(now));
        if let Some(current) = &mut self.current {
            if is_repair {
                current.went_wrong(looked_at);
            }
            current.went_right(now);
        }
    }

    /// For a look that has led to no write.
    pub fn did_not_write(&mut self, observation: &Observation, parts: &Parts) {
        let looked_at = self.clock_at(self.looked_at);
        let is_at_rest = parts.writer.file.is_at_rest();
        if is_at_rest && self.current.is_none() {
            self.current = Some(WrongTime::watched_since(looked_at));
        }
        let Some(current) = &mut self.current else {
            return;
        };
        if is_right(observation, parts) {
            current.went_right(looked_at);
        } else {
            current.went_wrong(looked_at);
        }
        if is_at_rest {
            self.shown.clone_from(&self.current);
        }
    }

    pub fn shown(&self) -> Option<WrongTime> {
        self.shown.clone()
    }

    fn clock_at(&self, moment: Instant) -> Duration {
        let (instant, clock) = self.epoch;
        clock + (moment - instant)
    }
}

fn is_right(observation: &Observation, parts: &Parts) -> bool {
    match parts.writer.file {
        File::Settled => true,
        File::LeftAlone(_) | File::AwaitingNm | File::AwaitingSavedLink => {
            parts.assessment.role == Role::Resolved
                || text::is_in_order(observation.resolvers_text(), &parts.rules())
        }
        _ => false,
    }
}
