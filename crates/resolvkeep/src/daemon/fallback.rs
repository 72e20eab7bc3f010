//! `fallback`: giving the file back when no daemon comes up again.

use std::time::Instant;

use anyhow::ensure;
use resolvkeep_core::escape::escape_path;
use resolvkeep_host::{
    config::ConfigSources,
    state::{LockError, State},
    systemd::{self, own_unit},
};
use resolvkeep_keeper::{
    Effect,
    timing::COMEBACK_INTERVAL,
    unit::{Comeback, UnitStatus},
};

use super::{
    log_lines,
    release::{kept_settings, release, release_in_silence},
};
use crate::console::Verdict;

/// Not right if no daemon came up and the admin has neither stopped nor masked the unit. On that
/// exit code, the script in `resolvkeep-fallback.service` goes on to decide whether to link the
/// file to NetworkManager's.
pub fn fallback(sources: &ConfigSources) -> anyhow::Result<Verdict> {
    ensure!(nix::unistd::geteuid().is_root(), "this needs root");
    let state = sources.state_of_any_daemon();
    let what_happened = loop {
        let what_happened = match await_comeback(&state)? {
            // The admin wants the host as it was without us, and so no link either.
            Comeback::Failed | Comeback::Overdue if own_unit::is_masked() => {
                return finish_a_stop(sources);
            }
            Comeback::Failed => "has failed",
            Comeback::Overdue => "has not come back",
            Comeback::Stopped => return finish_a_stop(sources),
            Comeback::Done | Comeback::Awaited { .. } => return Ok(Verdict::Fine),
        };
        // A daemon that has only just begun holds the lock.
        if !matches!(state.lock(), Err(LockError::HeldBy(_))) {
            break what_happened;
        }
    };
    tracing::warn!(
        "{} {what_happened}, so we give the file back",
        own_unit::NAME
    );
    release(sources, &kept_settings(sources))?;
    Ok(Verdict::NotRight)
}

/// A stop between two daemons runs no `ExecStopPost=`. Any other has given the file back.
fn finish_a_stop(sources: &ConfigSources) -> anyhow::Result<Verdict> {
    let kept = kept_settings(sources);
    let effect = release_in_silence(sources, &kept)?;
    if effect != Effect::Unchanged {
        log_lines::released(&escape_path(&kept.resolv_conf), effect);
    }
    Ok(Verdict::Fine)
}

fn await_comeback(state: &State) -> anyhow::Result<Comeback> {
    let last_daemon = || state.last_daemon().map(|daemon| daemon.snapshot.process);
    let mut comeback = Comeback::awaited(Instant::now(), last_daemon());
    while let Comeback::Awaited { .. } = comeback {
        std::thread::sleep(COMEBACK_INTERVAL);
        let unit_state = systemd::property(own_unit::NAME, "ActiveState")?;
        let seen = UnitStatus {
            is_up: unit_state == "active" || state.running_daemon().is_some(),
            has_failed: unit_state == "failed",
            is_inactive: unit_state == "inactive",
            last_daemon: last_daemon(),
        };
        comeback = comeback.after(Instant::now(), seen);
    }
    Ok(comeback)
}
