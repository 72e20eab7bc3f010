//! Commands and flags. Their doc comments are the help text and the man page.

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::{
    doctor,
    inspect::status::StatusFormat,
    log::Style,
    node_ip,
    provision::{ignition, install, machine_config},
    wait,
};

/// Keeps the local resolver first in /etc/resolv.conf, whoever else writes that file
#[derive(Parser)]
#[command(name = "resolvkeep", version)]
pub struct Args {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Common {
    /// Also log each decision, with its evidence
    #[arg(short, long, global = true, action = clap::ArgAction::Count, conflicts_with = "quiet")]
    verbose: u8,
    /// Print no report unless the command fails. `run` and `dispatch` log only warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

/// In the order of `help::GROUPS`, which the man page then has too.
#[derive(Subcommand)]
pub enum Command {
    /// Install or upgrade the daemon, and retire the old dispatcher script
    Install(install::InstallArgs),
    /// Undo `install`, and put the old dispatcher script back
    #[command(mut_arg("root", |root| root.conflicts_with("state-dir")))]
    Uninstall(install::Args),
    /// Show the daemon's state. Exit 1 unless names resolve
    Status {
        /// How to print it
        #[arg(long, value_enum, default_value_t = StatusFormat::Text)]
        format: StatusFormat,
    },
    /// Check the config, and print each setting and its source
    Config,
    /// Have the daemon read its config again
    Reload,
    /// Say why a name does not resolve, and the cure
    Doctor(doctor::command::Args),
    /// Show which programs change the file, until interrupted
    Trace,
    /// Say whether the file needs a repair, and why
    Check,
    /// With no daemon running, give the file back to NetworkManager, without our edits
    Release,
    /// Add resolvkeep to a bootstrap node's Ignition config
    Ignition(ignition::Args),
    /// Print a MachineConfig for an on-premise cluster's nodes
    #[command(name = "machineconfig")]
    MachineConfig(machine_config::Args),
    /// Print the host's address on the cluster's machine network
    NodeIp(node_ip::Args),
    /// Run the daemon in the foreground. A stop undoes its edits
    Run {
        /// On exit, leave our edits in and NetworkManager off the file, for the next daemon
        #[arg(long)]
        keep_on_exit: bool,
    },
    /// Put the local resolver first, once
    Apply {
        /// Print a diff, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Wait until the file has the local resolver, then the upstreams
    Wait(wait::Args),
    /// Run the scripts in /etc/resolvkeep/dispatcher.d on network and DNS events
    Dispatch,
    /// For the unit's ExecStopPost: give the file back on a real stop, and exit 1 after any other end
    #[command(hide = true)]
    AfterStop,
    /// For resolvkeep-fallback.service: give the file back unless a new daemon comes up
    #[command(hide = true)]
    Fallback,
    /// For two units of the boot: wait until the local resolver answers, unless it waits for TARGET
    #[command(hide = true)]
    AwaitResolver { target: String },
    /// For a cluster node's prepender: print `yes` once the daemon has the file in order
    #[command(hide = true)]
    IsKeeping,
    /// For resolvkeep-metrics.service: write resolvkeep.prom in each DIRECTORY that exists
    #[command(hide = true)]
    WriteMetrics {
        directories: Vec<std::path::PathBuf>,
    },
    /// For `dispatch`: log what a script's helper prints, for as long as that runs
    #[command(hide = true)]
    RelayOutput { script: String },
}

impl Common {
    pub fn log_level(&self, style: Style) -> LevelFilter {
        match (self.quiet, self.verbose, style) {
            (true, _, Style::Command) => LevelFilter::ERROR,
            // Its exit status comes too late to tell anyone of a fault.
            (true, _, Style::Service) => LevelFilter::WARN,
            (false, 0, _) => LevelFilter::INFO,
            (false, _, _) => LevelFilter::DEBUG,
        }
    }
}
