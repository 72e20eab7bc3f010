//! The state directory. Its files are a stored format: see `docs/how-it-works.md`.

use std::{
    fs::{self, File},
    io,
    net::IpAddr,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, fcntl},
    libc,
};
use resolvkeep_core::{
    forwarding::{self, Interface, Upstreams},
    role::RcManager,
    status::Snapshot,
    text::{self, Memory, Rules},
};
use serde::{Deserialize, Serialize};

use super::{
    file::{self, Found, Regular},
    label, process, trust,
    watcher::Interest,
    writer,
};
use crate::machine::{
    Cause, Stamp,
    source::{Sources, Taken},
    store::Saved,
};

pub const STATE_DIRECTORY: &str = "/run/resolvkeep";
pub const STATUS: &str = "status.json";
pub const NODE_IP: &str = "node-ip.json";
pub const KUBELET_HAS_WAITED: &str = "kubelet-has-waited";
const UPSTREAMS: &str = "upstream.conf";
const FOR_COREDNS: &str = "upstream.coredns";
const FOR_UNBOUND: &str = "upstream.unbound";
/// `resolvkeep-unbound.path` waits for this file, and its service removes it.
const UNBOUND_IS_BEHIND: &str = "reload-unbound";
const FOR_RESOLVERS: [&str; 3] = [UPSTREAMS, FOR_COREDNS, FOR_UNBOUND];
const LOCK: &str = "lock";
const NM_COPY: &str = "networkmanager.copy";
const LINK_COPY: &str = "link.copy";
const LAST_SEEN: &str = "last-seen.conf";
const SOURCES: &str = "sources.json";
const PINNED_ADDRESS: &str = "node-ip.pinned";
const CLAIMED: &str = "claimed";
const WAY_FILE: &[u8] = b"rc-manager=file\n";
const WAY_SYMLINK: &[u8] = b"rc-manager=symlink\n";

/// Long enough for `apply` or `release` to let go of the lock.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_INTERVAL: Duration = Duration::from_millis(25);

/// What the copies cannot show. Release 0.1.0 did not write it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SourcesFile {
    networkmanager: Option<Stamp>,
    link: Option<Stamp>,
    /// Where the servers of `upstream.conf` came from.
    interfaces: Vec<Interface>,
}

#[derive(Clone, Debug)]
pub struct State {
    pub directory: PathBuf,
}

pub struct DaemonsStatus {
    pub snapshot: Snapshot,
    /// True if someone other than root and us could have written the snapshot.
    pub could_be_forged: bool,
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
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    pub fn lock(&self) -> Result<Lock, LockError> {
        self.lock_as(LOCK)
    }

    /// Only another daemon is an error. The file matters more than a directory that cannot be made.
    pub fn lock_for_daemon(&self) -> Result<Option<Lock>, LockError> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            match self.lock() {
                Ok(lock) => {
                    self.remove_leftovers();
                    return Ok(Some(lock));
                }
                Err(LockError::HeldBy(_)) if Instant::now() < deadline => {
                    std::thread::sleep(LOCK_INTERVAL)
                }
                Err(held @ LockError::HeldBy(_)) => return Err(held),
                // The first save tries again, and warns.
                Err(LockError::Failed(..)) => return Ok(None),
            }
        }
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
            fcntl(&file, FcntlArg::F_GETLK(&mut whole_file))
                .map_err(|error| failed(error.into()))?;
            if i32::from(whole_file.l_type) != libc::F_UNLCK {
                return Err(LockError::HeldBy(whole_file.l_pid));
            }
        }
    }

    /// False once the directory has been removed, or removed and made again.
    pub fn still_has(&self, lock: &Lock) -> bool {
        let at_path = fs::symlink_metadata(self.path(LOCK));
        at_path.is_ok_and(|there| {
            lock.0
                .metadata()
                .is_ok_and(|ours| ours.ino() == there.ino())
        })
    }

    pub fn is_whole(&self, lock: &Lock) -> bool {
        let mut names = FOR_RESOLVERS.iter().chain([&STATUS]);
        self.still_has(lock) && names.all(|name| self.path(name).exists())
    }

    pub fn interests(&self) -> [Interest; 5] {
        [LOCK, UPSTREAMS, FOR_COREDNS, FOR_UNBOUND, STATUS]
            .map(|name| Interest::at(self.path(name), Cause::State))
    }

    fn remove_leftovers(&self) {
        for name in [
            UPSTREAMS,
            FOR_COREDNS,
            FOR_UNBOUND,
            UNBOUND_IS_BEHIND,
            STATUS,
            NM_COPY,
            LINK_COPY,
            LAST_SEEN,
            SOURCES,
            CLAIMED,
            NODE_IP,
            PINNED_ADDRESS,
        ] {
            writer::remove_leftovers(&self.path(name));
        }
    }

    /// What is missing or damaged counts as never seen.
    pub fn load(&self, rules: &Rules) -> Saved {
        let sources = self
            .read(SOURCES)
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let sources: SourcesFile = sources.unwrap_or_default();
        let memory = self
            .read(LAST_SEEN)
            .and_then(|text| Memory::learn(&text, rules));
        let published = text::servers(&self.read(UPSTREAMS).unwrap_or_default());
        Saved {
            sources: Sources {
                nm: Taken::from_parts(self.read(NM_COPY), sources.networkmanager),
                target: Taken::from_parts(self.read(LINK_COPY), sources.link),
            },
            last_seen: memory.unwrap_or_default(),
            upstreams: Rc::new(Upstreams::published(published, sources.interfaces)),
            claim: self.read(CLAIMED).map(|way| {
                if way == WAY_FILE {
                    RcManager::File
                } else {
                    RcManager::Symlink
                }
            }),
            node_address: self.pinned_node_address(),
        }
    }

    pub fn pinned_node_address(&self) -> Option<IpAddr> {
        let bytes = self.read(PINNED_ADDRESS)?;
        str::from_utf8(&bytes).ok()?.parse().ok()
    }

    pub fn store(&self, saved: &Saved, snapshot: Option<&Snapshot>) -> io::Result<()> {
        let Saved {
            sources: Sources { nm, target },
            last_seen,
            ..
        } = saved;
        let sources = SourcesFile {
            networkmanager: nm.stamp(),
            link: target.stamp(),
            interfaces: saved.upstreams.interfaces.clone(),
        };
        self.save_upstreams(&saved.upstreams)?;
        self.save(NM_COPY, nm.text())?;
        self.save(LINK_COPY, target.text())?;
        self.save(LAST_SEEN, Some(last_seen.as_bytes()))?;
        self.save(SOURCES, Some(&serde_json::to_vec(&sources)?))?;
        let way = |way| {
            if way == RcManager::File {
                WAY_FILE
            } else {
                WAY_SYMLINK
            }
        };
        self.save(CLAIMED, saved.claim.map(way))?;
        let address = saved.node_address.map(|address| address.to_string());
        self.save(PINNED_ADDRESS, address.as_ref().map(String::as_bytes))?;
        match snapshot {
            Some(snapshot) => self.save(STATUS, Some(&serde_json::to_vec_pretty(snapshot)?)),
            None => Ok(()),
        }
    }

    pub fn forget_claim(&self) -> io::Result<()> {
        self.save(CLAIMED, None)
    }

    pub fn running_daemon(&self) -> Option<DaemonsStatus> {
        self.last_daemon()
            .filter(|daemon| process::is_alive(daemon.snapshot.process))
    }

    /// The last daemon of this boot, dead or alive.
    pub fn last_daemon(&self) -> Option<DaemonsStatus> {
        let status = self.open(STATUS)?;
        let snapshot: Snapshot = serde_json::from_slice(&status.bytes).ok()?;
        // A file of root's can hold a user's text too, as link.copy does, and be renamed.
        let directory = fs::metadata(&self.directory).ok()?;
        let could_be_forged = trust::others_can_write(&status.metadata)
            || trust::could_be_planted(&status.metadata, &directory);
        Some(DaemonsStatus {
            snapshot,
            could_be_forged,
        })
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        Some(self.open(name)?.bytes)
    }

    /// We store only regular files that all may read. Anything else is not ours, and we might
    /// publish what is in it.
    fn open(&self, name: &str) -> Option<Regular> {
        match Found::at(&self.path(name)) {
            Ok(Found::Regular(file)) if trust::is_readable_by_all(&file.file) => Some(file),
            _ => None,
        }
    }

    /// Writes only what differs. `None` removes the file.
    pub fn save(&self, name: &str, bytes: Option<&[u8]>) -> io::Result<()> {
        if bytes.is_some() {
            self.make_directory()?;
        }
        writer::publish_or_remove(&self.path(name), bytes, writer::Lifetime::ThisBoot).map(drop)
    }

    /// `upstream.conf` goes last, so that after a crash the next daemon sees the change again.
    fn save_upstreams(&self, upstreams: &Upstreams) -> io::Result<()> {
        self.make_directory()?;
        let upstream_conf = forwarding::for_dnsmasq(upstreams);
        let for_unbound = forwarding::for_unbound(upstreams);
        let is_news = self.read(UPSTREAMS).as_deref() != Some(&upstream_conf)
            || self.read(FOR_UNBOUND).as_deref() != Some(for_unbound.as_bytes());
        self.save_for_a_resolver(FOR_COREDNS, forwarding::for_coredns(upstreams).as_bytes())?;
        self.save_for_a_resolver(FOR_UNBOUND, for_unbound.as_bytes())?;
        if is_news {
            self.save(UNBOUND_IS_BEHIND, Some(b""))?;
        }
        self.save_for_a_resolver(UPSTREAMS, &upstream_conf)
    }

    /// A resolver that is not confined needs the file even without its label.
    /// [`Self::mend_labels`] reports that failure.
    fn save_for_a_resolver(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        writer::publish_labelled(&self.path(name), bytes, label::Type::ResolverConfig)
            .or_else(|_| self.save(name, Some(bytes)))
    }

    /// dnsmasq does not start unless it may both read `upstream.conf` and watch its directory.
    pub fn mend_labels(&self) -> io::Result<()> {
        // Any other directory that already exists is the admin's.
        if self.directory == Path::new(STATE_DIRECTORY) {
            label::replace_generic(&self.directory, label::Type::NetworkManagerRuntime)?;
        }
        for name in FOR_RESOLVERS {
            label::set(&self.path(name), label::Type::ResolverConfig)?;
        }
        Ok(())
    }

    fn make_directory(&self) -> io::Result<()> {
        label::make_directory(&self.directory, label::Type::NetworkManagerRuntime)
            .or_else(|_| file::make_directory(&self.directory))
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
