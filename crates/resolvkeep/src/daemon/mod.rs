//! The shell around the machine: it waits, observes and performs, and holds no policy.

mod addresses;
pub mod apply;
mod event_loop;
pub mod fallback;
mod leftovers;
mod log_lines;
mod nm_client;
mod observe;
mod perform;
pub mod release;
pub mod reload;
mod resolved_client;
mod saving;
pub mod settings;
mod shell;
mod signals;

use resolvkeep_core::{escape::escape_path, finding::Finding, settings::Settings};
use resolvkeep_host::{config::ConfigSources, file::writer::OtherWriters, watch::mounts};
use resolvkeep_keeper::{Effect, Goal};

use self::{event_loop::EventLoop, signals::Signals};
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
    let (event_loop, shared) = EventLoop::new(sources, settings, Goal::Keep, other_writers)?;
    {
        let mut shell = shared.lock();
        shell.performer.hold_lock(lock);
        shell.performer.addresses.watch_own();
        mounts::watch(shell.alarm.clone());
    }
    shared.repair_on_the_watchers_thread();
    let effect = event_loop.run(Some((signals, on_stop))).await?;

    let mut shell = shared.lock();
    if shell.goal == Goal::Release {
        log_lines::released(&escape_path(&shell.machine.settings().resolv_conf), effect);
    }
    if shell.goal == Goal::HandOver {
        // Dropping it would wait for the disk, with nobody repairing. The next daemon flushes.
        drop(shell);
        std::mem::forget(shared);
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
    let (event_loop, shared) =
        EventLoop::new(sources, settings.clone(), goal, OtherWriters::Possible)?;
    let effect = event_loop.run(None).await?;
    let on_disk = shared.lock().performer.writer.wait_for_disk();
    match on_disk {
        Err(finding) if goal == Goal::Apply => return Err(finding),
        // The file is given back all the same, and our caller has more to undo.
        Err(finding) => log::warning(&finding),
        Ok(()) => {}
    }
    Ok(effect)
}
