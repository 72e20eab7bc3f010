//! When to ask a NetworkManager that keeps off the file to reload its DNS.
//!
//! There are two reasons: it must look up the hostname again, or its runtime file is missing or
//! stale. Each reload wakes us, so asking after every write would never end.

use std::time::Instant;

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{
        NmFiles,
        nm::{Presence, Reload},
    },
    pacing::FAILURE_RETRY,
    role::RcManager,
};

use crate::nm::Nm;

/// A NetworkManager that does not write the file never learns that DNS has begun to work, so it does
/// not repeat its lookup of the hostname, and a nameless host would stay `localhost`. Each
/// NetworkManager, known by its name on the bus, is made to repeat it once.
#[derive(Debug, Default)]
enum HostnameLookup {
    #[default]
    NotDue,
    /// We have just written one of its servers to the file.
    Due {
        last_repeated_by: Option<String>,
    },
    Repeated {
        by: String,
    },
}

/// NetworkManager's runtime file, which is all that we know of its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum RuntimeFile {
    /// It dates from before our start. If `/run` was full then it is stale, and nothing shows that.
    #[default]
    Inherited,
    /// We have not been following NetworkManager's file.
    NotFollowed,
    Current,
    /// NetworkManager has announced a change, which a reload of ours may have caused.
    Announced {
        may_be_ours: bool,
    },
    /// `/run` was full when NetworkManager tried to write it. It does not try again.
    Stale {
        retry_at: Instant,
    },
    /// It was missing or stale, and we have asked for it once.
    Requested,
}

#[derive(Debug, Default)]
pub struct PendingReloads {
    hostname_lookup: HostnameLookup,
    runtime_file: RuntimeFile,
}

impl PendingReloads {
    pub fn wrote_nms_server(&mut self) {
        let last_repeated_by = match &self.hostname_lookup {
            HostnameLookup::Due { .. } => return,
            HostnameLookup::NotDue => None,
            HostnameLookup::Repeated { by } => Some(by.clone()),
        };
        self.hostname_lookup = HostnameLookup::Due { last_repeated_by };
    }

    pub fn dns_changed(&mut self, nm: &Nm) {
        let is_surely_foreign = self.runtime_file == RuntimeFile::Announced { may_be_ours: false };
        self.runtime_file = RuntimeFile::Announced {
            may_be_ours: nm.is_reloading() && !is_surely_foreign,
        };
    }

    /// Returns true if NetworkManager has announced a change that was not our doing, and had no
    /// room to write it. Ask before [`Self::observed`], which clears the announcement.
    pub fn nm_had_no_room_to_write(&self, files: &NmFiles) -> bool {
        self.runtime_file == RuntimeFile::Announced { may_be_ours: false } && files.run_is_full
    }

    pub fn observed(&mut self, now: Instant, files: &NmFiles) {
        let before = self.runtime_file;
        self.runtime_file = match before {
            RuntimeFile::Stale { retry_at } if now < retry_at => before,
            RuntimeFile::Stale { .. } => RuntimeFile::Stale {
                retry_at: now + FAILURE_RETRY,
            },
            RuntimeFile::Inherited | RuntimeFile::NotFollowed | RuntimeFile::Announced { .. }
                if files.run_is_full =>
            {
                RuntimeFile::Stale {
                    retry_at: now + FAILURE_RETRY,
                }
            }
            RuntimeFile::Inherited => before,
            RuntimeFile::NotFollowed => RuntimeFile::Current,
            _ if files.runtime.is_some() => RuntimeFile::Current,
            RuntimeFile::Announced { may_be_ours: true } => RuntimeFile::Requested,
            RuntimeFile::Announced { may_be_ours: false } => RuntimeFile::Current,
            RuntimeFile::Current | RuntimeFile::Requested => before,
        };
    }

    /// Asks for a runtime file that is missing, or that is stale now that `/run` has room.
    pub fn request_what_is_due(&mut self, files: &NmFiles, nm: &mut Nm) {
        // A NetworkManager that starts writes its file by itself.
        if *nm.presence() == Presence::Absent && !files.run_is_full && self.deadline().is_some() {
            self.runtime_file = RuntimeFile::Current;
        }
        if nm.rc_manager() != Some(RcManager::Unmanaged) {
            return;
        }
        let needs_writing = match self.runtime_file {
            RuntimeFile::Stale { .. } => !files.run_is_full,
            RuntimeFile::Current => files.runtime.is_none(),
            _ => false,
        };
        if needs_writing {
            nm.request(Reload::Dns);
            self.runtime_file = RuntimeFile::Requested;
        }
    }

    /// Call it only once the file is settled. An earlier reload would make NetworkManager's text
    /// look newer than another writer's that we have yet to pin.
    pub fn request_what_can_wait(&mut self, nm: &mut Nm) {
        self.repeat_hostname_lookup(nm);
        self.renew_inherited_file(nm);
    }

    fn repeat_hostname_lookup(&mut self, nm: &mut Nm) {
        let HostnameLookup::Due { last_repeated_by } = &self.hostname_lookup else {
            return;
        };
        let Some(view) = nm
            .view()
            .filter(|view| view.rc_manager == RcManager::Unmanaged)
        else {
            return;
        };
        let owner = view.owner.clone();
        if last_repeated_by.as_ref() != Some(&owner) {
            nm.request(Reload::Dns);
        }
        self.hostname_lookup = HostnameLookup::Repeated { by: owner };
    }

    fn renew_inherited_file(&mut self, nm: &mut Nm) {
        if self.runtime_file != RuntimeFile::Inherited {
            return;
        }
        match nm.presence() {
            Presence::Unasked | Presence::Unresponsive { .. } => {}
            Presence::Present(view) if view.rc_manager == RcManager::Unmanaged => {
                nm.request(Reload::Dns);
                self.runtime_file = RuntimeFile::Requested;
            }
            Presence::Absent | Presence::Present(_) => self.runtime_file = RuntimeFile::Current,
        }
    }

    /// For a role in which we do not import NetworkManager's runtime file.
    pub fn stop_following(&mut self) {
        self.runtime_file = RuntimeFile::NotFollowed;
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.runtime_file {
            RuntimeFile::Stale { retry_at } => Some(retry_at),
            _ => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        self.deadline().map(|_| run_is_full())
    }
}

pub fn run_is_full() -> Finding {
    let evidence = "/run is full, so a change in NetworkManager's DNS cannot reach the file";
    Finding::new(
        Code::RunFull,
        evidence,
        "free space in /run; the change then arrives by itself",
    )
}
