//! Commands and flags. Their doc comments are the help text and the man page.

use std::{io, path::PathBuf};

use clap::{Parser, Subcommand, ValueEnum};
use tracing::level_filters::LevelFilter;

use super::flags::{list_flag, path_flag};
use crate::host::config::Sources;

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
    /// Read this config file, in place of those in /etc/resolvkeep
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep this file. With any but /etc/resolv.conf, NetworkManager plays no part
    #[arg(long, global = true, value_name = "FILE")]
    resolv_conf: Option<PathBuf>,
    /// Put this server first: an address, or node-ip. May be given twice
    #[arg(long, global = true, value_name = "ADDRESS")]
    nameserver: Vec<String>,
    /// Keep state here, in place of /run/resolvkeep
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Log every pass
    #[arg(short, long, global = true, action = clap::ArgAction::Count, conflicts_with = "quiet")]
    verbose: u8,
    /// Log only warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the daemon in the foreground. SIGHUP reloads the config; SIGTERM and SIGINT release
    Run {
        /// Leave the pin and the claim in place on exit, for the next daemon
        #[arg(long)]
        keep_on_exit: bool,
    },
    /// Pin the file once, without claiming it
    Apply {
        /// Print a diff, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Say whether the file is right, and if not, why
    Check,
    /// Take our edits out and give the file back to NetworkManager, also after a crash
    Release,
    /// Have the daemon read its config again, and wait until it has taken or rejected it
    Reload,
    /// Validate and print the merged settings, each with where it came from
    Config,
    /// Show the daemon's state beside the file as it is now
    Status {
        /// How to print it
        #[arg(long, value_enum, default_value_t = StatusFormat::Text)]
        format: StatusFormat,
    },
    /// Wait until the file is right and has its upstreams
    Wait(super::wait::Args),
    /// Find out why a name does not resolve
    Doctor(super::doctor::Args),
    /// Follow the file until interrupted, and show each change and who made it
    Trace,
    /// Install and start the daemon, or upgrade it, and retire the old dispatcher script
    Install(super::install::InstallArgs),
    /// Undo `install`, and put the old dispatcher script back
    Uninstall(super::install::Args),
    /// Add resolvkeep to a bootstrap node's Ignition config
    Ignition(super::ignition::Args),
    /// Print a MachineConfig that puts resolvkeep on an on-premise cluster's nodes
    #[command(name = "machineconfig")]
    MachineConfig(super::machine_config::Args),
    /// Print the host's address on the cluster's machine network
    NodeIp(super::node_ip::Args),
    /// Run the scripts in /etc/resolvkeep/dispatcher.d on network and DNS events
    Dispatch,
    /// For the unit's ExecStopPost: release on a real stop, and exit 1 after any other end
    #[command(hide = true)]
    AfterStop,
    /// For resolvkeep-fallback.service: release unless a new daemon comes up
    #[command(hide = true)]
    Fallback,
    /// For a cluster node's prepender: print `yes` once the daemon has the file in order
    #[command(hide = true)]
    IsKeeping,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StatusFormat {
    Text,
    Json,
    Prometheus,
}

impl Common {
    pub fn log_level(&self) -> LevelFilter {
        match (self.quiet, self.verbose) {
            (true, _) => LevelFilter::WARN,
            (false, 0) => LevelFilter::INFO,
            (false, _) => LevelFilter::DEBUG,
        }
    }

    pub fn sources(&self) -> io::Result<Sources> {
        let flags = [
            path_flag("--resolv-conf", "resolv_conf", &self.resolv_conf)?,
            list_flag("--nameserver", "nameservers", &self.nameserver),
        ];
        Ok(Sources {
            file: self.config.clone(),
            flags: flags.into_iter().flatten().collect(),
            state_dir: self
                .state_dir
                .as_ref()
                .map(std::path::absolute)
                .transpose()?,
            ..Sources::default()
        })
    }
}
