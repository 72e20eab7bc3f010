//! `cargo xtask chaos`: the host with the daemon must be as its twin without it.
//!
//! `draw` makes a sequence of steps from a seed. `play` has two lab hosts perform it, and after
//! each step checks the `laws`, with their `exceptions`.

mod align;
mod draw;
mod exceptions;
mod host;
mod idle;
mod laws;
mod marks;
mod network;
mod play;
mod remote;
mod report;
mod shrink;
mod snapshot;
mod stall;
mod step;
mod world;
mod writers;

use std::{
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::Instant,
};

use anyhow::ensure;

pub use self::remote::serve;
use self::{
    report::{Failure, Tally},
    step::Step,
};

#[derive(clap::Args)]
pub struct Options {
    /// The seed of the first sequence. The others count up from it
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// How many sequences to play
    #[arg(long, default_value_t = 8)]
    pub sequences: u64,
    /// How many steps each has
    #[arg(long, default_value_t = 40)]
    pub steps: usize,
    /// How many to play at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: u16,
    /// Play these steps, in place of random ones
    #[arg(long, value_name = "STEP,…", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["seed", "sequences", "steps"])]
    pub replay: Vec<Step>,
    /// Cut each failing sequence down to the steps that matter
    #[arg(long)]
    pub shrink: bool,
    /// Run the daemon on neither host, to show that the hosts do not differ by themselves
    #[arg(long)]
    pub no_daemon: bool,
}

struct Sequence {
    name: String,
    steps: Vec<Step>,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let started = Instant::now();
    let sequences = sequences(options)?;
    let next = AtomicUsize::new(0);
    let mut total = Tally::default();
    let mut failed = 0;
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 0..options.jobs {
            let (sender, sequences, next) = (sender.clone(), &sequences, &next);
            scope.spawn(move || {
                while let Some(sequence) = sequences.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let result = play_and_shrink(&sequence.steps, options);
                    if sender.send((sequence, result)).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        for (sequence, result) in results {
            let (tally, failure) = result?;
            total.add(tally);
            match failure {
                Some(failure) => {
                    failed += 1;
                    println!("{}: FAILED {failure}", sequence.name);
                }
                None => println!("{}: ok", sequence.name),
            }
        }
        anyhow::Ok(())
    })?;
    let (count, seconds) = (sequences.len(), started.elapsed().as_secs());
    print!("{count} sequences in {seconds} s. {total}");
    ensure!(failed == 0, "{failed} of {count} sequences failed");
    // A replay is chosen for its odd steps.
    let grown = total.over_budget();
    ensure!(
        grown.is_empty() || !options.replay.is_empty(),
        "these exceptions have grown: {grown:?}"
    );
    Ok(())
}

fn sequences(options: &Options) -> anyhow::Result<Vec<Sequence>> {
    if options.replay.is_empty() {
        let seeds = options.seed..options.seed.saturating_add(options.sequences);
        let drawn = seeds.map(|seed| Sequence {
            name: format!("seed {seed}"),
            steps: draw::sequence(seed, options.steps),
        });
        return Ok(drawn.collect());
    }
    let steps = world::playable(&options.replay);
    ensure!(
        steps == options.replay,
        "some steps cannot happen where they stand. These can: {}",
        step::join(&steps)
    );
    let name = "replay".to_owned();
    Ok(vec![Sequence { name, steps }])
}

fn play_and_shrink(steps: &[Step], options: &Options) -> anyhow::Result<(Tally, Option<Failure>)> {
    let has_daemon = !options.no_daemon;
    match play::play(steps, has_daemon)? {
        (tally, Some(failure)) if options.shrink => {
            let shortest = shrink::shrink(failure, |steps| {
                let (_tally, failure) = play::play(steps, has_daemon)?;
                Ok(failure)
            })?;
            Ok((tally, Some(shortest)))
        }
        outcome => Ok(outcome),
    }
}
