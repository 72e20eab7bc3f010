//! The one set of codes behind the log, `status`, `check` and `doctor`.

use serde::{Deserialize, Deserializer, Serialize, de::Error};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing, but it fails no check by itself.
    Warning,
    /// Something is not right, and a check fails.
    Failure,
}

impl Severity {
    /// The label of a finding in every output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Failure => "failure",
        }
    }
}

macro_rules! codes {
    ($($(#[doc = $meaning:literal])+ $variant:ident $name:literal $severity:ident,)*) => {
        /// The stable name of a problem. An old code never gets a new meaning.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[non_exhaustive]
        pub enum Code {
            $(
                $(#[doc = $meaning])+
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

            /// Its comment, in Markdown, for `docs/codes.md`. The program never calls this, so the
            /// linker leaves the text out.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => concat!($($meaning),+).trim_start(),)* }
            }

            /// Whether a finding with this code fails a check.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }
        }
    };
}

// By name. After a change, run `cargo xtask generate`. Links start from `docs/`.
codes! {
    /// NetworkManager keeps writing the file despite the claim.
    ClaimFailed "claim-failed" Warning,
    /// The config has an error.
    ConfigInvalid "config-invalid" Failure,
    /// A reload failed, and the old settings stand.
    ConfigRejected "config-rejected" Warning,
    /// A container with its own network is given a loopback server. **A failure** once one runs.
    ContainerLoopback "container-loopback" Warning,
    /// No daemon keeps the file.
    DaemonNotRunning "daemon-not-running" Failure,
    /// There is no room for the new file.
    DiskFull "disk-full" Failure,
    /// The inotify queue overflowed once.
    EventsLost "events-lost" Warning,
    /// A program undoes each repair, so repairs slow to two a second, and most local names fail.
    Fight "fight" Warning,
    /// A file of NetworkManager's or resolved's, or `nsswitch.conf`, is irregular or past a
    /// [limit](limits.md).
    FileSkipped "file-skipped" Warning,
    /// The path is no regular file, dangles, is over 1 MiB, or is private behind a symlink.
    FileUnusable "file-unusable" Failure,
    /// A server answers for one address family and denies or fails the other, which breaks musl.
    HalfAnswered "half-answered" Warning,
    /// `/etc/hosts` answers for the name.
    HostsEntry "hosts-entry" Warning,
    /// The file cannot be changed. **A failure** while it needs a change.
    Immutable "immutable" Warning,
    /// `upstream.conf` or its directory cannot get its SELinux label.
    LabelFailed "label-failed" Warning,
    /// Some reader skips or misreads the line, or no query can reach its server.
    LineSkipped "line-skipped" Warning,
    /// The file is a symlink that can be neither replaced nor pinned.
    LinkLeftAlone "link-left-alone" Warning,
    /// The name resolves, but takes 0.9 s or more.
    LookupSlow "lookup-slow" Warning,
    /// The file can be written only in place, or [a
    /// mount](reliability.md#mounts-in-other-namespaces) keeps a symlink from coming back.
    MountPoint "mount-point" Warning,
    /// An upstream answers before the pin, and [musl](forwarding.md#the-pin-alone-for-musl) takes
    /// that answer.
    MuslRace "musl-race" Warning,
    /// The name resolves under a search domain, often by a wildcard record.
    NameHijacked "name-hijacked" Failure,
    /// Programs get no address for the name.
    NameUnresolved "name-unresolved" Failure,
    /// A name does not resolve, and NetworkManager's own dnsmasq has the pin's port.
    NmDnsmasq "nm-dnsmasq" Warning,
    /// NetworkManager is on the bus and does not answer.
    NmUnresponsive "nm-unresponsive" Warning,
    /// inotify is used up or flooded, so the daemon polls.
    NoInotify "no-inotify" Warning,
    /// The pin is `node-ip`, and no address can be chosen. If one was pinned earlier in this boot,
    /// it stays.
    NoNodeIp "no-node-ip" Failure,
    /// Running programs never see a repair.
    NoReload "no-reload" Warning,
    /// Neither the file, NetworkManager nor resolved has an upstream.
    NoUpstream "no-upstream" Warning,
    /// A cluster node's `30-resolv-prepender`, or a single node's `forcedns`, writes the file too.
    NodeScriptCompetes "node-script-competes" Warning,
    /// A cluster node's `30-resolv-prepender` is empty, so kubelet may never start.
    NodeScriptEmpty "node-script-empty" Warning,
    /// Another service answers ahead of DNS.
    NsswitchAhead "nsswitch-ahead" Warning,
    /// `nsswitch.conf` never reaches DNS.
    NsswitchNoDns "nsswitch-no-dns" Failure,
    /// The old dispatcher script is still installed.
    OldScript "old-script" Warning,
    /// The file has `options attempts:0`, or `use-vc` while the pin lacks TCP.
    OptionHarmful "option-harmful" Warning,
    /// The pin denies, fails or ignores a name that an upstream has, or refuses it with no server
    /// behind. **A failure** if every ordinary name is lost.
    PinCannotForward "pin-cannot-forward" Warning,
    /// The first server lines are not exactly the pins.
    PinNotFirst "pin-not-first" Failure,
    /// The symlink's target is not readable by everyone, so it is not used.
    PrivateTarget "private-target" Warning,
    /// A file cannot be read. The daemon keeps its last text, and retries each second.
    ReadFailed "read-failed" Failure,
    /// The directory is on a read-only mount.
    ReadOnly "read-only" Failure,
    /// The config has changed since the daemon read it.
    ReloadNeeded "reload-needed" Warning,
    /// The file is missing, needs an edit, or has the wrong mode, owner or label.
    RepairPending "repair-pending" Failure,
    /// systemd-resolved gives the name to another server, its stub is off, or the pin is in
    /// [`DNS=`](systemd-resolved.md#the-drop-in) under `DNSOverTLS=yes`.
    ResolvedBypassesPin "resolved-bypasses-pin" Failure,
    /// systemd-resolved stops at a private or malformed config file, before the drop-in.
    ResolvedConfigBroken "resolved-config-broken" Warning,
    /// No domain is set, and the pin [cannot be
    /// asked](systemd-resolved.md#which-names-reach-the-pin) about the names outside the host's
    /// domains.
    ResolvedNoDomain "resolved-no-domain" Warning,
    /// systemd-resolved lacks the daemon's settings, or does not answer.
    ResolvedNotConfigured "resolved-not-configured" Failure,
    /// The pin is in [`DNS=`](systemd-resolved.md#the-drop-in), and resolved has left it for
    /// another server there. **A failure** for `status`.
    ResolvedStrays "resolved-strays" Warning,
    /// systemd-resolved has `DNSSEC=yes`, and so may reject the pin's answers.
    ResolvedValidates "resolved-validates" Warning,
    /// Nothing answers on the pinned address. **A failure** unless an earlier pin answers.
    ResolverDown "resolver-down" Warning,
    /// A file that lookups need, such as `/etc/hosts`, is not readable by everyone.
    RootOnlyFile "root-only-file" Warning,
    /// `rotate` is there because of `keep_rotate`.
    RotateKept "rotate-kept" Warning,
    /// `/run` is full, so NetworkManager cannot pass on a change. **A failure** once its servers
    /// have changed.
    RunFull "run-full" Warning,
    /// The kernel or file system lacks `RENAME_EXCHANGE` or leases, so a racing write can be lost.
    SafeguardMissing "safeguard-missing" Warning,
    /// A `search` line breaks some reader, or has lost a domain of NetworkManager's.
    SearchFaulty "search-faulty" Warning,
    /// A search domain answers for other names, or does not deny them, which matters with `ndots:5`.
    SearchHarmful "search-harmful" Warning,
    /// A server fails, is silent or is closed, or denies a name before a later one is asked.
    ServerFailing "server-failing" Warning,
    /// A server is past the third place.
    ServerIgnored "server-ignored" Warning,
    /// The file lacks a server that has the answer, and that NetworkManager, DHCP, resolvconf or an
    /// earlier text gave.
    ServerMissing "server-missing" Warning,
    /// No query reaches a server: its interface is down, it has no route, or a firewall is in the way.
    ServerUnreachable "server-unreachable" Warning,
    /// A container's copy lacks the pin on the host's network, or has only former upstreams on its
    /// own.
    StaleContainer "stale-container" Failure,
    /// The state directory cannot be written. **A failure** if a [list of upstreams](forwarding.md) is
    /// out of date.
    StateUnwritable "state-unwritable" Warning,
    /// `uninstall` finds that another program's config needs a file or unit of resolvkeep's.
    StillInUse "still-in-use" Warning,
    /// The disk has not taken the new file, so the old text stays beside it.
    SyncFailed "sync-failed" Warning,
    /// No upstream gives an answer, or there is none, and the pin cannot do without.
    UpstreamsDown "upstreams-down" Failure,
    /// The last writer named no server, so the file has NetworkManager's, or for a minute the
    /// earlier ones.
    UpstreamsHeld "upstreams-held" Warning,
    /// The write failed for another reason.
    WriteFailed "write-failed" Failure,
    /// A program keeps the file open for writing.
    WriterStuck "writer-stuck" Warning,
    /// Programs get another address than DNS gives.
    WrongAddress "wrong-address" Failure,
}

/// Names that earlier versions have stored or been configured with, and the code that each became.
const MERGED: &[(&str, Code)] = &[
    ("claim-orphaned", Code::DaemonNotRunning),
    ("dangling-link", Code::FileUnusable),
    ("edits-pending", Code::RepairPending),
    ("file-missing", Code::RepairPending),
    ("name-shadowed", Code::NameUnresolved),
    ("no-exchange", Code::SafeguardMissing),
    ("no-leases", Code::SafeguardMissing),
    ("only-resolver-down", Code::ResolverDown),
    ("rotate", Code::RepairPending),
    ("search-blocked", Code::SearchHarmful),
    ("search-wildcard", Code::SearchHarmful),
    ("server-silent", Code::ServerFailing),
    ("server-unusable", Code::LineSkipped),
    ("system-lookup-failed", Code::NameUnresolved),
    ("wrong-label", Code::RepairPending),
    ("wrong-mode", Code::RepairPending),
    ("wrong-owner", Code::RepairPending),
];

impl Code {
    /// Also takes the name of a code that has been merged into another.
    pub fn parse(name: &str) -> Option<Self> {
        let current = Self::ALL.iter().map(|&code| (code.name(), code));
        let mut all = current.chain(MERGED.iter().copied());
        all.find(|(known, _)| *known == name).map(|(_, code)| code)
    }
}

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::parse(&name).ok_or_else(|| D::Error::custom(format!("unknown code `{name}`")))
    }
}
