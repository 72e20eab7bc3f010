//! A link's target. As root we read it only if any user could, and write it only if no user could.

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::text::without_link_marks;
use rustix::{
    fs::{Access, OFlags},
    io::Errno,
};

use super::{
    Found, Regular,
    trail::{self, Trail},
    trust,
};
use crate::{error::is_failure, file};

#[derive(Debug)]
pub struct Link {
    /// As it is written in the link.
    pub target: PathBuf,
    /// Every further link on the way, and the final path. A change to any of them matters.
    pub steps: Vec<PathBuf>,
    pub end: End,
}

#[derive(Debug)]
pub enum End {
    File(Box<Regular>),
    Missing,
    /// Not everyone may read or enter this part of the way, so we have not read the target.
    /// Whoever can re-point a link could otherwise have root copy any file for them.
    Private(PathBuf),
    TooLarge,
    Unusable(io::Error),
}

impl Link {
    /// `own` is what is at `path` now: the link itself, or the file that stands in for it.
    /// `state_directory` is given if the text may be copied there too.
    pub fn follow(
        path: &Path,
        own: &Found,
        target: PathBuf,
        state_directory: Option<&Path>,
    ) -> Self {
        let directory = file::directory_of(path);
        let directory = directory.canonicalize().unwrap_or(directory.to_owned());
        let above_copies = common_ancestor(&directory, state_directory);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let trail = Trail::follow(&directory.join(&target));
            let steps = trail.steps.clone();
            let end = match read_end(trail, own, &above_copies) {
                Ok(end) => end,
                Err(error) if trail::was_replaced(&error) && attempts < trail::MOST_ATTEMPTS => {
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => End::Missing,
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => End::TooLarge,
                Err(error) => End::Unusable(error),
            };
            return Self { target, steps, end };
        }
    }

    pub fn file(&self) -> Option<&Regular> {
        if let End::File(file) = &self.end {
            Some(file)
        } else {
            None
        }
    }

    /// Returns true if we may write the target, and can. `at` is where the link itself lies.
    pub fn has_writable_target(&self, at: &Path) -> io::Result<bool> {
        let (Some(file), Some(path)) = (self.file(), self.steps.last()) else {
            return Ok(false);
        };
        let is_refused = |path: &Path| {
            let outcome = rustix::fs::access(path, Access::WRITE_OK);
            matches!(outcome, Err(Errno::ROFS | Errno::ACCESS | Errno::PERM))
        };
        Ok(!trust::others_can_write(&file.metadata)
            && resolve_if_root_controlled(at)?.as_ref() == Some(path)
            && !is_refused(path)
            && !is_refused(file::directory_of(path)))
    }

    pub fn text(&self) -> Option<&[u8]> {
        Some(&self.file()?.bytes)
    }
}

/// Where `path` leads, or `None` if an ordinary user could change that. The result is safe to write to.
pub fn resolve_if_root_controlled(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut trail = Trail::follow(&std::path::absolute(path)?);
    let is_root_controlled = trust::only_root_can_redirect(&trail);
    match trail.end {
        Err(error) if is_failure(&error) => Err(error),
        // An editor may have moved the file away for a moment.
        Err(_) if trail.missing_name.is_none() => Ok(None),
        _ => Ok(trail.steps.pop().filter(|_| is_root_controlled)),
    }
}

/// What any user's resolver gets from `path`, whether that is a file or a link. Empty if nothing.
pub(crate) fn read_public(path: &Path) -> Vec<u8> {
    match Found::kept_at(path) {
        Ok(ref own @ Found::Link { ref target, .. }) => without_link_marks(
            Link::follow(path, own, target.clone(), None)
                .text()
                .unwrap_or_default(),
        ),
        Ok(found) => found.trusted_text().into_owned(),
        Err(_) => Vec::new(),
    }
}

/// The deepest directory that contains both places to which we copy the target's text.
fn common_ancestor(own_directory: &Path, state_directory: Option<&Path>) -> PathBuf {
    let Some(state_directory) = state_directory else {
        return own_directory.to_owned();
    };
    // The directory may not exist yet. The last step is then where it would be.
    let resolved = std::path::absolute(state_directory)
        .ok()
        .and_then(|path| Trail::follow(&path).steps.pop())
        .unwrap_or_default();
    let shared = own_directory
        .ancestors()
        .find(|above| resolved.starts_with(above));
    shared.unwrap_or(Path::new("/")).to_owned()
}

fn read_end(trail: Trail, own: &Found, above_copies: &Path) -> io::Result<End> {
    let is_root = nix::unistd::geteuid().is_root();
    // Without root we can reveal nothing that our own user could not, so any readable file will do.
    let must_be_public = is_root || !can_read_end(&trail);
    if must_be_public && let Some(part) = trust::private_part(&trail, above_copies)? {
        return Ok(End::Private(part));
    }
    let entry = trail.end?;
    if is_same_file(own, &entry.metadata) {
        return Err(io::Error::other("the symlinks form a loop"));
    }
    file::require_regular(&entry.metadata)?;
    let file = entry.open(OFlags::RDONLY)?;
    if is_root && !trust::is_readable_by_all(&file) {
        return Ok(End::Private(entry.path.clone()));
    }
    Ok(End::File(Box::new(Regular::read_open(file)?)))
}

/// Returns false only if the kernel refuses us.
fn can_read_end(trail: &Trail) -> bool {
    let is_refusal = |error: &io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    match &trail.end {
        Ok(end) if end.metadata.is_file() => {
            !end.open(OFlags::RDONLY).as_ref().is_err_and(is_refusal)
        }
        Ok(_) => true,
        Err(error) => !is_refusal(error),
    }
}

fn is_same_file(own: &Found, other: &std::fs::Metadata) -> bool {
    own.metadata()
        .is_some_and(|own| (own.dev(), own.ino()) == (other.dev(), other.ino()))
}
