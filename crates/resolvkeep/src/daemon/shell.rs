//! One step of the daemon: observe the host, step the machine, and perform its actions.
//!
//! The loop takes nearly every step. A repair begins on the watcher's thread, since waking the loop
//! first would add a third to its time. One lock covers the whole shell, so steps never overlap.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use resolvkeep_core::{
    finding::Finding,
    observed::{Cause, Causes, Observation, Standing},
};
use resolvkeep_host::{
    config::ConfigSources,
    state::receipt::Receipt,
    systemd::{self, notify, own_unit},
    watch::alarm::Alarm,
};
use resolvkeep_keeper::{Effect, Goal, Input, Machine, unit};
use sd_notify::NotifyState;

use super::{
    observe::Observer,
    perform::{Performed, Performer},
};
use crate::inspect::Handles;

pub type Exit = Result<Effect, Finding>;

pub struct Shell {
    pub goal: Goal,
    pub machine: Machine,
    pub alarm: Alarm,
    pub observer: Observer,
    pub performer: Performer,
}

#[derive(Clone)]
pub struct SharedShell {
    shell: Arc<Mutex<Shell>>,
}

impl SharedShell {
    pub fn new(shell: Shell) -> Self {
        Self {
            shell: Arc::new(Mutex::new(shell)),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Shell> {
        self.shell.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// This only gains time. The watcher rings the alarm afterwards in any case, and the loop then
    /// looks again, renews the watches and takes up the machine's new deadline.
    pub fn repair_on_the_watchers_thread(&self) {
        let shared = Arc::downgrade(&self.shell);
        self.lock().observer.on_change_to_the_file(move || {
            // It must not wait for the lock: the loop may hold that while it waits for this thread.
            if let Some(shared) = shared.upgrade()
                && let Ok(mut shell) = shared.try_lock()
            {
                shell.repair_ahead_of_the_loop();
            }
        });
    }
}

/// Each step returns the machine's exit, once it has come to it.
impl Shell {
    pub fn stop(&mut self, on_stop: Goal) -> Option<Exit> {
        if self.goal != Goal::Keep {
            return None;
        }
        self.goal = match on_stop {
            Goal::HandOver => unit::goal_on_stop(own_standing(), systemd::is_in_final_shutdown()),
            goal => goal,
        };
        notify::send(NotifyState::Stopping);
        self.feed(Input::Stop(self.goal))
    }

    pub fn reload(&mut self, sources: &ConfigSources) -> Option<Exit> {
        self.performer.reloaded_at = Receipt::clock();
        let settings = sources.load_to_pin().map_err(|error| error.to_string());
        self.feed(Input::SettingsReloaded(settings))
    }

    /// This is a step like any other, so that one which is stuck, on either thread, starves it.
    pub fn feed_watchdog(&self) -> Option<Exit> {
        notify::send(NotifyState::Watchdog);
        None
    }

    pub fn take_answer(&mut self, answer: Input) -> Option<Exit> {
        self.observer.learn_from(&answer);
        self.feed(answer)
    }

    /// The causes are taken under the lock, so that no repair can overtake them.
    pub fn answer_alarm(&mut self) -> Option<Exit> {
        self.look_and_watch(self.alarm.take())
    }

    pub fn look_and_watch(&mut self, causes: Causes) -> Option<Exit> {
        self.observer.read_cpu_clock();
        let (observation, handles) = self.observe(causes);
        let path = &self.machine.settings().resolv_conf;
        let file_interests = handles.interests(path);
        let kept = handles.target().unwrap_or(path).to_owned();
        let exit = self.act_on(observation, handles);
        if exit.is_none() && self.goal != Goal::Apply {
            self.observer
                .watch(file_interests, &kept, &self.machine, causes);
        }
        exit
    }

    /// Only `Keep` never exits. If the alarm has rung, more than the file may have changed.
    fn repair_ahead_of_the_loop(&mut self) {
        if self.goal == Goal::Keep && !self.alarm.has_rung() {
            let (observation, handles) = self.observe(Cause::File.into());
            self.act_on(observation, handles);
        }
    }

    fn observe(&mut self, causes: Causes) -> (Observation, Handles) {
        tracing::debug!("looking again after {causes}");
        self.performer.recover_from_a_power_cut();
        self.observer.observe(
            self.machine.settings(),
            self.goal,
            causes,
            &mut self.performer,
        )
    }

    fn act_on(&mut self, observation: Observation, handles: Handles) -> Option<Exit> {
        let is_stand_in = handles.is_replaceable_stand_in(&self.machine.settings().resolv_conf);
        self.performer.set_found(handles.found.ok());
        let exit = self.feed(Input::Observed(observation));
        // While we hold a stand-in, no file that replaces it can get its inode number.
        if !is_stand_in {
            self.performer.set_found(None);
        }
        exit
    }

    /// Steps the machine until it has no blocking action left.
    fn feed(&mut self, input: Input) -> Option<Exit> {
        let mut next_input = Some(input);
        while let Some(input) = next_input.take() {
            for action in self.machine.step(Instant::now(), input) {
                match self.performer.perform(action, self.machine.settings()) {
                    Performed::Done => {}
                    Performed::Outcome(outcome) => next_input = Some(*outcome),
                    Performed::Exit(exit) => return Some(exit),
                }
            }
        }
        None
    }
}

/// `None` outside the unit, and if we cannot tell. An error must not pass for a mask or a disable.
fn own_standing() -> Option<Standing> {
    if !own_unit::holds_us() {
        return None;
    }
    own_unit::standing()
        .inspect_err(|error| tracing::warn!("cannot tell whether our unit is enabled: {error}"))
        .ok()
}
