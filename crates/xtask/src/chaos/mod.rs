//! `cargo xtask chaos`: the host with the daemon must be as its twin without it.
//!
//! `draw` makes a sequence of steps from a seed. `play` has two lab hosts perform it, and after
//! each step checks the `laws`, with their `exceptions`. `runner` plays many at once.
//! `lookups` has steps and laws of its own, for what programs get from those files.

mod align;
mod draw;
mod exceptions;
mod failure;
mod host;
mod idle;
mod laws;
mod lookups;
mod marks;
mod network;
mod play;
mod remote;
mod report;
mod runner;
mod shrink;
mod snapshot;
mod stall;
mod step;
mod world;
mod writers;

use std::path::Path;

use self::{failure::Failure, report::Tally, runner::Comparison, step::Step};

#[derive(clap::Args)]
pub struct Options {
    /// Compare real lookups through a local resolver, in place of files
    #[arg(long)]
    pub lookups: bool,
    /// The seed of the first sequence. The others count up from it
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// How many sequences to play
    #[arg(long, default_value_t = 8)]
    pub sequences: u64,
    /// How many steps each has [default: 40, or 6 with --lookups]
    #[arg(long)]
    pub steps: Option<usize>,
    /// How many to play at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: u16,
    /// Play these steps, in place of random ones
    #[arg(long, value_name = "STEP,…", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["seed", "sequences", "steps"])]
    pub replay: Vec<String>,
    /// Cut each failing sequence down to the steps that matter
    #[arg(long)]
    pub shrink: bool,
    /// Run the daemon on neither host, to show that the hosts do not differ by themselves
    #[arg(long)]
    pub no_daemon: bool,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    if options.lookups {
        return lookups::run(options);
    }
    runner::run::<Files>(options)
}

/// Serves as one of the two hosts, until the driver hangs up.
pub fn serve(socket: &Path, for_lookups: bool) -> anyhow::Result<()> {
    if for_lookups {
        return lookups::serve(socket);
    }
    host::serve(socket)
}

struct Files;

impl Comparison for Files {
    type Step = Step;
    type Tally = Tally;
    const COMMAND: &str = "cargo xtask chaos";
    const DEFAULT_LENGTH: usize = 40;

    fn draw(seed: u64, length: usize) -> Vec<Step> {
        draw::sequence(seed, length)
    }

    fn playable(steps: &[Step]) -> Vec<Step> {
        world::playable(steps)
    }

    fn play(steps: &[Step], has_daemon: bool) -> anyhow::Result<(Tally, Option<Failure<Step>>)> {
        play::play(steps, has_daemon)
    }

    fn over_budget(tally: &Tally) -> Vec<&'static str> {
        tally.over_budget()
    }
}
