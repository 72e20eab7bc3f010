//! Making a write durable after it has taken effect, and keeping the old file until then.

use std::{
    collections::BTreeSet,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Finding},
    observed::{Cause, Stamp},
};

use super::cleanup::Cleanup;
use crate::{
    file::{self, Found},
    watch::alarm::Alarm,
    worker::Worker,
};

/// While the disk stalls, each write displaces one more file.
const MOST_KEPT: usize = 16;

pub struct Flusher {
    /// The link's target, if that is what we write.
    pub target: Option<PathBuf>,
    backlog: Arc<Mutex<Backlog>>,
    worker: Worker<()>,
    /// Removes a surplus of kept files, which `worker` cannot do while it is stuck in an fsync.
    pub cleanup: Cleanup,
}

#[derive(Default)]
struct Backlog {
    /// The files displaced since the last flush began, oldest first.
    kept: Vec<PathBuf>,
    /// The links' targets that were written since then.
    targets: BTreeSet<PathBuf>,
    /// A flush has been asked for, and has yet to begin.
    is_due: bool,
    failure: Option<Failure>,
    /// Rung when `failure` changes.
    alarm: Alarm,
}

#[derive(Clone, PartialEq, Eq)]
struct Failure {
    file: Stamp,
    finding: Finding,
}

impl Flusher {
    pub fn new(path: PathBuf) -> Self {
        let backlog = Arc::default();
        let shared = Arc::clone(&backlog);
        Self {
            target: None,
            backlog,
            worker: Worker::new("flush", move |()| flush(&path, &shared)),
            cleanup: Cleanup::new(),
        }
    }

    pub fn report_to(&self, alarm: Alarm) {
        lock(&self.backlog).alarm = alarm;
    }

    /// Has the file and its directory put on disk, and then `displaced` removed. It does not wait.
    pub fn request(&mut self, displaced: impl IntoIterator<Item = PathBuf>) {
        let mut backlog = lock(&self.backlog);
        backlog.kept.extend(displaced);
        backlog.targets.extend(self.target.clone());
        // The oldest is the one that the last flush has put on disk, and the newest have the latest texts.
        let excess = backlog.kept.len().saturating_sub(MOST_KEPT);
        let middle = backlog.kept.len().min(MOST_KEPT) / 2;
        let surplus: Vec<_> = backlog.kept.drain(middle..middle + excess).collect();
        let was_due = std::mem::replace(&mut backlog.is_due, true);
        drop(backlog);

        for path in surplus {
            self.cleanup.remove(path);
        }
        if !was_due {
            self.worker.submit(());
        }
    }

    /// Returns once every request so far has been met, or has failed.
    pub fn finish(&mut self) {
        self.worker.finish();
    }

    pub fn failure(&self) -> Option<Finding> {
        Some(lock(&self.backlog).failure.as_ref()?.finding.clone())
    }
}

fn flush(path: &Path, backlog: &Mutex<Backlog>) {
    let (mut superseded, targets, last_failure) = {
        let mut backlog = lock(backlog);
        backlog.is_due = false;
        (
            std::mem::take(&mut backlog.kept),
            std::mem::take(&mut backlog.targets),
            backlog.failure.clone(),
        )
    };
    let mut written = targets.iter().map(PathBuf::as_path).chain([path]);
    let failure = written.find_map(|path| sync(path, last_failure.clone()).err());
    if failure.is_none() {
        for old in std::mem::take(&mut superseded) {
            match file::remove(&old) {
                Ok(_) => {}
                // Early in a boot. The flush after the next write tries again.
                Err(error) if error.kind() == ErrorKind::ReadOnlyFilesystem => superseded.push(old),
                Err(error) => tracing::warn!("cannot remove {}: {error}", escape_path(&old)),
            }
        }
    }

    let mut backlog = lock(backlog);
    backlog.kept.splice(..0, superseded);
    if backlog.failure != failure {
        backlog.failure = failure;
        backlog.alarm.ring(Cause::OwnWrite);
    }
}

/// Whatever is at the path by now, ours or another writer's, is newer than what we displaced.
fn sync(path: &Path, last_failure: Option<Failure>) -> Result<(), Failure> {
    let current = Found::at(path).unwrap_or_else(|error| {
        tracing::debug!("the file is no longer one that we would keep: {error}");
        Found::Missing
    });
    // The kernel reports a lost page only once, so a second fsync of that file would succeed.
    // A restart forgets the failure, and then removes the old file.
    if let Some(failure) = last_failure.filter(|failure| failure.file == current.stamp()) {
        return Err(failure);
    }
    let failed = |error| Failure {
        file: current.stamp(),
        finding: not_on_disk(path, &error),
    };
    if let Some(regular) = current.regular() {
        regular.file.sync_all().map_err(failed)?;
    }
    match file::open_directory_of(path).and_then(|directory| directory.sync_all()) {
        // Some network file systems cannot sync a directory, and have no need to.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) => {
            Ok(())
        }
        outcome => outcome.map_err(failed),
    }
}

fn not_on_disk(path: &Path, error: &io::Error) -> Finding {
    let path = path.display();
    Finding::new(
        Code::SyncFailed,
        format!("{path} is written, but may not outlast a power cut: fsync: {error}"),
        "check the disk and the kernel's log; the next write tries again",
    )
}

fn lock(backlog: &Mutex<Backlog>) -> MutexGuard<'_, Backlog> {
    backlog.lock().unwrap_or_else(PoisonError::into_inner)
}
