//! The temporary files that a crash left, one of which may hold another writer's text.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::staged::TemporaryName;
use crate::{
    host::{
        file::{self, Found},
        process, trust,
    },
    machine::late::LateWrite,
};

/// A crash leaves one. In a shared directory, anyone can make more.
const MOST_LEFTOVERS: usize = 1000;

/// For a file that only we write.
pub fn remove_leftovers(target: &Path) {
    for (_, path) in leftovers(target) {
        file::remove_or_warn(&path);
    }
}

/// The texts that a swap displaced just before a crash, and the files that hold them.
/// Every other leftover is removed.
pub fn find_displaced_texts(target: &Path) -> (Vec<LateWrite>, Vec<PathBuf>) {
    let (mut texts, mut paths) = (Vec::new(), Vec::new());
    for (name, path) in leftovers(target) {
        match displaced_text(target, &path, name) {
            Some(text) => {
                texts.push(text);
                paths.push(path);
            }
            None => file::remove_or_warn(&path),
        }
    }
    (texts, paths)
}

fn leftovers(target: &Path) -> Vec<(TemporaryName, PathBuf)> {
    file::each_entry(file::directory_of(target))
        .filter_map(|path| Some((TemporaryName::read(target, &path)?, path)))
        .take(MOST_LEFTOVERS)
        .filter(|(name, _)| !process::is_another_resolvkeep(name.pid))
        .collect()
}

fn displaced_text(target: &Path, leftover: &Path, name: TemporaryName) -> Option<LateWrite> {
    // `kept_at` refuses a private file that another user could have put there.
    let found = Found::kept_at(leftover).ok()?;
    let left = found.regular()?;
    let Found::Regular(current) = Found::at(target).ok()? else {
        return None;
    };
    let ours = current
        .bytes
        .get(..name.new_size as usize)
        .filter(|ours| !ours.is_empty())?;
    let was_swapped = crc32fast::hash(ours) == name.new_sum;
    let is_known = crc32fast::hash(&left.bytes) == name.old_sum || ours.starts_with(&left.bytes);
    // In a shared directory, anyone could have made a file of this name.
    let owner = left.metadata.uid();
    let is_trusted = trust::is_root_or_us(owner) || owner == current.metadata.uid();
    if !was_swapped || is_known || !is_trusted {
        return None;
    }
    Some(LateWrite {
        successor: ours.to_vec(),
        text: found.trusted_text().into_owned(),
    })
}
