//! `ignition`: adding resolvkeep to a bootstrap node's config.

mod args;
mod binary;
mod discovery;
mod output;
mod refusal;
mod rescue;
mod review;

use std::path::Path;

use anyhow::{Context, bail};
use resolvkeep_core::settings::{Settings, parse_fragment};
use resolvkeep_host::config::{self, ConfigSources, Given, install_fragment};
use resolvkeep_host::file::signature::signed;
use resolvkeep_openshift::{
    OLD_SCRIPT,
    ignition::{self, Config, Contents, Inventory, Kind, Spec},
    kubelet, script_follows_networkmanager,
};

use self::review::Input;
use super::{LOCAL_BINARY, fragment, standby, unit};
use crate::console::{flags::read_input, print};

pub use self::args::Args;

/// `/usr/local` is a symlink there.
const RHCOS_LOCAL_BIN: &str = "/var/usrlocal/bin";
const WAIT_DROP_IN: &str = "[Unit]\nWants=resolvkeep-wait.service\nAfter=resolvkeep-wait.service\n";

pub fn ignition(sources: &ConfigSources, args: &Args) -> anyhow::Result<()> {
    let mut config = match &args.input {
        Some(path) => read_config(path, args).with_context(|| path.display().to_string())?,
        None if args.discovery => Config::empty(args.spec_version.unwrap_or(Spec::DISCOVERY)),
        None => Config::empty(args.spec_version.unwrap_or_default()),
    };
    let before = Inventory::of(&config);
    let input = Input::read(&config, args);
    let is_for_discovery = input.kind == Kind::Discovery;
    // Only what was given counts: this machine's own config is not the node's.
    let mut given = sources.given()?;
    let mut settings = save_settings(&mut config, &given)?;
    if !args.no_pin {
        config.remove_file(OLD_SCRIPT);
        // A discovery host gets its script later, and the installer's all follow NetworkManager.
        let follows = is_for_discovery
            || matches!(&input.script, Ok(Some(script)) if script_follows_networkmanager(script));
        if follows && settings.is_default("mode") {
            given.flags.push(fragment::follow_mode());
            settings = save_settings(&mut config, &given)?;
        }
        add_units(&mut config, args);
        if !is_for_discovery {
            make_others_wait(&mut config);
            add_standby(&mut config);
        }
        if settings.is_system_file() {
            rescue::add(&mut config, &settings, input.domain());
        }
    }
    if args.node_ip {
        give_kubelet_the_address(&mut config)?;
    }
    binary::add(&mut config, &args.binary)?;
    refusal::check_can_fetch(input.kind, &config)?;
    if is_for_discovery {
        discovery::hold_back(&mut config, args.with_dispatch)?;
    }

    let bytes = config.to_bytes();
    if let Some(limit) = input.limit
        && !args.force
        && !limit.admits(&bytes)
    {
        return Err(refusal::too_large(limit, config, bytes.len()));
    }
    match args.output.as_deref().filter(|&path| path != "-") {
        Some(path) => output::write_secret(path, &bytes)
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => print(&bytes)?,
    }
    let changes = before.changes_to(&Inventory::of(&config));
    for line in input.summary(&settings, args, &changes, bytes.len()) {
        tracing::info!("{line}");
    }
    for warning in input.warnings(&settings, args, bytes.len()) {
        tracing::warn!("{warning}");
    }
    Ok(())
}

fn read_config(path: &Path, args: &Args) -> anyhow::Result<Config> {
    let config = refusal::parse(&read_input(path, ignition::LARGEST)?)?;
    refusal::check_kind(&config, args)?;
    Ok(config)
}

/// Returns the settings that the node then has.
fn save_settings(config: &mut Config, given: &Given) -> anyhow::Result<Settings> {
    match fragment::text(config.file(install_fragment::PATH)?.as_deref(), given)? {
        Some(text) => config.put_file(
            install_fragment::PATH,
            0o644,
            &Contents::Plain(text.as_bytes()),
        ),
        None => config.remove_file(install_fragment::PATH),
    }
    let main_file = config.file(config::MAIN_FILE)?.unwrap_or_default();
    if let Some(edited) = fragment::make_way_in(&main_file, given) {
        config.change_file(config::MAIN_FILE, &edited);
    }
    let mut assignments = Vec::new();
    for path in [install_fragment::PATH, config::MAIN_FILE] {
        let text = config.file(path)?.unwrap_or_default();
        assignments.extend(parse_fragment(Path::new(path), &text)?);
    }
    let settings = Settings::merge(assignments)?;
    fragment::ensure_given_counts(given, &settings)?;
    Ok(settings)
}

fn add_units(config: &mut Config, args: &Args) {
    for unit in unit::INSTALLED {
        let enabled = [unit::DAEMON, unit::WAIT].contains(&unit)
            || (unit == unit::DISPATCH && args.with_dispatch);
        config.put_unit(unit.name, &unit.for_local_binary(RHCOS_LOCAL_BIN), enabled);
    }
    for (other, wanted) in unit::ALWAYS_WANTED {
        let text = format!("[Unit]\nWants={}\n", wanted.name);
        config.put_drop_in(other, "10-resolvkeep.conf", &text);
    }
}

fn make_others_wait(config: &mut Config) {
    for dependant in ["bootkube.service", kubelet::UNIT] {
        config.put_drop_in(dependant, "10-resolvkeep.conf", WAIT_DROP_IN);
    }
}

/// Enabling it makes the links by which the resolvers' units pull it in, as `install` does.
fn add_standby(config: &mut Config) {
    let script = Contents::Plain(standby::SCRIPT.as_bytes());
    config.put_file(standby::LOCAL_SCRIPT, 0o755, &script);
    let service = format!(
        "{}\n[Install]\nWantedBy={}\n",
        standby::for_local_script(unit::STANDBY),
        standby::RESOLVERS.join(" ")
    );
    let (enabled, on_demand) = (true, false);
    config.put_unit(unit::STANDBY.name, &signed(&service), enabled);
    config.put_unit(
        unit::STANDBY_PATH.name,
        &signed(unit::STANDBY_PATH.text),
        on_demand,
    );
}

fn give_kubelet_the_address(config: &mut Config) -> anyhow::Result<()> {
    let patched = if let Some(bytes) = config.file(kubelet::SCRIPT)? {
        let script = String::from_utf8(bytes).ok();
        let script = script.with_context(|| format!("{} is not UTF-8 text", kubelet::SCRIPT))?;
        let patched = kubelet::patch(&script, LOCAL_BINARY)?;
        if patched != script {
            config.change_file(kubelet::SCRIPT, patched.as_bytes());
        }
        patched
    } else if let Some(unit) = config.unit(kubelet::UNIT) {
        let patched = kubelet::patch_unit(unit, LOCAL_BINARY)?;
        let enables = false;
        config.put_unit(kubelet::UNIT, &patched, enables);
        patched
    } else {
        bail!(
            "--node-ip: the config has neither {} nor {}",
            kubelet::SCRIPT,
            kubelet::UNIT
        );
    };
    if patched.contains(LOCAL_BINARY) {
        config.put_drop_in(
            kubelet::UNIT,
            "10-resolvkeep-node-ip.conf",
            kubelet::TIMEOUT_DROP_IN,
        );
    } else {
        tracing::info!("the config already gives kubelet an address, which stays");
    }
    Ok(())
}
