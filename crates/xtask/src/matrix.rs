//! `cargo xtask matrix`: the scenarios on an older and a newer Debian.

use std::time::Instant;

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use resolvkeep_lab::{
    earlier, machine, packages,
    release::{self, MATRIX},
    sandbox,
};

use crate::{dist, packaging, test};

#[derive(clap::Args)]
pub struct Options {
    /// Run on this release alone
    #[arg(long, value_parser = PossibleValuesParser::new(MATRIX.map(|release| release.name)))]
    release: Option<String>,
    /// Try what the last `cargo xtask test` built, and do not build it again
    #[arg(long)]
    no_build: bool,
    /// Run only the scenarios whose names hold one of these
    names: Vec<String>,
}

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
    // Here it has the machine to itself, which it would not have in a scenario.
    earlier::V0_1_0.dist()?;

    let mut failed = Vec::new();
    for release in MATRIX {
        if options
            .release
            .as_ref()
            .is_some_and(|only| only != release.name)
        {
            continue;
        }
        let started = Instant::now();
        release.root()?;
        eprintln!("On {}:", release.name);
        let mut scenarios = test::all_scenarios()?;
        scenarios
            .args(["--skip", packaging::SCENARIOS])
            .args(&options.names);
        if !scenarios
            .env(release::VARIABLE, release.name)
            .status()?
            .success()
        {
            failed.push(release.name);
        }
        eprintln!("{} took {} s", release.name, started.elapsed().as_secs());
    }
    ensure!(
        failed.is_empty(),
        "scenarios failed on {}",
        failed.join(" and ")
    );
    Ok(())
}
