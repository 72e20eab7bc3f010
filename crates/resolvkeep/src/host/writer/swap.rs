//! The moment of replacement: take a lease, read again, exchange, and check what came out.

use std::{fs, io, os::unix::fs::MetadataExt, path::Path, time::Duration};

use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::{
    Manner, Outcome, Retired, Writer,
    lease::{Lease, Refusal},
    staged::Staged,
};
use crate::host::{
    file::{self, Found, Regular, Stamp},
    link, trust,
};

impl Writer {
    /// The kernel reports a close a moment before it stops counting that writer.
    pub fn stays_open_for_writing(&mut self, old: &Regular) -> bool {
        for _ in 0..3 {
            if self.lease(old).is_ok() {
                return false;
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        true
    }

    /// `Ok(None)` where leases do not work.
    pub(super) fn lease<'a>(&mut self, old: &'a Regular) -> Result<Option<Lease<'a>>, Outcome> {
        let lease = Lease::take(&old.file);
        self.lacks_leases = matches!(lease, Err(Refusal::Unsupported));
        if matches!(lease, Err(Refusal::OpenForWriting)) {
            Err(Outcome::Busy)
        } else {
            Ok(lease.ok())
        }
    }

    pub(super) fn swap(
        &mut self,
        found: &Found,
        staged: &Staged,
        text: &[u8],
        manner: Manner,
    ) -> io::Result<Outcome> {
        if let Found::Missing = found {
            return self.create(staged);
        }
        // Other writers wait from here on, so everything slow has already been done.
        let lease = match found.regular().map(|old| self.lease(old)) {
            Some(Err(busy)) if manner == Manner::Yielding => return Ok(busy),
            lease => lease.and_then(Result::ok).flatten(),
        };
        let careful = manner != Manner::Regardless;
        if careful && !is_unchanged(found, &self.path) {
            return Ok(Outcome::Raced);
        }
        match exchange(&staged.path, &self.path) {
            Ok(()) => {
                let displaced_a_writer = lease.as_ref().is_some_and(Lease::is_broken)
                    || stamp(&staged.path) != found.stamp();
                if careful && displaced_a_writer {
                    self.swap_back(staged, text)?;
                    return Ok(Outcome::Raced);
                }
            }
            Err(Errno::NOENT) => return Ok(Outcome::Raced),
            Err(error) if is_unsupported(error) => {
                self.lacks_exchange = true;
                fs::rename(&staged.path, &self.path)?;
            }
            Err(error) => return Err(error.into()),
        }
        drop(lease);
        if let Some(old) = found.regular() {
            self.retire(old, &old.bytes, text)?;
        }
        Ok(Outcome::Written(staged.stamp))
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
    fn swap_back(&mut self, staged: &Staged, text: &[u8]) -> io::Result<()> {
        let inode = |path: &Path| fs::symlink_metadata(path).map(|it| it.ino());
        let mut outdated = staged.stamp.inode;
        for _ in 0..100 {
            let returning = inode(&staged.path)?;
            match exchange(&staged.path, &self.path) {
                Err(Errno::NOENT) => return Ok(()),
                swapped => swapped?,
            }
            if inode(&staged.path)? == outdated {
                break;
            }
            outdated = returning;
        }
        // Our file stood at the path for a moment, so a writer may have opened it.
        if let (Ok(Found::Regular(ours)), theirs) =
            (Found::at(&staged.path), link::read_public(&self.path))
            && ours.metadata.ino() == staged.stamp.inode
        {
            self.retire(&ours, text, &theirs)?;
        }
        Ok(())
    }

    fn retire(&mut self, old: &Regular, had: &[u8], successor: &[u8]) -> io::Result<()> {
        // Mending the system's file must end a user's access, and they may still have it open.
        if self.is_system_file && trust::others_can_write(&old.metadata) {
            return Ok(());
        }
        // Each holds a descriptor, and writers that never close must not use them all up.
        if self.retired.len() >= 256 {
            self.retired.remove(0);
        }
        self.retired
            .push(Retired::new(old.file.try_clone()?, had, successor));
        Ok(())
    }
}

/// The stamp alone can miss a quick rewrite of the same size.
fn is_unchanged(found: &Found, path: &Path) -> bool {
    let same_text = |old: &Regular| file::read_open(&old.file).is_ok_and(|now| now == old.bytes);
    found.regular().is_none_or(same_text) && stamp(path) == found.stamp()
}

fn stamp(path: &Path) -> Stamp {
    fs::symlink_metadata(path)
        .map(|metadata| Stamp::of(&metadata))
        .unwrap_or_default()
}

fn exchange(one: &Path, other: &Path) -> Result<(), Errno> {
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)
}

fn is_unsupported(error: Errno) -> bool {
    [Errno::NOSYS, Errno::INVAL, Errno::OPNOTSUPP].contains(&error)
}
