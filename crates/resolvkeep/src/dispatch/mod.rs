//! `dispatch`: runs dispatcher-style scripts, in a process of its own.

mod dns_changes;
mod network_events;
mod objects;
mod output;
mod runner;
mod scripts;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    fs::File,
    os::fd::AsFd,
};

use anyhow::Context;
use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
pub use output::relay;
use resolvkeep_core::{dispatch::Event, settings::Settings};
use serde::{Deserialize, Serialize};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use crate::host::{config::Sources, file, notify, state::State};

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
    announced: RefCell<Announced>,
    save_failed: Cell<bool>,
}

impl Record {
    fn load(state: Option<State>) -> Self {
        let stored = state.as_ref().and_then(|state| state.read(ANNOUNCED));
        let announced = match stored.map(|bytes| serde_json::from_slice(&bytes)) {
            Some(Ok(announced)) => announced,
            Some(Err(error)) => {
                tracing::debug!("ignoring {ANNOUNCED}: {error}");
                Announced::default()
            }
            None => Announced::default(),
        };
        Self {
            state,
            announced: RefCell::new(announced),
            save_failed: Cell::new(false),
        }
    }

    fn get(&self) -> Announced {
        self.announced.borrow().clone()
    }

    fn update(&self, change: impl FnOnce(&mut Announced)) {
        change(&mut self.announced.borrow_mut());
    }

    /// Call this only once every script has run. If we are restarted before that, the scripts get
    /// their events again, which is better than losing one.
    fn save(&self) {
        let Some(state) = &self.state else { return };
        let bytes = serde_json::to_vec(&self.get()).map_err(std::io::Error::from);
        let saved = bytes.and_then(|bytes| state.save(ANNOUNCED, Some(&bytes)));
        if let Err(error) = &saved
            && !self.save_failed.get()
        {
            tracing::warn!("cannot save {ANNOUNCED}, so a restart may repeat events: {error}");
        }
        self.save_failed.set(saved.is_err());
    }
}

pub async fn run(sources: &Sources, settings: &Settings) -> anyhow::Result<()> {
    let listen = |kind| signal(kind).context("cannot handle signals");
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let state = sources.state(settings);
    let _lock = match &state {
        Some(state) => Some(state.lock_as("dispatch.lock")?),
        None => None,
    };
    let record = Record::load(state);

    let (queue, jobs) = runner::Queue::new(sources, settings.script_timeout);
    let (renamed, mut renames) = mpsc::channel(1);
    watch_hostname(renamed)?;
    let hostnames = async {
        while renames.recv().await.is_some() {
            queue.push(Event::hostname());
        }
        std::future::pending().await
    };
    let is_ready = || dns_changes::is_right_or_has_no_daemon(sources);
    notify::send(sd_notify::NotifyState::Ready);
    tracing::info!(
        "dispatching the scripts in {}",
        scripts::DIRECTORIES.join(" and ")
    );
    let network_events = network_events::follow(&queue, &record);
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        () = hostnames => Ok(()),
        () = jobs.work(is_ready, || record.save()) => Ok(()),
        never = network_events, if settings.is_system_file() => match never {},
        never = dns_changes::follow(sources, settings, &queue, &record) => match never {},
    }
}

fn watch_hostname(renamed: mpsc::Sender<()>) -> std::io::Result<()> {
    let source = File::open("/proc/sys/kernel/hostname")?;
    let name = file::read_open(&source)?;
    let watch = move || {
        if let Err(error) = report_renames(&source, name, &renamed) {
            tracing::warn!("no longer watching the hostname: {error}");
        }
    };
    std::thread::Builder::new()
        .name("hostname".into())
        .spawn(watch)?;
    Ok(())
}

/// Runs until the receiver is gone. The kernel wakes whoever polls `source` when the name is set.
fn report_renames(
    source: &File,
    mut name: Vec<u8>,
    renamed: &mpsc::Sender<()>,
) -> std::io::Result<()> {
    loop {
        let mut waits = [PollFd::new(source.as_fd(), PollFlags::POLLPRI)];
        match poll(&mut waits, PollTimeout::NONE) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        let new_name = file::read_open(source)?;
        if new_name == name {
            continue;
        }
        name = new_name;
        if renamed.blocking_send(()).is_err() {
            return Ok(());
        }
    }
}
