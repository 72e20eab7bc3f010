//! The set of watches that the `notify` crate holds for us.

use std::{collections::BTreeSet, io, path::PathBuf};

use notify::{
    Config, ErrorKind, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

/// By default every open is reported too, so our own reads would wake us for ever.
const EVENT_KINDS: EventKindMask = EventKindMask::CORE.union(EventKindMask::ACCESS_CLOSE);

pub struct Watches {
    notify: RecommendedWatcher,
    paths: BTreeSet<PathBuf>,
}

impl Watches {
    /// Starts `notify`'s thread, which calls `handler` for each event.
    pub fn new(handler: impl EventHandler) -> Result<Self, String> {
        let config = Config::default().with_event_kinds(EVENT_KINDS);
        Ok(Self {
            notify: RecommendedWatcher::new(handler, config).map_err(|error| error.to_string())?,
            paths: BTreeSet::new(),
        })
    }

    /// Watches whatever is at each of `wanted` now, and nothing else. A watch that is still right
    /// stays in place, and misses nothing meanwhile.
    ///
    /// `notify` answers only once its queue of events is empty, so a flood can hold this up.
    pub fn set(&mut self, wanted: BTreeSet<PathBuf>) -> Result<(), String> {
        for path in self.paths.difference(&wanted) {
            // A directory that is gone has taken its watch with it.
            if let Err(error) = self.notify.unwatch(path) {
                tracing::debug!("cannot stop watching {path:?}: {error}");
            }
        }
        self.paths = wanted;
        let mut outcome = Ok(());
        // A parent sorts before its children, so a directory that appears meanwhile is not missed.
        for path in &self.paths {
            // Any other error means that the path is missing, and its parent will tell us; or that
            // it is not ours to read.
            if let Err(error) = self.notify.watch(path, RecursiveMode::NonRecursive)
                && is_out_of_watches(&error)
            {
                outcome = Err("no watch is left".into());
            }
        }
        outcome
    }
}

fn is_out_of_watches(error: &notify::Error) -> bool {
    match &error.kind {
        ErrorKind::MaxFilesWatch => true,
        ErrorKind::Io(error) => error.kind() == io::ErrorKind::OutOfMemory,
        _ => false,
    }
}
