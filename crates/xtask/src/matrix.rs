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
        installs::build(&dist::run()?)?;
    }
    let binary = dist::folder().join("resolvkeep");
    ensure!(binary.exists(), "{} is missing", binary.display());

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
        // With the whole workspace's features, as in `cargo xtask test`, nothing is built twice.
        let mut scenarios = cargo(&format!(
            "test --locked --workspace --test scenarios -- --include-ignored --test-threads={}",
            test::threads()?
        ));
        scenarios.args(&options.names);
        scenarios.env(release::VARIABLE, release.name);
        if !scenarios.env(BINARY_VARIABLE, &binary).status()?.success() {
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
