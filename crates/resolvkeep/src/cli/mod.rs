//! The command line.

mod apply;
mod args;
mod diff;
mod doctor;
mod flags;
mod ignition;
mod install;
mod node_ip;
mod status;
mod trace;
mod wait;

use std::process::ExitCode;

use anyhow::ensure;
use args::{Args, Command};
use clap::{CommandFactory, Parser};
use resolvkeep_core::{
    escape::escape,
    settings::{ConfigError, Settings},
};

use crate::{
    daemon,
    deploy::unit,
    dispatch,
    host::{
        bus::{Bus, block_on},
        config::Sources,
        state::LockError,
        systemd,
    },
    log,
    machine::Goal,
};

/// `EX_CONFIG` in sysexits.h. The unit does not restart after it.
const BAD_CONFIG: u8 = 78;

/// What a command found, when it did not fail.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Fine,
    NotRight,
}

impl Verdict {
    fn fine_if(condition: bool) -> Self {
        if condition {
            Self::Fine
        } else {
            Self::NotRight
        }
    }
}

/// The command line's definition, for generating man pages and completions.
pub fn command() -> clap::Command {
    Args::command()
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let args = Args::parse();
    let with_fields = matches!(
        args.command,
        Command::Run { .. } | Command::Dispatch | Command::AfterStop
    );
    log::init(args.common.log_level(), with_fields);
    match run(args) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::NotRight) => ExitCode::FAILURE,
        Err(error) => {
            tracing::error!("{}", escape(format!("{error:#}")));
            if error.is::<ConfigError>() {
                BAD_CONFIG.into()
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

fn run(Args { common, command }: Args) -> anyhow::Result<Verdict> {
    let sources = common.sources()?;
    match command {
        Command::Run { keep_on_exit } => {
            let settings = writable_settings(&sources)?;
            let on_stop = if keep_on_exit {
                Goal::HandOver
            } else {
                Goal::Release
            };
            block_on(daemon::run(&sources, settings, on_stop))??;
        }
        Command::Apply { dry_run: true } => return apply::dry_run(&sources),
        Command::Apply { dry_run: false } => return apply::apply(&sources),
        Command::Check => return status::check(&sources, common.quiet),
        Command::Release => release(&sources, &writable_settings(&sources)?)?,
        Command::Config => print(sources.load()?.describe())?,
        Command::Status { format } => return status::status(&sources, format),
        Command::Wait { timeout, resolves } => return wait::wait(&sources, timeout, resolves),
        Command::Install {
            options,
            with_dispatch,
        } => install::install(&sources, &options, with_dispatch)?,
        Command::Uninstall(options) => install::uninstall(&sources, &options)?,
        Command::Ignition(args) => ignition::ignition(&sources, &args)?,
        Command::NodeIp(args) => node_ip::node_ip(sources, &args)?,
        Command::Doctor(args) => return doctor::doctor(&sources, args),
        Command::Trace => trace::trace(&sources.load()?.resolv_conf)?,
        Command::Dispatch => block_on(dispatch::run(&sources, &writable_settings(&sources)?))??,
        Command::AfterStop => return after_stop(&sources),
    }
    Ok(Verdict::Fine)
}

fn release(sources: &Sources, settings: &Settings) -> anyhow::Result<()> {
    let lock = sources.state(settings).map(|state| state.lock());
    if let Some(Err(held @ LockError::HeldBy(_))) = lock {
        anyhow::bail!("{held}; stop it, and it releases the file");
    }
    Ok(block_on(daemon::run_once(
        sources,
        settings,
        Goal::Release,
    ))??)
}

/// systemd 219 does not tell `ExecStopPost=` why the daemon ended, so we ask.
fn after_stop(sources: &Sources) -> anyhow::Result<Verdict> {
    let (is_shutting_down, is_real_stop) = block_on(async {
        let bus = Bus::connect().await?;
        let is_real_stop = systemd::has_stop_job(&bus, unit::DAEMON.name).await?;
        anyhow::Ok((systemd::is_shutting_down(&bus).await?, is_real_stop))
    })??;
    if is_real_stop && !is_shutting_down {
        // A config that was broken after the start must not keep the claim alive.
        release(sources, &sources.load().unwrap_or_default())?;
    }
    Ok(Verdict::fine_if(is_real_stop || is_shutting_down))
}

fn writable_settings(sources: &Sources) -> anyhow::Result<Settings> {
    let settings = sources.load()?;
    ensure!(
        !settings.is_system_file() || nix::unistd::geteuid().is_root(),
        "only root can change /etc/resolv.conf; to try a scratch file, give --resolv-conf FILE"
    );
    Ok(settings)
}

fn print(text: impl AsRef<[u8]>) -> std::io::Result<()> {
    crate::host::terminal::write(text.as_ref()).map(drop)
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print(serde_json::to_string_pretty(value)? + "\n")?)
}
