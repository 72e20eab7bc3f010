//! Following a link one step at a time, so that every step can be watched.

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::file::{self, Found};

/// The kernel's own limit.
const MOST_STEPS: usize = 40;

#[derive(Debug)]
pub struct Link {
    /// As it is written in the link.
    pub target: PathBuf,
    /// Every path on the way, the final one included.
    pub steps: Vec<PathBuf>,
    /// What is at the end: a regular file or nothing.
    pub end: io::Result<Found>,
}

impl Link {
    /// `own` is what is at `path` now: the link itself, or the file that stands in for it.
    pub fn follow(path: &Path, own: &Found, target: PathBuf) -> Self {
        let identity = |found: &Found| found.metadata().map(|it| (it.dev(), it.ino()));
        let mut steps = Vec::new();
        let mut next = file::folder_of(path).join(&target);
        let end = loop {
            let folder = file::folder_of(&next).canonicalize().ok();
            let real = folder.zip(next.file_name()).map(|(folder, name)| folder.join(name));
            steps.extend(real.filter(|real| *real != next));
            steps.push(next.clone());
            match Found::at(&next) {
                Ok(found) if identity(&found) == identity(own) || steps.len() > 2 * MOST_STEPS => {
                    break Err(io::Error::other("the links form a loop"));
                }
                Ok(Found::Link { target, .. }) => next = file::folder_of(&next).join(target),
                end => break end,
            }
        };
        Self { target, steps, end }
    }

    pub fn text(&self) -> Option<&[u8]> {
        Some(&self.end.as_ref().ok()?.regular()?.bytes)
    }
}
