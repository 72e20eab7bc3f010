//! Keeping a second process out. The kernel lets go of a lock when we end, however we end.
//!
//! While `/run` has no inode for a first lock file, there is no lock, and commands do not find us.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, fcntl},
    libc,
};

use crate::{file, process};

/// Anyone who can read a file can lock it, and so keep us from starting.
const MODE: u32 = 0o600;

/// A lock on two files. Releases up to 0.2.0 know only the one inside the state directory. The one
/// beside the directory is still there when someone has removed that.
pub struct Lock {
    inside: LockFile,
    beside: LockFile,
}

struct LockFile {
    path: PathBuf,
    held: Option<File>,
}

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("resolvkeep is already running, with pid {0}")]
    HeldBy(i32),
    #[error("cannot lock {}: {}", .0.display(), .1)]
    Failed(PathBuf, io::Error),
}

/// As in `/run/.resolvkeep.lock`. It is hidden, so that `rm -r /run/resolvkeep*` spares it.
pub(crate) fn path_beside(directory: &Path, name: &str) -> PathBuf {
    let dot = OsStr::new(".");
    let own_name = directory.file_name().unwrap_or_default();
    directory.with_file_name(OsString::from_iter([dot, own_name, dot, name.as_ref()]))
}

impl Lock {
    /// It holds nothing until [`Self::take`].
    pub(crate) fn new(directory: &Path, name: &str) -> Self {
        let at = |path| LockFile { path, held: None };
        Self {
            inside: at(directory.join(name)),
            beside: at(path_beside(directory, name)),
        }
    }

    /// Locks each file that we do not hold yet, or that has been removed since. After an error, we
    /// still hold what we could get.
    pub(crate) fn take(&mut self) -> Result<(), LockError> {
        match self.beside.take(is_ours_alone) {
            // The parent of a `--state-dir` need not be ours to write.
            Ok(()) | Err(LockError::Failed(..)) => {}
            Err(held) => return Err(held),
        }
        // Whoever can change the state directory is trusted with it.
        self.inside.take(|_| true)
    }

    /// False once the directory has been removed, or removed and made again.
    pub fn is_held(&self) -> bool {
        self.inside.is_held()
    }

    pub(crate) fn file_beside(&self) -> Option<&File> {
        self.beside.held.as_ref()
    }
}

impl LockFile {
    fn is_held(&self) -> bool {
        let ours = self.held.as_ref().and_then(|file| file.metadata().ok());
        let there = fs::symlink_metadata(&self.path).ok();
        ours.zip(there)
            .is_some_and(|(ours, there)| (ours.dev(), ours.ino()) == (there.dev(), there.ino()))
    }

    fn take(&mut self, is_acceptable: fn(&fs::Metadata) -> bool) -> Result<(), LockError> {
        if self.is_held() {
            return Ok(());
        }
        // Closing any descriptor of a file ends our lock on it, so the old one goes first.
        self.held = None;
        let failed = |error| LockError::Failed(self.path.clone(), error);
        let file = open(&self.path, is_acceptable).map_err(failed)?;
        if let Some(pid) = lock_or_find_holder(&file).map_err(failed)? {
            return Err(LockError::HeldBy(pid));
        }
        self.held = Some(file);
        Ok(())
    }
}

/// In a directory such as `/tmp`, another user may have put a file of that name.
pub(crate) fn is_ours_alone(file: &fs::Metadata) -> bool {
    process::is_root_or_us(file.uid()) && file.mode() & 0o777 == MODE && file.nlink() == 1
}

fn open(path: &Path, is_acceptable: fn(&fs::Metadata) -> bool) -> io::Result<File> {
    if let Ok(metadata) = fs::symlink_metadata(path) {
        file::require_regular(&metadata)?;
    }
    let file = File::options()
        .write(true)
        .create(true)
        .mode(MODE)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;
    if !is_acceptable(&file.metadata()?) {
        return Err(io::Error::other("another user could lock it"));
    }
    Ok(file)
}

/// `None` once the lock is ours.
fn lock_or_find_holder(file: &File) -> io::Result<Option<i32>> {
    loop {
        let mut whole_file = libc::flock {
            l_type: libc::F_WRLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: 0,
            l_len: 0,
            l_pid: 0,
        };
        match fcntl(file, FcntlArg::F_SETLK(&whole_file)) {
            Ok(_) => return Ok(None),
            Err(Errno::EAGAIN | Errno::EACCES) => {}
            Err(error) => return Err(error.into()),
        }
        fcntl(file, FcntlArg::F_GETLK(&mut whole_file))?;
        if i32::from(whole_file.l_type) != libc::F_UNLCK {
            return Ok(Some(whole_file.l_pid));
        }
    }
}
