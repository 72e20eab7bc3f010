//! `cargo xtask bench`. `docs/performance.md` has the main results.

mod booted;
mod boots;
mod busy;
mod clobber;
mod cost;
mod crowd;
pub mod dns_change;
mod faults;
pub mod floor;
mod load;
mod peer;
mod speed;

use clap::ValueEnum;
use nix::sys::inotify::InotifyEvent;
use resolvkeep_lab::{Host, sh};

#[derive(clap::Args)]
pub struct Options {
    /// Run only these parts
    #[arg(value_enum)]
    pub parts: Vec<Part>,
    /// How often to repeat each part that gives a ratio
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Part {
    /// Failed lookups while NetworkManager rewrites the file 1,000 times
    Lookups,
    /// The time of a repair, on an idle and on a busy disk
    Latency,
    /// Failed lookups beside a program that renames a file in
    Rewriter,
    /// For how long the file is wrong beside a writer that never stops
    Busy,
    /// Failed lookups from power-on to power-off, with our units and without
    BootLookups,
    /// From systemd's start to network-online.target, with our units and without
    BootTime,
    /// How a repair's time grows with the file
    Size,
    /// Resident memory over 100,000 repairs
    Memory,
    /// Idle wake-ups, and the cost of writes to other files in /etc
    Quiet,
    /// How long recovery takes, and what a fight costs
    Faults,
    /// How the CPU time grows with NetworkManager's devices
    Devices,
    /// The cost of choosing the node's address among thousands
    Addresses,
    /// The cost of a storm of mounts
    Mounts,
    /// The time and memory of `dispatch` beside 4,000 devices
    Dispatch,
    /// From a change of servers to the first new answer. Needs micromamba, for CoreDNS
    DnsChange,
}

/// Gives each part a throwaway host of its own, by calling `launch` with its arguments.
pub fn run(options: &Options, launch: fn(&[&str]) -> anyhow::Result<()>) -> anyhow::Result<()> {
    resolvkeep_lab::machine::base_root()?;
    let parts = match &options.parts[..] {
        [] => Part::value_variants(),
        chosen => chosen,
    };
    if parts.contains(&Part::DnsChange) {
        dns_change::fetch()?;
    }
    let runs = options.runs.to_string();
    for part in parts.iter().filter_map(Part::to_possible_value) {
        println!();
        launch(&["bench", part.get_name(), "--runs", &runs])?;
    }
    Ok(())
}

pub fn run_inside(options: &Options) -> anyhow::Result<()> {
    let (&[part], runs) = (&options.parts[..], options.runs) else {
        anyhow::bail!("a host measures one part");
    };
    let host = &mut Host::new();
    println!(
        "[{} cores of{}; Linux {}; /etc on {}; NetworkManager {}]",
        sh("nproc"),
        sh("grep -m1 'model name' /proc/cpuinfo | cut -d: -f2"),
        sh("uname -r"),
        sh("findmnt -no FSTYPE /etc"),
        sh("NetworkManager --version"),
    );
    match part {
        Part::Lookups => speed::lookups(started(host)),
        Part::Latency => booted::latency(host, runs),
        Part::Rewriter => booted::rewriter(host, runs),
        Part::Busy => busy::wrong_share(started(host), runs),
        Part::BootLookups => boots::lookups(host),
        Part::BootTime => boots::time(host, runs),
        Part::Size => speed::size(started(host), runs),
        Part::Memory => cost::memory(started(host)),
        Part::Quiet => cost::quiet(started(host)),
        Part::Faults => faults::recovery(started(host)),
        Part::Devices => cost::devices(started(host), runs),
        Part::Addresses => crowd::addresses(host, runs),
        Part::Mounts => crowd::mounts(started(host), runs),
        Part::DnsChange => dns_change::first_right_answer(host, runs),
        Part::Dispatch => crowd::dispatch(host),
    }
}

fn started(host: &mut Host) -> &mut Host {
    host.boot();
    host.add_static_link();
    host
}

fn touches_the_file(events: &[InotifyEvent]) -> bool {
    events.iter().any(|event| {
        event
            .name
            .as_ref()
            .is_some_and(|name| name == "resolv.conf")
    })
}
