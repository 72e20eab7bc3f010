//! Bringing the twin back into step after an exception, so that later steps can be compared.

use std::{fs, io, os::unix::fs::symlink};

use resolvkeep_lab::file::{self, NM_RUNTIME};
use serde::{Deserialize, Serialize};

use super::snapshot::{HAND_KEPT, Pair, Snapshot};

/// What the twin's files are to be.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    link: Option<String>,
    /// Read through the link, if there is one.
    text: Option<String>,
    hand_kept: Option<String>,
    nm_runtime: Option<String>,
}

impl Files {
    pub fn of(snapshot: &Snapshot) -> Self {
        let view = snapshot.view();
        let text = snapshot.text.is_some().then_some(view.text);
        Self::new(view.link, text, snapshot)
    }

    /// While our daemon is down, the twin's text goes on alone, and is compared at the next start.
    pub fn while_killed(now: &Pair, link: Option<String>) -> Self {
        Self::new(link, now.twin.text.clone(), &now.ours)
    }

    /// The twin has no stand-in, so its link's target holds what our stand-in does.
    fn new(link: Option<String>, text: Option<String>, targets: &Snapshot) -> Self {
        let target = |path: &str| {
            if link.as_deref() == Some(path) {
                text.clone()
            } else {
                targets.target(path)
            }
        };
        Self {
            hand_kept: target(HAND_KEPT),
            nm_runtime: target(NM_RUNTIME),
            link,
            text,
        }
    }

    /// Runs on the twin.
    pub fn write(&self) -> io::Result<()> {
        replace(HAND_KEPT, self.hand_kept.as_deref())?;
        replace(NM_RUNTIME, self.nm_runtime.as_deref())?;
        match &self.link {
            Some(target) => {
                replace(file::PATH, None)?;
                symlink(target, file::PATH)
            }
            None => replace(file::PATH, self.text.as_deref()),
        }
    }
}

fn replace(path: &str, text: Option<&str>) -> io::Result<()> {
    if file::exists(path) {
        fs::remove_file(path)?;
    }
    if let Some(text) = text {
        file::put(path, text);
    }
    Ok(())
}
