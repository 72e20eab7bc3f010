//! Playing one sequence on both hosts, and comparing their lookups after each step.

use std::collections::BTreeSet;

use anyhow::bail;

use super::{
    super::{failure::Failure, remote::Hosts},
    host::Request,
    judge::{Fault, judge},
    lookup::Lookup,
    report::Tally,
    step::Step,
    world::World,
};

pub fn play(steps: &[Step], has_daemon: bool) -> anyhow::Result<(Tally, Option<Failure<Step>>)> {
    let mut game = Game {
        hosts: Hosts::launch(&["chaos-host", "--lookups"])?,
        has_daemon,
        world: World::default(),
        rounds: 0,
        faults: Vec::new(),
        tally: Tally::default(),
    };
    for (index, &step) in steps.iter().enumerate() {
        if let Err(error) = game.play(step) {
            let failure = Failure {
                steps: steps[..=index].to_vec(),
                reason: format!("{error:#}"),
                sections: game.evidence(),
            };
            return Ok((game.tally, Some(failure)));
        }
    }
    Ok((game.tally, None))
}

struct Game {
    hosts: Hosts,
    has_daemon: bool,
    world: World,
    rounds: usize,
    faults: Vec<Fault>,
    tally: Tally,
}

impl Game {
    fn play(&mut self, step: Step) -> anyhow::Result<()> {
        let before = self.world;
        self.world.apply(step);
        let ((), ()) = self.hosts.ask_both(&Request::Play(step))?;
        if step.is_setup() {
            return Ok(());
        }
        if self.has_daemon && before.site.is_none() {
            let () = self.hosts.ours.ask(&Request::Install)?;
        }
        self.compare()?;
        if let Some(fault) = self.faults.first() {
            bail!(fault.reason);
        }
        self.tally.count_step(&before, step);
        Ok(())
    }

    fn compare(&mut self) -> anyhow::Result<()> {
        self.rounds += 1;
        let round = self.rounds;
        let (ours, twins): (Vec<Lookup>, Vec<Lookup>) =
            self.hosts.ask_both(&Request::LookUp { round })?;
        for ours in &ours {
            match judge(&self.world, ours, &twins, self.has_daemon) {
                Ok(exceptions) => self.tally.count_lookup(ours, exceptions),
                Err(fault) => self.faults.push(*fault),
            }
        }
        Ok(())
    }

    fn evidence(&mut self) -> Vec<(&'static str, String)> {
        let mut shown = BTreeSet::new();
        let mut faults = String::new();
        for fault in &self.faults {
            if shown.insert((fault.reason, fault.ours.kind, fault.ours.client)) {
                faults += &fault.to_string();
            }
        }
        let mut sections = vec![("One lookup of each kind that failed", faults)];
        // A host that has ended can show nothing more, and the error has its last words.
        if let Ok((ours, twins)) = self.hosts.ask_both(&Request::Evidence) {
            sections.extend([("With the daemon", ours), ("Without it", twins)]);
        }
        sections
    }
}
