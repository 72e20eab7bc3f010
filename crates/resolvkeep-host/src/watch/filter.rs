//! Telling which events matter. Most are about other files in the directories that we watch.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use notify::{Event, EventKind, event::ModifyKind};
use resolvkeep_core::observed::{Cause, Causes};

use super::interest::Interest;

#[derive(Default)]
pub struct Filter {
    /// Each path of interest, and each directory above one: any may be missing, or be replaced.
    by_path: HashMap<PathBuf, Causes>,
    /// The directories in which every entry is of interest.
    by_directory: HashMap<PathBuf, Causes>,
    pub paths_to_watch: BTreeSet<PathBuf>,
    /// One of those has come or gone, so the watches are out of date.
    pub is_stale: bool,
}

impl Filter {
    pub fn new(interests: &[Interest]) -> Self {
        let mut filter = Self::default();
        for interest in interests {
            let Interest {
                path,
                cause,
                inside,
            } = interest;
            add(&mut filter.by_path, path, *cause);
            for directory in path.ancestors().skip(1) {
                add(&mut filter.by_path, directory, *cause);
                filter.paths_to_watch.insert(directory.to_owned());
            }
            if *inside {
                add(&mut filter.by_directory, path, *cause);
                filter.paths_to_watch.insert(path.clone());
            }
        }
        filter
    }

    /// Empty for an event of no interest. It also notes whether the watches are now out of date.
    pub fn causes_of(&mut self, event: notify::Result<Event>) -> Causes {
        let event = match event {
            // The kernel's queue has overflowed.
            Ok(event) if event.need_rescan() => return self.note_lost_events(),
            Ok(event) => event,
            Err(error) => {
                tracing::debug!("cannot read inotify's events: {error}");
                return self.note_lost_events();
            }
        };
        let comes_or_goes = matches!(
            event.kind,
            EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        let mut causes = Causes::default();
        for path in &event.paths {
            if let Some(&of_path) = self.by_path.get(path) {
                causes = causes.with(of_path);
                self.is_stale |= comes_or_goes && self.paths_to_watch.contains(path);
            }
            if let Some(directory) = path.parent()
                && let Some(&of_directory) = self.by_directory.get(directory)
            {
                causes = causes.with(of_directory);
            }
        }
        causes
    }

    fn note_lost_events(&mut self) -> Causes {
        self.is_stale = true;
        Cause::LostEvents.into()
    }
}

fn add(table: &mut HashMap<PathBuf, Causes>, path: &Path, cause: Cause) {
    let causes = table.entry(path.to_owned()).or_default();
    *causes = causes.with(cause.into());
}

#[cfg(test)]
mod tests {
    use notify::event::{CreateKind, DataChange};

    use super::*;

    #[test]
    fn only_a_path_of_interest_rings_and_only_a_watched_one_outdates_the_watches() {
        let interests = [
            Interest::at("/etc/resolv.conf", Cause::File),
            Interest::inside("/etc/nm/conf.d", Cause::NetworkManager),
        ];
        let created = EventKind::Create(CreateKind::Any);
        let written = EventKind::Modify(ModifyKind::Data(DataChange::Any));
        for (kind, path, cause, is_stale) in [
            (created, "/etc/resolv.conf", Some(Cause::File), false),
            (created, "/etc/resolv.conf.bak", None, false),
            (created, "/etc/nm", Some(Cause::NetworkManager), true),
            (created, "/etc/nm/other", None, false),
            (created, "/etc/nm/conf.d", Some(Cause::NetworkManager), true),
            (
                written,
                "/etc/nm/conf.d",
                Some(Cause::NetworkManager),
                false,
            ),
            (
                created,
                "/etc/nm/conf.d/a",
                Some(Cause::NetworkManager),
                false,
            ),
        ] {
            let mut filter = Filter::new(&interests);
            let causes = filter.causes_of(Ok(Event::new(kind).add_path(path.into())));
            let expected = cause.map(Causes::from).unwrap_or_default();
            assert_eq!((causes, filter.is_stale), (expected, is_stale), "{path}");
        }
    }
}
