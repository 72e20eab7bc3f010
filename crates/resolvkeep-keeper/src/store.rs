//! When to save the state directory: after a change, and when someone removes it.

use std::time::Instant;

use resolvkeep_core::{
    finding::Finding,
    observed::{Cause, Observation},
    pacing::FAILURE_RETRY,
    saved::Saved,
    status::Snapshot,
};

use crate::{Action, timing::RESTORE_WAIT};

#[derive(Debug)]
pub enum Store {
    /// There is no state directory.
    Off,
    /// We do not know what is on disk.
    Unsaved { warning: Option<Finding> },
    Saved {
        saved: Box<Saved>,
        snapshot: Option<Box<Snapshot>>,
        warning: Option<Finding>,
    },
    /// Someone has removed it. We wait before we put it back, in case of an `rm -r`.
    Restoring { at: Instant },
    Failed {
        finding: Finding,
        retry_at: Instant,
        /// The lists can often be written even so, and commands can see the status. So a newer
        /// one of either is sent before the retry.
        saved: Box<Saved>,
        snapshot: Option<Box<Snapshot>>,
    },
}

impl Store {
    pub fn observed(&mut self, now: Instant, observation: &Observation) {
        let Self::Saved {
            snapshot, warning, ..
        } = self
        else {
            return;
        };
        if snapshot.is_some() && observation.state_is_whole == Some(false) {
            *self = Self::Restoring {
                at: now + RESTORE_WAIT,
            };
        } else if observation
            .causes
            .has_any(&[Cause::State, Cause::LostEvents])
        {
            *self = Self::Unsaved {
                warning: warning.take(),
            };
        }
    }

    /// Without a `snapshot`, the status stays as it is.
    pub fn save_if_due(
        &mut self,
        now: Instant,
        saved: Saved,
        snapshot: Option<&Snapshot>,
    ) -> Option<Action> {
        let is_newer_than =
            |shown: &Option<Box<Snapshot>>| snapshot.is_some() && shown.as_deref() != snapshot;
        let is_due = match self {
            Self::Off => false,
            Self::Unsaved { .. } => true,
            Self::Saved {
                saved: on_disk,
                snapshot: shown,
                ..
            } => **on_disk != saved || is_newer_than(shown),
            Self::Restoring { at } => *at <= now,
            Self::Failed {
                retry_at,
                saved: tried,
                snapshot: shown,
                ..
            } => *retry_at <= now || **tried != saved || is_newer_than(shown),
        };
        if !is_due {
            return None;
        }
        // Each repair changes the status, and hardly any changes the rest.
        let is_only_the_status_new = matches!(
            self,
            Self::Saved { saved: on_disk, warning: None, .. } if **on_disk == saved
        );
        let (saved, snapshot) = (Box::new(saved), snapshot.cloned().map(Box::new));
        // It counts as saved unless the outcome says otherwise.
        *self = Self::Saved {
            saved: saved.clone(),
            snapshot: snapshot.clone(),
            warning: self.warning(),
        };
        let saved = (!is_only_the_status_new).then_some(saved);
        Some(Action::Save { saved, snapshot })
    }

    pub fn saved(&mut self, now: Instant, outcome: Result<Option<Finding>, Finding>) {
        match (outcome, &mut *self) {
            (Ok(label_warning), Self::Saved { warning, .. }) => *warning = label_warning,
            (
                Err(finding),
                Self::Saved {
                    saved, snapshot, ..
                },
            ) => {
                *self = Self::Failed {
                    finding,
                    saved: std::mem::take(saved),
                    snapshot: snapshot.take(),
                    retry_at: now + FAILURE_RETRY,
                }
            }
            // An outcome only ever follows `save_if_due`.
            _ => {}
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Restoring { at } | Self::Failed { retry_at: at, .. } => Some(*at),
            Self::Off | Self::Unsaved { .. } | Self::Saved { .. } => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::Unsaved { warning } | Self::Saved { warning, .. } => warning.clone(),
            Self::Failed { finding, .. } => Some(finding.clone()),
            Self::Off | Self::Restoring { .. } => None,
        }
    }
}
