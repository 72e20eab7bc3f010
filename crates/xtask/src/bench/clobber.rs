//! Taking the pin out, and timing its return.

use std::{
    fs::{self, File},
    os::{fd::AsFd, unix::fs::FileExt},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::Context;
use nix::{
    poll::{PollFd, PollFlags, poll},
    sys::inotify::{AddWatchFlags, InitFlags, Inotify},
};
use resolvkeep_lab::{file, sh};

pub const CLOBBER: &str = "nameserver 192.0.2.1\n";
const STOCK: &str = "/etc/clobbers";

/// Files to rename in. They are on disk beforehand, since flushing them is not the repairer's work.
pub fn stock(count: usize, text: &str) -> anyhow::Result<impl Iterator<Item = String> + use<>> {
    let path = |index| format!("{STOCK}/{index}");
    fs::create_dir_all(STOCK)?;
    for index in 0..count {
        fs::write(path(index), text)?;
    }
    sh("sync -f /etc");
    Ok((0..count).map(path))
}

/// A real writer's text is fresh in memory. Ours may have been evicted while it was in stock.
pub fn warm(path: &str) -> std::io::Result<()> {
    fs::read(path).map(drop)
}

pub fn clobber_often(times: usize, text: &str) -> anyhow::Result<Vec<Duration>> {
    let clobberer = Clobberer::new()?;
    // Long enough for the work that follows a repair to end.
    let pause = Duration::from_millis(10 + text.len() as u64 / 5000);
    let mut samples = Vec::new();
    for path in stock(times, text)? {
        sleep(pause);
        samples.push(clobberer.rename_in(&path)?.context("no repair")?);
    }
    Ok(samples)
}

pub fn percentile(samples: &[Duration], percent: usize) -> Duration {
    let mut sorted = samples.to_vec();
    sorted.sort();
    sorted[sorted.len() * percent / 100]
}

pub struct Clobberer(Inotify);

impl Clobberer {
    pub fn new() -> anyhow::Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC)?;
        inotify.add_watch("/etc", AddWatchFlags::IN_MOVED_TO)?;
        Ok(Self(inotify))
    }

    pub fn clobber(&self, text: &str) -> anyhow::Result<Option<Duration>> {
        fs::write("/etc/clobber", text)?;
        self.rename_in("/etc/clobber")
    }

    /// Sleeps until a pin is back. `None` if that takes over 5 s.
    pub fn rename_in(&self, path: &str) -> anyhow::Result<Option<Duration>> {
        warm(path)?;
        // Freeing the old file is not the repairer's work.
        let _old = File::open(file::PATH)?;
        let started = Instant::now();
        fs::rename(path, file::PATH)?;
        while poll(
            &mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)],
            5000_u16,
        )? > 0
        {
            let mut start = [0; 128];
            if super::touches_the_file(&self.0.read_events()?) {
                File::open(file::PATH)?.read_at(&mut start, 0)?;
            }
            let text = String::from_utf8_lossy(&start);
            let first = text.lines().find(|line| line.starts_with("nameserver "));
            if first.is_some_and(|line| line != CLOBBER.trim_end()) {
                return Ok(Some(started.elapsed()));
            }
        }
        Ok(None)
    }
}
