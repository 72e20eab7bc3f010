//! `dispatch`: runs dispatcher-style scripts, in a process of its own.

mod dns_changes;
mod network_events;
mod objects;
mod runner;
mod scripts;

use std::{collections::BTreeSet, fs::File, os::fd::AsFd};

use anyhow::Context;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use resolvkeep_core::{dispatch::Event, settings::Settings};
use serde::{Deserialize, Serialize};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use crate::host::{config::Sources, file, state::State};

const ANNOUNCED: &str = "dispatch.json";

/// What scripts have already been told in this boot, so that a restart repeats nothing.
/// A stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Announced {
    networkmanager: String,
    connections: BTreeSet<String>,
    dns: Option<u32>,
}

struct Record {
    state: Option<State>,
    announced: std::cell::RefCell<Announced>,
}

impl Record {
    fn get(&self) -> Announced {
        self.announced.borrow().clone()
    }

    fn update(&self, change: impl FnOnce(&mut Announced)) {
        change(&mut self.announced.borrow_mut());
    }

    /// For when every script has run. A restart before that tells them again, and loses nothing.
    fn save(&self) {
        if let (Some(state), Ok(bytes)) = (&self.state, serde_json::to_vec(&self.get())) {
            let _ = state.save(ANNOUNCED, Some(&bytes));
        }
    }
}

pub async fn run(sources: &Sources, settings: &Settings) -> anyhow::Result<()> {
    let listen = |kind| signal(kind).context("cannot handle signals");
    let (mut terminate, mut interrupt) = (
        listen(SignalKind::terminate())?,
        listen(SignalKind::interrupt())?,
    );
    let state = sources.state(settings);
    let _lock = state
        .as_ref()
        .map(|state| state.lock_as("dispatch.lock"))
        .transpose()?;
    let stored = state
        .as_ref()
        .and_then(|state| serde_json::from_slice(&state.read(ANNOUNCED)?).ok());
    let record = Record {
        state,
        announced: std::cell::RefCell::new(stored.unwrap_or_default()),
    };

    let (queue, jobs) = runner::Queue::new(settings.script_timeout);
    let (renamed, mut renames) = mpsc::channel(1);
    watch_hostname(renamed)?;
    let hostnames = async {
        while renames.recv().await.is_some() {
            queue.push(Event::hostname());
        }
        std::future::pending().await
    };
    let is_ready = || dns_changes::is_right_or_has_no_daemon(sources);
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
    tracing::info!(
        "dispatching the scripts in {}",
        scripts::DIRECTORIES.join(" and ")
    );
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        () = hostnames => Ok(()),
        () = jobs.work(is_ready, || record.save()) => Ok(()),
        never = network_events::follow(&queue, &record), if settings.is_system_file() => match never {},
        never = dns_changes::follow(sources, settings, &queue, &record) => match never {},
    }
}

/// The kernel wakes whoever polls this file.
fn watch_hostname(renamed: mpsc::Sender<()>) -> std::io::Result<()> {
    let source = File::open("/proc/sys/kernel/hostname")?;
    let mut name = file::read_open(&source)?;
    std::thread::Builder::new()
        .name("hostname".into())
        .spawn(move || {
            loop {
                let _ = poll(
                    &mut [PollFd::new(source.as_fd(), PollFlags::POLLPRI)],
                    PollTimeout::NONE,
                );
                let now = file::read_open(&source).unwrap_or_default();
                if std::mem::replace(&mut name, now) != name && renamed.blocking_send(()).is_err() {
                    return;
                }
            }
        })?;
    Ok(())
}
