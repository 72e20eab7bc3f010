//! Warning codes and roles, as scripts and stored snapshots spell them. Add to these tables,
//! and never change what is there.

use resolvkeep_core::{
    finding::{Code, Finding},
    role::Role,
};

const CODES: &[(Code, &str, &str)] = &[
    (Code::PinNotFirst, "pin-not-first", "failure"),
    (Code::EditsPending, "edits-pending", "failure"),
    (Code::Rotate, "rotate", "failure"),
    (Code::FileMissing, "file-missing", "failure"),
    (Code::FileUnusable, "file-unusable", "failure"),
    (Code::WrongMode, "wrong-mode", "failure"),
    (Code::WrongOwner, "wrong-owner", "failure"),
    (Code::WrongLabel, "wrong-label", "failure"),
    (Code::DanglingLink, "dangling-link", "failure"),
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
    (Code::ClaimOrphaned, "claim-orphaned", "failure"),
    (Code::ClaimFailed, "claim-failed", "warning"),
    (Code::NmUnresponsive, "nm-unresponsive", "warning"),
    (Code::DiskFull, "disk-full", "failure"),
    (Code::ReadOnly, "read-only", "failure"),
    (Code::WriteFailed, "write-failed", "failure"),
    (Code::StateUnwritable, "state-unwritable", "warning"),
    (Code::ConfigRejected, "config-rejected", "warning"),
    (Code::WriterStuck, "writer-stuck", "warning"),
    (Code::Fight, "fight", "warning"),
    (Code::NoExchange, "no-exchange", "warning"),
    (Code::NoLeases, "no-leases", "warning"),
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
    (Code::NameShadowed, "name-shadowed", "failure"),
    (Code::NameUnresolved, "name-unresolved", "failure"),
    (Code::ServerSilent, "server-silent", "warning"),
    (Code::SystemLookupFailed, "system-lookup-failed", "failure"),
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
    (Code::ServerUnusable, "server-unusable", "warning"),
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
    (Code::SearchWildcard, "search-wildcard", "warning"),
    (Code::OptionHarmful, "option-harmful", "warning"),
    (Code::HalfAnswered, "half-answered", "warning"),
    (Code::SearchBlocked, "search-blocked", "warning"),
    (
        Code::ResolvedConfigBroken,
        "resolved-config-broken",
        "warning",
    ),
    (Code::RootOnlyFile, "root-only-file", "warning"),
    (Code::ReloadNeeded, "reload-needed", "warning"),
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
fn each_role_keeps_its_name() {
    for &(role, name) in ROLES {
        assert_eq!(role.to_string(), name);
        assert_eq!(serde_json::to_value(role).unwrap(), name);
        assert_eq!(serde_json::from_value::<Role>(name.into()).unwrap(), role);
    }
}
