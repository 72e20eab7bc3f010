//! The temporary files that a crash left, which may hold a text that is nowhere else.

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::observed::LateWrite;

use super::{temporary_name::TemporaryName, torn::looks_torn};
use crate::{
    error::if_present,
    file::{self, Found, Regular, trust},
    process,
};

/// A crash leaves one. In a shared directory, anyone can make more.
const MOST_LEFTOVERS: usize = 1000;

pub struct Leftover {
    pub(super) name: TemporaryName,
    pub(super) path: PathBuf,
}

/// Whether another process of ours may be writing the same file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OtherWriters {
    /// The pid in a name then says nothing. After a reboot, it may be that of a `wait`.
    LockedOut,
    Possible,
}

/// For a file that only we write.
pub fn remove_leftovers(target: &Path) {
    for leftover in find_leftovers(target, OtherWriters::Possible) {
        file::remove_or_warn(&leftover.path);
    }
}

/// Oldest first.
pub fn find_leftovers(target: &Path, others: OtherWriters) -> Vec<Leftover> {
    let leftover = |path: PathBuf| {
        let name = TemporaryName::read(target, &path)?;
        Some(Leftover { name, path })
    };
    let is_abandoned = |leftover: &Leftover| {
        others == OtherWriters::LockedOut || !process::is_another_resolvkeep(leftover.name.pid)
    };
    let mut leftovers: Vec<_> = file::each_entry(file::directory_of(target))
        .filter_map(leftover)
        .take(MOST_LEFTOVERS)
        .filter(is_abandoned)
        .collect();
    leftovers.sort_by_cached_key(|leftover| {
        let metadata = leftover.path.symlink_metadata().ok();
        (
            metadata.as_ref().map(file::changed_at),
            leftover.name.serial,
        )
    });
    leftovers
}

impl Leftover {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Another writer's text, if a swap displaced one into this file just before the crash.
    /// After an error the file may still hold one, and must be kept.
    pub fn displaced_text(&self, target: &Path) -> io::Result<Option<LateWrite>> {
        let Some(Found::Regular(current)) = if_present(Found::at(target))? else {
            return Ok(None);
        };
        let Some((ours, appended)) = self.split_off_our_text(&current.bytes) else {
            return Ok(None);
        };
        // `kept_at` refuses a private file that another user could have put there.
        let Some(found) = if_present(Found::kept_at(&self.path))? else {
            return Ok(None);
        };
        let Some(displaced) = found.regular() else {
            return Ok(None);
        };
        let is_known = crc32fast::hash(&displaced.bytes) == self.name.old_sum
            || ours.starts_with(&displaced.bytes)
            || (!appended.is_empty() && displaced.bytes.ends_with(appended));
        let is_trusted = !self.may_be_planted(&found, &current)
            && !was_write_access_revoked(displaced, &current);
        if is_known || !is_trusted || looks_torn(&displaced.bytes) {
            return Ok(None);
        }
        Ok(Some(LateWrite {
            successor: ours.to_vec(),
            text: found.trusted_text().into_owned(),
        }))
    }

    /// In a shared directory, anyone could have made a file of this name. There it must be root's,
    /// ours, or a regular file of the same owner as `current`, who could write that anyway.
    pub(super) fn may_be_planted(&self, found: &Found, current: &Regular) -> bool {
        let directory = file::directory_of(&self.path).metadata();
        let (Some(own), Ok(directory)) = (found.metadata(), directory) else {
            return true;
        };
        let is_the_owners = found.regular().is_some() && own.uid() == current.metadata.uid();
        trust::others_can_write(&directory) && !process::is_root_or_us(own.uid()) && !is_the_owners
    }

    /// The text that we swapped in, and what others have appended since. `None` if `current` does
    /// not begin with ours: the swap never happened, or a newer text has replaced it.
    fn split_off_our_text<'a>(&self, current: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let (ours, appended) = current.split_at_checked(self.name.new_size as usize)?;
        let is_ours = !ours.is_empty() && crc32fast::hash(ours) == self.name.new_sum;
        is_ours.then_some((ours, appended))
    }
}

/// Returns true if `old` lets ordinary users write, and `current` does not let the same ones. Our
/// repair has then ended their access, so their text must not come back.
pub(super) fn was_write_access_revoked(old: &Regular, current: &Regular) -> bool {
    trust::others_can_write(&old.metadata) && !old.access.has_same_writers(&current.access)
}
