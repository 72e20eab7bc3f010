//! `cargo xtask bench`. `docs/performance.md` explains each part.

mod cost;
mod faults;
pub mod floor;
mod peer;
mod speed;

use clap::ValueEnum;
use nix::sys::inotify::InotifyEvent;
use resolvkeep_lab::{Host, sh};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Part {
    Lookups,
    Latency,
    Size,
    Memory,
    Quiet,
    Faults,
    Devices,
}

pub fn run(chosen: &[Part]) -> anyhow::Result<()> {
    let mut host = Host::new();
    host.boot();
    host.add_static_link();
    println!(
        "{} cores of{}; Linux {}; /etc on {}; NetworkManager {}",
        sh("nproc"),
        sh("grep -m1 'model name' /proc/cpuinfo | cut -d: -f2"),
        sh("uname -r"),
        sh("findmnt -no FSTYPE /etc"),
        sh("NetworkManager --version"),
    );
    for part in Part::value_variants()
        .iter()
        .filter(|it| chosen.is_empty() || chosen.contains(it))
    {
        let measure = match part {
            Part::Lookups => speed::lookups,
            Part::Latency => speed::latency,
            Part::Size => speed::size,
            Part::Memory => cost::memory,
            Part::Quiet => cost::quiet,
            Part::Faults => faults::recovery,
            Part::Devices => cost::devices,
        };
        println!();
        measure(&mut host)?;
    }
    Ok(())
}

fn touches_the_file(events: &[InotifyEvent]) -> bool {
    events.iter().any(|event| {
        event
            .name
            .as_ref()
            .is_some_and(|name| name == "resolv.conf")
    })
}
