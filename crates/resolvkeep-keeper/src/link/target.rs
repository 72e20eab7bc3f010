//! The link's target that has our lines, so that they go once the link leads elsewhere.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use resolvkeep_core::{finding::Finding, observed::Observation, pacing::FAILURE_RETRY};

use crate::Action;

#[derive(Debug)]
pub enum PinnedTarget {
    None,
    At(PathBuf),
    /// The link has left it, and we could not take our lines out.
    Stuck {
        path: PathBuf,
        finding: Finding,
        retry_at: Instant,
    },
}

impl PinnedTarget {
    pub fn new(path: Option<PathBuf>) -> Self {
        path.map_or(Self::None, Self::At)
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::None => None,
            Self::At(path) | Self::Stuck { path, .. } => Some(path),
        }
    }

    /// Moves on to the target that the link has now, once the former one is clean.
    pub fn follow(&mut self, now: Instant, observation: &Observation) -> Option<Action> {
        let current = observation.target.as_ref().map(|target| &target.path);
        match self {
            Self::At(former) if Some(&*former) != current => {
                Some(Action::UnpinFormerTarget(former.clone()))
            }
            Self::Stuck { path, retry_at, .. } if Some(&*path) != current => {
                let is_due = *retry_at <= now;
                is_due.then(|| Action::UnpinFormerTarget(path.clone()))
            }
            _ => {
                *self = Self::new(current.cloned());
                None
            }
        }
    }

    pub fn unpinned(&mut self, now: Instant, outcome: Result<(), Finding>) {
        *self = match (outcome, self.path()) {
            (Err(finding), Some(path)) => Self::Stuck {
                path: path.to_owned(),
                finding,
                retry_at: now + FAILURE_RETRY,
            },
            _ => Self::None,
        };
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Stuck { retry_at, .. } => Some(*retry_at),
            Self::None | Self::At(_) => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::Stuck { finding, .. } => Some(finding.clone()),
            Self::None | Self::At(_) => None,
        }
    }
}
