//! A path whose changes someone wants to hear of.

use std::path::{Path, PathBuf};

use resolvkeep_core::observed::Cause;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interest {
    path: PathBuf,
    pub(super) cause: Cause,
    /// Watch the path itself too: a directory for its entries, or a mount point, whose writes the
    /// directory above does not see.
    inside: bool,
}

impl Interest {
    pub fn at(path: impl Into<PathBuf>, cause: Cause) -> Self {
        Self {
            path: path.into(),
            cause,
            inside: false,
        }
    }

    pub fn inside(path: impl Into<PathBuf>, cause: Cause) -> Self {
        Self {
            path: path.into(),
            cause,
            inside: true,
        }
    }

    /// Every directory above the path is among them, since any may be missing, or be replaced.
    pub(super) fn paths_to_watch(&self) -> impl Iterator<Item = &Path> {
        self.path.ancestors().skip(usize::from(!self.inside))
    }

    pub(super) fn is_affected_by(&self, changed: &Path) -> bool {
        self.path.starts_with(changed) || (self.inside && changed.parent() == Some(&self.path))
    }
}
