//! systemd-resolved: whether lookups go to it, its drop-in, and what it says on the bus.

use std::{collections::BTreeMap, io, net::IpAddr, path::Path};

use resolvkeep_core::{
    nsswitch::HostsOrder,
    resolved::{Global, configured_servers},
};

use super::{
    bus::{Bus, Object},
    file,
    link::Link,
    skipped::Skipped,
    wake::Cause,
    watcher::Interest,
    writer,
};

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

/// `None` if it is not running, or does not answer. Asking never starts it.
pub async fn ask(bus: &Bus) -> Option<Global> {
    let owner = bus.owner(SERVICE).await.ok()??;
    let manager = Object {
        peer: &owner,
        path: "/org/freedesktop/resolve1",
        interface: "org.freedesktop.resolve1.Manager",
    };
    let servers: Vec<(i32, i32, Vec<u8>)> = bus.get(manager, "DNS").await.ok()?;
    let domains: Vec<(i32, String, bool)> = bus.get(manager, "Domains").await.ok()?;
    let address = |bytes: &[u8]| {
        let ipv4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
        ipv4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
    };
    let domain = |(_, name, routes_only): &(_, String, bool)| {
        format!("{}{name}", if *routes_only { "~" } else { "" })
    };
    // Global entries have link 0. Some versions give a loopback server the loopback link.
    // Older versions lack this property.
    let current: Option<(i32, i32, Vec<u8>)> = bus.get(manager, "CurrentDNSServer").await.ok();
    let first = servers
        .iter()
        .find(|it| it.0 <= 1)
        .and_then(|it| address(&it.2));
    let is_stuck =
        |current: &IpAddr| first.is_some_and(|first| first != *current && has_dns_listener(first));
    Some(Global {
        files_upstreams: Vec::new(),
        links_have_servers: servers.iter().any(|it| it.0 > 1),
        stuck_on: current.and_then(|it| address(&it.2)).filter(is_stuck),
        servers: servers
            .iter()
            .filter(|it| it.0 <= 1)
            .filter_map(|it| address(&it.2))
            .collect(),
        domains: domains.iter().filter(|it| it.0 == 0).map(domain).collect(),
    })
}

/// Read from the kernel's table, since the daemon's sandbox has no network.
fn has_dns_listener(address: IpAddr) -> bool {
    let octets = match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    let words = octets
        .as_chunks()
        .0
        .iter()
        .map(|&word| format!("{:08X}", u32::from_ne_bytes(word)));
    let wanted = words.collect::<String>();
    let tables = ["udp", "udp6"]
        .map(|it| std::fs::read_to_string(format!("/proc/net/{it}")).unwrap_or_default());
    let mut bound = tables
        .iter()
        .flat_map(|it| it.lines())
        .filter_map(|row| row.split_whitespace().nth(1)?.strip_suffix(":0035"));
    bound.any(|it| it == wanted || it.bytes().all(|digit| digit == b'0'))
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
