//! Playing one sequence on both hosts, and comparing them after each step.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::ensure;

use super::{
    align::Files,
    exceptions::{Moment, mark_decides_the_link},
    failure::Failure,
    host::Request,
    laws,
    remote::Hosts,
    report::Tally,
    snapshot::Pair,
    step::Step,
    world::{DaemonState, World},
};

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How long right files must stay so. It outlasts the daemon's own short delays.
const QUIET: Duration = Duration::from_millis(300);
/// How long wrong files may stay so. It outlasts the daemon's retries.
const PATIENCE: Duration = Duration::from_secs(5);
/// For hosts that never come to rest.
const TIMEOUT: Duration = Duration::from_secs(60);

pub fn play(steps: &[Step], has_daemon: bool) -> anyhow::Result<(Tally, Option<Failure<Step>>)> {
    let mut game = Game::boot(has_daemon)?;
    for (index, &step) in steps.iter().enumerate() {
        if let Err(error) = game.play(step, index + 1) {
            let failure = Failure {
                steps: steps[..=index].to_vec(),
                reason: format!("{error:#}"),
                sections: game.evidence(index + 1),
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
    /// The steps since the last comparison.
    steps: Vec<Step>,
    compared: Pair,
    before: Pair,
    tally: Tally,
}

impl Game {
    fn boot(has_daemon: bool) -> anyhow::Result<Self> {
        let mut hosts = Hosts::launch(&["chaos-host"])?;
        hosts.ours.send(&Request::Boot { has_daemon })?;
        let () = hosts.twin.ask(&Request::Boot { has_daemon: false })?;
        let () = hosts.ours.receive()?;
        let (booted, ()) = hosts.settle(|_| Ok(()))?;
        Ok(Self {
            hosts,
            has_daemon,
            world: World::default(),
            steps: Vec::new(),
            compared: booted.clone(),
            before: booted,
            tally: Tally::default(),
        })
    }

    fn play(&mut self, step: Step, number: usize) -> anyhow::Result<()> {
        self.tally.played += 1;
        self.world.apply(step);
        self.steps.push(step);
        let ((), ()) = self.hosts.ask_both(&Request::Play { step, number })?;
        if !self.has_daemon {
            self.compare_exactly()
        } else if self.world.daemon == DaemonState::Killed {
            self.pass_while_killed(step)
        } else {
            self.compare(step)
        }
    }

    /// A host that has ended can show nothing more, and the error has its last words.
    fn evidence(&mut self, number: usize) -> Vec<(&'static str, String)> {
        let mut sections = Vec::new();
        if let Ok(hosts) = self.hosts.snapshots() {
            sections.push(("With the daemon", hosts.ours.to_string()));
            sections.push(("Without it", hosts.twin.to_string()));
        }
        let mut journal: String = self.hosts.ours.ask(&Request::Journal).unwrap_or_default();
        // The cause is usually in the last two steps.
        let start = journal.rfind(&format!("[{}: ", number - 1));
        let end_of_log = journal.split_off(start.unwrap_or_default());
        sections.push(("The end of the daemon's log", end_of_log));
        sections
    }

    fn compare_exactly(&mut self) -> anyhow::Result<()> {
        self.hosts.settle(|now| {
            ensure!(
                Files::of(&now.ours) == Files::of(&now.twin),
                "two hosts without a daemon differ"
            );
            Ok(())
        })?;
        self.tally.count_comparison(None);
        Ok(())
    }

    /// A dead daemon's claim freezes the file, so there is nothing to compare yet.
    fn pass_while_killed(&mut self, step: Step) -> anyhow::Result<()> {
        let (now, ()) = self.hosts.settle(|_| Ok(()))?;
        let link = if mark_decides_the_link(&self.world, step) {
            now.ours.view().link
        } else {
            now.twin.view().link
        };
        self.align(Files::while_killed(&now, link), now)
    }

    fn compare(&mut self, step: Step) -> anyhow::Result<()> {
        let (now, exception) = self.hosts.settle(|now| {
            laws::check(&Moment {
                world: &self.world,
                step,
                steps: &self.steps,
                compared: &self.compared,
                before: &self.before,
                now,
            })
        })?;
        if step.is_stop() {
            let (ours, twins): (String, String) = self.hosts.ask_both(&Request::RcManager)?;
            ensure!(
                ours == twins,
                "rc-manager is {ours} after the stop, and the twin's is {twins}"
            );
        }
        self.tally.count_comparison(exception);
        self.align(Files::of(&now.ours), now)?;
        self.compared = self.before.clone();
        self.steps.clear();
        Ok(())
    }

    fn align(&mut self, files: Files, mut now: Pair) -> anyhow::Result<()> {
        if files != Files::of(&now.twin) {
            let () = self.hosts.twin.ask(&Request::Align(files))?;
            now.twin = self.hosts.twin.ask(&Request::Snapshot)?;
        }
        self.before = now;
        Ok(())
    }
}

impl Hosts {
    fn snapshots(&mut self) -> anyhow::Result<Pair> {
        let (ours, twin) = self.ask_both(&Request::Snapshot)?;
        Ok(Pair { ours, twin })
    }

    /// Waits until both hosts are idle and unchanged, and gives the verdict on them. A busy
    /// machine makes it wait longer, since a thread that waits for a core is not idle.
    fn settle<Verdict>(
        &mut self,
        judge: impl Fn(&Pair) -> anyhow::Result<Verdict>,
    ) -> anyhow::Result<(Pair, Verdict)> {
        let started = Instant::now();
        let mut last = self.snapshots()?;
        let mut changed_at = started;
        let mut was_idle = false;
        loop {
            ensure!(started.elapsed() < TIMEOUT, "the hosts never come to rest");
            thread::sleep(POLL_INTERVAL);
            let is_idle = changed_at.elapsed() >= QUIET - POLL_INTERVAL
                && self.ask_both(&Request::IsIdle)? == (true, true);
            let now = self.snapshots()?;
            if now != last {
                last = now;
                changed_at = Instant::now();
                was_idle = false;
                continue;
            }
            // One look can miss work that passes from one process to another.
            if is_idle && was_idle {
                match judge(&now) {
                    Ok(verdict) => return Ok((now, verdict)),
                    Err(error) if changed_at.elapsed() >= PATIENCE => return Err(error),
                    Err(_) => {}
                }
            }
            was_idle = is_idle;
        }
    }
}
