//! The state directory. Its files are a stored format: see `docs/how-it-works.md`.

pub mod lock;
pub mod receipt;
pub mod unsaved;

use std::{
    ffi::OsString,
    fs, io,
    net::IpAddr,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    forwarding::{self, Interface, Upstreams},
    observed::{Cause, Stamp},
    role::RcManager,
    saved::{Imported, ImportedTexts, Saved},
    status::Snapshot,
    text::{self, Memory, Rules},
};
use serde::{Deserialize, Serialize};

use self::lock::Lock;
use crate::{
    error::{is_failure, is_shortage},
    file::{self, Found, Regular, label, reader::read_failed, trust, writer},
    process,
    watch::Interest,
};

pub use self::lock::LockError;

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
const DISPATCH_LOCK: &str = "dispatch.lock";
const NM_COPY: &str = "networkmanager.copy";
const LINK_COPY: &str = "link.copy";
const LAST_SEEN: &str = "last-seen.conf";
const SOURCES: &str = "sources.json";
const PINNED_TARGET: &str = "pinned-target";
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

/// There is a daemon, or may be, and we cannot have its status.
pub struct UnheardDaemon {
    /// `None` if we cannot tell whether there is one.
    pub pid: Option<u32>,
    pub why: Finding,
}

impl State {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// For whoever may write the file.
    pub fn lock(&self) -> Result<Lock, LockError> {
        self.lock_as(LOCK)
    }

    pub fn lock_for_dispatch(&self) -> Result<Lock, LockError> {
        self.lock_as(DISPATCH_LOCK)
    }

    fn lock_as(&self, name: &str) -> Result<Lock, LockError> {
        let mut lock = Lock::new(&self.directory, name);
        self.take(&mut lock).map(|()| lock)
    }

    /// Only another daemon is an error. The file matters more than a directory that cannot be made.
    pub fn lock_for_daemon(&self) -> Result<Lock, LockError> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        let mut lock = Lock::new(&self.directory, LOCK);
        loop {
            match self.take(&mut lock) {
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

    /// Also for taking it again, after someone has removed the directory.
    pub fn take(&self, lock: &mut Lock) -> Result<(), LockError> {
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

    pub fn is_whole(&self, lock: &Lock) -> bool {
        let mut names = FOR_RESOLVERS.iter().chain([&STATUS]);
        lock.is_held() && names.all(|name| self.path(name).exists())
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let inside =
            [LOCK, UPSTREAMS, FOR_COREDNS, FOR_UNBOUND, STATUS].map(|name| self.path(name));
        let paths = inside
            .into_iter()
            .chain([lock::path_beside(&self.directory, LOCK)]);
        paths.map(|path| Interest::at(path, Cause::State))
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
            PINNED_TARGET,
        ] {
            writer::remove_leftovers(&self.path(name));
        }
    }

    /// What is missing or damaged counts as never seen.
    pub fn load(&self, rules: &Rules) -> Result<Saved, Finding> {
        let read = |name| self.read_unless_short(name);
        let sources = read(SOURCES)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let sources: SourcesFile = sources.unwrap_or_default();
        let memory = read(LAST_SEEN)?.and_then(|text| Memory::learn(&text, rules));
        let published = text::servers(&read(UPSTREAMS)?.unwrap_or_default());
        Ok(Saved {
            imported: ImportedTexts {
                nm: Imported::from_parts(read(NM_COPY)?, sources.networkmanager),
                target: Imported::from_parts(read(LINK_COPY)?, sources.link),
            },
            last_seen: memory.unwrap_or_default(),
            upstreams: Arc::new(Upstreams::published(published, sources.interfaces)),
            claim: read(CLAIMED)?.map(|way| {
                if way == WAY_FILE {
                    RcManager::File
                } else {
                    RcManager::Symlink
                }
            }),
            pinned_target: read(PINNED_TARGET)?.map(|path| OsString::from_vec(path).into()),
            node_address: read(PINNED_ADDRESS)?.and_then(parse_address),
        })
    }

    pub fn pinned_node_address(&self) -> Option<IpAddr> {
        parse_address(self.read(PINNED_ADDRESS)?)
    }

    pub fn store(&self, saved: &Saved, snapshot: Option<&Snapshot>) -> io::Result<()> {
        let Saved {
            imported: ImportedTexts { nm, target },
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
        let target = saved.pinned_target.as_deref();
        self.save(
            PINNED_TARGET,
            target.map(|path| path.as_os_str().as_encoded_bytes()),
        )?;
        let address = saved.node_address.map(|address| address.to_string());
        self.save(PINNED_ADDRESS, address.as_ref().map(String::as_bytes))?;
        match snapshot {
            Some(snapshot) => self.save(STATUS, Some(&serde_json::to_vec_pretty(snapshot)?)),
            None => Ok(()),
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

    pub fn forget_claim(&self) -> io::Result<()> {
        self.save(CLAIMED, None)
    }

    pub fn running_daemon(&self) -> Option<DaemonsStatus> {
        self.last_daemon()
            .filter(|daemon| process::is_alive(daemon.snapshot.process))
    }

    /// The last daemon of this boot, dead or alive.
    pub fn last_daemon(&self) -> Option<DaemonsStatus> {
        if let Some(bytes) = self.read_unsaved(STATUS) {
            return Some(DaemonsStatus {
                snapshot: serde_json::from_slice(&bytes).ok()?,
                could_be_forged: false,
            });
        }
        let status = self.open(STATUS).ok()??;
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

    /// For when there is no [running daemon](Self::running_daemon): is that only how it looks to us?
    pub fn unheard_daemon(&self) -> Option<UnheardDaemon> {
        if let Some(pid) = self.keeper_of_unsaved() {
            let directory = self.directory.display();
            let evidence =
                format!("the daemon with pid {pid} cannot save its status in {directory}");
            let why = Finding::new(
                Code::StateUnwritable,
                evidence,
                "make room there, or ask as root",
            );
            return Some(UnheardDaemon {
                pid: Some(pid),
                why,
            });
        }
        let error = self.open(STATUS).err()?;
        let why = read_failed(&self.path(STATUS), &error);
        Some(UnheardDaemon { pid: None, why })
    }

    /// A file that the running daemon has failed to save. It is newer than any in the directory.
    pub fn read_unsaved(&self, name: &str) -> Option<Vec<u8>> {
        unsaved::read(self.keeper_of_unsaved()?, name)
    }

    fn keeper_of_unsaved(&self) -> Option<u32> {
        unsaved::keeper(&lock::path_beside(&self.directory, LOCK))
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        Some(self.open(name).ok()??.bytes)
    }

    /// Like [`Self::read`], but a lack of descriptors or memory is an error.
    fn read_unless_short(&self, name: &str) -> Result<Option<Vec<u8>>, Finding> {
        match self.open(name) {
            Err(error) if is_shortage(&error) => Err(read_failed(&self.path(name), &error)),
            opened => Ok(opened.ok().flatten().map(|file| file.bytes)),
        }
    }

    /// We store only regular files that all may read. Anything else is not ours, and we might
    /// publish what is in it.
    fn open(&self, name: &str) -> io::Result<Option<Regular>> {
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

fn parse_address(bytes: Vec<u8>) -> Option<IpAddr> {
    str::from_utf8(&bytes).ok()?.parse().ok()
}
