//! A stand-in is the regular file that we put in place of a symlink whose target we may not write.
//! Beside it we keep a copy of the symlink, and a hard link to the stand-in. Both are stored formats.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::{finding::Finding, text::Origin};

use super::{Writer, explain, staged::Staged, temporary_name::TemporaryName};
use crate::{
    error::if_present,
    file::{self, reader::read_failed},
    process,
};

const SAVED_LINK_SUFFIX: &str = ".resolvkeep.link";
const HARD_LINK_SUFFIX: &str = ".resolvkeep.stand-in";

impl Writer {
    /// The target of the link's copy. One that cannot be read counts as it last was, and comes with
    /// a finding.
    pub fn saved_link(&mut self) -> (Option<PathBuf>, Option<Finding>) {
        let path = self.saved_link_path();
        match read_own_link(&path) {
            Ok(target) => {
                self.last_saved_link.clone_from(&target);
                (target, None)
            }
            Err(error) => (
                self.last_saved_link.clone(),
                Some(read_failed(&path, &error)),
            ),
        }
    }

    /// Saves a copy of the symlink, or with `None` removes the copy. It need not wait for the disk:
    /// the symlink that we replace is kept until the directory is synced, and with it this copy.
    pub fn save_link(&mut self, target: Option<&Path>) -> Result<(), Finding> {
        let path = self.saved_link_path();
        let save = || {
            match target {
                Some(target) => {
                    let staged = Staged::symlink(
                        &self.configured.path,
                        TemporaryName::new(&[], &[]),
                        target,
                    )?;
                    fs::rename(&staged.path, &path)?;
                }
                None => {
                    file::remove(&self.beside(HARD_LINK_SUFFIX))?;
                    file::remove(&path)?;
                }
            }
            if read_own_link(&path)?.as_deref() != target {
                return Err(io::Error::other(
                    "the file system has given it another owner",
                ));
            }
            Ok(())
        };
        save().map_err(|error| explain(&path, &error))?;
        self.last_saved_link = target.map(Path::to_owned);
        self.flusher.request(None);
        Ok(())
    }

    /// An editor such as vim saves a plain file by replacing it, which would end the link. It writes
    /// in place where the file has a second name, just as it would have written through the link.
    pub(super) fn hard_link_stand_in(&self, text: &[u8]) {
        if Origin::read(text).link.is_none() {
            return;
        }
        let named = Staged::hard_link(&self.path, TemporaryName::new(&[], &[]))
            .and_then(|alias| fs::rename(&alias.path, self.beside(HARD_LINK_SUFFIX)));
        if let Err(error) = named {
            tracing::debug!("cannot give the stand-in a second name: {error}");
        }
    }

    /// In the same directory, so that a relative target means the same.
    pub fn saved_link_path(&self) -> PathBuf {
        self.beside(SAVED_LINK_SUFFIX)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let file = &self.configured.path;
        let mut name = OsString::from(".");
        name.push(file.file_name().unwrap_or_default());
        name.push(suffix);
        file.with_file_name(name)
    }
}

/// `None` also for a link that another user has put there, and for anything but a link.
fn read_own_link(path: &Path) -> io::Result<Option<PathBuf>> {
    match if_present(fs::symlink_metadata(path))? {
        Some(metadata) if metadata.is_symlink() && process::is_root_or_us(metadata.uid()) => {
            if_present(fs::read_link(path))
        }
        _ => Ok(None),
    }
}
