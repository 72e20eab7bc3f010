//! How often lookups fail, and how long the file stays wrong.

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
use resolvkeep_lab::{Host, Reader, file};

use super::peer::Peer;

pub const CLOBBER: &str = "nameserver 192.0.2.1\n";

pub fn lookups(host: &mut Host) -> anyhow::Result<()> {
    println!("Failed lookups through 1,000 NetworkManager rewrites, at most 20 a second");
    for peer in Peer::ALL {
        let tally = peer.with(host, |host, _| {
            let reader = Reader::start();
            for round in 0..1000 {
                let next = Instant::now() + Duration::from_millis(50);
                host.set_static_dns("dns-search", &format!("round{round}.test"));
                sleep(next.saturating_duration_since(Instant::now()));
            }
            Ok(reader.stop())
        })?;
        let share = 100.0 * tally.failed as f64 / tally.lookups as f64;
        println!(
            "  {peer:<26} {} of {} ({share:.2}%)",
            tally.failed, tally.lookups
        );
    }
    Ok(())
}

pub fn latency(host: &mut Host) -> anyhow::Result<()> {
    println!("From a clobber to a right file: 2,000 each, taking turns in blocks of 100");
    let mut samples = Peer::DAEMONS.map(|_| Vec::new());
    for _ in 0..20 {
        for (peer, samples) in Peer::DAEMONS.iter().zip(&mut samples) {
            samples.extend(peer.with(host, |_, _| clobber_often(100, CLOBBER))?);
        }
    }
    let [.., floor] = &samples;
    for (peer, samples) in Peer::DAEMONS.iter().zip(&samples) {
        let [median, p99] = [50, 99].map(|it| {
            let (own, floor) = (percentile(samples, it), percentile(floor, it));
            format!(
                "{} µs ({:.2} x floor)",
                own.as_micros(),
                own.div_duration_f64(floor)
            )
        });
        println!("  {peer:<26} median {median}, p99 {p99}");
    }
    for peer in [Peer::Script, Peer::LoopbackProfile] {
        let time = peer.with(host, |_, _| Clobberer::new()?.clobber(CLOBBER))?;
        println!(
            "  {peer:<26} {}",
            time.map_or("not within 5 s".into(), |it| format!("{it:.0?}"))
        );
    }
    Ok(())
}

pub fn size(host: &mut Host) -> anyhow::Result<()> {
    println!("Median repair of a 100 KB file and a 1 MB file, 50 each");
    for peer in Peer::DAEMONS {
        let mut median = |size: usize| {
            let text = format!("{CLOBBER}{}", "options ndots:1 # x\n".repeat(size / 20));
            peer.with(host, |_, _| Ok(percentile(&clobber_often(50, &text)?, 50)))
        };
        let (small, large) = (median(100_000)?, median(1_000_000)?);
        println!(
            "  {peer:<26} {small:.1?}, {large:.1?} ({:.1} x)",
            large.div_duration_f64(small)
        );
    }
    Ok(())
}

fn clobber_often(times: usize, text: &str) -> anyhow::Result<Vec<Duration>> {
    let clobberer = Clobberer::new()?;
    // Long enough for the work that follows a repair to end.
    let pause = Duration::from_millis(10 + text.len() as u64 / 5000);
    (0..times)
        .map(|_| {
            (sleep(pause), clobberer.clobber(text)?)
                .1
                .context("no repair")
        })
        .collect()
}

fn percentile(samples: &[Duration], percent: usize) -> Duration {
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

    /// Renames `text` in, and sleeps until the pin is back.
    pub fn clobber(&self, text: &str) -> anyhow::Result<Option<Duration>> {
        fs::write("/etc/clobber", text)?;
        // Flushing this text and freeing the old one are not the repairer's work.
        File::open("/etc/clobber")?.sync_all()?;
        let _old = File::open(file::PATH)?;
        let started = Instant::now();
        fs::rename("/etc/clobber", file::PATH)?;
        while poll(
            &mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)],
            5000_u16,
        )? > 0
        {
            let mut start = [0; 128];
            if super::touches_the_file(&self.0.read_events()?) {
                File::open(file::PATH)?.read_at(&mut start, 0)?;
            }
            if String::from_utf8_lossy(&start).contains("nameserver 127.0.0.1\n") {
                return Ok(Some(started.elapsed()));
            }
        }
        Ok(None)
    }
}
