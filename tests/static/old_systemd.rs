//! RHEL 7 has systemd 219, and RHEL 8 and older RHCOS have 239. The lab can boot neither, so what
//! we ask of systemd is checked against what those are known to have.
//!
//! Add a word to a list only after finding it in the manual pages of Red Hat's build.

use std::{
    fs,
    path::{Path, PathBuf},
};

use resolvkeep_static_checks::{files_under, workspace};

const KEYS_OF_219: &str = "
    After Also Before BindsTo ConditionFileIsExecutable ConditionFileNotEmpty ConditionPathExists
    ConditionPathIsDirectory Conflicts DefaultDependencies Description Documentation IgnoreOnIsolate
    OnFailure PartOf RefuseManualStart RequiredBy Requires RequiresMountsFor Requisite WantedBy Wants
    Environment EnvironmentFile ExecReload ExecStart ExecStartPre ExecStartPost ExecStop ExecStopPost
    KillMode Nice NotifyAccess RemainAfterExit Restart RestartPreventExitStatus RestartSec
    RuntimeDirectory StandardError StandardOutput StartLimitBurst StartLimitInterval SuccessExitStatus
    SyslogIdentifier TimeoutSec TimeoutStartSec TimeoutStopSec Type UMask User WatchdogSec
    CapabilityBoundingSet NoNewPrivileges PrivateDevices PrivateTmp ProtectHome ProtectSystem
    RestrictAddressFamilies SystemCallArchitectures SystemCallErrorNumber SystemCallFilter
    PathChanged PathModified Unit AccuracySec OnActiveSec OnBootSec OnUnitActiveSec OnUnitInactiveSec";
/// These only narrow the sandbox or the log, so a unit works where they are ignored. `ReadWritePaths=` widens
/// `ProtectSystem=strict`, which 219 ignores too.
const KEYS_THAT_MAY_BE_IGNORED: &str = "
    IPAddressDeny LockPersonality MemoryDenyWriteExecute ProtectClock ProtectControlGroups
    ProtectHostname ProtectKernelLogs ProtectKernelModules ProtectKernelTunables ReadWritePaths
    RestrictNamespaces RestrictRealtime RestrictSUIDSGID LogLevelMax";
/// Red Hat added `ExecCondition=` to its 239, where the operator's own units use it.
const FURTHER_KEYS_OF_239: &str = "ExecCondition LimitFSIZE StartLimitIntervalSec";
const TYPES: &str = "simple forking oneshot notify";
const OUTPUTS: &str = "inherit null journal";
const SPECIFIERS: &str = "%inNpPt";
/// Red Hat added `--now` to its 219.
const SYSTEMCTL_FLAGS_OF_219: &str = "
    -a --all --failed -f --force -l --full --job-mode --kill-who --no-block --no-legend --no-pager
    --no-reload --now --plain -p --property -q --quiet --root --runtime -s --signal --state -t --type";
const SYSTEMCTL_VERBS_THAT_219_LACKS: &str = "
    bind clean freeze list-automounts list-paths log-level log-target mount-image revert
    service-log-level service-log-target service-watchdogs thaw try-reload-or-restart whoami";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Oldest {
    Systemd219,
    /// For the units of cluster nodes, which are never RHEL 7.
    Systemd239,
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

struct Assignment<'a> {
    section: &'a str,
    key: &'a str,
    value: &'a str,
}

/// `unit` has its continued lines joined.
fn assignments(unit: &str) -> Vec<Assignment<'_>> {
    let mut section = "";
    let mut found = Vec::new();
    for line in unit.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            section = header.trim_end_matches(']');
        } else if let Some((key, value)) = line.split_once('=')
            && key.starts_with(char::is_uppercase)
            && key.chars().all(char::is_alphabetic)
        {
            found.push(Assignment {
                section,
                key,
                value,
            });
        }
    }
    found
}

fn faults_of_unit(unit: &str, oldest: Oldest) -> Vec<String> {
    let unit = unit.replace("\\\n", " ");
    let assignments = assignments(&unit);
    let is_oneshot = assignments
        .iter()
        .any(|line| (line.key, line.value) == ("Type", "oneshot"));
    let describe = |line: &Assignment| {
        let fault = fault_of(line, is_oneshot, oldest)?;
        Some(format!("{}={}: {fault}", line.key, line.value))
    };
    assignments.iter().filter_map(describe).collect()
}

fn fault_of(line: &Assignment, is_oneshot: bool, oldest: Oldest) -> Option<&'static str> {
    let &Assignment {
        section,
        key,
        value,
    } = line;
    let is_219 = oldest == Oldest::Systemd219;
    let is_known = has(KEYS_OF_219, key)
        || has(KEYS_THAT_MAY_BE_IGNORED, key)
        || (!is_219 && has(FURTHER_KEYS_OF_239, key));
    let is_command = key.starts_with("Exec") && !value.is_empty();
    let without_percent_signs = value.replace("%%", "");
    let mut specifiers = without_percent_signs.split('%').skip(1);
    Some(match key {
        "PathExists" | "PathExistsGlob" | "DirectoryNotEmpty" => {
            "it is not looked at again when the service ends, so the path unit jams"
        }
        _ if !is_known => "the key is not known to be there",
        "Type" if !has(TYPES, value) => "the type is newer",
        "Restart" if is_oneshot && value != "no" => "a oneshot unit with it does not load",
        "StandardOutput" | "StandardError" if !has(OUTPUTS, value) => "the output is newer",
        "StartLimitInterval" | "StartLimitBurst" if is_219 && section != "Service" => {
            "219 takes it only under [Service]"
        }
        "SystemCallFilter" if is_219 && value.starts_with('@') => {
            "219 knows no groups, and would allow nothing"
        }
        _ if is_command && !value.trim_start_matches('-').starts_with('/') => {
            "a command needs its whole path, and no prefix but `-`"
        }
        _ if specifiers.any(|rest| !rest.starts_with(|letter| SPECIFIERS.contains(letter))) => {
            "the specifier is not known to be there"
        }
        _ => return None,
    })
}

/// Finds `systemctl` in a shell's command line, in advice to the user, and in a Rust call.
fn faults_of_systemctl(text: &str) -> Vec<String> {
    let is_comment = |line: &&str| ["#", "//"].iter().any(|mark| line.trim().starts_with(mark));
    let lines = Vec::from_iter(text.lines().filter(|line| !is_comment(line)));
    let text = lines.join("\n").replace("\\\n", " ");
    let text = text.replace("Systemctl(", "systemctl(");
    // As a man page spells it.
    let text = text.replace(r"\-", "-");
    let mut faults = Vec::new();
    for rest in text.split("systemctl").skip(1) {
        let ends: &[char] = if rest.starts_with("(&[") || rest.starts_with("(vec![") {
            &[']']
        } else {
            &['\n', ';', '|', '&', '`', '(', ')']
        };
        let arguments = rest.split(ends).next().unwrap_or_default();
        let is_between_words = |character: char| !character.is_alphanumeric() && character != '-';
        for word in arguments.split(is_between_words) {
            let is_flag = word.starts_with('-') && word != "--";
            if (is_flag && !has(SYSTEMCTL_FLAGS_OF_219, word))
                || has(SYSTEMCTL_VERBS_THAT_219_LACKS, word)
            {
                faults.push(format!("systemctl {word}"));
            }
        }
    }
    faults
}

/// Each file that reaches a user's host or eyes, less any unit tests at its end.
fn shipped_texts() -> Vec<(PathBuf, String)> {
    let sources = ["", "-core", "-host", "-keeper", "-openshift"]
        .map(|suffix| format!("crates/resolvkeep{suffix}/src"));
    let others = ["systemd", "dist", "docs"].map(String::from);
    let directories = sources.into_iter().chain(others);
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let shipped = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        (path, shipped.to_owned())
    };
    directories.flat_map(files_under).map(read).collect()
}

/// A file under `systemd/`, or each string of a Rust file or the spec that begins with a section's header.
fn units_in(path: &Path, text: &str) -> Vec<String> {
    let extension = path.extension().unwrap_or_default();
    if extension == "rs" || extension == "spec" {
        let is_unit = |string: &&str| {
            let headers = [r"[Unit]\n", r"[Service]\n"];
            headers.iter().any(|header| string.starts_with(header))
        };
        let as_written = |string: &str| string.replace("\\\n", "").replace(r"\n", "\n");
        let quote = if extension == "rs" { '"' } else { '\'' };
        text.split(quote).filter(is_unit).map(as_written).collect()
    } else if path.starts_with(workspace().join("systemd")) && extension != "sh" {
        vec![text.to_owned()]
    } else {
        Vec::new()
    }
}

#[test]
fn every_unit_and_drop_in_suits_the_oldest_systemd_that_gets_it() {
    let (mut faults, mut paths) = (Vec::new(), Vec::new());
    for (path, text) in shipped_texts() {
        let oldest = if path.starts_with(workspace().join("systemd/cluster-node")) {
            Oldest::Systemd239
        } else {
            Oldest::Systemd219
        };
        for unit in units_in(&path, &text) {
            let located = |fault| format!("{}: {fault}", path.display());
            faults.extend(faults_of_unit(&unit, oldest).into_iter().map(located));
            paths.push(path.clone());
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    for expected in [
        "systemd/resolvkeep.service",
        "ignition/rescue.rs",
        "resolvkeep.spec",
    ] {
        assert!(paths.iter().any(|path| path.ends_with(expected)));
    }
}

#[test]
fn every_use_of_systemctl_suits_219() {
    let mut faults = Vec::new();
    for (path, text) in shipped_texts() {
        let located = |fault| format!("{}: {fault}", path.display());
        faults.extend(faults_of_systemctl(&text).into_iter().map(located));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_kind_of_fault_is_found() {
    for unit in [
        "[Service]\nExecCondition=/bin/true",
        "[Service]\nStateDirectory=a",
        "[Service]\nType=notify-reload",
        "[Service]\nRestart=on-failure\nType=oneshot",
        "[Service]\nStandardOutput=file:/a",
        "[Service]\nSystemCallFilter=@system-service",
        "[Service]\nExecStart=true",
        "[Service]\nExecStart=+/bin/true",
        "[Service]\nExecStart=/bin/ls \\\n %S",
        "[Unit]\nStartLimitInterval=0",
        "[Unit]\nStartLimitIntervalSec=0",
        "[Path]\nPathExists=/run/flag",
    ] {
        assert_eq!(faults_of_unit(unit, Oldest::Systemd219).len(), 1, "{unit}");
    }
    for call in [
        "systemctl show --value -p MainPID a | grep -x 1",
        "systemctl show \\\n  --value a",
        "run `systemctl revert a`",
        "Step::Systemctl(vec![\n\"start\",\n\"--wait\",\n])",
    ] {
        assert_eq!(faults_of_systemctl(call).len(), 1, "{call}");
    }
}
