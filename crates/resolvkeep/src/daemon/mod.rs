//! The loop: wake, observe, decide, write, report.

mod claimant;
mod keeper;
mod node_address;
mod repairer;
mod reporter;
mod resolved_keeper;
mod store;

use std::{future::pending, time::Instant};

use anyhow::Context;
use keeper::Keeper;
use resolvkeep_core::settings::Settings;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    host::{
        config::Sources,
        mounts, nm, systemd,
        wake::{Cause, Waker},
    },
    release::{put_link_back, release},
};

pub async fn run(sources: Sources, settings: Settings, keep_on_exit: bool) -> anyhow::Result<()> {
    let listen = |kind| signal(kind).context("cannot handle signals");
    let mut hangup = listen(SignalKind::hangup())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let waker = Waker::default();
    mounts::watch(waker.clone());
    let nm = nm::Client::default();
    let has_nm = settings.is_system_file();
    let resolved = resolved_keeper::ResolvedKeeper::default();
    let mut keeper = Keeper::start(sources, settings, &nm, &resolved, waker.clone())?;

    let keep = async {
        let watchdog_interval = sd_notify::watchdog_enabled().map(|limit| limit / 2);
        let mut feed_at = watchdog_interval.map(|_| Instant::now());
        let mut pass_at = None;
        waker.wake(Cause::Start);
        loop {
            tokio::select! {
                biased;
                _ = terminate.recv() => return,
                _ = interrupt.recv() => return,
                _ = hangup.recv() => keeper.reload(),
                // Fed from here, so that a stuck loop starves it.
                () = until(feed_at) => {
                    let _ = sd_notify::notify(&[NotifyState::Watchdog]);
                    feed_at = watchdog_interval.map(|interval| Instant::now() + interval);
                }
                causes = waker.woken() => {
                    pass_at = keeper.pass(causes);
                    // A stream of events must not keep signals and the bus from their turn.
                    tokio::task::yield_now().await;
                }
                () = until(pass_at) => waker.wake(Cause::Timer),
            }
        }
    };
    tokio::select! {
        biased;
        () = keep => {}
        never = nm.serve(&waker), if has_nm => match never {},
        never = resolved.serve(&waker), if has_nm => match never {},
    }

    let _ = sd_notify::notify(&[NotifyState::Stopping]);
    keeper.finish();
    match (keep_on_exit, systemd::is_in_final_shutdown()) {
        (false, _) => release(keeper.settings()).await,
        // The claim ends with this boot, and NetworkManager may start before us in the next.
        (true, true) => put_link_back(keeper.settings()),
        (true, false) => Ok(()),
    }
}

async fn until(moment: Option<Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment.into()).await,
        None => pending().await,
    }
}
