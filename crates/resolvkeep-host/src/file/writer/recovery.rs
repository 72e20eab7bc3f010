//! Bringing back the file that we displaced, if a power cut came before ours was on disk.

use std::path::Path;

use resolvkeep_core::{
    escape::escape_path,
    finding::Finding,
    observed::{Force, NewFile, Outcome},
};

use super::{
    Writer,
    leftover::{Leftover, was_write_access_revoked},
    torn::{is_torn_write, looks_torn},
};
use crate::{
    error::is_shortage,
    file::{Found, Regular, reader::read_failed},
};

impl Writer {
    /// `leftovers` are oldest first. After an error they must be kept, for another try.
    pub fn restore_if_torn(&mut self, leftovers: &[Leftover]) -> Result<(), Finding> {
        if leftovers.is_empty() {
            return Ok(());
        }
        let Some(found) = look_at(&self.path)? else {
            return Ok(());
        };
        let Found::Regular(current) = &found else {
            return Ok(());
        };
        let names = leftovers.iter().map(|leftover| leftover.name);
        if !is_torn_write(&current.bytes, names) {
            return Ok(());
        }
        let Some(whole) = newest_whole_content(leftovers, current)? else {
            return Ok(());
        };
        // Any other outcome means that a writer is at work, and its text is newer.
        if let (Outcome::Written(_), _) = self.replace(&found, &whole, Force::None)? {
            tracing::warn!(
                "a power cut has left {} empty or torn, so we bring back what it was before",
                escape_path(&self.path)
            );
        }
        Ok(())
    }
}

/// `None` for what we may not use, such as a private file that another user could have put there.
fn look_at(path: &Path) -> Result<Option<Found>, Finding> {
    match Found::kept_at(path) {
        // Any other error may be the very damage that we are here to get past.
        Err(error) if is_shortage(&error) => Err(read_failed(path, &error)),
        found => Ok(found.ok()),
    }
}

fn newest_whole_content(
    leftovers: &[Leftover],
    current: &Regular,
) -> Result<Option<NewFile>, Finding> {
    for leftover in leftovers.iter().rev() {
        let found = look_at(&leftover.path)?;
        if let Some(whole) = found.and_then(|found| whole_content(leftover, &found, current)) {
            return Ok(Some(whole));
        }
    }
    Ok(None)
}

fn whole_content(leftover: &Leftover, found: &Found, current: &Regular) -> Option<NewFile> {
    if leftover.may_be_planted(found, current) {
        return None;
    }
    match found {
        Found::Link { target, .. } => Some(NewFile::Symlink(target.clone())),
        Found::Regular(old) => {
            let is_unchanged = crc32fast::hash(&old.bytes) == leftover.name.old_sum;
            // A late writer may have changed it since.
            let may_be_changed = !looks_torn(&old.bytes) && !was_write_access_revoked(old, current);
            if !old.bytes.is_empty() && (is_unchanged || may_be_changed) {
                Some(NewFile::Text(found.trusted_text().into_owned()))
            } else {
                None
            }
        }
        _ => None,
    }
}
