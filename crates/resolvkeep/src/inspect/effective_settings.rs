//! Which settings a command goes by: its own, and those of a daemon that runs or ran.

use std::path::Path;

use resolvkeep_core::{
    finding::{Code, Finding},
    settings::{ConfigError, Place, Settings, parse_fragment, salvage_fragment},
    status::Snapshot,
};
use resolvkeep_host::{
    cluster_node::refuse_the_default_pin,
    config::{ConfigSources, PATH_KEYS},
};

/// What a report goes by. With a typo in the config, that is the valid rest of it.
pub struct EffectiveSettings {
    pub settings: Settings,
    pub daemon: Option<Snapshot>,
    pub config_error: Option<ConfigError>,
}

impl EffectiveSettings {
    pub fn find(sources: &ConfigSources) -> Self {
        let (own, config_error) = match sources.load() {
            Ok(own) => (own, None),
            Err(error) => (sources.salvage(), Some(error)),
        };
        let (settings, daemon) = fill_in_from_the_daemon(sources, own);
        let config_error = match daemon {
            Some(_) => config_error,
            None => config_error.or_else(|| refuse_the_default_pin(&sources.root, &settings).err()),
        };
        Self {
            settings,
            daemon,
            config_error,
        }
    }

    pub fn config_finding(&self) -> Option<Finding> {
        let ConfigError {
            place: Place(place),
            problem,
            may_pass,
        } = self.config_error.as_ref()?;
        if *may_pass {
            let cure = "look for the cause in the kernel's log, and try again";
            return Some(Finding::new(
                Code::ReadFailed,
                format!("{place}: {problem}"),
                cure,
            ));
        }
        let cure = "mend that line, then run `systemctl reload-or-restart resolvkeep`";
        Some(Finding::new(
            Code::ConfigInvalid,
            format!("{place}: {problem}"),
            cure,
        ))
    }
}

pub fn settings_and_daemon(
    sources: &ConfigSources,
) -> anyhow::Result<(Settings, Option<Snapshot>)> {
    Ok(fill_in_from_the_daemon(sources, sources.load()?))
}

/// A running daemon may have been given flags. Each key that our own settings leave unset is
/// taken from it.
fn fill_in_from_the_daemon(sources: &ConfigSources, own: Settings) -> (Settings, Option<Snapshot>) {
    let Some(running) = sources.state_of_any_daemon().running_daemon() else {
        return (own, None);
    };
    // Root would read, and quote, whatever file another user had named.
    let takes_paths = !(running.could_be_forged && nix::unistd::geteuid().is_root());
    let daemon = running.snapshot;
    let is_about_our_file =
        daemon.resolv_conf == own.resolv_conf || (takes_paths && own.is_default("resolv_conf"));
    if !is_about_our_file {
        return (own, None);
    }
    let merge = || {
        let parse = |toml: &str| parse_fragment(Path::new("status.json"), toml.as_bytes());
        let mut daemons = parse(&daemon.settings)?;
        if !takes_paths {
            daemons.retain(|assignment| !PATH_KEYS.contains(&assignment.key.as_str()));
        }
        Settings::merge([daemons, parse(&own.to_toml())?].concat())
    };
    let mut settings = merge().unwrap_or_else(|error| {
        tracing::debug!("the daemon's settings are not ours to read: {error}");
        own.clone()
    });
    settings.resolv_conf.clone_from(&daemon.resolv_conf);
    (settings, Some(daemon))
}

/// The settings of this boot's last daemon, dead or alive.
pub fn last_daemons_settings(sources: &ConfigSources) -> Option<Settings> {
    let daemon = sources.state_of_any_daemon().last_daemon()?;
    if daemon.could_be_forged {
        return None;
    }
    let Snapshot {
        settings,
        resolv_conf,
        ..
    } = daemon.snapshot;
    let mut settings = Settings::salvage(salvage_fragment(
        Path::new("status.json"),
        settings.as_bytes(),
    ));
    settings.resolv_conf = resolv_conf;
    Some(settings)
}
