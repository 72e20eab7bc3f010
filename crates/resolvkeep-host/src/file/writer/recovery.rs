//! Bringing back the file that we displaced, if a power cut came before ours was on disk.

use std::{os::unix::fs::MetadataExt, path::Path};

use resolvkeep_core::{
    escape::escape_path,
    finding::Finding,
    observed::{Force, NewFile, Outcome},
};

use super::{Leftover, Writer, staged::TemporaryName};
use crate::file::{self, Found, Regular, reader::read_failed, trust};

/// A disk writes at least this much, or none of it.
const SECTOR: usize = 512;
/// A file's size on disk grows by at least this much, or to its end.
const PAGE: usize = 4096;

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
        Err(error) if file::is_shortage(&error) => Err(read_failed(path, &error)),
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
    let owner = found.metadata()?.uid();
    let directory = file::directory_of(&leftover.path).metadata().ok()?;
    // In a shared directory, anyone could have made a file of this name.
    let is_trusted = !trust::others_can_write(&directory) || trust::is_root_or_us(owner);
    match found {
        Found::Link { target, .. } if is_trusted => Some(NewFile::Symlink(target.clone())),
        Found::Regular(old) if is_trusted || owner == current.metadata.uid() => {
            let is_unchanged = crc32fast::hash(&old.bytes) == leftover.name.old_sum;
            // A late writer may have changed it since.
            let may_be_changed = !looks_torn(&old.bytes) && !has_lost_writers(old, current);
            if !old.bytes.is_empty() && (is_unchanged || may_be_changed) {
                Some(NewFile::Text(found.trusted_text().into_owned()))
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Returns true if users can write `old`, and not the same ones `current`. Mending must have ended their say.
pub(super) fn has_lost_writers(old: &Regular, current: &Regular) -> bool {
    trust::others_can_write(&old.metadata) && !old.access.has_same_writers(&current.access)
}

/// Returns true if `text` is what a power cut makes of one of these writes.
fn is_torn_write(text: &[u8], mut writes: impl Iterator<Item = TemporaryName> + Clone) -> bool {
    let sum = crc32fast::hash(text);
    let is_known = |write: TemporaryName| [write.old_sum, write.new_sum].contains(&sum);
    let is_whole = !text.is_empty() && writes.clone().any(is_known);
    let was_a_text_this_long =
        |write: TemporaryName| write.new_size > 0 && text.len() <= write.new_size as usize;
    looks_torn(text) && !is_whole && writes.any(was_a_text_this_long)
}

/// Sectors that never reached the disk are missing from the end, or read as zeros.
pub(super) fn looks_torn(text: &[u8]) -> bool {
    let is_blank = |sector: &[u8]| sector.iter().all(|&byte| byte == 0);
    text.len().is_multiple_of(PAGE) || text.chunks(SECTOR).any(is_blank)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_disk_leaves_of_our_text_is_torn() {
        let ours = "nameserver 192.0.2.1 # 32 bytes\n".repeat(256).into_bytes();
        let is_torn =
            |text: &[u8]| is_torn_write(text, [TemporaryName::new(b"old", &ours)].into_iter());
        let mut with_a_hole = ours.clone();
        with_a_hole[SECTOR..2 * SECTOR].fill(0);
        for torn in [&[], &ours[..PAGE], &[0; 40], &with_a_hole] {
            assert!(is_torn(torn), "{torn:?}");
        }
        let longer = ours.repeat(2);
        for whole in [&ours[..], &longer, b"nameserver 192.0.2.9", b"#\0\n\0"] {
            assert!(!is_torn(whole), "{whole:?}");
        }
    }
}
