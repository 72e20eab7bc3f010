//! The main thread: it waits for signals, answers, the alarm and the machine's deadline.

use std::{future::pending, time::Instant};

use resolvkeep_core::{finding::Finding, observed::Cause, settings::Settings};
use resolvkeep_host::{
    config::ConfigSources,
    file::writer::{OtherWriters, Writer},
    process,
    state::receipt::Receipt,
    watch::alarm::{Alarm, sleep_until},
};
use resolvkeep_keeper::{Goal, Input, Machine, Start};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::{
    addresses::Addresses,
    leftovers::Leftovers,
    nm_client,
    observe::Observer,
    perform::Performer,
    resolved_client,
    shell::{Exit, SharedShell, Shell},
    signals::{Request, Signals},
};

pub struct EventLoop<'a> {
    sources: &'a ConfigSources,
    shell: SharedShell,
    nm_client: nm_client::Client,
    resolved_client: resolved_client::Client,
    answers: UnboundedReceiver<Input>,
}

impl<'a> EventLoop<'a> {
    /// Recovers from any crash, and sets up the shell that the loop will drive.
    pub fn new(
        sources: &'a ConfigSources,
        settings: Settings,
        goal: Goal,
        other_writers: OtherWriters,
    ) -> Result<(Self, SharedShell), Finding> {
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
            clock: Receipt::clock(),
            saved,
            settings,
            rescued,
        };
        let shell = SharedShell::new(Shell {
            goal,
            machine: Machine::new(Instant::now(), start),
            alarm,
            observer,
            performer,
        });
        let event_loop = Self {
            sources,
            shell: shell.clone(),
            nm_client,
            resolved_client,
            answers,
        };
        Ok((event_loop, shell))
    }

    /// With `signals` comes the goal that a stop sets.
    pub async fn run(self, signals: Option<(Signals, Goal)>) -> Exit {
        tokio::select! {
            biased;
            exit = until_exit(&self.shell, self.sources, self.answers, signals) => exit,
            never = self.nm_client.serve() => match never {},
            never = self.resolved_client.serve() => match never {},
        }
    }
}

async fn until_exit(
    shell: &SharedShell,
    sources: &ConfigSources,
    mut answers: UnboundedReceiver<Input>,
    mut signals: Option<(Signals, Goal)>,
) -> Exit {
    let alarm = shell.lock().alarm.clone();
    alarm.ring(match shell.lock().goal {
        Goal::Apply => Cause::Apply,
        _ => Cause::Start,
    });
    loop {
        let deadline = shell.lock().machine.next_deadline();
        let exit = tokio::select! {
            biased;
            (request, on_stop) = next_request(&mut signals) => match request {
                Request::Stop => shell.lock().stop(on_stop),
                Request::Reload => shell.lock().reload(sources),
                Request::FeedWatchdog => shell.lock().feed_watchdog(),
            },
            Some(answer) = answers.recv() => shell.lock().take_answer(answer),
            () = alarm.rung() => shell.lock().answer_alarm(),
            () = sleep_until(deadline) => shell.lock().look_and_watch(Cause::Timer.into()),
        };
        if let Some(exit) = exit {
            return exit;
        }
        // A stream of events must not keep signals and the bus from their turn.
        tokio::task::yield_now().await;
    }
}

async fn next_request(signals: &mut Option<(Signals, Goal)>) -> (Request, Goal) {
    match signals {
        Some((signals, on_stop)) => (signals.next().await, *on_stop),
        None => pending().await,
    }
}
