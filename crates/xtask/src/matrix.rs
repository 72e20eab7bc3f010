//! `cargo xtask matrix`: the scenarios on an older and a newer Debian.

use std::time::Instant;

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use resolvkeep_lab::{
    BINARY_VARIABLE, machine, packages,
    release::{self, MATRIX},
    sandbox,
};

use crate::{cargo, dist, installs, test};

/// Its binaries are linked to this machine's glibc, so it runs on this machine's release alone.
const OF_CARGO_INSTALL: &str = "each_way_of_building";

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
    let binary = dist::folder().join("resolvkeep");
    ensure!(binary.exists(), "{} is missing", binary.display());

    // With the whole workspace's features, as in `cargo xtask test`, nothing is built twice.
    let threads = test::threads()?;
    let scenarios = || {
        let mut command = cargo(&format!(
            "test --locked --workspace --test scenarios -- --include-ignored --test-threads={threads}"
        ));
        command.env(BINARY_VARIABLE, &binary);
        command
    };

    let mut failed = Vec::new();
    if options.release.is_none() && options.names.is_empty() {
        installs::build(&dist::folder())?;
        if !scenarios().arg(OF_CARGO_INSTALL).status()?.success() {
            failed.push("this machine's release");
        }
    }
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
        let mut scenarios = scenarios();
        scenarios
            .args(["--skip", OF_CARGO_INSTALL])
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
