//! `reload`: signal the daemon, and wait for its word.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use nix::sys::signal::Signal;
use resolvkeep_core::settings::{ConfigError, Place};
use resolvkeep_host::{config::ConfigSources, process, state::receipt::Receipt};

/// Longer than other writers can keep the daemon from the file.
const TIMEOUT: Duration = Duration::from_secs(15);
const INTERVAL: Duration = Duration::from_millis(20);

pub fn reload(sources: &ConfigSources) -> anyhow::Result<()> {
    let state = sources.state_of_any_daemon();
    let Some(daemon) = state.running_daemon() else {
        if let Some(unheard) = state.unheard_daemon() {
            return Err(unheard.why.into());
        }
        bail!(
            "no daemon is running with its state in {}: start one. A daemon on a scratch file \
             keeps no state, so send that SIGHUP",
            state.directory.display()
        );
    };
    ensure!(
        !daemon.could_be_forged,
        "another user can write the daemon's status, so reload it as the user who runs it"
    );
    let daemon = daemon.snapshot.process;
    let asked_at = Receipt::clock();
    process::signal(daemon.pid, Some(Signal::SIGHUP))
        .with_context(|| format!("cannot signal the daemon (pid {})", daemon.pid))?;

    let deadline = Instant::now() + TIMEOUT;
    let receipt = loop {
        // An earlier receipt may be for the config as it was before the admin's edit.
        if let Some(receipt) = Receipt::read(&state).filter(|receipt| receipt.read_at >= asked_at) {
            break receipt;
        }
        ensure!(
            process::is_alive(daemon),
            "the daemon ended before it had reloaded"
        );
        ensure!(
            Instant::now() < deadline,
            "the daemon has not confirmed the reload after {} s; see its log",
            TIMEOUT.as_secs()
        );
        std::thread::sleep(INTERVAL);
    };
    match receipt.rejection {
        None => Ok(()),
        Some(rejection) => Err(ConfigError {
            place: Place(rejection.code.name().into()),
            problem: format!("{}. Cure: {}", rejection.message, rejection.cure),
            may_pass: false,
        }
        .into()),
    }
}
