//! Watching paths that may not exist yet, through the directories above them.
//!
//! The `notify` crate reads the events on a thread of its own. There we drop those of no interest,
//! and ring the alarm for the rest. A change to the file can be repaired there too.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::Duration,
};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::Cause,
};

use super::{alarm::Alarm, filter::Filter, interest::Interest, watches::Watches};

/// Setting the watches takes about a millisecond, unless events come faster than they can be read.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Watcher {
    /// `None` until inotify has been set up. A renewal holds the lock for as long as it runs.
    watches: Option<Arc<Mutex<Watches>>>,
    interests: Vec<Interest>,
    /// Shared with `notify`'s thread.
    filter: Arc<Mutex<Filter>>,
    alarm: Alarm,
    repair: Arc<dyn Fn() + Send + Sync>,
    muted: Option<PathBuf>,
    failure: Option<String>,
}

impl Watcher {
    pub fn new(alarm: Alarm) -> Self {
        Self {
            watches: None,
            interests: Vec::new(),
            filter: Arc::default(),
            alarm,
            repair: Arc::new(|| {}),
            muted: None,
            failure: None,
        }
    }

    /// Has `repair` called on `notify`'s thread, before the alarm rings for [`Cause::File`] alone.
    /// Call this before the first [`Self::watch`].
    pub fn on_change_to_the_file(&mut self, repair: impl Fn() + Send + Sync + 'static) {
        self.repair = Arc::new(repair);
    }

    /// Returns true if it has renewed the watches. The caller must then look again, for what
    /// happened before a new one began.
    pub fn watch(&mut self, interests: Vec<Interest>) -> bool {
        let is_stale = lock(&self.filter).is_stale;
        if self.interests == interests && !is_stale && self.failure.is_none() {
            return false;
        }
        let filter = Filter::new(&interests);
        let mut paths = filter.paths_to_watch.clone();
        if let Some(muted) = &self.muted {
            paths.remove(muted);
        }
        self.interests = interests;
        *lock(&self.filter) = filter;
        self.failure = self.renew(paths).err();
        self.failure.is_none()
    }

    /// Makes the next [`Self::watch`] set every watch afresh, as it must after a mount.
    pub fn invalidate(&mut self) {
        lock(&self.filter).is_stale = true;
    }

    /// From the next [`Self::watch`] on, leaves out what lies in this directory.
    pub fn mute(&mut self, directory: Option<&Path>) {
        if self.muted.as_deref() != directory {
            self.muted = directory.map(Path::to_owned);
            self.invalidate();
        }
    }

    /// While there is one, the caller has to poll.
    pub fn warning(&self) -> Option<Finding> {
        let evidence = format!("inotify failed ({}), so we poll", self.failure.as_ref()?);
        let cure = "raise fs.inotify.max_user_instances and fs.inotify.max_user_watches";
        Some(Finding::new(Code::NoInotify, evidence, cure))
    }

    /// Whoever can write in a watched directory can hold up [`Watches::set`] without end. So that
    /// runs on a thread which we can stop waiting for.
    fn renew(&mut self, paths: BTreeSet<PathBuf>) -> Result<(), String> {
        let flooded = || "events come faster than we can read them".to_owned();
        let watches = self.started_watches()?;
        if watches.try_lock().is_err() {
            return Err(flooded());
        }
        let (sender, receiver) = mpsc::channel();
        let set_watches = move || {
            let outcome = lock(&watches).set(paths);
            if sender.send(outcome).is_err() {
                tracing::debug!("the watches are set, after a flood of events");
            }
        };
        thread::Builder::new()
            .name("set-watches".into())
            .spawn(set_watches)
            .map_err(|error| error.to_string())?;
        receiver
            .recv_timeout(RENEWAL_TIMEOUT)
            .map_err(|_| flooded())?
    }

    fn started_watches(&mut self) -> Result<Arc<Mutex<Watches>>, String> {
        if let Some(watches) = &self.watches {
            return Ok(Arc::clone(watches));
        }
        let filter = Arc::clone(&self.filter);
        let repair = Arc::clone(&self.repair);
        let alarm = self.alarm.clone();
        let watches = Watches::new(move |event| {
            let causes = lock(&filter).causes_of(event);
            if causes == Cause::File.into() {
                repair();
            }
            if !causes.is_empty() {
                alarm.ring(causes);
            }
        })?;
        let watches = Arc::new(Mutex::new(watches));
        self.watches = Some(Arc::clone(&watches));
        Ok(watches)
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
