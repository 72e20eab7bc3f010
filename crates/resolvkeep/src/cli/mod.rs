//! The command line.

mod args;
mod help;
mod shared_flags;

use std::{ffi::OsString, process::ExitCode};

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use resolvkeep_core::{escape::escape, settings::ConfigError};
use resolvkeep_host::{
    bus::block_on,
    config::ConfigSources,
    process,
    state::STATE_DIRECTORY,
    systemd::{self, notify, own_unit},
};
use resolvkeep_keeper::Goal;

use self::args::{Args, Command};
use crate::{
    console::{Verdict, print},
    daemon::{
        self, apply, fallback, release, reload,
        settings::{ensure_writable, settings_despite_a_typo, writable_settings},
    },
    dispatch, doctor,
    inspect::status,
    log, metrics, node_ip,
    provision::{ignition, install, machine_config},
    trace,
    wait::{self, is_keeping},
};

/// `EX_CONFIG` in sysexits.h. The unit does not restart after it.
const BAD_CONFIG: u8 = 78;

/// The command line's definition, for generating man pages and completions.
pub fn command() -> clap::Command {
    help::with_groups_and_examples(shared_flags::add_to(Args::command()))
}

/// Returns the command, and its matches for [`shared_flags::sources`].
fn parse(mut words: Vec<OsString>) -> Result<(Args, ArgMatches), clap::Error> {
    let as_typed = command().try_get_matches_from(&words)?;
    shared_flags::put_command_first(&mut words, as_typed.subcommand_name().unwrap_or_default());
    let mut matches = command().try_get_matches_from(words)?;
    let args = Args::from_arg_matches(&matches)?;
    let (_, of_the_command) = matches.remove_subcommand().unwrap_or_default();
    Ok((args, of_the_command))
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let (args, matches) = parse(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    let style = log_style(&args.command);
    log::init(args.common.log_level(style), style);
    let exit_code = exit_code(run(args, &matches));
    notify::finish();
    log::finish();
    exit_code
}

fn log_style(command: &Command) -> log::Style {
    match command {
        Command::Run { .. }
        | Command::Dispatch
        | Command::RelayOutput { .. }
        | Command::AfterStop
        | Command::WriteMetrics { .. }
        | Command::AwaitResolver { .. }
        | Command::Fallback => log::Style::Service,
        _ => log::Style::Command,
    }
}

fn exit_code(outcome: anyhow::Result<Verdict>) -> ExitCode {
    match outcome {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::NotRight) => ExitCode::FAILURE,
        Err(error) => {
            tracing::error!("{}", escape(format!("{error:#}")));
            let in_the_config = error.downcast_ref::<ConfigError>();
            if in_the_config.is_some_and(|error| !error.may_pass) {
                BAD_CONFIG.into()
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

fn run(Args { common, command }: Args, matches: &ArgMatches) -> anyhow::Result<Verdict> {
    let mut sources = shared_flags::sources(matches)?;
    let is_in_the_unit = own_unit::holds_us();
    if is_in_the_unit {
        // Its other commands need the daemon's status, whichever file that keeps.
        sources.state_dir.get_or_insert(STATE_DIRECTORY.into());
    }
    match command {
        Command::Run { keep_on_exit } => {
            let settings = writable_settings(&sources)?;
            if is_in_the_unit {
                release::release_any_earlier_file(&sources, &settings);
            }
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
        Command::Release => {
            let settings = ensure_writable(settings_despite_a_typo(&sources)?)?;
            release::release(&sources, &settings)?;
        }
        Command::Reload if is_in_the_unit => reload::reload(&units_sources().unwrap_or(sources))?,
        Command::Reload => reload::reload(&sources)?,
        Command::Config => print(sources.load()?.describe())?,
        Command::Status { format } => return status::status(&sources, format, common.quiet),
        Command::Wait(args) => return wait::wait(&sources, &args),
        Command::Install(args) => {
            install::install(&sources, units_sources, &args.with_quiet(common.quiet))?
        }
        Command::Uninstall(options) => {
            install::uninstall(&sources, units_sources, &options.with_quiet(common.quiet))?
        }
        Command::Ignition(args) => ignition::ignition(&sources, &args)?,
        Command::MachineConfig(args) => machine_config::machine_config(&sources, &args)?,
        Command::NodeIp(args) => node_ip::node_ip(sources, &args)?,
        Command::Doctor(args) => return doctor::command::doctor(&sources, args, common.quiet),
        Command::Trace => trace::trace(&settings_despite_a_typo(&sources)?.resolv_conf)?,
        Command::Dispatch => {
            let settings = ensure_writable(sources.load()?)?;
            block_on(dispatch::run(&sources, &settings))??;
        }
        Command::RelayOutput { script } => block_on(dispatch::relay(&script))??,
        Command::AfterStop => return release::after_stop(&sources),
        Command::AwaitResolver { target } => wait::resolver::await_resolver(&sources, &target)?,
        Command::IsKeeping => return is_keeping::is_keeping(&sources),
        Command::WriteMetrics { directories } => metrics::write(&sources, &directories)?,
        Command::Fallback => return fallback::fallback(&sources),
    }
    Ok(Verdict::Fine)
}

/// Where the unit's running daemon gets its settings, since an admin may have given it flags.
fn units_sources() -> Option<ConfigSources> {
    let command_line = process::read(systemd::main_pid(own_unit::NAME)?, "cmdline")?;
    let words = command_line.split_terminator('\0').map(OsString::from);
    let (_, matches) = parse(words.collect()).ok()?;
    shared_flags::sources(&matches).ok()
}
