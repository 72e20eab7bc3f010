//! `fallback`: giving the file back when no daemon comes up again.

use std::{path::Path, time::Instant};

use anyhow::ensure;
use resolvkeep_core::{
    escape::escape_path,
    observed::{Force, NewFile, Outcome},
    settings::Settings,
};
use resolvkeep_host::{
    config::ConfigSources,
    file::{Found, writer::Writer},
    nm,
    state::{LockError, State},
    systemd::{self, own_unit},
};
use resolvkeep_keeper::{
    Ending,
    timing::COMEBACK_INTERVAL,
    unit::{Comeback, Sighting, has_no_other_writer, may_follow_nm, may_follow_nm_despite_typo},
};

use super::{
    log_lines,
    release::{kept_settings, release, release_in_silence},
};
use crate::inspect::{Survey, last_daemons_settings};

pub fn fallback(sources: &ConfigSources) -> anyhow::Result<()> {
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
            Comeback::Done | Comeback::Awaited { .. } => return Ok(()),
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
    let kept = kept_settings(sources);
    release(sources, &kept)?;

    let knows_the_settings = last_daemons_settings(sources).is_some() || !has_flags_for_its_file()?;
    if knows_the_settings && may_follow_nm(&kept) && config_may_follow_nm(sources) {
        link_to_networkmanager(sources, &kept)?;
    }
    Ok(())
}

/// A stop between two daemons runs no `ExecStopPost=`. Any other has given the file back.
fn finish_a_stop(sources: &ConfigSources) -> anyhow::Result<()> {
    let kept = kept_settings(sources);
    let ending = release_in_silence(sources, &kept)?;
    if ending != Ending::Unchanged {
        log_lines::released(&escape_path(&kept.resolv_conf), ending);
    }
    Ok(())
}

fn await_comeback(state: &State) -> anyhow::Result<Comeback> {
    let last_daemon = || state.last_daemon().map(|daemon| daemon.snapshot.process);
    let mut comeback = Comeback::awaited(Instant::now(), last_daemon());
    while let Comeback::Awaited { .. } = comeback {
        std::thread::sleep(COMEBACK_INTERVAL);
        let unit_state = systemd::property(own_unit::NAME, "ActiveState")?;
        let seen = Sighting {
            is_up: unit_state == "active" || state.running_daemon().is_some(),
            has_failed: unit_state == "failed",
            is_inactive: unit_state == "inactive",
            last_daemon: last_daemon(),
        };
        comeback = comeback.after(Instant::now(), seen);
    }
    Ok(comeback)
}

fn config_may_follow_nm(sources: &ConfigSources) -> bool {
    match sources.load() {
        Ok(settings) => may_follow_nm(&settings),
        Err(_) => sources
            .texts()
            .all(|text| may_follow_nm_despite_typo(&text)),
    }
}

fn has_flags_for_its_file() -> anyhow::Result<bool> {
    let command = systemd::property(own_unit::NAME, "ExecStart")?;
    Ok(command.contains("--resolv-conf") || command.contains("--config"))
}

/// Where NetworkManager is told to keep off, a link is all that can bring the host its servers.
fn link_to_networkmanager(sources: &ConfigSources, settings: &Settings) -> anyhow::Result<()> {
    let survey = Survey::inspect(sources, settings);
    let found = Found::kept_at(&settings.resolv_conf)?;
    if !has_no_other_writer(&survey.observation) || found.stamp() != survey.observation.stamp() {
        return Ok(());
    }
    let link = NewFile::Symlink(Path::new(nm::files::RUNTIME).to_owned());
    let (outcome, _) = Writer::new(settings).replace(&found, &link, Force::None)?;
    if let Outcome::Written(_) = outcome {
        let path = escape_path(&settings.resolv_conf);
        tracing::warn!(
            "nobody else keeps {path}, so it now links to {}",
            nm::files::RUNTIME
        );
    }
    Ok(())
}
