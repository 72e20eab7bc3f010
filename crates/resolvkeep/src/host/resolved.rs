//! systemd-resolved: whether lookups go to it, its drop-in, and what it says on the bus.

use std::{collections::BTreeMap, io, net::IpAddr, path::Path};

use resolvkeep_core::{
    nsswitch::HostsOrder,
    resolved::{Global, configured_servers},
};

use super::{bus::Bus, file, link::Link, skipped::Skipped, wake::Cause, watcher::Interest, writer};

pub const UNIT: &str = "systemd-resolved.service";
pub const DROP_IN: &str = "/run/systemd/resolved.conf.d/90-resolvkeep.conf";
/// The servers that resolved forwards to.
pub const UPLINKS: &str = "/run/systemd/resolve/resolv.conf";
pub const NSSWITCH_CONF: &str = "/etc/nsswitch.conf";
const SERVICE: &str = "org.freedesktop.resolve1";
const MAIN_CONFIG: &str = "/etc/systemd/resolved.conf";
const CONFIG_FOLDERS: [&str; 3] = [
    "/usr/lib/systemd/resolved.conf.d",
    "/run/systemd/resolved.conf.d",
    "/etc/systemd/resolved.conf.d",
];
const FILES: [&str; 3] = [
    "run/systemd/resolve/stub-resolv.conf",
    "run/systemd/resolve/resolv.conf",
    "lib/systemd/resolv.conf",
];
/// Any of these shows that resolved is enabled or running.
const SIGNS: [&str; 4] = [
    "/etc/systemd/system/dbus-org.freedesktop.resolve1.service",
    "/etc/systemd/system/sysinit.target.wants/systemd-resolved.service",
    "/etc/systemd/system/multi-user.target.wants/systemd-resolved.service",
    "/run/systemd/units/invocation:systemd-resolved.service",
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Presence {
    pub is_enabled: bool,
    /// glibc asks it whatever resolv.conf says.
    pub is_in_nsswitch: bool,
}

impl Presence {
    pub fn read(skipped: &mut Skipped) -> Self {
        let is_masked = Path::new("/etc/systemd/system")
            .join(UNIT)
            .read_link()
            .is_ok_and(|it| it == *"/dev/null");
        let is_enabled = !is_masked
            && SIGNS
                .iter()
                .any(|sign| Path::new(sign).symlink_metadata().is_ok());
        Self {
            is_enabled,
            is_in_nsswitch: is_enabled && hosts_order(skipped).asks_resolved_first(),
        }
    }

    pub fn owns(self, link: &Link) -> bool {
        // By their ends, since a step cannot be made canonical before resolved has made its folder.
        self.is_enabled
            && link
                .steps
                .iter()
                .any(|step| FILES.iter().any(|file| step.ends_with(file)))
    }
}

pub fn hosts_order(skipped: &mut Skipped) -> HostsOrder {
    HostsOrder::parse(&skipped.read(Path::new(NSSWITCH_CONF)).unwrap_or_default())
}

pub fn interests() -> impl Iterator<Item = Interest> {
    let files = SIGNS
        .into_iter()
        .chain([UPLINKS, NSSWITCH_CONF, MAIN_CONFIG]);
    let folders = CONFIG_FOLDERS[1..]
        .iter()
        .map(|folder| Interest::inside(folder, Cause::Resolved));
    files
        .map(|path| Interest::at(path, Cause::Resolved))
        .chain(folders)
}

#[zbus::proxy(
    interface = "org.freedesktop.resolve1.Manager",
    default_path = "/org/freedesktop/resolve1"
)]
trait Manager {
    #[zbus(property, name = "CurrentDNSServer")]
    fn current_dns_server(&self) -> zbus::Result<DnsServer>;

    #[zbus(property, name = "DNS")]
    fn dns(&self) -> zbus::Result<Vec<DnsServer>>;

    #[zbus(property)]
    fn domains(&self) -> zbus::Result<Vec<Domain>>;
}

/// The interface index of an entry that belongs to no interface.
const GLOBAL: i32 = 0;
const LOOPBACK: i32 = 1;

#[derive(serde::Deserialize, zbus::Type)]
struct DnsServer {
    ifindex: i32,
    _family: i32,
    octets: Vec<u8>,
}

impl DnsServer {
    /// Some versions of resolved list a global server on 127.0.0.1 under the loopback interface.
    fn is_global(&self) -> bool {
        self.ifindex <= LOOPBACK
    }

    fn address(&self) -> Option<IpAddr> {
        let octets = self.octets.as_slice();
        let ipv4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
        ipv4.or(<[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
    }
}

#[derive(serde::Deserialize, zbus::Type)]
struct Domain {
    ifindex: i32,
    name: String,
    only_routes: bool,
}

impl Domain {
    /// As in `Domains=`.
    fn spelling(&self) -> String {
        let prefix = if self.only_routes { "~" } else { "" };
        format!("{prefix}{}", self.name)
    }
}

/// `None` if it is not running, or does not answer. Asking never starts it.
pub async fn ask(bus: &Bus) -> Option<Global> {
    match try_to_ask(bus).await {
        Ok(global) => global,
        Err(error) => {
            tracing::debug!("systemd-resolved does not answer: {error}");
            None
        }
    }
}

async fn try_to_ask(bus: &Bus) -> zbus::Result<Option<Global>> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(None);
    };
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    let all_servers = manager.dns().await?;
    let all_domains = manager.domains().await?;
    let current = match manager.current_dns_server().await {
        Ok(server) => server.address(),
        // Older versions lack this property.
        Err(error) => {
            tracing::debug!("systemd-resolved does not name its current server: {error}");
            None
        }
    };
    let servers: Vec<_> = all_servers
        .iter()
        .filter(|server| server.is_global())
        .filter_map(DnsServer::address)
        .collect();
    let domains = all_domains.iter().filter(|domain| domain.ifindex == GLOBAL);
    // While nothing listens on the first server, resolved is right to use a later one.
    let is_stuck = |current: &IpAddr| {
        let first = servers.first();
        first.is_some_and(|first| first != current && has_dns_listener(*first))
    };
    Ok(Some(Global {
        files_upstreams: Vec::new(),
        links_have_servers: !all_servers.iter().all(DnsServer::is_global),
        stuck_on: current.filter(is_stuck),
        domains: domains.map(Domain::spelling).collect(),
        servers,
    }))
}

/// Read from the kernel's tables, since the daemon's sandbox has no network.
fn has_dns_listener(address: IpAddr) -> bool {
    const PORT_53: &str = ":0035";
    let octets = match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    // The kernel prints an address as 32-bit words in the host's byte order.
    let (words, _) = octets.as_chunks();
    let wanted: String = words
        .iter()
        .map(|&word| format!("{:08X}", u32::from_ne_bytes(word)))
        .collect();
    for path in ["/proc/net/udp", "/proc/net/udp6"] {
        let table = match std::fs::read_to_string(path) {
            Ok(table) => table,
            Err(error) => {
                tracing::debug!("cannot read {path}: {error}");
                continue;
            }
        };
        let mut bound = table
            .lines()
            .filter_map(|row| row.split_whitespace().nth(1)?.strip_suffix(PORT_53));
        if bound.any(|local| local == wanted || local.bytes().all(|digit| digit == b'0')) {
            return true;
        }
    }
    false
}

/// The text that our drop-in should have. It never leaves resolved with only the pins to ask.
pub fn drop_in_text(wanted: &Global, links_lack_servers: bool, skipped: &mut Skipped) -> String {
    let by_name: BTreeMap<_, _> = (CONFIG_FOLDERS.iter())
        .flat_map(|folder| skipped.list(Path::new(folder)))
        .map(|path| (path.file_name().map(ToOwned::to_owned), path))
        .collect();
    let before_ours = by_name.values().filter(|path| {
        path.extension().is_some_and(|it| it == "conf")
            && path.file_name() < Path::new(DROP_IN).file_name()
    });
    let paths = [Path::new(MAIN_CONFIG)]
        .into_iter()
        .chain(before_ours.map(AsRef::as_ref));
    let admins = configured_servers(paths.filter_map(|path| skipped.read(path)));
    wanted.drop_in(if admins.is_empty() && links_lack_servers {
        &wanted.files_upstreams
    } else {
        &admins
    })
}

pub fn read_drop_in() -> Option<String> {
    String::from_utf8(file::read(Path::new(DROP_IN)).ok()?).ok()
}

/// `None` removes it. Says whether anything changed.
pub fn set_drop_in(text: Option<&str>) -> io::Result<bool> {
    writer::publish_or_remove(Path::new(DROP_IN), text.map(str::as_bytes))
}
