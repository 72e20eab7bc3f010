//! `cargo xtask chaos --lookups`: no lookup does worse with the daemon than on its twin without it.
//!
//! A sequence chooses a kind of host and a local resolver, boots, and then changes the network.
//! After each change both hosts look up the same `names` with each of the `clients`, the `servers`
//! log who saw what, and the `laws` are checked, with their `exceptions`.
//!
//! On Debian 11, expect failures where a server is dead behind systemd-resolved. Under 247, lookups
//! that run at once take a varying number of timeouts to leave that server.

mod clients;
mod draw;
mod exceptions;
mod host;
mod judge;
mod laws;
mod links;
mod lookup;
mod names;
mod play;
mod report;
mod resolver;
mod servers;
mod setup;
mod step;
mod world;

use resolvkeep_lab::release::{self, MATRIX};

pub use self::host::serve;
use self::{report::Tally, step::Step};
use super::{
    Options,
    failure::Failure,
    runner::{self, Comparison},
};

pub fn run(options: &Options) -> anyhow::Result<()> {
    // Only the matrix's roots have unbound.
    let [.., newest] = MATRIX;
    release::choose_by_default(newest).root()?;
    // A host has no way out, so all that it needs is fetched first.
    clients::programs()?;
    resolver::coredns()?;
    setup::openresolv()?;
    runner::run::<Lookups>(options)
}

struct Lookups;

impl Comparison for Lookups {
    type Step = Step;
    type Tally = Tally;
    const COMMAND: &str = "cargo xtask chaos --lookups";
    const DEFAULT_LENGTH: usize = 6;

    fn draw(seed: u64, length: usize) -> Vec<Step> {
        draw::sequence(seed, length)
    }

    fn playable(steps: &[Step]) -> Vec<Step> {
        world::playable(steps)
    }

    fn play(steps: &[Step], has_daemon: bool) -> anyhow::Result<(Tally, Option<Failure<Step>>)> {
        play::play(steps, has_daemon)
    }

    /// Each exception holds only where its cause is seen, so none has a budget.
    fn over_budget(_: &Tally) -> Vec<&'static str> {
        Vec::new()
    }
}
