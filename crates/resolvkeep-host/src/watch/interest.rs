//! A path whose changes someone wants to hear of.

use std::path::PathBuf;

use resolvkeep_core::observed::Cause;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interest {
    pub(super) path: PathBuf,
    pub(super) cause: Cause,
    /// Watch the path itself too: a directory for its entries, or a mount point, whose writes the
    /// directory above does not see.
    pub(super) inside: bool,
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
}
