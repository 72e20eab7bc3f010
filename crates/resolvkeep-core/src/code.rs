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
    /// NetworkManager keeps writing the file although we told it to stop, so we can only repair
    /// after it.
    ClaimFailed "claim-failed" Warning,
    /// The config has an error, so the daemon could not start with it.
    ConfigInvalid "config-invalid" Failure,
    /// A reload failed, and the old settings stand.
    ConfigRejected "config-rejected" Warning,
    /// A container with a network of its own was handed a loopback server, which there is the
    /// container itself. **A failure** once such a container runs.
    ContainerLoopback "container-loopback" Warning,
    /// No daemon keeps the file.
    DaemonNotRunning "daemon-not-running" Failure,
    /// There is no room for the new file.
    DiskFull "disk-full" Failure,
    /// The inotify queue overflowed once.
    EventsLost "events-lost" Warning,
    /// A program undoes each of our repairs. We slow down to two a second, so most lookups of local
    /// names fail.
    Fight "fight" Warning,
    /// A file of NetworkManager's, of resolved's or `nsswitch.conf` is past a [limit](limits.md) or
    /// is no regular file, so we go on without it.
    FileSkipped "file-skipped" Warning,
    /// The path is no regular file, dangles, is over 1 MiB, or is private behind a symlink.
    FileUnusable "file-unusable" Failure,
    /// A server has the name's address in one family, and denies or fails the question about the
    /// other. musl then fails.
    HalfAnswered "half-answered" Warning,
    /// `/etc/hosts` answers for the name.
    HostsEntry "hosts-entry" Warning,
    /// The file cannot be changed. It is a failure while the daemon has a change to make.
    Immutable "immutable" Warning,
    /// `upstream.conf` or its directory cannot get its SELinux label, so a confined resolver may be
    /// denied it.
    LabelFailed "label-failed" Warning,
    /// Some reader skips or misreads the line, or no query can reach its server.
    LineSkipped "line-skipped" Warning,
    /// The file is a symlink that we may not replace, to a target that we may not pin.
    LinkLeftAlone "link-left-alone" Warning,
    /// The name resolves, but takes 0.9 s or more.
    LookupSlow "lookup-slow" Warning,
    /// The file can be written only in place, or [a
    /// mount](reliability.md#mounts-in-other-namespaces) keeps a symlink from coming back.
    MountPoint "mount-point" Warning,
    /// An upstream's answer for the name comes before the pin's, so programs that use
    /// [musl](forwarding.md#the-pin-alone-for-musl) get that one.
    MuslRace "musl-race" Warning,
    /// Programs get the address of the name under a search domain, often from a wildcard record.
    NameHijacked "name-hijacked" Failure,
    /// Programs get no address for the name.
    NameUnresolved "name-unresolved" Failure,
    /// A name does not resolve, and NetworkManager's own dnsmasq has the pin's port.
    NmDnsmasq "nm-dnsmasq" Warning,
    /// NetworkManager is on the bus and does not answer.
    NmUnresponsive "nm-unresponsive" Warning,
    /// inotify is used up or flooded, so we poll.
    NoInotify "no-inotify" Warning,
    /// The pin is `node-ip`, and no address can be chosen. If one was pinned earlier in this boot,
    /// it stays.
    NoNodeIp "no-node-ip" Failure,
    /// Running programs never see a repair.
    NoReload "no-reload" Warning,
    /// The file has only pins, and no cache of NetworkManager's or resolved's has an upstream.
    NoUpstream "no-upstream" Warning,
    /// A cluster node's `30-resolv-prepender`, or a single node's `forcedns`, writes the file too.
    NodeScriptCompetes "node-script-competes" Warning,
    /// A cluster node's `30-resolv-prepender` is empty, so kubelet may never start.
    NodeScriptEmpty "node-script-empty" Warning,
    /// Another service answers ahead of DNS.
    NsswitchAhead "nsswitch-ahead" Warning,
    /// `nsswitch.conf` never reaches DNS: for want of `dns`, by an action in brackets, or by a
    /// syntax error.
    NsswitchNoDns "nsswitch-no-dns" Failure,
    /// The old dispatcher script is still installed.
    OldScript "old-script" Warning,
    /// The file has `options attempts:0`, with which glibc asks nobody, or `use-vc` while the pin
    /// does not speak TCP.
    OptionHarmful "option-harmful" Warning,
    /// The pin denies, fails or is silent about a name that an upstream answers for. Or it refuses,
    /// and the file has no other server to ask next. **A failure** if that goes for every ordinary name.
    PinCannotForward "pin-cannot-forward" Warning,
    /// The first server lines are not exactly the pins.
    PinNotFirst "pin-not-first" Failure,
    /// Not everyone could read the symlink's target, so we do not read it.
    PrivateTarget "private-target" Warning,
    /// A file could not be read, for want of descriptors or memory, or through a fault or a denial.
    /// The daemon takes it to be as it last was, and tries again each second.
    ReadFailed "read-failed" Failure,
    /// The folder is on a read-only mount.
    ReadOnly "read-only" Failure,
    /// The config has changed since the daemon read it.
    ReloadNeeded "reload-needed" Warning,
    /// The file is missing, has the wrong mode, owner or label, has `rotate`, or lacks an edit of ours.
    RepairPending "repair-pending" Failure,
    /// Another domain of systemd-resolved's takes the name away from the pin, or its server answers
    /// first. Or programs ask the stub, and `DNSStubListener` has turned that off. Or the pin is in
    /// [`DNS=`](systemd-resolved.md#the-drop-in) under `DNSOverTLS=yes`.
    ResolvedBypassesPin "resolved-bypasses-pin" Failure,
    /// systemd-resolved gives up on its config at a file before our drop-in: only root can read it,
    /// or it has a broken `[header]` or a line that is not UTF-8.
    ResolvedConfigBroken "resolved-config-broken" Warning,
    /// No domain is set, and the pin [cannot be
    /// asked](systemd-resolved.md#which-names-reach-the-pin) about the names outside the host's
    /// domains.
    ResolvedNoDomain "resolved-no-domain" Warning,
    /// Lookups go to systemd-resolved, which lacks our settings or does not answer.
    ResolvedNotConfigured "resolved-not-configured" Failure,
    /// The pin is in [`DNS=`](systemd-resolved.md#the-drop-in), and resolved has left it for
    /// another server there. **A failure** for `status`.
    ResolvedStrays "resolved-strays" Warning,
    /// systemd-resolved has `DNSSEC=yes`, and so may reject the pin's answers.
    ResolvedValidates "resolved-validates" Warning,
    /// Nothing answers on the pinned address. **A failure** unless an earlier pin answers.
    ResolverDown "resolver-down" Warning,
    /// Not every user can read a file that lookups need, such as `/etc/hosts`, or enter its
    /// directory.
    RootOnlyFile "root-only-file" Warning,
    /// `rotate` is there because of `keep_rotate`.
    RotateKept "rotate-kept" Warning,
    /// `/run` is full, so a change in NetworkManager's DNS cannot reach us. It is a failure once its
    /// servers have changed.
    RunFull "run-full" Warning,
    /// The kernel or file system lacks `RENAME_EXCHANGE` or leases, so a racing write can be lost.
    SafeguardMissing "safeguard-missing" Warning,
    /// A `search` line breaks some reader: a comma, a `.`, a comment, a word that is no domain, or
    /// too many domains. Or it has lost a domain of NetworkManager's.
    SearchFaulty "search-faulty" Warning,
    /// A search domain answers for other names, or does not deny them, which matters with `ndots:5`.
    SearchHarmful "search-harmful" Warning,
    /// A server fails, is silent or is closed, or denies a name before a later one is asked.
    ServerFailing "server-failing" Warning,
    /// A server is past the third place.
    ServerIgnored "server-ignored" Warning,
    /// No server in use has the answer. One that NetworkManager, DHCP, resolvconf or an earlier text
    /// gave has it, and the file lacks that one.
    ServerMissing "server-missing" Warning,
    /// No query reaches a server: its interface is down, it has no route, or a firewall is in the way.
    ServerUnreachable "server-unreachable" Warning,
    /// A container on the host's network has a copy without the pin first, or one with a
    /// network of its own has only former upstreams.
    StaleContainer "stale-container" Failure,
    /// The state folder cannot be written. Repairs go on. It is a failure if a
    /// [list of upstreams](forwarding.md) is out of date.
    StateUnwritable "state-unwritable" Warning,
    /// `uninstall` has found another program's config that needs a file or a unit of ours.
    StillInUse "still-in-use" Warning,
    /// The file is right, but the disk has not taken it. We keep the old text beside it.
    SyncFailed "sync-failed" Warning,
    /// No upstream gives an answer, or there is none, and the pin cannot do without.
    UpstreamsDown "upstreams-down" Failure,
    /// The last writer named no server, so we have added NetworkManager's, or for a minute the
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
