//! `cargo xtask packaging`: the checks of the packaging that need no further build.

use std::process::Command;

use anyhow::ensure;
use resolvkeep_lab::{
    packages,
    process::{check, output, shell},
    workspace,
};

use crate::dist;

#[derive(clap::Args)]
pub struct Options {
    /// Try what the last `cargo xtask test` built, and do not build it again
    #[arg(long)]
    no_build: bool,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    check_dependencies_and_workflow()?;
    check_the_ansible_role()?;
    if !options.no_build {
        dist::run()?;
    }
    check_debug_symbols()
}

fn check_dependencies_and_workflow() -> anyhow::Result<()> {
    eprintln!("$ cargo deny check; actionlint");
    // Advisories need the internet, so the workflow checks them.
    let mut deny = Command::new(packages::from_conda_forge("cargo-deny")?);
    deny.args(["--locked", "check", "licenses", "sources", "bans"]);
    check(deny.current_dir(workspace()))?;

    let mut actionlint = Command::new(packages::from_conda_forge("actionlint")?);
    actionlint.arg(".github/workflows/ci.yml");
    check(actionlint.current_dir(workspace()))
}

fn check_the_ansible_role() -> anyhow::Result<()> {
    eprintln!("$ ansible-lint");
    // It writes beside the role. Given only a folder, it would pass without having read a file.
    let work = tempfile::tempdir()?;
    let script = r#"
        cp -R "$ANSIBLE"/. .
        PATH=$PROGRAMS:$PATH ANSIBLE_HOME=$PWD/.ansible LC_ALL=C.UTF-8 \
            ansible-lint --offline --strict --profile production resolvkeep.yml roles/resolvkeep"#;
    let programs = packages::programs_from_conda_forge("ansible-lint")?;
    let mut command = shell(script);
    command.env("ANSIBLE", workspace().join("dist/ansible"));
    check(command.env("PROGRAMS", programs).current_dir(&work))
}

/// The shipped symbols must lead from an address in the shipped binary to a line of our source.
fn check_debug_symbols() -> anyhow::Result<()> {
    let work = tempfile::tempdir()?;
    let script = r#"
        tar -xzf "$DIST"/*-debug.tar.gz --strip-components=1
        id=$(readelf --notes "$DIST/resolvkeep" | sed -n 's|.*Build ID: \(..\)|\1/|p')
        symbols=lib/debug/.build-id/$id.debug
        address=$(nm --demangle "$symbols" | sed -n 's/ . resolvkeep::main$//p')
        addr2line --inlines --exe="$symbols" "$address""#;
    let mut command = shell(script);
    command.env("DIST", dist::folder()).env("LC_ALL", "C");
    let lines = output(command.current_dir(&work))?;
    ensure!(
        lines.contains("crates/resolvkeep/src/main.rs:"),
        "the debug symbols put `main` at {lines}"
    );
    Ok(())
}
