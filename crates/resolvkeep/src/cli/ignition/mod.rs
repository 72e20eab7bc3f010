//! `ignition`: adding resolvkeep to a bootstrap node's config.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::builder::PossibleValue;
use resolvkeep_core::settings::{Assignment, Settings, parse_fragment};
use resolvkeep_openshift::{
    OLD_SCRIPT, binary,
    ignition::{self, Config, Contents},
    kubelet, script_follows_networkmanager,
};

use super::print;
use crate::{
    deploy::{LOCAL_BINARY, fragment, unit},
    host::{
        config::{self, Sources},
        file, input, output, process,
    },
};

/// A binary that the node fetches is only hashed.
const LARGEST_FETCHED: u64 = 256 << 20;
/// One that travels inside the config is held several times over: packed, encoded and as JSON.
const LARGEST_EMBEDDED: u64 = 64 << 20;
const WAIT_DROP_IN: &str = "[Unit]\nWants=resolvkeep-wait.service\nAfter=resolvkeep-wait.service\n";

#[derive(clap::Args)]
pub struct Args {
    /// The installer's bootstrap.ign, or - for standard input. With none, make a config of our own
    input: Option<PathBuf>,
    /// Write here, atomically and with mode 0600, in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The static binary for the node, in place of this one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Have the node fetch the binary from here, and check its SHA-512
    #[arg(long, value_name = "URL", value_parser = url)]
    binary_url: Option<String>,
    /// The boot image has the binary
    #[arg(long, conflicts_with_all = ["binary", "binary_url"])]
    no_binary: bool,
    /// The node's architecture. The default is this binary's
    #[arg(long, value_parser = architectures())]
    arch: Option<String>,
    /// Start kubelet with the address from `resolvkeep node-ip`
    #[arg(long, requires = "input")]
    node_ip: bool,
    /// Add only what --node-ip needs, for installs that run no local resolver
    #[arg(long, requires = "node_ip", conflicts_with = "with_dispatch")]
    no_pin: bool,
    /// Also enable resolvkeep-dispatch.service
    #[arg(long)]
    with_dispatch: bool,
}

pub fn ignition(sources: &Sources, args: &Args) -> anyhow::Result<()> {
    let mut config = match &args.input {
        Some(path) => read_config(path).with_context(|| path.display().to_string())?,
        None => Config::default(),
    };
    // Only what was given counts: this machine's own config is not the node's.
    let mut settings = sources.given()?;
    if !args.no_pin {
        settings.splice(..0, replace_script(&mut config)?);
        add_units(&mut config, args);
    }
    if let Some(text) = fragment::text(config.file(fragment::PATH)?.as_deref(), settings)? {
        config.put_file(fragment::PATH, 0o644, &Contents::Plain(text.as_bytes()));
    }
    if args.node_ip {
        let script = config
            .file(kubelet::SCRIPT)?
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let script =
            script.with_context(|| format!("the config has no script {}", kubelet::SCRIPT))?;
        match kubelet::patch(&script, LOCAL_BINARY)? {
            patched if patched != script => config.change_file(kubelet::SCRIPT, patched.as_bytes()),
            _ => tracing::info!("{} already gives kubelet an address", kubelet::SCRIPT),
        }
    }
    add_binary(&mut config, args)?;

    let bytes = config.to_bytes();
    if bytes.len() > ignition::VSPHERE_LIMIT {
        tracing::warn!(
            "the config is {:.1} MB, and vSphere carries about 1 MB: there, use --binary-url, or \
             --no-binary with an image that has the binary",
            bytes.len() as f64 / 1e6
        );
    }
    match args.output.as_deref().filter(|&path| path != "-") {
        Some(path) => output::write_secret(path, &bytes)
            .with_context(|| format!("cannot write {}", path.display())),
        None => Ok(print(bytes)?),
    }
}

fn read_config(path: &Path) -> anyhow::Result<Config> {
    let bytes = if path == "-" {
        file::read_input(io::stdin(), ignition::LARGEST)?
    } else {
        input::read(path, ignition::LARGEST)?
    };
    Ok(Config::parse(&bytes)?)
}

/// Drops the old script, and gives the setting that stands in for it.
fn replace_script(config: &mut Config) -> anyhow::Result<Option<Assignment>> {
    let script = match config.file(OLD_SCRIPT) {
        Ok(script) => script,
        Err(problem) => {
            tracing::warn!(
                "{problem}; if it builds the file from NetworkManager's, set mode = \"follow\""
            );
            None
        }
    };
    config.remove_file(OLD_SCRIPT);
    let mut existing = Vec::new();
    for path in [config::MAIN_FILE, fragment::PATH] {
        existing.extend(parse_fragment(
            Path::new(path),
            &config.file(path)?.unwrap_or_default(),
        )?);
    }
    let follows = script.is_some_and(|script| script_follows_networkmanager(&script));
    Ok((follows && Settings::merge(existing)?.is_default("mode")).then(fragment::follow_mode))
}

fn add_units(config: &mut Config, args: &Args) {
    for unit in unit::INSTALLED {
        let enabled = [unit::DAEMON, unit::WAIT].contains(&unit)
            || (unit == unit::DISPATCH && args.with_dispatch);
        config.put_unit(unit.name, &unit.for_local_binary(), enabled);
    }
    for dependant in ["bootkube.service", "kubelet.service"] {
        config.put_drop_in(dependant, "10-resolvkeep.conf", WAIT_DROP_IN);
    }
}

fn add_binary(config: &mut Config, args: &Args) -> anyhow::Result<()> {
    if args.no_binary {
        config.remove_file(LOCAL_BINARY);
        let enabled = true;
        config.put_unit(unit::COPY.name, unit::COPY.text, enabled);
        return Ok(());
    }
    let path = args
        .binary
        .as_deref()
        .unwrap_or(Path::new(process::OWN_BINARY));
    let largest = if args.binary_url.is_some() {
        LARGEST_FETCHED
    } else {
        LARGEST_EMBEDDED
    };
    let read = || {
        let bytes = input::read(path, largest)?;
        binary::check_runs_on(&bytes, args.arch.as_deref().unwrap_or(own_architecture()))?;
        anyhow::Ok(bytes)
    };
    let name = args
        .binary
        .as_ref()
        .map_or("this binary".into(), |path| path.display().to_string());
    let bytes = read().with_context(|| format!("{name} cannot go to the node"))?;
    let contents = match &args.binary_url {
        Some(url) => Contents::Fetched { url, bytes: &bytes },
        None => Contents::Gzipped(&bytes),
    };
    config.put_file(LOCAL_BINARY, 0o755, &contents);
    config.remove_unit(unit::COPY.name);
    Ok(())
}

fn architectures() -> [PossibleValue; 4] {
    binary::ARCHITECTURES.map(|(name, alias, _)| PossibleValue::new(name).alias(alias))
}

fn own_architecture() -> &'static str {
    if cfg!(target_arch = "powerpc64") {
        "ppc64le"
    } else {
        std::env::consts::ARCH
    }
}

fn url(text: &str) -> Result<String, String> {
    let schemes = ["http://", "https://", "tftp://", "s3://", "gs://"];
    let has_place = schemes.iter().any(|scheme| {
        text.strip_prefix(scheme)
            .is_some_and(|rest| !rest.is_empty())
    });
    if has_place && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(text.into());
    }
    Err(format!(
        "expected a URL that Ignition can fetch: {}",
        schemes.join(" ")
    ))
}
