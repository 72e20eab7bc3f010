//! The moment of replacement: take a lease, read again, exchange, and check what came out.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use resolvkeep_core::observed::{Force, Outcome, RetiredFile, RetiredId, Stamp, Writers};
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::{
    Writer,
    lease::{Lease, Refusal},
    staged::Staged,
};
use crate::file::{self, Found, Regular, link, trust};

/// A file that has left the path, and that a writer may still reach.
pub struct SwappedOut {
    pub file: File,
    /// Its text at the swap.
    pub text: Vec<u8>,
    /// What took its place.
    pub successor: Vec<u8>,
}

impl Writer {
    /// Returns true if a writer still has the file open after three tries. One would not do, since
    /// inotify reports a close a moment before a lease can be had.
    pub fn stays_open_for_writing(&mut self, old: &Regular) -> bool {
        for _ in 0..3 {
            if !matches!(self.lease(old), Err(Refusal::OpenForWriting)) {
                return false;
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        true
    }

    fn lease<'a>(&mut self, old: &'a Regular) -> Result<Lease<'a>, Refusal> {
        let lease = Lease::take(&old.file);
        self.lacks_leases = matches!(lease, Err(Refusal::Unsupported));
        lease
    }

    pub(super) fn swap(
        &mut self,
        found: &Found,
        staged: Staged,
        text: &[u8],
        force: Force,
    ) -> io::Result<(Outcome, Option<SwappedOut>)> {
        if let Found::Missing = found {
            let outcome = self.create(&staged)?;
            self.flusher.request(None);
            return Ok((outcome, None));
        }
        // Other writers wait from here on, so everything slow has already been done.
        let lease = match found.regular().map(|old| self.lease(old)) {
            Some(Ok(lease)) => Some(lease),
            Some(Err(Refusal::OpenForWriting)) if force.yields_to_open_writers() => {
                return Ok((Outcome::Busy, None));
            }
            Some(Err(_)) | None => None,
        };
        let checks_for_races = force != Force::PastAnyWriter;
        if checks_for_races && !is_unchanged(found, &self.path) {
            return Ok((Outcome::Raced, None));
        }
        let written = Outcome::Written(staged.stamp);
        let displaced = match exchange(&staged.path, &self.path) {
            Ok(()) => {
                let displaced_a_writer = lease.as_ref().is_some_and(Lease::is_broken)
                    || stamp(&staged.path) != found.stamp();
                if checks_for_races && displaced_a_writer {
                    return match self.swap_back(&staged, text) {
                        Ok(swapped_out) => Ok((Outcome::Raced, swapped_out)),
                        Err(error) => Err(keep_displaced(staged, error)),
                    };
                }
                Some(staged)
            }
            Err(Errno::NOENT) => return Ok((Outcome::Raced, None)),
            Err(error) if is_unsupported(error) => {
                self.lacks_exchange = true;
                let alias = self.prepare_plain_rename(found, &staged, text)?;
                if checks_for_races && !is_unchanged(found, &self.path) {
                    return Ok((Outcome::Raced, None));
                }
                fs::rename(&staged.path, &self.path)?;
                alias
            }
            Err(error) => return Err(error.into()),
        };
        drop(lease);
        self.flusher.request(displaced.map(Staged::keep));
        let swapped_out = found
            .regular()
            .and_then(|old| self.retire(old, &old.bytes, text));
        Ok((written, swapped_out))
    }

    /// A plain rename would unlink the old file before the new one is on disk, so the old one gets a
    /// second name. Where there are no hard links either, we do wait for the disk.
    fn prepare_plain_rename(
        &mut self,
        found: &Found,
        staged: &Staged,
        text: &[u8],
    ) -> io::Result<Option<Staged>> {
        let name = self.next_name(found, text);
        match Staged::hard_link(&self.path, name) {
            Ok(alias) => return Ok(Some(alias)),
            Err(error) => tracing::debug!("cannot keep the old file by a hard link: {error}"),
        }
        if let Found::Regular(new) = Found::at(&staged.path)? {
            new.file.sync_all()?;
        }
        Ok(None)
    }

    /// Never replaces: the path may be between an admin's `rm` and `ln -s`.
    fn create(&self, staged: &Staged) -> io::Result<Outcome> {
        let created =
            match renameat_with(CWD, &staged.path, CWD, &self.path, RenameFlags::NOREPLACE) {
                Err(error) if is_unsupported(error) => fs::hard_link(&staged.path, &self.path),
                renamed => renamed.map_err(io::Error::from),
            };
        match created {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(Outcome::Raced),
            created => created.map(|()| Outcome::Written(staged.stamp)),
        }
    }

    /// Returns the displaced file to the path. If a still newer one has landed there meanwhile,
    /// that is what comes out, and it goes back in its turn.
    fn swap_back(&self, staged: &Staged, text: &[u8]) -> io::Result<Option<SwappedOut>> {
        let inode = |path: &Path| fs::symlink_metadata(path).map(|metadata| metadata.ino());
        let mut outdated = staged.stamp.inode;
        for _ in 0..100 {
            let returning = inode(&staged.path)?;
            match exchange(&staged.path, &self.path) {
                Err(Errno::NOENT) => return Ok(None),
                swapped => swapped?,
            }
            if inode(&staged.path)? == outdated {
                break;
            }
            outdated = returning;
        }
        // Our file stood at the path for a moment, so a writer may have opened it.
        match Found::at(&staged.path) {
            Ok(Found::Regular(ours)) if ours.metadata.ino() == staged.stamp.inode => {
                Ok(self.retire(&ours, text, &link::read_public(&self.path)))
            }
            _ => Ok(None),
        }
    }

    /// Keeps a descriptor of `old`, so that we can hear a writer that opened it before the swap.
    /// `None` if its writers may not write the file that has replaced it.
    fn retire(&self, old: &Regular, text: &[u8], successor: &[u8]) -> Option<SwappedOut> {
        if self.revokes_write_access(old) {
            return None;
        }
        // The swap is done, so this is no failure of the write.
        let file = old.file.try_clone().inspect_err(|error| {
            tracing::warn!("cannot keep the replaced file open for a late writer: {error}");
        });
        Some(SwappedOut {
            file: file.ok()?,
            text: text.into(),
            successor: successor.into(),
        })
    }
}

/// The temporary name may hold the only copy of another writer's text. The next start brings it in.
fn keep_displaced(staged: Staged, error: io::Error) -> io::Error {
    let path = staged.keep();
    let why = format!(
        "{error}; another program's text is kept in {}",
        path.display()
    );
    io::Error::new(error.kind(), why)
}

/// Reads a [`SwappedOut`] file again, and finds out whether anyone still has it open for writing.
pub fn read_retired(id: RetiredId, file: Option<&File>) -> RetiredFile {
    let Some(file) = file else {
        return RetiredFile {
            id,
            bytes: None,
            is_trusted: false,
            writers: Writers::None,
        };
    };
    // The lease comes before the read, so that with no writers the text is final.
    let writers = match Lease::take(file) {
        Ok(_) => Writers::None,
        Err(Refusal::OpenForWriting) => Writers::Some,
        Err(Refusal::Unsupported) => Writers::Unknown,
    };
    let bytes = file::read_open(file)
        .inspect_err(|error| tracing::debug!("cannot read a replaced file: {error}"));
    let is_trusted = file
        .metadata()
        .is_ok_and(|metadata| !trust::others_can_write(&metadata));
    RetiredFile {
        id,
        bytes: bytes.ok(),
        is_trusted,
        writers,
    }
}

/// The stamp alone can miss a quick rewrite of the same size.
fn is_unchanged(found: &Found, path: &Path) -> bool {
    let has_same_text =
        |old: &Regular| file::read_open(&old.file).is_ok_and(|now| now == old.bytes);
    found.regular().is_none_or(has_same_text) && stamp(path) == found.stamp()
}

fn stamp(path: &Path) -> Stamp {
    fs::symlink_metadata(path)
        .map(|metadata| file::stamp(&metadata))
        .unwrap_or_default()
}

pub(super) fn exchange(one: &Path, other: &Path) -> Result<(), Errno> {
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)
}

fn is_unsupported(error: Errno) -> bool {
    [Errno::NOSYS, Errno::INVAL, Errno::OPNOTSUPP].contains(&error)
}
