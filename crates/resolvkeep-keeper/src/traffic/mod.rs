//! When to hold back from a file that others keep writing.
//!
//! We pause when repairs have cost too much CPU, and now and then in a long exchange of writes.
//! A pause also tells the two kinds of writer apart. One that answers our writes falls silent with
//! us: that is a fight, which more repairs cannot win. Any other goes on, and is worth repairing.
//!
//! An *answer* is a write that promptly follows ours. A *trial* is a pause to test for a fight.

mod budget;
#[cfg(test)]
mod tests;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::Stamp,
};

use self::budget::Budget;
use crate::{
    file::FIND_THE_WRITER,
    timing::{CALM_FILE_TIME, FIGHT_ENDS_AFTER, FIGHT_PAUSES, PROMPT_ANSWER_TIME, SHORTEST_PAUSE},
};

/// After this many seeming answers, we pause to see whether they are answers.
const ANSWERS_BEFORE_TRIAL: u32 = 200;
/// The same, after a trial has found no fight. Each trial leaves the file wrong for a while.
const ANSWERS_BEFORE_RETRIAL: u32 = 1000;
/// After fewer, a silence is more likely the end of a burst.
const FEWEST_ANSWERS_OF_A_RIVAL: u32 = 5;
/// It is a fight once the writer was silent through the trial and both [`FIGHT_PAUSES`].
const SILENCES_OF_A_FIGHT: usize = 3;

#[derive(Debug)]
pub struct Traffic {
    phase: Phase,
    last_seen: Stamp,
    /// The file was right at the last look. The CPU budget refills faster while it is.
    was_right: bool,
    budget: Budget,
    /// How many of our latest writes were promptly followed by another's.
    answers: u32,
    answers_before_trial: u32,
    /// How many of our pauses in a row the writer has been silent through.
    silences: usize,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    /// Ours is the last write.
    Written {
        at: Instant,
    },
    Watching {
        since: Instant,
    },
    /// The first half of a pause, in which a writer may still be finishing its answer.
    Settling {
        until: Instant,
        half: Duration,
    },
    /// The second half. A write now is none that we have provoked.
    Listening {
        until: Instant,
    },
}

impl Traffic {
    pub fn new(now: Instant) -> Self {
        Self {
            phase: Phase::Watching { since: now },
            last_seen: Stamp::default(),
            was_right: true,
            budget: Budget::new(now),
            answers: 0,
            answers_before_trial: ANSWERS_BEFORE_TRIAL,
            silences: 0,
        }
    }

    pub fn is_fight(&self) -> bool {
        self.silences >= SILENCES_OF_A_FIGHT
    }

    /// Returns true if the file is written so often that waiting for a gap may be hopeless.
    pub fn is_heavy(&self) -> bool {
        self.is_fight() || self.budget.is_low()
    }

    pub fn reset(&mut self, now: Instant) {
        self.phase = Phase::Watching { since: now };
        self.budget.clear_debt();
        self.answers = 0;
        self.answers_before_trial = ANSWERS_BEFORE_TRIAL;
        self.silences = 0;
    }

    /// `cpu_time` is all that the process has used so far.
    pub fn looked(&mut self, now: Instant, stamp: Stamp, is_right: bool, cpu_time: Duration) {
        // In a pause we do not watch, and so cannot tell that the file has stayed right.
        self.budget
            .count(now, cpu_time, self.was_right && self.pause().is_none());
        self.was_right = is_right;
        let has_changed = stamp != self.last_seen;
        self.last_seen = stamp;
        match self.phase {
            Phase::Written { at: since } | Phase::Watching { since } => {
                if now - since >= FIGHT_ENDS_AFTER {
                    self.silences = 0;
                }
                if now - since >= CALM_FILE_TIME && has_changed {
                    self.reset(now);
                } else if has_changed {
                    self.note_foreign_write(now);
                }
            }
            Phase::Settling { until, half } if now >= until => {
                self.phase = Phase::Listening { until: now + half };
            }
            Phase::Settling { .. } => {}
            Phase::Listening { until } => {
                if has_changed {
                    self.clear_suspicion();
                }
                if now >= until {
                    self.silences += usize::from(self.answers >= FEWEST_ANSWERS_OF_A_RIVAL);
                    self.phase = Phase::Watching { since: now };
                }
            }
        }
    }

    pub fn wrote(&mut self, now: Instant, stamp: Stamp) {
        self.last_seen = stamp;
        self.phase = Phase::Written { at: now };
    }

    fn note_foreign_write(&mut self, now: Instant) {
        let trial = match self.phase {
            Phase::Written { at } => self.pause_after_answer(now - at),
            _ if self.silences > 0 => {
                self.clear_suspicion();
                Duration::ZERO
            }
            _ => Duration::ZERO,
        };
        let length = trial.max(self.budget.pause_owed());
        self.phase = if length.is_zero() {
            Phase::Watching { since: now }
        } else {
            let half = length.max(SHORTEST_PAUSE) / 2;
            let until = now + half;
            Phase::Settling { until, half }
        };
    }

    /// For a write that came `delay` after ours. Gives the pause that is to test its writer, or zero.
    fn pause_after_answer(&mut self, delay: Duration) -> Duration {
        if delay > PROMPT_ANSWER_TIME && self.silences == 0 {
            // One slow answer may be the fault of a busy host.
            self.answers /= 2;
            return Duration::ZERO;
        }
        self.answers = self.answers.saturating_add(1);
        if self.silences > 0 {
            FIGHT_PAUSES[(self.silences - 1) % FIGHT_PAUSES.len()]
        } else if self.answers >= self.answers_before_trial {
            // The first half must outlast a rival's answer, even on a busy host. The second must be
            // longer than the gap between a steady writer's writes.
            (delay * 3).max(PROMPT_ANSWER_TIME * 2)
        } else {
            Duration::ZERO
        }
    }

    /// For a write that cannot have been an answer.
    fn clear_suspicion(&mut self) {
        self.answers = 0;
        self.answers_before_trial = ANSWERS_BEFORE_RETRIAL;
        self.silences = 0;
    }

    /// The moment before which we neither repair the file nor watch it.
    pub fn pause(&self) -> Option<Instant> {
        match self.phase {
            Phase::Written { .. } | Phase::Watching { .. } => None,
            Phase::Settling { until, half } => Some(until + half),
            Phase::Listening { until } => Some(until),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Written { at: since } | Phase::Watching { since } => {
                self.is_fight().then(|| since + FIGHT_ENDS_AFTER)
            }
            Phase::Settling { until, .. } | Phase::Listening { until } => Some(until),
        }
    }

    pub fn warning(&self, path: &Path) -> Option<Finding> {
        if !self.is_fight() {
            return None;
        }
        let path = path.display();
        let evidence =
            format!("another program undoes each repair of {path}, so we make only two a second");
        Some(Finding::new(Code::Fight, evidence, FIND_THE_WRITER))
    }
}
