//! `release`, and `after-stop`, which the unit runs once the daemon has ended.

use anyhow::bail;
use resolvkeep_core::{escape::escape_path, settings::Settings};
use resolvkeep_host::{
    bus::{Bus, block_on},
    config::ConfigSources,
    state::LockError,
    systemd::{self, own_unit},
};
use resolvkeep_keeper::{Effect, Goal};

use super::log_lines;
use crate::{console::Verdict, daemon, inspect::last_daemons_settings};

pub fn release(sources: &ConfigSources, settings: &Settings) -> anyhow::Result<()> {
    let effect = release_in_silence(sources, settings)?;
    log_lines::released(&escape_path(&settings.resolv_conf), effect);
    Ok(())
}

pub fn release_in_silence(sources: &ConfigSources, settings: &Settings) -> anyhow::Result<Effect> {
    let lock = sources.state(settings).map(|state| state.lock());
    if let Some(Err(held @ LockError::HeldBy(_))) = lock {
        bail!("{held}; stop it, which takes our edits out too");
    }
    Ok(block_on(daemon::run_once(
        sources,
        settings,
        Goal::Release,
    ))??)
}

/// Since the daemon's start, the config may have been broken, or pointed at another file.
pub fn kept_settings(sources: &ConfigSources) -> Settings {
    last_daemons_settings(sources).unwrap_or_else(|| sources.salvage())
}

/// A restart leaves the pin and the claim to the next daemon, which may be given another file.
pub fn release_any_earlier_file(sources: &ConfigSources, settings: &Settings) {
    let Some(earlier) = last_daemons_settings(sources) else {
        return;
    };
    if earlier.resolv_conf != settings.resolv_conf
        && let Err(error) = release(sources, &earlier)
    {
        let path = escape_path(&earlier.resolv_conf);
        tracing::warn!(
            "cannot take our edits out of {path}, which the last daemon kept: {error:#}"
        );
    }
}

/// systemd 219 does not tell `ExecStopPost=` why the daemon ended, so we ask.
pub fn after_stop(sources: &ConfigSources) -> anyhow::Result<Verdict> {
    if systemd::is_in_final_shutdown() {
        return Ok(Verdict::Fine);
    }
    let (is_shutting_down, is_real_stop) = block_on(async {
        let bus = Bus::connect().await?;
        let is_real_stop = systemd::has_stop_job(&bus, own_unit::NAME).await?;
        anyhow::Ok((systemd::is_shutting_down(&bus).await?, is_real_stop))
    })??;
    if is_real_stop && !is_shutting_down {
        release(sources, &kept_settings(sources))?;
    }
    Ok(Verdict::fine_if(is_real_stop || is_shutting_down))
}
