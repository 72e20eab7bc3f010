//! The temporary files that a crash left, which may hold a text that is nowhere else.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::observed::LateWrite;

use super::{temporary_name::TemporaryName, torn::looks_torn};
use crate::{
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
    /// Another writer's text, if a swap displaced one into this file just before the crash.
    pub fn displaced_text(&self, target: &Path) -> Option<LateWrite> {
        let name = self.name;
        // `kept_at` refuses a private file that another user could have put there.
        let found = Found::kept_at(&self.path).ok()?;
        let left = found.regular()?;
        let Found::Regular(current) = Found::at(target).ok()? else {
            return None;
        };
        let ours = current
            .bytes
            .get(..name.new_size as usize)
            .filter(|ours| !ours.is_empty())?;
        let was_swapped = crc32fast::hash(ours) == name.new_sum;
        let appended = &current.bytes[ours.len()..];
        let is_known = crc32fast::hash(&left.bytes) == name.old_sum
            || ours.starts_with(&left.bytes)
            || (!appended.is_empty() && left.bytes.ends_with(appended));
        // In a shared directory, anyone could have made a file of this name.
        let owner = left.metadata.uid();
        let is_trusted = (process::is_root_or_us(owner) || owner == current.metadata.uid())
            && !has_lost_writers(left, &current);
        if !was_swapped || is_known || !is_trusted || looks_torn(&left.bytes) {
            return None;
        }
        Some(LateWrite {
            successor: ours.to_vec(),
            text: found.trusted_text().into_owned(),
        })
    }
}

/// Returns true if `old` lets ordinary users write, and `current` does not let the same ones. Our
/// repair has then ended their access, so their text must not come back.
pub(super) fn has_lost_writers(old: &Regular, current: &Regular) -> bool {
    trust::others_can_write(&old.metadata) && !old.access.has_same_writers(&current.access)
}
