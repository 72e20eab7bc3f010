//! Warning codes and roles, as scripts and stored snapshots spell them. Add to these tables,
//! and change what is there only by a move to `MERGED`.

use resolvkeep_core::{
    finding::{Code, Finding},
    role::Role,
    settings::{Settings, parse_fragment},
};
use resolvkeep_static_checks::workspace;
use serde_json::json;

const CODES: &[(Code, &str, &str)] = &[
    (Code::PinNotFirst, "pin-not-first", "failure"),
    (Code::FileUnusable, "file-unusable", "failure"),
    (Code::LinkLeftAlone, "link-left-alone", "warning"),
    (Code::Immutable, "immutable", "warning"),
    (Code::MountPoint, "mount-point", "warning"),
    (Code::LineSkipped, "line-skipped", "warning"),
    (Code::NoReload, "no-reload", "warning"),
    (Code::RotateKept, "rotate-kept", "warning"),
    (Code::ServerIgnored, "server-ignored", "warning"),
    (Code::NoUpstream, "no-upstream", "warning"),
    (Code::UpstreamsHeld, "upstreams-held", "warning"),
    (Code::NoNodeIp, "no-node-ip", "failure"),
    (Code::DaemonNotRunning, "daemon-not-running", "failure"),
    (Code::ClaimFailed, "claim-failed", "warning"),
    (Code::NmUnresponsive, "nm-unresponsive", "warning"),
    (Code::DiskFull, "disk-full", "failure"),
    (Code::ReadOnly, "read-only", "failure"),
    (Code::WriteFailed, "write-failed", "failure"),
    (Code::StateUnwritable, "state-unwritable", "warning"),
    (Code::ConfigRejected, "config-rejected", "warning"),
    (Code::WriterStuck, "writer-stuck", "warning"),
    (Code::Fight, "fight", "warning"),
    (Code::NoInotify, "no-inotify", "warning"),
    (Code::EventsLost, "events-lost", "warning"),
    (
        Code::ResolvedNotConfigured,
        "resolved-not-configured",
        "failure",
    ),
    (Code::ResolvedNoDomain, "resolved-no-domain", "warning"),
    (Code::ResolverDown, "resolver-down", "warning"),
    (Code::NmDnsmasq, "nm-dnsmasq", "warning"),
    (Code::NsswitchAhead, "nsswitch-ahead", "warning"),
    (Code::NsswitchNoDns, "nsswitch-no-dns", "failure"),
    (Code::HostsEntry, "hosts-entry", "warning"),
    (Code::OldScript, "old-script", "warning"),
    (Code::StaleContainer, "stale-container", "failure"),
    (Code::NameUnresolved, "name-unresolved", "failure"),
    (Code::PrivateTarget, "private-target", "warning"),
    (Code::LabelFailed, "label-failed", "warning"),
    (Code::NodeScriptEmpty, "node-script-empty", "warning"),
    (Code::FileSkipped, "file-skipped", "warning"),
    (Code::RunFull, "run-full", "warning"),
    (Code::ResolvedStrays, "resolved-strays", "warning"),
    (Code::ConfigInvalid, "config-invalid", "failure"),
    (Code::StillInUse, "still-in-use", "warning"),
    (Code::SyncFailed, "sync-failed", "warning"),
    (Code::NodeScriptCompetes, "node-script-competes", "warning"),
    (Code::SearchFaulty, "search-faulty", "warning"),
    (
        Code::ResolvedBypassesPin,
        "resolved-bypasses-pin",
        "failure",
    ),
    (Code::ResolvedValidates, "resolved-validates", "warning"),
    (Code::PinCannotForward, "pin-cannot-forward", "warning"),
    (Code::ServerFailing, "server-failing", "warning"),
    (Code::LookupSlow, "lookup-slow", "warning"),
    (Code::WrongAddress, "wrong-address", "failure"),
    (Code::NameHijacked, "name-hijacked", "failure"),
    (Code::OptionHarmful, "option-harmful", "warning"),
    (Code::HalfAnswered, "half-answered", "warning"),
    (
        Code::ResolvedConfigBroken,
        "resolved-config-broken",
        "warning",
    ),
    (Code::RootOnlyFile, "root-only-file", "warning"),
    (Code::ReloadNeeded, "reload-needed", "warning"),
    (Code::ContainerLoopback, "container-loopback", "warning"),
    (Code::MuslRace, "musl-race", "warning"),
    (Code::ReadFailed, "read-failed", "failure"),
    (Code::RepairPending, "repair-pending", "failure"),
    (Code::SafeguardMissing, "safeguard-missing", "warning"),
    (Code::SearchHarmful, "search-harmful", "warning"),
    (Code::ServerMissing, "server-missing", "warning"),
    (Code::ServerUnreachable, "server-unreachable", "warning"),
    (Code::UpstreamsDown, "upstreams-down", "failure"),
];

/// Each with its severity, and the code that it has been merged into.
const MERGED: &[(&str, &str, &str)] = &[
    ("edits-pending", "failure", "repair-pending"),
    ("rotate", "failure", "repair-pending"),
    ("file-missing", "failure", "repair-pending"),
    ("wrong-mode", "failure", "repair-pending"),
    ("wrong-owner", "failure", "repair-pending"),
    ("wrong-label", "failure", "repair-pending"),
    ("claim-orphaned", "failure", "daemon-not-running"),
    ("server-silent", "warning", "server-failing"),
    ("server-unusable", "warning", "line-skipped"),
    ("search-wildcard", "warning", "search-harmful"),
    ("search-blocked", "warning", "search-harmful"),
    ("no-exchange", "warning", "safeguard-missing"),
    ("no-leases", "warning", "safeguard-missing"),
    ("dangling-link", "failure", "file-unusable"),
    ("name-shadowed", "failure", "name-unresolved"),
    ("system-lookup-failed", "failure", "name-unresolved"),
    ("only-resolver-down", "failure", "resolver-down"),
];

const ROLES: &[(Role, &str)] = &[
    (Role::Resolved, "resolved"),
    (Role::Claimed, "claimed"),
    (Role::Following, "following"),
    (Role::Repairing, "repairing"),
];

#[test]
fn each_code_keeps_its_name_and_severity() {
    for &(code, name, severity) in CODES {
        assert_eq!(code.name(), name);
        assert!(Code::ALL.contains(&code), "{name}");
        let finding = Finding::new(code, "evidence", "cure");
        let json = serde_json::to_value(&finding).unwrap();
        assert_eq!(json["code"], name);
        assert_eq!(json["severity"], severity, "{name}");
        assert_eq!(serde_json::from_value::<Finding>(json).unwrap(), finding);
    }
}

#[test]
fn a_merged_code_is_still_read_and_the_changelog_names_it() {
    let changelog = std::fs::read_to_string(workspace().join("CHANGELOG.md")).unwrap();
    for &(old, severity, new) in MERGED {
        let stored = json!({ "code": old, "severity": severity, "message": "m", "cure": "c" });
        let finding: Finding = serde_json::from_value(stored).unwrap();
        assert_eq!(finding.code.name(), new);
        assert_eq!(finding.is_failure(), severity == "failure");
        assert!(changelog.contains(&format!("`{old}`")), "{old}");
        if severity == "warning" {
            let config = format!("ignore_warnings = ['{old}']");
            let assignments = parse_fragment("config".as_ref(), config.as_bytes()).unwrap();
            assert_eq!(
                Settings::merge(assignments).unwrap().ignore_warnings,
                [finding.code]
            );
        }
    }
}

#[test]
fn each_role_keeps_its_name() {
    for &(role, name) in ROLES {
        assert_eq!(role.to_string(), name);
        assert_eq!(serde_json::to_value(role).unwrap(), name);
        assert_eq!(serde_json::from_value::<Role>(name.into()).unwrap(), role);
    }
}
