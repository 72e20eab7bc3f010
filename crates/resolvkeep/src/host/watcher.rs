//! Watching paths that may not exist yet, through the directories above them.

use crate::machine::Cause;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use resolvkeep_core::finding::{Code, Finding};

use super::wake::Alarm;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interest {
    pub path: PathBuf,
    pub cause: Cause,
    /// Watch the path itself too: a directory for its entries, or a mount point, whose writes the
    /// directory above does not see.
    pub inside: bool,
}

impl Interest {
    pub fn at(path: impl Into<PathBuf>, cause: Cause) -> Self {
        Self {
            path: path.into(),
            cause,
            inside: false,
        }
    }

    pub fn inside(path: impl Into<PathBuf>, cause: Cause) -> Self {
        Self {
            path: path.into(),
            cause,
            inside: true,
        }
    }
}

#[derive(Default)]
struct Shared {
    interests: Vec<Interest>,
    /// A watched directory has come or gone, so the watches are out of date.
    stale: bool,
}

pub struct Watcher {
    inotify: Option<RecommendedWatcher>,
    shared: Arc<Mutex<Shared>>,
    watched: BTreeSet<PathBuf>,
    muted: Option<PathBuf>,
    failure: Option<String>,
    alarm: Alarm,
}

impl Watcher {
    pub fn new(alarm: Alarm) -> Self {
        let (shared, watched) = Default::default();
        Self {
            inotify: None,
            shared,
            watched,
            muted: None,
            failure: None,
            alarm,
        }
    }

    /// Returns true if any watch is new, since what happened before it began has to be looked for.
    pub fn watch(&mut self, interests: Vec<Interest>) -> bool {
        let mut shared = lock(&self.shared);
        if shared.interests == interests && !shared.stale && self.failure.is_none() {
            return false;
        }
        *shared = Shared {
            interests: interests.clone(),
            stale: false,
        };
        drop(shared);
        self.failure = self.renew(&interests).err().map(|error| error.to_string());
        self.failure.is_none()
    }

    /// Makes the next [`Self::watch`] set every watch afresh, as it must after a mount.
    pub fn outdate(&mut self) {
        lock(&self.shared).stale = true;
    }

    /// From the next [`Self::watch`] on, leaves out what lies in this directory.
    pub fn mute(&mut self, directory: Option<&Path>) {
        if self.muted.as_deref() != directory {
            self.muted = directory.map(Path::to_owned);
            self.outdate();
        }
    }

    /// While there is one, the caller has to poll.
    pub fn warning(&self) -> Option<Finding> {
        let evidence = format!("inotify failed ({}), so we poll", self.failure.as_ref()?);
        let cure = "raise fs.inotify.max_user_instances and fs.inotify.max_user_watches";
        Some(Finding::new(Code::NoInotify, evidence, cure))
    }

    fn renew(&mut self, interests: &[Interest]) -> notify::Result<()> {
        let inotify = match &mut self.inotify {
            Some(inotify) => inotify,
            none => {
                let (shared, alarm) = (Arc::clone(&self.shared), self.alarm.clone());
                // By default every open is reported, our own reads included.
                let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
                let config = Config::default().with_event_kinds(kinds);
                none.insert(RecommendedWatcher::new(
                    move |event| sort(event, &shared, &alarm),
                    config,
                )?)
            }
        };
        // In this order a parent comes first, so a directory that appears meanwhile is not missed.
        let wanted: BTreeSet<_> = interests
            .iter()
            .flat_map(|interest| {
                interest
                    .path
                    .ancestors()
                    .skip(usize::from(!interest.inside))
            })
            .filter(|&path| Some(path) != self.muted.as_deref())
            .map(Path::to_owned)
            .collect();
        for path in std::mem::take(&mut self.watched) {
            // The kernel has already dropped the watch of a directory that is gone.
            if let Err(error) = inotify.unwatch(&path) {
                tracing::debug!("cannot stop watching {}: {error}", path.display());
            }
        }
        for path in wanted {
            match inotify.watch(&path, RecursiveMode::NonRecursive) {
                Ok(()) => drop(self.watched.insert(path)),
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    return Err(notify::Error::new(error.kind));
                }
                // It is missing, and its parent will tell us; or it is above us and not ours to read.
                Err(_) => {}
            }
        }
        Ok(())
    }
}

/// Runs on the watcher's own thread, so that a busy `/etc` never wakes the loop.
fn sort(event: notify::Result<Event>, shared: &Mutex<Shared>, alarm: &Alarm) {
    let Shared { interests, stale } = &mut *lock(shared);
    let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
        *stale = true;
        return alarm.ring(Cause::LostEvents);
    };
    let comes_or_goes = event.kind.is_create()
        || event.kind.is_remove()
        || matches!(
            event.kind,
            notify::EventKind::Modify(notify::event::ModifyKind::Name(_))
        );
    for path in &event.paths {
        for interest in interests.iter() {
            if interest.path.starts_with(path) {
                *stale |= comes_or_goes && (interest.inside || interest.path != *path);
                alarm.ring(interest.cause);
            } else if interest.inside && path.parent() == Some(&interest.path) {
                alarm.ring(interest.cause);
            }
        }
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
