//! Drives the machine through seeded histories, with no root and no real time.
//!
//! Each event happens to two model hosts, one with the daemon and one without. Whenever things are
//! quiet, `laws` checks ours, and `twin` compares the two.
//!
//! `SIM_HISTORIES` sets how many histories run, and `SIM_SEED` the first. A failure prints its seed
//! and everything that happened.

mod events;
mod exceptions;
mod history;
mod host;
mod laws;
mod marks;
mod shell;
mod twin;

use exceptions::Tally;
use history::History;
use resolvkeep_core::role::Role;

const USUAL_HISTORIES: u64 = 10_000;
const LEEWAY: u64 = 10;
const MOST_SEEDS_SHOWN: usize = 20;

#[expect(
    clippy::disallowed_methods,
    reason = "the test's own knobs, which the machine never sees"
)]
fn number_from_environment(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap())
}

#[test]
#[expect(clippy::disallowed_macros, reason = "the test's own summary")]
fn every_history_keeps_the_laws() {
    let first = number_from_environment("SIM_SEED").unwrap_or(0);
    let count = number_from_environment("SIM_HISTORIES").unwrap_or(USUAL_HISTORIES);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let run_share = |share: usize| {
        let (mut tally, mut failed_seeds) = (Tally::default(), Vec::new());
        for seed in (first..first + count).skip(share).step_by(threads) {
            match History::new(seed).run() {
                Ok(of_history) => tally.add(of_history),
                Err(_) => failed_seeds.push(seed),
            }
        }
        (tally, failed_seeds)
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads)
            .map(|share| scope.spawn(move || run_share(share)))
            .collect();
        shares
            .into_iter()
            .map(|share| share.join().unwrap())
            .collect()
    });

    let (mut tally, mut failed_seeds) = (Tally::default(), Vec::new());
    for (of_share, failed) in results {
        tally.add(of_share);
        failed_seeds.extend(failed);
    }
    failed_seeds.sort_unstable();
    if let Some(&seed) = failed_seeds.first() {
        let story = History::new(seed).with_story().run().unwrap_err();
        let failures = failed_seeds.len();
        failed_seeds.truncate(MOST_SEEDS_SHOWN);
        panic!(
            "{story}\nTo replay it: SIM_SEED={seed} SIM_HISTORIES=1 cargo test -p resolvkeep-keeper sim\n\
             {failures} of {count} histories failed, beginning with {failed_seeds:?}"
        );
    }
    println!("{count} histories. {tally}");
    let is_usual = (first, count) == (0, USUAL_HISTORIES);
    // Other seeds need an exception a little more or less often.
    let allowance = |budget| match is_usual {
        true => budget,
        false => 2 * budget * count / USUAL_HISTORIES + LEEWAY,
    };
    let grown = tally.over_budget(allowance);
    assert!(grown.is_empty(), "these exceptions have grown: {grown:?}");
    for role in [Role::Claimed, Role::Following, Role::Repairing] {
        assert!(!is_usual || tally.has_compared_in(role), "{role}");
    }
}
