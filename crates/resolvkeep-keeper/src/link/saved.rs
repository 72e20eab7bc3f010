//! The copy of the link that we keep beside the file, where neither NetworkManager's overwriting
//! the stand-in nor a power cut can lose it.

use std::{path::Path, time::Instant};

use resolvkeep_core::{
    finding::Finding,
    observed::{Observation, ObservedLink},
    pacing::FAILURE_RETRY,
};

use crate::{Action, timing::RESTORED_LINK_WAIT};

#[derive(Debug)]
pub enum SavedLink {
    UpToDate,
    /// The link is back, but NetworkManager may be in the middle of replacing its stand-in.
    Lingering {
        until: Instant,
    },
    Failed {
        finding: Finding,
        retry_at: Instant,
    },
}

impl SavedLink {
    /// The action that would make the copy equal `link`, or remove it.
    pub fn update(
        &mut self,
        now: Instant,
        observation: &Observation,
        link: Option<&ObservedLink>,
    ) -> Option<Action> {
        let wanted = link.map(|link| link.target.as_path());
        if observation.saved_link.as_deref() == wanted {
            *self = Self::UpToDate;
            return None;
        }
        if matches!(self, Self::Failed { retry_at, .. } if now < *retry_at) {
            return None;
        }
        Some(Action::SaveLink(wanted.map(Path::to_owned)))
    }

    pub fn link_is_back(&mut self, now: Instant) {
        *self = Self::Lingering {
            until: now + RESTORED_LINK_WAIT,
        };
    }

    pub fn lingers(&self, now: Instant) -> bool {
        matches!(self, Self::Lingering { until } if now < *until)
    }

    pub fn saved(&mut self, now: Instant, outcome: Result<(), Finding>) {
        *self = match outcome {
            Ok(()) => Self::UpToDate,
            Err(finding) => Self::Failed {
                finding,
                retry_at: now + FAILURE_RETRY,
            },
        };
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::UpToDate => None,
            Self::Lingering { until } => Some(*until),
            Self::Failed { retry_at, .. } => Some(*retry_at),
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::UpToDate | Self::Lingering { .. } => None,
            Self::Failed { finding, .. } => Some(finding.clone()),
        }
    }
}
