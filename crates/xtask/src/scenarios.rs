//! Running the scenarios, and choosing those that another release of the distribution can change.

use std::{fs, path::PathBuf, process::Command};

use anyhow::ensure;
use resolvkeep_lab::{
    BINARY_VARIABLE, process::output, programs_run::RECORD_VARIABLE, target_folder, workspace,
};

use crate::{cargo, dist};

/// Scenarios mostly wait, so more of them than there are cores can run at once. Eight booted
/// machines take most of the 128 inotify instances that a user has by default.
pub fn threads() -> std::io::Result<usize> {
    Ok(4 * std::thread::available_parallelism()?.get().min(2))
}

/// Runs the ignored ones too, against the binary in `target/dist`. It takes libtest's arguments.
pub fn command() -> anyhow::Result<Command> {
    let binary = dist::folder().join("resolvkeep");
    ensure!(binary.exists(), "{} is missing", binary.display());
    // With the whole workspace's features, as in `cargo xtask test`, nothing is built twice.
    let mut command = cargo("test --locked --workspace --test scenarios -- --include-ignored");
    command.env(BINARY_VARIABLE, binary);
    Ok(command)
}

/// Those whose names hold one of `filters`, or all of them if there is none.
pub fn names(filters: &[String]) -> anyhow::Result<Vec<String>> {
    let list = output(command()?.arg("--list").args(filters))?;
    let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names.map(str::to_owned).collect())
}

/// Has the run of `tests` note each scenario that starts none of the release's own programs.
pub fn record_the_independent(tests: &mut Command) -> anyhow::Result<()> {
    if record_folder().exists() {
        fs::remove_dir_all(record_folder())?;
    }
    fs::create_dir_all(record_folder())?;
    fs::write(start_of_the_record(), "")?;
    tests.env(RECORD_VARIABLE, record_folder());
    Ok(())
}

/// Leaves out those that the record clears. It clears none once a test has been edited.
pub fn that_depend_on_the_release(mut names: Vec<String>) -> anyhow::Result<Vec<String>> {
    if is_the_record_current()? {
        names.retain(|name| !record_folder().join(name).exists());
    }
    Ok(names)
}

fn is_the_record_current() -> anyhow::Result<bool> {
    if !start_of_the_record().exists() {
        return Ok(false);
    }
    let mut find = Command::new("find");
    find.args(["tests", "-newer"]).arg(start_of_the_record());
    Ok(output(find.current_dir(workspace()))?.is_empty())
}

fn record_folder() -> PathBuf {
    target_folder().join("same-on-every-release")
}

fn start_of_the_record() -> PathBuf {
    record_folder().join(".started")
}
