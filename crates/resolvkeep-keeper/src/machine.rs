//! Taking each input to the part that it concerns, and each observation through a *pass*.
//!
//! A pass sees to the file first, since that is in a hurry, and then to the rest. It ends early at
//! any action that changes what we observed. The next pass takes it from there, since each part acts
//! on its state alone.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, LateWrite, Observation},
    saved::Saved,
    settings::Settings,
    status::Process,
};

use crate::{
    Action, Event, Goal, Input, NmSignal, Replacement,
    ending::Ending,
    keeping::Keeping,
    parts::Parts,
    write::{PendingWrite, Plan},
};

/// What the shell knows before its first look.
pub struct Start {
    pub goal: Goal,
    pub settings: Settings,
    pub process: Process,
    /// What the monotonic clock reads at the start.
    pub clock: Duration,
    /// `None` if there is no state directory.
    pub saved: Option<Saved>,
    /// Other writers' texts that a crash left under our temporary names.
    pub rescued: Vec<LateWrite>,
}

/// How far we have got with the latest observation.
enum Pass {
    Finished,
    /// An action is fetching something that the file's text depends on.
    BeforeFile(Arc<Observation>),
    Replacing(Arc<Observation>, Box<PendingWrite>),
    AfterFile(Arc<Observation>),
}

/// What the machine is doing. A stop turns `Keeping` into `Ending`, and nothing turns it back.
enum Task {
    Keeping(Box<Keeping>),
    Ending(Ending),
}

pub struct Machine {
    task: Task,
    parts: Parts,
    pass: Pass,
}

impl Machine {
    pub fn new(now: Instant, start: Start) -> Self {
        let Start {
            goal,
            settings,
            process,
            clock,
            saved,
            rescued,
        } = start;
        let task = match goal {
            Goal::Keep => Task::Keeping(Box::new(Keeping::new(now, clock, saved.is_some()))),
            goal => Task::Ending(Ending::new(goal)),
        };
        let saved = saved.unwrap_or_default();
        Self {
            task,
            parts: Parts::new(now, goal, settings, process, saved, rescued),
            pass: Pass::Finished,
        }
    }

    /// At most one of the actions is [blocking](Action::is_blocking).
    pub fn step(&mut self, now: Instant, input: Input) -> Vec<Action> {
        let parts = &mut self.parts;
        let look_again = |cause| vec![Action::Observe(cause)];
        match input {
            Input::Observed(observation) => self.begin_pass(now, observation),
            Input::Replaced(outcome) => self.replaced(now, outcome),
            Input::SettingsReloaded(settings) => self.reload(now, settings),
            Input::Stop(goal) => {
                if let Task::Keeping(_) = self.task {
                    self.task = Task::Ending(Ending::after_stop(now, goal, parts));
                }
                look_again(Cause::Stop)
            }

            // These leave the host as we observed it, so the pass goes on.
            Input::RetiredRead(files) => {
                for file in files {
                    let id = file.id;
                    parts.late.read(now, file);
                    // An exit cannot wait for a writer that never closes the file.
                    if let Task::Ending(_) = self.task {
                        parts.late.stop_watching(id);
                    }
                }
                self.continue_pass(now)
            }
            Input::Saved(outcome) => {
                if let Task::Keeping(keeping) = &mut self.task {
                    keeping.saved(now, outcome);
                }
                self.continue_pass(now)
            }

            // After these, the observation is out of date.
            Input::NmSentSighup(outcome) => {
                if let Pass::AfterFile(observation) = &self.pass {
                    parts.nm.cancel_requests();
                    parts.claim.sighup_sent(now, outcome, observation.stamp());
                }
                look_again(Cause::NetworkManager)
            }
            Input::LinkSaved(outcome) => {
                parts.saved_link.saved(now, outcome);
                look_again(Cause::OwnWrite)
            }
            Input::FormerTargetUnpinned(outcome) => {
                parts.pinned_target.unpinned(now, outcome);
                // That file may be a stand-in's source now, and our own write to it is no news.
                parts.texts.imported.forget_versions();
                look_again(Cause::OwnWrite)
            }
            Input::DropInChanged(outcome) => {
                parts
                    .nm
                    .request_if_any(parts.claim.drop_in_changed(now, outcome));
                look_again(Cause::NetworkManager)
            }
            Input::NmSignalled(signal) => {
                if signal == NmSignal::DnsChanged {
                    parts.reloads.dns_changed(&parts.nm);
                }
                parts.nm.signalled(signal);
                look_again(Cause::NetworkManager)
            }
            Input::NmAnswered(answer) => {
                let view = answer.as_ref().ok().and_then(Option::as_ref);
                if view.map(|view| &view.dns) != parts.nm.dns() {
                    parts.forwarders.evidence_changed();
                }
                parts.nm.answered(now, answer);
                look_again(Cause::NetworkManager)
            }
            Input::AddressChosen { choice, cpu_time } => {
                let mut actions = look_again(Cause::OwnWrite);
                match self.task {
                    Task::Keeping(_) => {
                        let lasting = parts.address.chosen(now, choice, cpu_time);
                        actions.extend(lasting.map(Action::KeepAddress));
                    }
                    Task::Ending(_) => parts.address.chosen_without_waiting(now, choice, cpu_time),
                }
                actions
            }
            Input::ResolvedChanged(outcome) => {
                parts.resolved.changed(now, outcome);
                look_again(Cause::Timer)
            }
            Input::ResolvedAnswered(answer) => {
                parts.resolved.answered(answer.map(|answer| *answer));
                parts.forwarders.evidence_changed();
                look_again(Cause::Timer)
            }
            Input::InterfaceSetUp(outcome) => {
                let mut actions = look_again(Cause::Timer);
                actions.extend(
                    parts
                        .resolved
                        .interface_set_up(now, outcome)
                        .map(Action::Log),
                );
                actions
            }
            Input::ResolvedRestarted(outcome) => {
                let mut actions = look_again(Cause::Timer);
                actions.extend(parts.resolved.restarted(now, outcome).map(Action::Log));
                actions
            }
        }
    }

    /// When to look again, if nothing else happens first. `None` on a quiet host.
    pub fn next_deadline(&self) -> Option<Instant> {
        if self.parts.address.is_awaited() {
            return None;
        }
        let of_the_task = match &self.task {
            Task::Keeping(keeping) => keeping.deadline(&self.parts),
            Task::Ending(ending) => ending.deadline(&self.parts),
        };
        of_the_task.into_iter().chain(self.parts.deadline()).min()
    }

    pub fn settings(&self) -> &Settings {
        &self.parts.settings
    }

    /// False in a pause, where even reading the other writer's events could cost too much.
    pub fn wants_events_of_the_file(&self) -> bool {
        self.parts.writer.traffic.pause().is_none()
    }

    #[cfg(test)]
    pub(crate) fn parts(&self) -> &Parts {
        &self.parts
    }

    fn begin_pass(&mut self, now: Instant, observation: Observation) -> Vec<Action> {
        let parts = &mut self.parts;
        parts.observed(now, &observation);
        match &mut self.task {
            Task::Keeping(keeping) => keeping.observed(now, &observation, parts),
            Task::Ending(ending) => ending.observed(now, &observation, parts),
        }
        if parts.address.is_awaited() {
            self.pass = Pass::Finished;
            return Vec::from_iter(parts.address.choose_if_due(now));
        }
        self.pass = Pass::BeforeFile(Arc::new(observation));
        self.continue_pass(now)
    }

    fn continue_pass(&mut self, now: Instant) -> Vec<Action> {
        let mut actions = Vec::new();
        if let Pass::BeforeFile(observation) = &self.pass {
            if let Some(action) = self.parts.late.next_read(now) {
                return vec![action];
            }
            actions = self.update_file(now, Arc::clone(observation));
        }
        if let Pass::AfterFile(observation) = &self.pass {
            let parts = &mut self.parts;
            actions.extend(parts.late.take_closings());
            actions.extend(match &mut self.task {
                Task::Keeping(keeping) => keeping.after_file(now, observation, parts),
                Task::Ending(ending) => ending.after_file(now, observation, parts),
            });
        }
        if !actions.iter().any(Action::is_blocking) {
            self.pass = Pass::Finished;
        }
        actions
    }

    /// Decides what the path should hold, and asks for a `Replace` if it holds something else.
    fn update_file(&mut self, now: Instant, observation: Arc<Observation>) -> Vec<Action> {
        let parts = &mut self.parts;
        let wanted = match &self.task {
            Task::Keeping(_) => Keeping::wanted(now, &observation, parts),
            Task::Ending(ending) => ending.wanted(now, &observation, parts),
        };
        let latest = wanted.latest();
        let plan = parts
            .writer
            .plan_write(now, &observation, &wanted, &parts.saved_link);
        let is_replacing = matches!(plan, Plan::Replace(..));
        let (mut actions, pass) = match plan {
            Plan::NoChange => (
                parts.settle(observation.stamp(), wanted),
                Pass::AfterFile(observation),
            ),
            Plan::Wait => (Vec::new(), Pass::AfterFile(observation)),
            Plan::Replace(new, attempt) => {
                let replace = Action::Replace {
                    expected: attempt.replaces,
                    new,
                    force: attempt.force,
                };
                let pending = Box::new(PendingWrite { attempt, wanted });
                (vec![replace], Pass::Replacing(observation, pending))
            }
        };
        self.pass = pass;
        if let Some(decision) = parts.decision(latest, is_replacing) {
            actions.push(Action::Log(Event::Decided(Box::new(decision))));
        }
        actions
    }

    fn replaced(&mut self, now: Instant, result: Result<Replacement, Finding>) -> Vec<Action> {
        let Pass::Replacing(observation, pending) =
            std::mem::replace(&mut self.pass, Pass::Finished)
        else {
            return Vec::new();
        };
        let PendingWrite { attempt, wanted } = *pending;
        let parts = &mut self.parts;
        let written = parts
            .writer
            .attempted(now, attempt, result, &mut parts.late);
        let (Some(stamp), Some(new)) = (written, wanted.new_file()) else {
            // The rest must not starve behind a file that cannot be written.
            self.pass = Pass::AfterFile(observation);
            return self.continue_pass(now);
        };

        let mut actions = vec![Action::Observe(Cause::OwnWrite)];
        actions.extend(match &mut self.task {
            Task::Keeping(keeping) => keeping.wrote(now, &observation, &wanted, parts),
            Task::Ending(ending) => ending.wrote(&observation, &wanted, parts),
        });
        parts.link = parts.link.after_our_write(&new, stamp);
        actions.extend(parts.settle(stamp, wanted));
        actions
    }

    fn reload(&mut self, now: Instant, settings: Result<Settings, String>) -> Vec<Action> {
        let rejected = |why: &str, cure| {
            Finding::new(
                Code::ConfigRejected,
                format!("we keep the old settings: {why}"),
                cure,
            )
        };
        let mut actions = vec![Action::Observe(Cause::Reload)];
        let rejection = match settings {
            Ok(settings) if settings.resolv_conf == self.parts.settings.resolv_conf => {
                self.parts.settings = settings;
                actions.push(Action::Log(Event::SettingsReloaded));
                None
            }
            Ok(_) => Some(rejected(
                "`resolv_conf` has changed",
                "stop, then start again",
            )),
            Err(why) => Some(rejected(&why, "mend the config, then reload")),
        };
        self.parts.report.reloaded(rejection);
        self.parts.claim.forget_refusal();
        self.parts.writer.traffic.reset(now);
        self.parts.resolved.forget_refusal();
        actions
    }
}
