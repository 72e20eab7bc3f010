//! The file's state: whether it is as we want it, and if not, what we wait for and when we retry.

use std::time::{Duration, Instant};

use resolvkeep_core::{
    finding::Finding,
    observed::{Cause, Force, Observation, Outcome, Stamp},
    pacing::FAILURE_RETRY,
};

use crate::timing::{
    ALL_WRITERS_TIMEOUT, LONGEST_BLOCKED_RETRY, OPEN_WRITER_TIMEOUT, UNFINISHED_TEXT_WAIT,
};

pub const FIND_THE_WRITER: &str =
    "find the program that writes the file with `resolvkeep trace`, and stop or reconfigure it";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum File {
    Unexamined,
    /// It is as we want it.
    Settled,
    /// It is not ours to change. There is a finding if that deserves a warning.
    LeftAlone(Option<Finding>),
    /// It is missing or has no server, and its writer may not have finished.
    AwaitingText {
        until: Instant,
    },
    /// What becomes of a link depends on NetworkManager's answer.
    AwaitingNm,
    /// A link is replaced only once it has its copy.
    AwaitingSavedLink,
    Blocked(Blocked),
    /// Others write it so often that we hold back.
    Paused {
        until: Instant,
    },
    Failed {
        finding: Finding,
        retry_at: Instant,
    },
    /// A FIFO or the like is at the path.
    Unusable {
        finding: Finding,
        retry_at: Instant,
    },
}

/// Another writer has kept our replacement out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    pub since: Instant,
    retry_at: Instant,
    /// The inode that is held open, and since when. `None` if we lost a race instead.
    open_file: Option<(u64, Instant)>,
    /// The text had no server, and we have already waited for its writer to finish.
    text_was_unfinished: bool,
}

/// A replacement whose outcome is still to come.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub replaces: Stamp,
    pub force: Force,
    pub text_is_unfinished: bool,
}

impl File {
    pub fn unusable(now: Instant, finding: &Finding) -> Self {
        Self::Unusable {
            finding: finding.clone(),
            retry_at: now + FAILURE_RETRY,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Unexamined => "unexamined",
            Self::Settled => "settled",
            Self::LeftAlone(_) => "left alone",
            Self::AwaitingText { .. } => "awaiting its text",
            Self::AwaitingNm => "awaiting NetworkManager",
            Self::AwaitingSavedLink => "awaiting the symlink's copy",
            Self::Blocked(_) => "blocked",
            Self::Paused { .. } => "paused",
            Self::Failed { .. } => "failed",
            Self::Unusable { .. } => "unusable",
        }
    }

    /// Returns true if nothing is under way: the file is right, or a warning says why not.
    pub fn is_at_rest(&self) -> bool {
        !matches!(
            self,
            Self::Unexamined
                | Self::AwaitingText { .. }
                | Self::AwaitingNm
                | Self::AwaitingSavedLink
                | Self::Blocked(_)
        )
    }

    /// Returns true if the path holds what we want, so that what we saw there can be relied on.
    pub fn has_settled(&self) -> bool {
        matches!(self, Self::Settled | Self::LeftAlone(_))
    }

    /// For a text that may be unfinished: when the wait for its writer ends. `None` once it is over.
    pub fn end_of_wait_for_text(&self, now: Instant) -> Option<Instant> {
        match *self {
            Self::AwaitingText { until } => (now < until).then_some(until),
            Self::Blocked(Blocked {
                text_was_unfinished: true,
                ..
            })
            | Self::AwaitingNm
            | Self::Failed { .. } => None,
            _ => Some(now + UNFINISHED_TEXT_WAIT),
        }
    }

    pub fn has_waited_for_text(&self) -> bool {
        matches!(
            self,
            Self::AwaitingText { .. }
                | Self::Blocked(Blocked {
                    text_was_unfinished: true,
                    ..
                })
        )
    }

    /// A blocked or failed write keeps its state, and so its timeouts. Only its retry is put off.
    pub fn pause(&mut self, until: Instant) {
        match self {
            Self::Blocked(Blocked { retry_at, .. }) | Self::Failed { retry_at, .. } => {
                *retry_at = until.max(*retry_at);
            }
            _ => *self = Self::Paused { until },
        }
    }

    /// How far to override other writers now. `None` if it is too early for another try.
    pub fn next_force(
        &self,
        now: Instant,
        observation: &Observation,
        has_heavy_traffic: bool,
    ) -> Option<Force> {
        match self {
            // A failed write raises events of its own, which must not lead to another at once.
            Self::Failed { retry_at, .. } if now < *retry_at => None,
            Self::Blocked(blocked)
                if now < blocked.retry_at && !observation.causes.has(Cause::File) =>
            {
                None
            }
            Self::Blocked(blocked) => {
                Some(blocked.force(now, observation.stamp(), has_heavy_traffic))
            }
            _ => Some(Force::None),
        }
    }

    pub fn after_attempt(
        &self,
        now: Instant,
        attempt: Attempt,
        outcome: Result<Outcome, Finding>,
    ) -> Self {
        let is_open = match outcome {
            Ok(Outcome::Written(_)) => return Self::Settled,
            Err(finding) => {
                return Self::Failed {
                    finding,
                    retry_at: now + FAILURE_RETRY,
                };
            }
            Ok(outcome) => outcome == Outcome::Busy,
        };
        let earlier = if let Self::Blocked(blocked) = self {
            Some(blocked)
        } else {
            None
        };
        let since = earlier.map_or(now, |blocked| blocked.since);
        let inode = attempt.replaces.inode;
        let open_since = earlier
            .and_then(|blocked| blocked.open_since(inode))
            .unwrap_or(now);
        // The first retry is immediate, and later ones slow down.
        let delay = ((now - since) / 4).min(LONGEST_BLOCKED_RETRY);
        Self::Blocked(Blocked {
            since,
            retry_at: now + delay,
            open_file: if is_open {
                Some((inode, open_since))
            } else {
                None
            },
            text_was_unfinished: attempt.text_is_unfinished,
        })
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::AwaitingText { until } | Self::Paused { until } => Some(*until),
            Self::Blocked(Blocked { retry_at, .. }) | Self::Failed { retry_at, .. } => {
                Some(*retry_at)
            }
            Self::Unusable { retry_at, .. } => Some(*retry_at),
            Self::Unexamined
            | Self::Settled
            | Self::LeftAlone(_)
            | Self::AwaitingNm
            | Self::AwaitingSavedLink => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::LeftAlone(finding) => finding.clone(),
            // An immutable file is a mere warning only while it needs no change.
            Self::Failed { finding, .. } | Self::Unusable { finding, .. } => {
                Some(finding.clone().into_failure())
            }
            _ => None,
        }
    }
}

impl Blocked {
    fn open_since(&self, inode: u64) -> Option<Instant> {
        self.open_file
            .filter(|(open, _)| *open == inode)
            .map(|(_, since)| since)
    }

    fn force(&self, now: Instant, file: Stamp, has_heavy_traffic: bool) -> Force {
        let has_lasted = |since: Instant, timeout: Duration| now - since >= timeout;
        let open_since = self.open_since(file.inode);
        if has_heavy_traffic && has_lasted(self.since, OPEN_WRITER_TIMEOUT) {
            Force::PastAnyWriter
        } else if has_lasted(self.since, ALL_WRITERS_TIMEOUT)
            || open_since.is_some_and(|since| has_lasted(since, OPEN_WRITER_TIMEOUT))
        {
            Force::PastOpenWriters
        } else if open_since.is_some() {
            Force::CheckLeaseFirst
        } else {
            Force::None
        }
    }
}
