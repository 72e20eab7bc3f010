//! Ending a claim, so that NetworkManager writes the file again.
//!
//! The drop-in is renamed first, and removed only once NetworkManager has reloaded. A crash in
//! between thus leaves a sign that it must still be told.

use std::time::Instant;

use resolvkeep_core::observed::{Stamp, nm::Sighup};

use crate::{
    Action, DropInChange,
    nm::Nm,
    timing::{NM_START_INTERVAL, NM_START_TIMEOUT, SIGHUP_WAIT},
};

/// The steps, in order. The two that concern SIGHUP are skipped if the bus works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withdrawal {
    /// The drop-in is to be renamed out of the way.
    Renaming { at: Instant },
    /// NetworkManager has been asked to reload its config.
    Reloading,
    /// It could not be asked, and is to get SIGHUP.
    Unreachable { at: Instant, until: Instant },
    /// It got SIGHUP while the file had this stamp.
    Signalled { until: Instant, file: Stamp },
    /// The renamed drop-in and the saved record of the claim are to be removed.
    Forgetting { at: Instant },
}

impl Withdrawal {
    pub fn name(self) -> &'static str {
        match self {
            Self::Renaming { .. } => "withdrawing",
            Self::Reloading => "reloading",
            Self::Unreachable { .. } => "unreachable",
            Self::Signalled { .. } => "signalled",
            Self::Forgetting { .. } => "forgetting",
        }
    }

    /// `file` is the stamp that resolv.conf has now.
    pub fn after_look(self, now: Instant, file: Stamp, nm: &Nm) -> Self {
        match self {
            Self::Reloading if nm.is_about_to_answer() => self,
            Self::Reloading if nm.view().is_some() && !nm.is_reloading() => {
                Self::Forgetting { at: now }
            }
            Self::Reloading => Self::Unreachable {
                at: now,
                until: now + NM_START_TIMEOUT,
            },
            Self::Signalled {
                until,
                file: before,
            } if now >= until || file != before => Self::Forgetting { at: now },
            _ => self,
        }
    }

    pub fn after_sighup(self, now: Instant, outcome: Sighup, file: Stamp) -> Self {
        match (outcome, self) {
            (Sighup::Sent, _) => Self::Signalled {
                until: now + SIGHUP_WAIT,
                file,
            },
            // A NetworkManager that is starting may already have read the drop-in, so try again.
            (Sighup::TryAgain, Self::Unreachable { until, .. }) if now < until => {
                Self::Unreachable {
                    at: now + NM_START_INTERVAL,
                    until,
                }
            }
            _ => Self::Forgetting { at: now },
        }
    }

    /// For when the drop-in could not be renamed or removed.
    pub fn after_failure(self, retry_at: Instant) -> Self {
        match self {
            Self::Renaming { .. } => Self::Renaming { at: retry_at },
            Self::Forgetting { .. } => Self::Forgetting { at: retry_at },
            _ => self,
        }
    }

    pub fn awaits_retry(self, now: Instant) -> bool {
        matches!(self, Self::Renaming { at } | Self::Forgetting { at } if now < at)
    }

    pub fn next_action(self, now: Instant) -> Option<Action> {
        let (at, action) = match self {
            Self::Renaming { at } => (at, Action::ChangeDropIn(DropInChange::Withdraw)),
            Self::Unreachable { at, .. } => (at, Action::SendNmSighup),
            Self::Forgetting { at } => (at, Action::ChangeDropIn(DropInChange::Forget)),
            Self::Reloading | Self::Signalled { .. } => return None,
        };
        (at <= now).then_some(action)
    }

    pub fn deadline(self) -> Option<Instant> {
        match self {
            Self::Renaming { at } | Self::Unreachable { at, .. } | Self::Forgetting { at } => {
                Some(at)
            }
            Self::Signalled { until, .. } => Some(until),
            Self::Reloading => None,
        }
    }
}
