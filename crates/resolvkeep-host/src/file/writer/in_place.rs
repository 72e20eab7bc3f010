//! Writing a file that is a mount point. In our own mount namespace it cannot be renamed over, and
//! in any other a rename would remove the mount.

use std::{
    fs::File,
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
};

use nix::libc;
use resolvkeep_core::observed::{Force, Outcome};
use rustix::{
    fs::{FallocateFlags, fallocate},
    io::Errno,
};

use super::{Writer, mounted_over::is_mounted_over, staged};
use crate::file::{self, Regular, trust};

impl Writer {
    /// Returns true if a rename would undo a mount over the file, or our own shelter.
    ///
    /// Any user can make such a mount in a namespace of their own. So we rename all the same if
    /// that revokes someone's write access, or if a user could have hard-linked another file here.
    pub(super) fn must_keep_inode(&self, old: &Regular) -> bool {
        let directory = file::directory_of(&self.path);
        let is_sheltered = self.sheltered.is_some() && self.is_sheltered();
        // A mount over a symlink lands on its target, so the configured path is what counts.
        (is_mounted_over(&self.path, self.configured.is_system_file) || is_sheltered)
            && !self.revokes_write_access(old)
            && directory
                .metadata()
                .is_ok_and(|directory| !trust::could_be_planted(&old.metadata, &directory))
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
        let path = if self.is_sheltered() {
            self.shelter()
        } else {
            self.path.clone()
        };
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags(flags)
            .open(path)?;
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
        self.set_access(&file, &written, Some(old))?;
        let stamp = staged::set_later_mtime(&file, &written, Some(&old.metadata))?;
        self.flusher.request(None);
        Ok(Outcome::Written(stamp))
    }
}
