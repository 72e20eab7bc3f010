//! The manual's `cargo` commands. A test cannot run the tests, so each command goes to its parser.

use std::{fs, process::Command};

use clap::Parser;
use resolvkeep_lab::{
    manual,
    process::{output, shell},
    workspace,
};

use crate::Task;

/// The arguments of each `cargo` that the block would start. It finds no other program.
fn cargo_commands(block: &str) -> Vec<String> {
    let script = format!("PATH=/nowhere; cargo() {{ echo \"$*\"; }}\n{block}");
    let scratch = tempfile::tempdir().unwrap();
    let printed = output(shell(&script).current_dir(&scratch)).unwrap();
    assert!(!printed.is_empty(), "{block}");
    printed.lines().map(String::from).collect()
}

#[test]
fn each_is_accepted() {
    let blocks = [
        manual::block("quick-start"),
        manual::block("contributing"),
        manual::block("bench"),
    ];
    for command in blocks.into_iter().flat_map(cargo_commands) {
        let words = command.split(' ');
        if command.starts_with("xtask ") {
            Task::try_parse_from(words).unwrap();
        } else {
            // cargo refuses an unknown word before it gets to this flag.
            output(Command::new("cargo").args(words).arg("--help")).unwrap();
        }
    }
}

#[test]
fn ci_runs_those_of_the_readme() {
    let ci = fs::read_to_string(workspace().join(".ci/run")).unwrap();
    for command in cargo_commands(manual::block("quick-start")) {
        assert!(ci.contains(&format!("cargo {command}")), "{command}");
    }
}
