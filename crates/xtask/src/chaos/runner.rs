//! Playing many sequences at once, whatever is compared on their hosts.

use std::{
    fmt::Display,
    ops::AddAssign,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::Instant,
};

use anyhow::{anyhow, ensure};
use clap::ValueEnum;

use super::{
    Options,
    failure::{Failure, join},
    shrink::shrink,
};

/// What is compared on the two hosts, and the steps that put it to the test.
pub trait Comparison {
    type Step: Copy + Display + PartialEq + Send + Sync + ValueEnum;
    type Tally: AddAssign + Default + Display + Send;
    const COMMAND: &str;
    const DEFAULT_LENGTH: usize;

    fn draw(seed: u64, length: usize) -> Vec<Self::Step>;

    /// Leaves out the steps that cannot happen, so that any part of a sequence can be played.
    fn playable(steps: &[Self::Step]) -> Vec<Self::Step>;

    /// An error means that the lab could not be set up, and says nothing of the daemon.
    fn play(steps: &[Self::Step], has_daemon: bool) -> anyhow::Result<Outcome<Self>>;

    /// The names of the exceptions that were needed more often than chance can explain.
    fn over_budget(tally: &Self::Tally) -> Vec<&'static str>;
}

type Outcome<C> = (
    <C as Comparison>::Tally,
    Option<Failure<<C as Comparison>::Step>>,
);

struct Sequence<Step> {
    name: String,
    steps: Vec<Step>,
}

pub fn run<C: Comparison>(options: &Options) -> anyhow::Result<()> {
    let started = Instant::now();
    let sequences = sequences::<C>(options)?;
    let next = AtomicUsize::new(0);
    let mut total = C::Tally::default();
    let mut failed = 0;
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 0..options.jobs {
            let (sender, sequences, next) = (sender.clone(), &sequences, &next);
            scope.spawn(move || {
                while let Some(sequence) = sequences.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let result = play_and_shrink::<C>(&sequence.steps, options);
                    if sender.send((sequence, result)).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        for (sequence, result) in results {
            let (tally, failure) = result?;
            total += tally;
            match failure {
                Some(failure) => {
                    failed += 1;
                    println!("{}: FAILED {}", sequence.name, failure.report(C::COMMAND));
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
    let grown = C::over_budget(&total);
    ensure!(
        grown.is_empty() || !options.replay.is_empty(),
        "these exceptions have grown: {grown:?}"
    );
    Ok(())
}

fn sequences<C: Comparison>(options: &Options) -> anyhow::Result<Vec<Sequence<C::Step>>> {
    if options.replay.is_empty() {
        let seeds = options.seed..options.seed.saturating_add(options.sequences);
        let drawn = seeds.map(|seed| Sequence {
            name: format!("seed {seed}"),
            steps: C::draw(seed, options.steps.unwrap_or(C::DEFAULT_LENGTH)),
        });
        return Ok(drawn.collect());
    }
    let mut given = Vec::new();
    for name in &options.replay {
        given.push(C::Step::from_str(name, false).map_err(|_| {
            let known = join(C::Step::value_variants());
            anyhow!("{name:?} is no step. These are: {known}")
        })?);
    }
    let steps = C::playable(&given);
    ensure!(
        steps == given,
        "some steps cannot happen where they stand. These can: {}",
        join(&steps)
    );
    let name = "replay".to_owned();
    Ok(vec![Sequence { name, steps }])
}

fn play_and_shrink<C: Comparison>(
    steps: &[C::Step],
    options: &Options,
) -> anyhow::Result<Outcome<C>> {
    let has_daemon = !options.no_daemon;
    match C::play(steps, has_daemon)? {
        (tally, Some(failure)) if options.shrink => {
            let shortest = shrink(failure, |steps| {
                let (_tally, failure) = C::play(&C::playable(steps), has_daemon)?;
                Ok(failure)
            })?;
            Ok((tally, Some(shortest)))
        }
        outcome => Ok(outcome),
    }
}
