//! What the daemon has to tell commands, for when the state directory cannot take it.
//!
//! It keeps each such file in memory, where root can open it through `/proc`. To say so, it makes
//! its lock file as long as its pid. While the forwarders' lists are stale too, it dates that file
//! 1970. Neither takes room, and everyone can see both. All three are stored formats.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs::{self, File},
    io::{self, Write},
    os::fd::OwnedFd,
    path::Path,
    time::SystemTime,
};

use rustix::{
    fs::{MemfdFlags, memfd_create},
    io::{DupFlags, dup3},
};

use super::lock::{self, Lock};
use crate::{
    file::{self, trust},
    process,
};

#[derive(Default)]
pub struct Unsaved {
    files: HashMap<&'static str, OwnedFd>,
    /// The next [`Self::set`] shows it.
    pub has_stale_lists: bool,
}

impl Unsaved {
    /// `None` for a file that the state directory now has.
    pub fn set(&mut self, lock: &Lock, name: &'static str, bytes: Option<&[u8]>) -> io::Result<()> {
        match bytes {
            Some(bytes) => self.keep(name, bytes)?,
            None => drop(self.files.remove(name)),
        }
        let Some(marker) = lock.file_beside() else {
            return Ok(());
        };
        let length = if self.files.is_empty() {
            0
        } else {
            std::process::id().into()
        };
        if marker.metadata()?.len() != length {
            marker.set_len(length)?;
        }
        match (self.has_stale_lists, is_marked_stale(&marker.metadata()?)) {
            (true, false) => marker.set_modified(SystemTime::UNIX_EPOCH)?,
            (false, true) => marker.set_modified(SystemTime::now())?,
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, name: &'static str, bytes: &[u8]) -> io::Result<()> {
        let mut new = File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
        new.write_all(bytes)?;
        match self.files.entry(name) {
            // Under the same number, so that a reader gets either the old text or the new.
            Entry::Occupied(mut old) => dup3(&new, old.get_mut(), DupFlags::CLOEXEC)?,
            Entry::Vacant(none) => drop(none.insert(new.into())),
        }
        Ok(())
    }
}

pub(crate) fn is_marked_stale(marker: &fs::Metadata) -> bool {
    marker
        .modified()
        .is_ok_and(|at| at == SystemTime::UNIX_EPOCH)
}

/// The pid of the daemon that holds `lock_file`, if it has any unsaved file.
pub(crate) fn holder(lock_file: &Path) -> Option<u32> {
    let marker = fs::symlink_metadata(lock_file).ok()?;
    let pid = u32::try_from(marker.len()).ok().filter(|&pid| pid != 0)?;
    let directory = fs::metadata(file::directory_of(lock_file)).ok()?;
    let is_trusted = lock::is_ours_alone(&marker) && !trust::could_be_planted(&marker, &directory);
    (is_trusted && process::is_another_resolvkeep(pid)).then_some(pid)
}

/// `None` also for a user who may not look into that process.
pub(crate) fn read(holder: u32, name: &str) -> Option<Vec<u8>> {
    let wanted = format!("/memfd:{name} (deleted)");
    let is_wanted = |link: &Path| link.read_link().is_ok_and(|to| to == Path::new(&wanted));
    let descriptors = file::list(Path::new(&format!("/proc/{holder}/fd"))).ok()?;
    let mut candidates = descriptors.iter().filter(|link| is_wanted(link));
    // One may be the next text, still being written, or may have been closed since.
    candidates.find_map(|link| {
        let bytes = file::read(link).ok().filter(|bytes| !bytes.is_empty())?;
        is_wanted(link).then_some(bytes)
    })
}
