//! Making and locking the state directory, and reading and saving one of its files.

use std::{
    fs, io,
    path::PathBuf,
    time::{Duration, Instant},
};

use resolvkeep_core::observed::Cause;

use super::{
    lock::{self, Lock, LockError},
    names::{
        ANNOUNCED, CLAIMED, DISPATCH_LOCK, FOR_RESOLVERS, FORMER_UPSTREAMS, LAST_SEEN, LINK_COPY,
        LOCK, NM_COPY, NODE_IP, PINNED_ADDRESS, PINNED_TARGET, SOURCES, STATUS,
    },
};
use crate::{
    error::is_failure,
    file::{self, Found, Regular, label, trust, writer},
    watch::Interest,
};

/// Long enough for `apply` or `release` to let go of the lock.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Clone, Debug)]
pub struct State {
    pub directory: PathBuf,
}

impl State {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// The lock of whichever process writes resolv.conf: the daemon, `apply` or `release`.
    pub fn lock(&self) -> Result<Lock, LockError> {
        self.lock_as(LOCK)
    }

    pub fn lock_for_dispatch(&self) -> Result<Lock, LockError> {
        self.lock_as(DISPATCH_LOCK)
    }

    fn lock_as(&self, name: &str) -> Result<Lock, LockError> {
        let mut lock = Lock::new(&self.directory, name);
        self.acquire(&mut lock).map(|()| lock)
    }

    /// It fails only if another process holds the lock. A directory that cannot be made must not
    /// stop repairs, so the lock that is returned may not be held.
    pub fn lock_for_daemon(&self) -> Result<Lock, LockError> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        let mut lock = Lock::new(&self.directory, LOCK);
        loop {
            match self.acquire(&mut lock) {
                Ok(()) => {
                    self.remove_leftovers();
                    return Ok(lock);
                }
                Err(LockError::HeldBy(_)) if Instant::now() < deadline => {
                    std::thread::sleep(LOCK_INTERVAL)
                }
                Err(held @ LockError::HeldBy(_)) => return Err(held),
                // The first save tries again, and warns.
                Err(LockError::Failed(..)) => return Ok(lock),
            }
        }
    }

    /// Makes the directory and takes the lock. Call it again after someone has removed the directory.
    pub fn acquire(&self, lock: &mut Lock) -> Result<(), LockError> {
        let made = self.make_directory();
        match (lock.take(), made) {
            (Err(LockError::Failed(path, _)), Err(cause)) => Err(LockError::Failed(path, cause)),
            (taken, _) => taken,
        }
    }

    /// The files that are ours, and yet not in the directory.
    pub fn files_beside(&self) -> [PathBuf; 2] {
        [LOCK, DISPATCH_LOCK].map(|name| lock::path_beside(&self.directory, name))
    }

    /// Returns false if someone has removed the lock, or a file that other programs read.
    pub fn is_whole(&self, lock: &Lock) -> bool {
        let mut names = FOR_RESOLVERS.iter().chain([&STATUS]);
        lock.is_held() && names.all(|name| self.path(name).exists())
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let names = FOR_RESOLVERS.into_iter().chain([LOCK]);
        let paths = names
            .map(|name| self.path(name))
            .chain([lock::path_beside(&self.directory, LOCK)]);
        // We write the status after each repair. Any look notices that it is missing.
        let status = Interest::at(self.path(STATUS), Cause::OwnWrite);
        paths
            .map(|path| Interest::at(path, Cause::State))
            .chain([status])
    }

    fn remove_leftovers(&self) {
        let others = [
            ANNOUNCED,
            STATUS,
            NM_COPY,
            LINK_COPY,
            LAST_SEEN,
            FORMER_UPSTREAMS,
            SOURCES,
            CLAIMED,
            NODE_IP,
            PINNED_ADDRESS,
            PINNED_TARGET,
        ];
        for name in FOR_RESOLVERS.into_iter().chain(others) {
            writer::remove_leftovers(&self.path(name));
        }
    }

    pub fn remove_all_but_the_upstreams(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else if !FOR_RESOLVERS.iter().any(|name| entry.file_name() == *name) {
                file::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        Some(self.open(name).ok()??.bytes)
    }

    /// We store only regular files that all may read. Anything else is not ours, and we might
    /// publish what is in it.
    pub(super) fn open(&self, name: &str) -> io::Result<Option<Regular>> {
        match Found::at(&self.path(name)) {
            Ok(Found::Regular(file)) if trust::is_readable_by_all(&file.file) => Ok(Some(file)),
            Err(error) if is_failure(&error) => Err(error),
            _ => Ok(None),
        }
    }

    /// Writes only what differs. `None` removes the file.
    pub fn save(&self, name: &str, bytes: Option<&[u8]>) -> io::Result<()> {
        if bytes.is_some() {
            self.make_directory()?;
        }
        writer::publish_or_remove(&self.path(name), bytes, writer::Lifetime::ThisBoot).map(drop)
    }

    pub(super) fn make_directory(&self) -> io::Result<()> {
        label::make_directory(&self.directory, label::Type::NetworkManagerRuntime)
            .or_else(|_| file::make_directory(&self.directory))
    }
}
