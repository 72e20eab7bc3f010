//! `cargo xtask matrix`: the scenarios on an older and a newer Debian.

use std::{panic::resume_unwind, thread, time::Instant};

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use resolvkeep_lab::{
    earlier, machine, packages,
    release::{self, MATRIX, Release},
    sandbox,
};

use crate::{dist, release_check, scenarios};

#[derive(clap::Args)]
pub struct Options {
    /// Run on this version of Debian alone
    #[arg(long, value_parser = PossibleValuesParser::new(MATRIX.map(|release| release.name)))]
    release: Option<String>,
    /// Try what the last `cargo xtask test` built, and do not build it again
    #[arg(long)]
    no_build: bool,
    /// Leave out the scenarios in which the last `cargo xtask test` ran only common tools, and run
    /// most of Ansible's on the newest Debian alone
    #[arg(long)]
    only_dependent: bool,
    /// Run only the scenarios whose names hold one of these
    names: Vec<String>,
}

/// Each takes many plays, and the role's other scenario shows that the oldest Ansible runs it.
const SLOW_SCENARIOS: [&str; 2] = ["ansible::from_nothing_through", "ansible::from_the_"];

pub fn run(options: &Options) -> anyhow::Result<()> {
    ensure!(
        packages::has_program("apt-get"),
        "the matrix is built from Debian's packages, which takes Debian or Ubuntu"
    );
    sandbox::as_root("true")?;
    machine::own_root()?;
    if !options.no_build {
        dist::run()?;
    }
    let names = chosen_scenarios(options)?;
    let is_chosen = |release: &Release| {
        let only = options.release.as_deref();
        only.is_none_or(|only| only == release.name)
    };
    let releases: Vec<_> = MATRIX.into_iter().filter(is_chosen).collect();

    // Fetching leaves a core idle. In a scenario, these builds would slow down all the others.
    thread::scope(|scope| {
        let earlier_versions = scope.spawn(earlier::build_all);
        for release in &releases {
            release.root()?;
        }
        earlier_versions
            .join()
            .unwrap_or_else(|panic| resume_unwind(panic))
    })?;

    // Side by side, one's last long waits are filled with the other's work.
    let threads = scenarios::threads()? / releases.len();
    let failed = thread::scope(|scope| {
        let start = |&release| {
            let mut names = names.clone();
            if options.only_dependent && releases.last() != Some(&release) {
                names.retain(|name| !SLOW_SCENARIOS.iter().any(|slow| name.starts_with(slow)));
            }
            (
                release,
                scope.spawn(move || passes(release, &names, threads)),
            )
        };
        let runs: Vec<(Release, _)> = releases.iter().map(start).collect();
        let mut failed = Vec::new();
        for (release, run) in runs {
            if !run.join().unwrap_or_else(|panic| resume_unwind(panic))? {
                failed.push(release.name);
            }
        }
        anyhow::Ok(failed)
    })?;
    ensure!(
        failed.is_empty(),
        "scenarios failed on {}",
        failed.join(" and ")
    );
    Ok(())
}

fn chosen_scenarios(options: &Options) -> anyhow::Result<Vec<String>> {
    let mut names = scenarios::names(&options.names)?;
    names.retain(|name| !name.starts_with(release_check::SCENARIOS));
    let count = names.len();
    if options.only_dependent {
        names = scenarios::that_depend_on_the_release(names)?;
    }
    ensure!(!names.is_empty(), "no scenario is left to run");
    eprintln!("Each release gets {} of {count} scenarios", names.len());
    Ok(names)
}

/// Prints the run's output in one piece, once it is over.
fn passes(release: Release, names: &[String], threads: usize) -> anyhow::Result<bool> {
    // With no name, every scenario would run.
    if names.is_empty() {
        return Ok(true);
    }
    let started = Instant::now();
    let ran = scenarios::command()?
        .args(["--exact", &format!("--test-threads={threads}")])
        .args(names)
        .env(release::VARIABLE, release.name)
        .output()?;
    eprintln!(
        "On {name}:\n{}{}{name} took {} s",
        String::from_utf8_lossy(&ran.stdout),
        String::from_utf8_lossy(&ran.stderr),
        started.elapsed().as_secs(),
        name = release.name,
    );
    Ok(ran.status.success())
}
