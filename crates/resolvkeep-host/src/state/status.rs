//! Finding the daemon, and the status that it has published.

use std::fs;

use resolvkeep_core::{
    finding::{Code, Finding},
    status::Snapshot,
};

use super::{
    directory::State,
    lock,
    names::{LOCK, STATUS},
    unsaved,
};
use crate::{
    file::{reader::read_failed, trust},
    process,
};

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
        let mut snapshot: Snapshot = serde_json::from_slice(&status.bytes).ok()?;
        // The daemon may have a newer one in memory, which only root can read.
        snapshot.warnings.extend(self.marked_stale_lists());
        // Root's ownership is not enough: link.copy holds a user's text, and a user who can write
        // the directory could rename it to status.json.
        let directory = fs::metadata(&self.directory).ok()?;
        let could_be_forged = trust::others_can_write(&status.metadata)
            || trust::could_be_planted(&status.metadata, &directory);
        Some(DaemonsStatus {
            snapshot,
            could_be_forged,
        })
    }

    /// Where [`Self::running_daemon`] finds none, this tells whether there may be one all the same,
    /// whose status we cannot read.
    pub fn unheard_daemon(&self) -> Option<UnheardDaemon> {
        if let Some(pid) = self.pid_with_unsaved_files() {
            let directory = self.directory.display();
            let evidence =
                format!("the daemon with pid {pid} cannot save its status in {directory}");
            let why = self.marked_stale_lists().unwrap_or_else(|| {
                let cure = "make room there, or ask as root";
                Finding::new(Code::StateUnwritable, evidence, cure)
            });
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
    pub(crate) fn read_unsaved(&self, name: &str) -> Option<Vec<u8>> {
        unsaved::read(self.pid_with_unsaved_files()?, name)
    }

    fn marked_stale_lists(&self) -> Option<Finding> {
        let pid = self.pid_with_unsaved_files()?;
        let marker = fs::symlink_metadata(lock::path_beside(&self.directory, LOCK)).ok()?;
        unsaved::is_marked_stale(&marker).then(|| {
            let directory = self.directory.display();
            let evidence = format!(
                "the daemon with pid {pid} cannot bring the lists in {directory} up to date"
            );
            let cure = "make that writable; as root, `resolvkeep status` shows the cause";
            Finding::new(Code::StateUnwritable, evidence, cure).into_failure()
        })
    }

    fn pid_with_unsaved_files(&self) -> Option<u32> {
        unsaved::holder(&lock::path_beside(&self.directory, LOCK))
    }
}
