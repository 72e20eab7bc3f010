//! Drawing a sequence from a seed.

use clap::ValueEnum;

use super::{
    step::Step,
    world::{DaemonState, Mode, World},
};

/// One sequence in so many begins as a bootstrap node, so that even a short run has one.
const SEEDS_PER_BOOTSTRAP_NODE: u64 = 4;

pub fn sequence(seed: u64, length: usize) -> Vec<Step> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world = World::default();
    let mut steps = Vec::new();
    if seed.is_multiple_of(SEEDS_PER_BOOTSTRAP_NODE) {
        for step in [Step::ModeFollow, Step::OptOut] {
            world.apply(step);
            steps.push(step);
        }
    }
    while steps.len() < length {
        let mut tickets = Vec::new();
        for &step in Step::value_variants() {
            if world.allows(step) {
                tickets.extend(std::iter::repeat_n(step, weight(step, &world)));
            }
        }
        // A `usize` would draw differently on a 32-bit machine.
        let step = tickets[random.u32(..tickets.len() as u32) as usize];
        world.apply(step);
        steps.push(step);
    }
    steps
}

/// Steps that lead back to a running daemon and a plain NetworkManager weigh most, so that a
/// sequence spends most of its time there.
fn weight(step: Step, world: &World) -> usize {
    match step {
        Step::StartKeeping => 30,
        Step::ModeAuto if world.mode == Mode::Repair => 16,
        Step::OptIn if world.mode == Mode::Follow => 3,
        Step::Start | Step::OptIn => 16,
        Step::Stop if world.daemon == DaemonState::Killed => 12,
        Step::DhcpUp | Step::StaticUp | Step::Stop | Step::Kill => 6,
        Step::NmRewrite | Step::Write | Step::Link | Step::Restart => 5,
        Step::StalledStart | Step::StalledClaim => 4,
        Step::DhcpDns | Step::StaticDns | Step::DhcpDown | Step::StaticDown => 4,
        Step::Rename | Step::Append | Step::DefaultFile | Step::DefaultSymlink => 4,
        Step::NmSighup | Step::NmRestart | Step::Sed | Step::Rm | Step::Empty => 3,
        Step::LinkNm | Step::TargetWrite | Step::RmDropIn | Step::Reload => 3,
        Step::OptOut | Step::EtcFile | Step::EtcSymlink | Step::RmState => 2,
        Step::LinkDangling | Step::LinkUsers | Step::TargetRename | Step::Vim => 2,
        Step::ModeFollow | Step::ModeAuto => 2,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::world::playable, *};

    #[test]
    fn every_step_is_drawn_and_can_be_played() {
        let steps = sequence(1, 5000);
        assert_eq!(playable(&steps), steps);
        for step in Step::value_variants() {
            assert!(steps.contains(step), "{step} is never drawn");
        }
    }
}
