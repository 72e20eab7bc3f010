//! The one set of codes behind the log, `status`, `check` and `doctor`.

use serde::{Deserialize, Serialize};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing, but it fails no check by itself.
    Warning,
    /// Something is not right, and a check fails.
    Failure,
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident,)*) => {
        /// Released codes never change. `docs/troubleshooting.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Code {
            $(
                #[doc = concat!("`", $name, "`")]
                #[serde(rename = $name)]
                $variant,
            )*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that logs, JSON and metrics show.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Whether a finding with this code fails a check.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }
        }
    };
}

codes! {
    PinNotFirst "pin-not-first" Failure,
    EditsPending "edits-pending" Failure,
    Rotate "rotate" Failure,
    FileMissing "file-missing" Failure,
    FileUnusable "file-unusable" Failure,
    WrongMode "wrong-mode" Failure,
    WrongOwner "wrong-owner" Failure,
    WrongLabel "wrong-label" Failure,
    DanglingLink "dangling-link" Failure,
    LinkLeftAlone "link-left-alone" Warning,
    Immutable "immutable" Warning,
    MountPoint "mount-point" Warning,
    LineSkipped "line-skipped" Warning,
    NoReload "no-reload" Warning,
    RotateKept "rotate-kept" Warning,
    ServerIgnored "server-ignored" Warning,
    NoUpstream "no-upstream" Warning,
    UpstreamsHeld "upstreams-held" Warning,
    NoNodeIp "no-node-ip" Failure,
    DaemonNotRunning "daemon-not-running" Failure,
    ClaimOrphaned "claim-orphaned" Failure,
    ClaimFailed "claim-failed" Warning,
    NmUnresponsive "nm-unresponsive" Warning,
    DiskFull "disk-full" Failure,
    ReadOnly "read-only" Failure,
    WriteFailed "write-failed" Failure,
    StateUnwritable "state-unwritable" Warning,
    ConfigRejected "config-rejected" Warning,
    WriterStuck "writer-stuck" Warning,
    Fight "fight" Warning,
    NoExchange "no-exchange" Warning,
    NoLeases "no-leases" Warning,
    NoInotify "no-inotify" Warning,
    EventsLost "events-lost" Warning,
    ResolvedNotConfigured "resolved-not-configured" Failure,
    ResolvedNoDomain "resolved-no-domain" Warning,

    ResolverDown "resolver-down" Warning,
    NmDnsmasq "nm-dnsmasq" Warning,
    NsswitchAhead "nsswitch-ahead" Warning,
    NsswitchNoDns "nsswitch-no-dns" Failure,
    HostsEntry "hosts-entry" Warning,
    OldScript "old-script" Warning,
    StaleContainer "stale-container" Failure,
    NameShadowed "name-shadowed" Failure,
    NameUnresolved "name-unresolved" Failure,
    ServerSilent "server-silent" Warning,
    SystemLookupFailed "system-lookup-failed" Failure,

    PrivateTarget "private-target" Warning,
    LabelFailed "label-failed" Warning,
    NodeScriptEmpty "node-script-empty" Warning,
    FileSkipped "file-skipped" Warning,
    ReadFailed "read-failed" Failure,
    RunFull "run-full" Warning,
    ResolvedStrays "resolved-strays" Warning,
    ConfigInvalid "config-invalid" Failure,
    StillInUse "still-in-use" Warning,
    SyncFailed "sync-failed" Warning,
    NodeScriptCompetes "node-script-competes" Warning,
    SearchFaulty "search-faulty" Warning,
    ServerUnusable "server-unusable" Warning,
    ResolvedBypassesPin "resolved-bypasses-pin" Failure,
    ResolvedValidates "resolved-validates" Warning,
    PinCannotForward "pin-cannot-forward" Warning,
    OnlyResolverDown "only-resolver-down" Failure,
    ServerFailing "server-failing" Warning,
    LookupSlow "lookup-slow" Warning,
    WrongAddress "wrong-address" Failure,
    NameHijacked "name-hijacked" Failure,
    SearchWildcard "search-wildcard" Warning,
    OptionHarmful "option-harmful" Warning,
    HalfAnswered "half-answered" Warning,
    SearchBlocked "search-blocked" Warning,
    ResolvedConfigBroken "resolved-config-broken" Warning,
    RootOnlyFile "root-only-file" Warning,
    ReloadNeeded "reload-needed" Warning,
}
