//! The state folder. Its files are a stored format: see `docs/how-it-works.md`.

use std::{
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
use resolvkeep_core::{
    compose::History,
    status::Snapshot,
    text::{Memory, Rules},
};

use super::{
    file::{self, Found},
    label, process, trust, writer,
};

pub const STATE_FOLDER: &str = "/run/resolvkeep";
pub const UPSTREAMS: &str = "upstream.conf";
pub const STATUS: &str = "status.json";
pub const LOCK: &str = "lock";
const NM_COPY: &str = "networkmanager.copy";
const LINK_COPY: &str = "link.copy";
const LAST_SEEN: &str = "last-seen.conf";

#[derive(Clone, Debug)]
pub struct State {
    pub folder: PathBuf,
}

/// Held by whoever may write the file. The kernel lets go of it when we end, however we end.
pub struct Lock(File);

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("resolvkeep is already running, with pid {0}")]
    HeldBy(i32),
    #[error("cannot lock {}: {}", .0.display(), .1)]
    Failed(PathBuf, io::Error),
}

impl State {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn lock(&self) -> Result<Lock, LockError> {
        self.lock_as(LOCK)
    }

    pub fn lock_as(&self, name: &str) -> Result<Lock, LockError> {
        let failed = |error| LockError::Failed(self.path(name), error);
        self.make_directory().map_err(failed)?;
        let file = open_lock_file(&self.path(name)).map_err(failed)?;
        loop {
            let mut whole_file = libc::flock {
                l_type: libc::F_WRLCK as _,
                l_whence: libc::SEEK_SET as _,
                l_start: 0,
                l_len: 0,
                l_pid: 0,
            };
            match fcntl(&file, FcntlArg::F_SETLK(&whole_file)) {
                Ok(_) => return Ok(Lock(file)),
                Err(Errno::EAGAIN | Errno::EACCES) => {}
                Err(error) => return Err(failed(error.into())),
            }
            fcntl(&file, FcntlArg::F_GETLK(&mut whole_file)).map_err(|it| failed(it.into()))?;
            if i32::from(whole_file.l_type) != libc::F_UNLCK {
                return Err(LockError::HeldBy(whole_file.l_pid));
            }
        }
    }

    /// False once the folder has been removed, or removed and made again.
    pub fn still_has(&self, lock: &Lock) -> bool {
        let at_path = fs::symlink_metadata(self.path(LOCK));
        at_path.is_ok_and(|there| {
            lock.0
                .metadata()
                .is_ok_and(|ours| ours.ino() == there.ino())
        })
    }

    pub fn clear_leftovers(&self) {
        for name in [
            UPSTREAMS,
            STATUS,
            NM_COPY,
            LINK_COPY,
            LAST_SEEN,
            super::node_ip::REMEMBERED,
        ] {
            writer::clear_leftovers(&self.path(name), |_| true);
        }
    }

    pub fn history(&self, rules: &Rules) -> History {
        let memory = self
            .read(LAST_SEEN)
            .and_then(|text| Memory::learn(&text, rules));
        History {
            nm_copy: self.read(NM_COPY),
            link_copy: self.read(LINK_COPY),
            memory: memory.unwrap_or_default(),
        }
    }

    pub fn save_history(&self, history: &History) -> io::Result<()> {
        self.save(NM_COPY, history.nm_copy.as_deref())?;
        self.save(LINK_COPY, history.link_copy.as_deref())?;
        self.save(LAST_SEEN, Some(history.memory.as_bytes()))
    }

    pub fn running_daemon(&self) -> Option<Snapshot> {
        let snapshot: Snapshot = serde_json::from_slice(&self.read(STATUS)?).ok()?;
        process::is_alive(snapshot.process).then_some(snapshot)
    }

    /// We store only regular files that all may read. Anything else is not ours, and we might
    /// publish what is in it.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        match Found::at(&self.path(name)) {
            Ok(Found::Regular(file)) if trust::is_readable_by_all(&file.metadata) => {
                Some(file.bytes)
            }
            _ => None,
        }
    }

    /// Writes only what differs. `None` removes the file.
    pub fn save(&self, name: &str, bytes: Option<&[u8]>) -> io::Result<()> {
        if bytes.is_some() {
            self.make_directory()?;
        }
        writer::publish_or_remove(&self.path(name), bytes).map(drop)
    }

    /// A resolver that is not confined needs the file even without its label.
    /// [`Self::mend_labels`] reports that failure.
    pub fn save_upstreams(&self, bytes: &[u8]) -> io::Result<()> {
        self.make_directory()?;
        writer::publish_labelled(&self.path(UPSTREAMS), bytes, label::Type::ResolverConfig)
            .or_else(|_| self.save(UPSTREAMS, Some(bytes)))
    }

    /// dnsmasq does not start unless it may both read `upstream.conf` and watch its directory.
    pub fn mend_labels(&self) -> io::Result<()> {
        // Any other directory that already exists is the admin's.
        if self.folder == Path::new(STATE_FOLDER) {
            label::replace_generic(&self.folder, label::Type::NetworkManagerRuntime)?;
        }
        label::set(&self.path(UPSTREAMS), label::Type::ResolverConfig)
    }

    fn make_directory(&self) -> io::Result<()> {
        label::make_directory(&self.folder, label::Type::NetworkManagerRuntime)
            .or_else(|_| file::make_folder(&self.folder))
    }
}

fn open_lock_file(path: &Path) -> io::Result<File> {
    if let Ok(metadata) = fs::symlink_metadata(path) {
        file::require_regular(&metadata)?;
    }
    // Mode 0600, since anyone who can read the file can lock it and keep us from starting.
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
    File::options()
        .write(true)
        .create(true)
        .mode(0o600)
        .custom_flags(flags)
        .open(path)
}
