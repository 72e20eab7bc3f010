//! The shell around the machine: it waits, observes and performs, and holds no policy.

mod addresses;
pub mod apply;
pub mod fallback;
mod leftovers;
mod log_lines;
mod nm_client;
mod observe;
mod perform;
pub mod release;
pub mod reload;
mod resolved_client;
pub mod settings;
mod signals;

use std::{future::pending, time::Instant};

use resolvkeep_core::{
    escape::escape_path,
    finding::Finding,
    observed::{Cause, Causes, Standing},
    settings::Settings,
};
use resolvkeep_host::{
    config::ConfigSources,
    file::writer::{OtherWriters, Writer},
    process,
    state::receipt::Receipt,
    systemd::{self, notify, own_unit},
    watch::{
        alarm::{Alarm, sleep_until},
        mounts,
    },
};
use resolvkeep_keeper::{Effect, Goal, Input, Machine, Start, unit};
use tokio::sync::mpsc;

use self::{
    addresses::Addresses,
    leftovers::Leftovers,
    observe::Observer,
    perform::{Performed, Performer},
    signals::{Request, Signals},
};
use crate::log;

/// Runs the daemon until it is told to stop.
pub async fn run(sources: &ConfigSources, settings: Settings, on_stop: Goal) -> anyhow::Result<()> {
    let signals = Signals::listen()?;
    let state = sources.state(&settings);
    let lock = state.map(|state| state.lock_for_daemon()).transpose()?;
    let other_writers = match &lock {
        Some(lock) if lock.is_held() => OtherWriters::LockedOut,
        _ => OtherWriters::Possible,
    };
    let mut shell = Shell::new(sources, settings, Goal::Keep, other_writers)?;
    shell.performer.hold_lock(lock);
    mounts::watch(shell.alarm.clone());
    shell.performer.addresses.watch_own();
    let effect = shell.drive(Some((signals, on_stop))).await?;
    if shell.goal == Goal::Release {
        log_lines::released(&escape_path(&shell.machine.settings().resolv_conf), effect);
    }
    if shell.goal == Goal::HandOver {
        // Dropping it would wait for the disk, with nobody repairing. The next daemon flushes.
        std::mem::forget(shell);
    } else if let Err(finding) = shell.performer.writer.wait_for_disk() {
        log::warning(&finding);
    }
    Ok(())
}

/// Works towards a goal that ends. The caller holds the state directory's lock.
pub async fn run_once(
    sources: &ConfigSources,
    settings: &Settings,
    goal: Goal,
) -> Result<Effect, Finding> {
    let mut shell = Shell::new(sources, settings.clone(), goal, OtherWriters::Possible)?;
    let effect = shell.drive(None).await?;
    match shell.performer.writer.wait_for_disk() {
        Err(finding) if goal == Goal::Apply => return Err(finding),
        // The file is given back all the same, and our caller has more to undo.
        Err(finding) => log::warning(&finding),
        Ok(()) => {}
    }
    Ok(effect)
}

struct Shell<'a> {
    sources: &'a ConfigSources,
    goal: Goal,
    machine: Machine,
    alarm: Alarm,
    observer: Observer,
    performer: Performer,
    /// Moved out when the loop starts.
    clients: Option<(nm_client::Client, resolved_client::Client)>,
    answers: mpsc::UnboundedReceiver<Input>,
}

impl<'a> Shell<'a> {
    fn new(
        sources: &'a ConfigSources,
        settings: Settings,
        goal: Goal,
        other_writers: OtherWriters,
    ) -> Result<Self, Finding> {
        let state = sources.state(&settings);
        let saved = state
            .as_ref()
            .map(|state| state.load(&settings.rules(None)))
            .transpose()?;
        let alarm = Alarm::default();
        let (answer_sender, answers) = mpsc::unbounded_channel();
        let (nm_client, nm_questions) = nm_client::Client::new(answer_sender.clone());
        let (resolved_client, resolved_requests) =
            resolved_client::Client::new(answer_sender.clone());
        let mut writer = Writer::new(&settings);
        writer.recover_from_shelter();
        let (leftovers, rescued) =
            Leftovers::find(&settings.resolv_conf, other_writers, &mut writer)?;
        let observer = Observer::new(state.clone(), alarm.clone());
        let performer = Performer::new(
            writer,
            state.clone(),
            alarm.clone(),
            nm_questions,
            resolved_requests,
            Addresses::new(state.clone(), alarm.clone(), answer_sender),
            leftovers,
        );
        let start = Start {
            goal,
            process: process::own(),
            saved,
            settings,
            rescued,
        };
        Ok(Self {
            sources,
            goal,
            machine: Machine::new(Instant::now(), start),
            alarm,
            observer,
            performer,
            clients: Some((nm_client, resolved_client)),
            answers,
        })
    }

    async fn drive(&mut self, signals: Option<(Signals, Goal)>) -> Result<Effect, Finding> {
        let Some((nm_client, resolved_client)) = self.clients.take() else {
            return Ok(Effect::Unchanged);
        };
        tokio::select! {
            biased;
            effect = self.until_exit(signals) => effect,
            never = nm_client.serve() => match never {},
            never = resolved_client.serve() => match never {},
        }
    }

    async fn until_exit(
        &mut self,
        mut signals: Option<(Signals, Goal)>,
    ) -> Result<Effect, Finding> {
        self.alarm.ring(if self.goal == Goal::Apply {
            Cause::Apply
        } else {
            Cause::Start
        });
        loop {
            let exit = tokio::select! {
                biased;
                (request, on_stop) = next_request(&mut signals) => self.obey(request, on_stop),
                Some(answer) = self.answers.recv() => {
                    self.observer.learn_from(&answer);
                    self.feed(answer)
                }
                causes = self.alarm.next_causes() => self.look(causes),
                () = sleep_until(self.machine.next_deadline()) => self.look(Cause::Timer.into()),
            };
            if let Some(exit) = exit {
                return exit;
            }
            // A stream of events must not keep signals and the bus from their turn.
            tokio::task::yield_now().await;
        }
    }

    fn obey(&mut self, request: Request, on_stop: Goal) -> Option<Result<Effect, Finding>> {
        match request {
            Request::Reload => {
                self.performer.reloaded_at = Receipt::clock();
                let settings = self.sources.load().map_err(|error| error.to_string());
                self.feed(Input::SettingsReloaded(settings))
            }
            Request::Stop if self.goal != Goal::Keep => None,
            Request::Stop => {
                self.goal = on_stop;
                if on_stop == Goal::HandOver {
                    self.goal = unit::goal_on_stop(own_standing(), systemd::is_in_final_shutdown());
                }
                notify::send(sd_notify::NotifyState::Stopping);
                self.feed(Input::Stop(self.goal))
            }
        }
    }

    fn look(&mut self, causes: Causes) -> Option<Result<Effect, Finding>> {
        tracing::debug!("looking again after {causes}");
        self.performer.recover_from_a_power_cut();
        let (observation, handles) = self.observer.observe(
            self.machine.settings(),
            self.goal,
            causes,
            &mut self.performer,
        );
        let path = &self.machine.settings().resolv_conf;
        let file_interests = handles.interests(path);
        let is_stand_in = handles.is_replaceable_stand_in(path);
        let kept = handles.target().unwrap_or(path).to_owned();
        self.performer.hold(handles.found.ok());
        let exit = self.feed(Input::Observed(observation));
        // While we hold a stand-in, no file that replaces it can get its inode number.
        if !is_stand_in {
            self.performer.hold(None);
        }
        if exit.is_none() && self.goal != Goal::Apply {
            self.observer
                .watch(file_interests, &kept, &self.machine, causes);
        }
        exit
    }

    /// Steps the machine until it has no blocking action left. Returns its exit, if it has come to it.
    fn feed(&mut self, input: Input) -> Option<Result<Effect, Finding>> {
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

async fn next_request(signals: &mut Option<(Signals, Goal)>) -> (Request, Goal) {
    match signals {
        Some((signals, on_stop)) => (signals.next().await, *on_stop),
        None => pending().await,
    }
}
