//! The pause between two looks of `wait`.
//!
//! A look costs NetworkManager several calls, so looks are rare. But the boot goes on only after the
//! last one, so any write by the daemon ends the pause.

use std::{
    path::Path,
    time::{Duration, Instant, SystemTime},
};

const LONGEST: Duration = Duration::from_millis(100);
/// A file that never rests must not keep us looking all the time.
const SHORTEST: Duration = Duration::from_millis(5);

pub struct Pause<'a> {
    paths: [&'a Path; 2],
    times_before: [Option<SystemTime>; 2],
}

impl<'a> Pause<'a> {
    /// Call it before the look, so that a change during the look counts too.
    pub fn until_a_change_to(paths: [&'a Path; 2]) -> Self {
        Self {
            paths,
            times_before: paths.map(modified_at),
        }
    }

    pub fn take(self) {
        let started = Instant::now();
        loop {
            std::thread::sleep(SHORTEST);
            if started.elapsed() >= LONGEST || self.paths.map(modified_at) != self.times_before {
                return;
            }
        }
    }
}

fn modified_at(path: &Path) -> Option<SystemTime> {
    path.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
}
