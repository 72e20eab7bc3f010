//! The copy of a link that we keep beside its stand-in. Its name is a stored format.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::finding::Finding;

use super::{
    Writer, explain,
    staged::{Staged, TemporaryName},
};
use crate::host::{file, trust};

impl Writer {
    /// `None` also for a link that another user has put there.
    pub fn saved_link(&self) -> Option<PathBuf> {
        let path = saved_link_path(&self.path);
        let is_ours = trust::is_root_or_us(fs::symlink_metadata(&path).ok()?.uid());
        fs::read_link(path).ok().filter(|_| is_ours)
    }

    /// `None` removes it. It does not wait for the disk: a link that we replace is itself kept
    /// until its directory, and so this copy, is there.
    pub fn save_link(&mut self, target: Option<&Path>) -> Result<(), Finding> {
        let path = saved_link_path(&self.path);
        let save = || {
            match target {
                Some(target) => {
                    let staged = Staged::link(&self.path, TemporaryName::new(&[], &[]), target)?;
                    fs::rename(&staged.path, &path)?;
                }
                None => drop(file::remove(&path)?),
            }
            if self.saved_link().as_deref() != target {
                return Err(io::Error::other(
                    "the file system has given it another owner",
                ));
            }
            Ok(())
        };
        save().map_err(|error| explain(&path, &error))?;
        self.flusher.request(None);
        Ok(())
    }
}

/// In the same directory, so that a relative target means the same.
fn saved_link_path(file: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(file.file_name().unwrap_or_default());
    name.push(".resolvkeep.link");
    file.with_file_name(name)
}
