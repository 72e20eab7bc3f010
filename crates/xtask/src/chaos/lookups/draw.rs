//! Drawing a sequence from a seed.

use clap::ValueEnum;

use super::{
    step::{HOSTS, RESOLVERS, Step},
    world::{World, playable},
};

/// The setup, and then `length` steps. Hosts and resolvers take turns, so any 7 seeds in a row have
/// each of them, and any 28 each pair. One in 3 has the pin alone.
pub fn sequence(seed: u64, length: usize) -> Vec<Step> {
    let in_turn = |choices: &[Step]| choices[(seed % choices.len() as u64) as usize];
    let mut setup = vec![in_turn(&HOSTS), in_turn(&RESOLVERS)];
    if seed.is_multiple_of(3) {
        setup.push(Step::PinAlone);
    }
    let mut steps = playable(&setup);
    let mut world = World::default();
    for &step in &steps {
        world.apply(step);
    }

    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..length {
        let mut tickets = Vec::new();
        for &step in Step::value_variants() {
            if world.allows(step) {
                tickets.extend(std::iter::repeat_n(step, weight(step)));
            }
        }
        // A `usize` would draw differently on a 32-bit machine.
        let step = tickets[random.u32(..tickets.len() as u32) as usize];
        world.apply(step);
        steps.push(step);
    }
    steps
}

/// A dead server costs whole timeouts at each step, so it soon revives.
fn weight(step: Step) -> usize {
    match step {
        _ if step.is_setup() => 0,
        Step::FirstRevives => 16,
        Step::VpnDown => 8,
        Step::FirstDies => 3,
        Step::RestartDaemon => 1,
        _ => 2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_is_drawn_and_can_be_played() {
        let sequences: Vec<_> = (0..28).map(|seed| sequence(seed, 6)).collect();
        for steps in &sequences {
            assert_eq!(&playable(steps), steps);
        }
        for step in Step::value_variants() {
            assert!(sequences.concat().contains(step), "{step} is never drawn");
        }
        for host in HOSTS {
            for resolver in RESOLVERS {
                let has_both = |steps: &Vec<Step>| steps.starts_with(&[host, resolver]);
                assert!(sequences.iter().any(has_both), "{host} {resolver}");
            }
        }
    }
}
