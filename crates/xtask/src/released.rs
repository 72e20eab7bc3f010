//! The program keeps every released command and flag.

use std::fs;

use resolvkeep_lab::workspace;

use crate::record::flags;

/// What a list of flags cannot show: the forms of values, which flags go together, and that no
/// other flag is needed.
const COMMAND_LINES: &[&str] = &[
    "run",
    "run --keep-on-exit --config a --resolv-conf b --state-dir c -vv",
    "-q --nameserver ::1 --nameserver node-ip run",
    "apply",
    "apply --dry-run",
    "check",
    "release",
    "config",
    "status",
    "wait",
    "wait --timeout 0",
    "wait --timeout 1.5 --resolves _api-int.Cluster.test.",
    "doctor",
    "doctor --strict --format json a b c d e f g h i j k l m n o p.test.",
    "trace",
    "install",
    "install --dry-run --format json --root a --with-dispatch",
    "uninstall",
    "uninstall --dry-run --format json --root a",
    "ignition",
    "ignition - -o - --no-binary --node-ip --with-dispatch",
    "ignition a --node-ip --no-pin --no-binary",
    "ignition a -o b --binary c --binary-url http://d --arch arm64 --node-ip --with-dispatch",
    "ignition a -o b --binary c --binary-url https://d --arch arm64 --node-ip --no-pin",
    "ignition --binary-url tftp://a",
    "ignition --binary-url s3://a",
    "ignition --binary-url gs://a",
    "node-ip",
    "node-ip --all --explain --write --wait 0.5 --machine-network 192.0.2.0/24 --vip 192.0.2.5 \
     --hint 192.0.2.9 --install-config a --network-config b",
    "dispatch",
    "after-stop",
];

/// Flags that a command accepted up to 0.2.0 and ignored, or heeded only by chance. It now refuses
/// them, and `CHANGELOG.md` says so.
const WITHDRAWN: &[(&str, &[&str])] = &[
    ("--config", &["reload", "uninstall", "is-keeping"]),
    ("--resolv-conf", &["reload", "uninstall", "is-keeping"]),
    (
        "--nameserver",
        &["reload", "uninstall", "is-keeping", "trace", "node-ip"],
    ),
    (
        "--state-dir",
        &["config", "install", "ignition", "machineconfig", "trace"],
    ),
];

fn is_withdrawn(fact: &str) -> bool {
    WITHDRAWN.iter().any(|(flag, commands)| {
        let is_about = |command| fact.starts_with(&format!("resolvkeep {command} {flag}:"));
        commands.iter().any(is_about)
    })
}

#[test]
fn what_is_excused_as_withdrawn_is_gone() {
    assert!(!flags::facts().iter().any(|fact| is_withdrawn(fact)));
}

#[test]
fn every_released_command_and_flag_is_there() {
    let today = flags::facts();
    let mut lists = 0;
    for entry in fs::read_dir(workspace().join("tests/released")).unwrap() {
        let folder = entry.unwrap().path();
        let released = fs::read_to_string(folder.join("flags.txt")).unwrap();
        let lost: Vec<_> = released
            .lines()
            .filter(|fact| !today.iter().any(|kept| kept == fact) && !is_withdrawn(fact))
            .collect();
        assert!(lost.is_empty(), "{} promises {lost:#?}", folder.display());
        lists += 1;
    }
    assert!(lists > 0, "no release is recorded");
}

#[test]
fn every_released_command_line_is_accepted() {
    for line in COMMAND_LINES {
        let words = ["resolvkeep"].into_iter().chain(line.split(' '));
        if let Err(error) = resolvkeep::command().try_get_matches_from(words) {
            panic!("resolvkeep {line}\n{error}");
        }
    }
}
