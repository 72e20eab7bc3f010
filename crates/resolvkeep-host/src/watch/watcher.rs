//! Watching paths that may not exist yet, through the directories above them.
//!
//! The loop reads inotify itself. Waking it from another thread would slow each repair.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::pending,
    io,
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor},
};
use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, Causes},
};
use tokio::io::unix::AsyncFd;

use super::wake::Alarm;

const COMES_OR_GOES: AddWatchFlags = AddWatchFlags::IN_CREATE
    .union(AddWatchFlags::IN_DELETE)
    .union(AddWatchFlags::IN_DELETE_SELF)
    .union(AddWatchFlags::IN_MOVE)
    .union(AddWatchFlags::IN_MOVE_SELF);
const CHANGES: AddWatchFlags = AddWatchFlags::IN_MODIFY
    .union(AddWatchFlags::IN_ATTRIB)
    .union(AddWatchFlags::IN_CLOSE_WRITE);
/// A program that writes without pause may fill the queue as fast as we read it.
const MOST_READS_AT_ONCE: usize = 16;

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

pub struct Watcher {
    queue: Option<Queue>,
    interests: Vec<Interest>,
    /// A directory may have several paths, such as `/run` and `/var/run`.
    watched: BTreeMap<WatchDescriptor, Vec<PathBuf>>,
    /// A watched directory has come or gone, so the watches are out of date.
    is_stale: bool,
    muted: Option<PathBuf>,
    failure: Option<String>,
    alarm: Alarm,
}

struct Queue {
    inotify: Inotify,
    /// A second descriptor of the same queue, for tokio to wait on.
    readiness: AsyncFd<OwnedFd>,
}

impl Watcher {
    pub fn new(alarm: Alarm) -> Self {
        Self {
            queue: None,
            interests: Vec::new(),
            watched: BTreeMap::new(),
            is_stale: false,
            muted: None,
            failure: None,
            alarm,
        }
    }

    /// Returns true if any watch is new, since what happened before it began has to be looked for.
    pub fn watch(&mut self, interests: Vec<Interest>) -> bool {
        let has_new_interests = self.interests != interests;
        if !has_new_interests && !self.is_stale && self.failure.is_none() {
            return false;
        }
        self.interests = interests;
        self.is_stale = false;
        let before = self.watched.clone();
        self.failure = self.renew().err().map(|error| error.to_string());
        self.failure.is_none() && (has_new_interests || self.watched != before)
    }

    /// Makes the next [`Self::watch`] set every watch afresh, as it must after a mount.
    pub fn outdate(&mut self) {
        self.is_stale = true;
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

    /// Waits for an event of interest, or for the alarm. Cancelling it loses nothing.
    pub async fn next_causes(&mut self) -> Causes {
        loop {
            self.read_events();
            if let Some(causes) = self.alarm.take() {
                return causes;
            }
            // Other programs' files must not keep signals and the bus from their turn.
            tokio::task::yield_now().await;
            tokio::select! {
                () = readable(self.queue.as_ref()) => {}
                () = self.alarm.bell() => {}
            }
        }
    }

    fn read_events(&mut self) {
        for _ in 0..MOST_READS_AT_ONCE {
            let Some(queue) = &self.queue else { return };
            match queue.inotify.read_events() {
                Ok(events) => {
                    for event in events {
                        self.sort(&event);
                    }
                }
                Err(Errno::EAGAIN) => return,
                Err(error) => {
                    tracing::debug!("cannot read inotify's events, so we set it up again: {error}");
                    self.queue = None;
                    self.watched.clear();
                    return self.lose_events();
                }
            }
        }
        // No new event may come to announce the rest.
        self.alarm.wake();
    }

    fn sort(&mut self, event: &InotifyEvent) {
        if event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW) {
            return self.lose_events();
        }
        let comes_or_goes = !event.mask.intersects(CHANGES);
        for watched in self.watched.get(&event.wd).into_iter().flatten() {
            let path = match &event.name {
                Some(name) => watched.join(name),
                None => watched.clone(),
            };
            for interest in &self.interests {
                if interest.path.starts_with(&path) {
                    self.is_stale |= comes_or_goes && (interest.inside || interest.path != path);
                    self.alarm.ring(interest.cause);
                } else if interest.inside && path.parent() == Some(&interest.path) {
                    self.alarm.ring(interest.cause);
                }
            }
        }
    }

    fn lose_events(&mut self) {
        self.is_stale = true;
        self.alarm.ring(Cause::LostEvents);
    }

    /// A watch that is still wanted stays in place, and misses nothing meanwhile.
    fn renew(&mut self) -> io::Result<()> {
        let Queue { inotify, .. } = match &mut self.queue {
            Some(queue) => queue,
            none => none.insert(Queue::open()?),
        };
        // In this order a parent comes first, so a directory that appears meanwhile is not missed.
        let mut wanted = BTreeSet::new();
        for interest in &self.interests {
            let ancestors = interest
                .path
                .ancestors()
                .skip(usize::from(!interest.inside));
            wanted.extend(ancestors.filter(|&path| Some(path) != self.muted.as_deref()));
        }
        let before = std::mem::take(&mut self.watched);
        let mut outcome = Ok(());
        for path in wanted {
            match inotify.add_watch(path, COMES_OR_GOES | CHANGES) {
                Ok(watch) => self.watched.entry(watch).or_default().push(path.to_owned()),
                Err(Errno::ENOSPC | Errno::ENOMEM) => {
                    outcome = Err(io::Error::other("no watch is left"));
                }
                // It is missing, and its parent will tell us; or it is above us and not ours to read.
                Err(_) => {}
            }
        }
        for (watch, paths) in before {
            // The kernel has already dropped the watch of a directory that is gone.
            if !self.watched.contains_key(&watch)
                && let Err(error) = inotify.rm_watch(watch)
            {
                tracing::debug!("cannot stop watching {paths:?}: {error}");
            }
        }
        outcome
    }
}

impl Queue {
    fn open() -> io::Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
        let descriptor = inotify.as_fd().try_clone_to_owned()?;
        #[allow(
            deprecated,
            reason = "that is for borrowed descriptors, and its successor is unsafe"
        )]
        let readiness = AsyncFd::with_interest(descriptor, tokio::io::Interest::READABLE)?;
        Ok(Self { inotify, readiness })
    }
}

/// Returns once for each time that events arrive. The caller then has to read them all.
async fn readable(queue: Option<&Queue>) {
    let Some(queue) = queue else {
        return pending().await;
    };
    match queue.readiness.readable().await {
        Ok(mut guard) => guard.clear_ready(),
        // Only a runtime that is shutting down gives an error.
        Err(_) => pending().await,
    }
}
