//! `cargo xtask`: everything that a developer runs.

mod bench;
mod chaos;
mod demo;
mod dist;
mod generate;
mod installs;
mod lab;
#[cfg(test)]
mod manual;
mod matrix;
mod packaging;
mod record;
mod release_check;
#[cfg(test)]
mod released;
mod scenarios;
mod test;
mod vm;

use std::{
    path::PathBuf,
    process::{Command, ExitCode},
};

use clap::Parser;
use lab::{again_in_the_lab, in_the_lab};
use resolvkeep_lab::{process::check, sandbox, workspace};

#[derive(Parser)]
enum Task {
    /// Run rustfmt, clippy and every test
    Test {
        /// Instead, boot virtual machines, and check power cuts, and our labels with SELinux enforcing
        #[arg(long)]
        vm: bool,
    },
    /// Run the scenarios on Debian 11 and Debian 13
    Matrix(matrix::Options),
    /// Build the static binary, its notices and debug symbols, the tarballs, the RPM and the container image
    Dist(dist::Options),
    /// Check the licences, the workflow and the debug symbols
    Packaging(packaging::Options),
    /// Check the source RPM, the oldest Rust, `cargo install`, and that the binary is reproducible
    ReleaseCheck,
    /// Write the man pages, the shell completions, the example config and the reference pages
    Generate,
    /// Record a version's flags and the files that it stores, for the tests to hold
    Record,
    /// Show the bug and its cure on a throwaway host
    Demo,
    /// Measure resolvkeep beside its peers on a throwaway host
    Bench(bench::Options),
    /// Play random steps on a host with the daemon and on one without, and compare their files or lookups
    Chaos(chaos::Options),
    /// One of the two hosts of `chaos`, which takes its orders from a socket
    #[command(hide = true)]
    ChaosHost {
        #[arg(long)]
        lookups: bool,
        socket: PathBuf,
    },
    /// One part of `test --vm`
    #[command(hide = true, subcommand)]
    Vm(vm::Part),
    /// The benchmark's floor: the smallest loop that repairs the file
    #[command(hide = true)]
    Floor,
    /// For the benchmark: time one change of a device's servers
    #[command(hide = true)]
    Reapply {
        device: String,
        server: std::net::Ipv4Addr,
    },
}

fn main() -> ExitCode {
    lab::word_panics_as_errors();
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}{error:#}", lab::ERROR);
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> anyhow::Result<()> {
    match (task, sandbox::is_inside()) {
        (Task::Test { vm: false }, _) => test::run(),
        (Task::Test { vm: true }, _) => choose_release_binary().and_then(|()| vm::run()),
        (Task::Vm(part), true) => vm::run_inside(part),
        (Task::Vm(_), false) => anyhow::bail!("this part runs only inside the lab"),
        (Task::Matrix(options), _) => matrix::run(&options),
        (Task::Dist(options), _) => dist::run_with(&options),
        (Task::Packaging(options), _) => packaging::run(&options),
        (Task::ReleaseCheck, _) => release_check::run(),
        (Task::Generate, _) => generate::run(),
        (Task::Record, false) => record::prepare().and_then(|()| again_in_the_lab()),
        (Task::Record, true) => record::run(),
        (Task::Demo, false) => again_in_the_lab(),
        (Task::Demo, true) => demo::show(),
        (Task::Bench(options), false) => {
            choose_release_binary().and_then(|()| bench::run(&options, in_the_lab))
        }
        (Task::Bench(options), true) => bench::run_inside(&options),
        (Task::Chaos(options), _) => choose_release_binary().and_then(|()| chaos::run(&options)),
        (Task::ChaosHost { lookups, socket }, true) => chaos::serve(&socket, lookups),
        (Task::ChaosHost { .. }, false) => anyhow::bail!("this host runs only inside the lab"),
        (Task::Reapply { device, server }, true) => bench::dns_change::reapply(&device, server),
        (Task::Reapply { .. }, false) => anyhow::bail!("this runs only inside the lab"),
        (Task::Floor, true) => bench::floor::run(),
        (Task::Floor, false) => anyhow::bail!("the floor runs only inside the lab"),
    }
}

fn choose_release_binary() -> anyhow::Result<()> {
    if std::env::var_os(resolvkeep_lab::BINARY_VARIABLE).is_none() {
        let _ = resolvkeep_lab::BINARY.set(dist::run()?);
    }
    Ok(())
}

fn cargo(arguments: &str) -> Command {
    eprintln!("$ cargo {arguments}");
    let mut command = Command::new("cargo");
    command.args(arguments.split(' ')).current_dir(workspace());
    command
}

fn run_cargo(arguments: &str) -> anyhow::Result<()> {
    check(&mut cargo(arguments))
}
