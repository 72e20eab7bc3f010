//! `cargo xtask test`.

use std::{
    panic::resume_unwind,
    path::PathBuf,
    process::{Command, Stdio},
};

use resolvkeep_lab::{
    BINARY, BINARY_VARIABLE, machine, packages, process::check, sandbox, workspace,
};

use crate::{cargo, chaos, dist, run_cargo, scenarios};

pub fn run() -> anyhow::Result<()> {
    for (command, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        let mut version = Command::new("cargo");
        if check(version.args([command, "--version"]).stdout(Stdio::null())).is_err() {
            check(Command::new("rustup").args(["component", "add", component]))?;
        }
    }
    run_cargo("fmt --all --check")?;
    sandbox::as_root("true")?;
    let binary = build_and_lint()?;
    let threads = scenarios::threads()?;
    let mut tests = cargo(&format!(
        "test --locked --workspace --no-fail-fast -- --test-threads={threads}"
    ));
    scenarios::record_the_independent(&mut tests)?;
    check(tests.env(BINARY_VARIABLE, &binary))?;

    BINARY.get_or_init(|| binary);
    // Fixed seeds, so that only a change to the project can make them fail.
    chaos::run(&chaos::Options {
        lookups: false,
        seed: 1,
        sequences: 4,
        steps: None,
        jobs: 4,
        replay: Vec::new(),
        shrink: false,
        no_daemon: false,
    })
}

/// Gives the binary that ships. Its build ends in a long step on one core, so the rest gives way
/// to it at first, and has the other cores during that step.
fn build_and_lint() -> anyhow::Result<PathBuf> {
    std::thread::scope(|scope| {
        let shipped = scope.spawn(dist::run);
        packages::for_host()?;
        machine::own_root()?;
        run_cargo_at_low_priority("clippy --locked --workspace --all-targets -- -D warnings")?;
        run_cargo_at_low_priority("test --locked --workspace --no-run --quiet")?;
        shipped.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn run_cargo_at_low_priority(arguments: &str) -> anyhow::Result<()> {
    eprintln!("$ cargo {arguments}");
    let mut nice = Command::new("nice");
    nice.arg("cargo").args(arguments.split(' '));
    check(nice.current_dir(workspace()))
}
