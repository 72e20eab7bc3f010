//! `dispatch`: runs dispatcher-style scripts, in a process of its own.

mod dns_changes;
mod events;
mod network_events;
mod objects;
mod outbox;
mod output;
mod overflow;
mod queue;
mod record;
mod runner;
mod scripts;
mod standing;
mod timing;

use std::{fs::File, os::fd::AsFd};

use anyhow::Context;
use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use resolvkeep_core::settings::Settings;
use resolvkeep_host::{config::ConfigSources, file, state::State, systemd::notify};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use self::{events::Event, queue::Queue, record::Record};

pub use output::relay;

pub async fn run(sources: &ConfigSources, settings: &Settings) -> anyhow::Result<()> {
    let listen = |kind| signal(kind).context("cannot handle signals");
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let state = sources.state(settings);
    let _lock = state.as_ref().map(State::lock_for_dispatch).transpose()?;
    let record = Record::load(state).context("cannot read what scripts have been told")?;
    let queue = Queue::new(sources, &record, settings.script_timeout);

    let (renamed, mut renames) = mpsc::channel(1);
    let first_name = watch_hostname(renamed)?;
    announce_hostname(&first_name, &queue, &record);
    let hostnames = async {
        while let Some(name) = renames.recv().await {
            announce_hostname(&name, &queue, &record);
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
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = hostnames => {}
        never = queue.work(is_ready) => match never {},
        never = queue.keep_saving() => match never {},
        never = network_events, if settings.is_system_file() => match never {},
        never = dns_changes::follow(sources, settings, &queue, &record) => match never {},
    }
    queue.save();
    Ok(())
}

/// The first name of a boot is no change.
fn announce_hostname(name: &[u8], queue: &Queue, record: &Record) {
    let name = String::from_utf8_lossy(name).trim_end().to_owned();
    let earlier = record.with(|announced| announced.hostname.replace(name.clone()));
    if earlier.is_some_and(|earlier| earlier != name) {
        queue.push(Event::hostname());
    }
}

/// Returns the present name, and sends each later one.
fn watch_hostname(renamed: mpsc::Sender<Vec<u8>>) -> std::io::Result<Vec<u8>> {
    let source = File::open("/proc/sys/kernel/hostname")?;
    let name = file::read_open(&source)?;
    let first_name = name.clone();
    let watch = move || {
        if let Err(error) = report_renames(&source, name, &renamed) {
            tracing::warn!("no longer watching the hostname: {error}");
        }
    };
    std::thread::Builder::new()
        .name("hostname".into())
        .spawn(watch)?;
    Ok(first_name)
}

/// Runs until the receiver is gone. The kernel wakes whoever polls `source` when the name is set.
fn report_renames(
    source: &File,
    mut name: Vec<u8>,
    renamed: &mpsc::Sender<Vec<u8>>,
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
        if renamed.blocking_send(name.clone()).is_err() {
            return Ok(());
        }
    }
}
