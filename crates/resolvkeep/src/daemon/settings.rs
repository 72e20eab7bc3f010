//! The settings for a command that writes the file.

use anyhow::ensure;
use resolvkeep_core::settings::{ConfigError, Settings};
use resolvkeep_host::config::ConfigSources;

use crate::inspect::last_daemons_settings;

pub fn writable_settings(sources: &ConfigSources) -> anyhow::Result<Settings> {
    ensure_writable(sources.load_to_pin()?)
}

pub fn ensure_writable(settings: Settings) -> anyhow::Result<Settings> {
    ensure!(
        !settings.is_system_file() || nix::unistd::geteuid().is_root(),
        "only root can change /etc/resolv.conf; to try a scratch file, give --resolv-conf FILE"
    );
    Ok(settings)
}

/// For the commands that one runs when things are broken. The command line must still be right.
pub fn settings_despite_a_typo(sources: &ConfigSources) -> Result<Settings, ConfigError> {
    let typo = match sources.load() {
        Err(error) if sources.file.as_ref().is_none_or(|file| file.is_file()) => error,
        outcome => return outcome,
    };
    Settings::merge(sources.flags.clone())?;
    tracing::warn!("{typo}; we go by the rest of the config");
    let mut settings = sources.salvage();
    // The typo may be in the very line that names the file.
    if settings.is_default("resolv_conf")
        && let Some(of_the_daemon) = last_daemons_settings(sources)
    {
        settings.resolv_conf = of_the_daemon.resolv_conf;
    }
    Ok(settings)
}
