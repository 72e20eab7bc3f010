//! Writing a file that is a mount point. In our own mount namespace it cannot be renamed over, and
//! in any other a rename would remove the mount.

use std::{
    fs::File,
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use nix::libc;
use resolvkeep_core::observed::{Force, Outcome};
use rustix::{
    fs::{FallocateFlags, fallocate},
    io::Errno,
};

use super::{Writer, mounted_over::is_mounted_over, staged};
use crate::file::{self, Found, Regular, link::Link, trust};

impl Writer {
    /// Returns true if a rename would undo a mount over the file, or our own shelter.
    pub(super) fn must_keep_inode(&self, old: &Regular) -> bool {
        let is_sheltered = self.sheltered.is_some() && self.is_sheltered();
        // A mount over a symlink lands on its target, so the configured path is what counts.
        (is_mounted_over(&self.path, self.configured.is_system_file) || is_sheltered)
            && self.may_keep_inode(old)
    }

    /// Returns true if another namespace would lose its own file, were `link` and its stand-in to
    /// change places. `found` is whichever of the two is at the path.
    pub fn is_link_mounted_over(&self, found: &Found, link: &Link) -> bool {
        // The kernel's answer does not tell another namespace's mount from one of our own.
        let has_foreign_mount = |file: &Regular, path: &Path| {
            is_mounted_over(path, self.configured.is_system_file) && !file.is_mount_point(path)
        };
        match found {
            Found::Missing => false,
            Found::Link { .. } => link
                .file()
                .zip(link.steps.last())
                .is_some_and(|(target, path)| has_foreign_mount(target, path)),
            Found::Regular(stand_in) => {
                has_foreign_mount(stand_in, &self.present_path()) && self.may_keep_inode(stand_in)
            }
        }
    }

    /// Any user can make a mount in a namespace of their own. So we rename all the same if that
    /// revokes someone's write access, or if a user could have hard-linked another file here.
    fn may_keep_inode(&self, old: &Regular) -> bool {
        !self.revokes_write_access(old)
            && file::directory_of(&self.path)
                .metadata()
                .is_ok_and(|directory| !trust::could_be_planted(&old.metadata, &directory))
    }

    fn present_path(&self) -> PathBuf {
        if self.is_sheltered() {
            self.shelter()
        } else {
            self.path.clone()
        }
    }

    pub(super) fn write_in_place(
        &mut self,
        old: &Regular,
        text: &[u8],
        force: Force,
    ) -> io::Result<Outcome> {
        if force.yields_to_open_writers() && self.stays_open_for_writing(old) {
            return Ok(Outcome::Busy);
        }
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags(flags)
            .open(self.present_path())?;
        // Padding makes one write cover all of the old text, so no reader sees its tail.
        let mut padded = text.to_vec();
        padded.resize(text.len().max(old.bytes.len()), b'\n');
        let same_file = file::stamp(&file.metadata()?) == file::stamp(&old.metadata);
        // A full disk must fail here, while the old text is whole.
        if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
            fallocate(&file, FallocateFlags::KEEP_SIZE, 0, padded.len() as u64)
        {
            return Err(full.into());
        }
        if !same_file || file::read_open(&file)? != old.bytes {
            return Ok(Outcome::Raced);
        }
        file.write_all_at(&padded, 0)?;
        if text.len() < padded.len() {
            file.set_len(text.len() as u64)?;
        }
        let written = file.metadata()?;
        self.set_access(&file, &written, &old.access)?;
        let stamp = staged::set_later_mtime(&file, &written, Some(&old.metadata))?;
        self.flusher.request(None);
        Ok(Outcome::Written(stamp))
    }
}
