//! systemd-resolved: whether lookups go to it, its config, and our interface and drop-in.

mod client;
mod config;
mod drop_in;
mod interface;
mod listeners;
mod proxies;

use std::{
    io,
    path::{Path, PathBuf},
};

use resolvkeep_core::{
    observed::{Cause, ResolvedFiles},
    resolved::ResolvedChange,
    settings::Settings,
};

use self::drop_in::WITHDRAWN;
use crate::{file::reader::Reader, net::node_ip, nss, watch::Interest};

pub use client::{ask, ask_policy};
pub use config::{any_file_for_root_alone, file_that_sets, files as config_files};
pub use drop_in::DROP_IN;
pub use interface::set_up as set_up_interface;

pub const UNIT: &str = "systemd-resolved.service";
/// The servers that resolved forwards to.
pub const UPLINKS: &str = "/run/systemd/resolve/resolv.conf";
/// A change of `DNSOverTLS=` raises no signal, but resolved or networkd writes in one of these.
const RUNTIME_DIRECTORIES: [&str; 3] = [
    "/run/systemd/resolve",
    "/run/systemd/resolve/netif",
    "/run/systemd/netif/links",
];
const FILES: [&str; 3] = [
    "run/systemd/resolve/stub-resolv.conf",
    "run/systemd/resolve/resolv.conf",
    "lib/systemd/resolv.conf",
];
/// Any of these shows that resolved is enabled or running.
const ENABLED_MARKERS: [&str; 4] = [
    "/etc/systemd/system/dbus-org.freedesktop.resolve1.service",
    "/etc/systemd/system/sysinit.target.wants/systemd-resolved.service",
    "/etc/systemd/system/multi-user.target.wants/systemd-resolved.service",
    "/run/systemd/units/invocation:systemd-resolved.service",
];

pub fn change(change: &ResolvedChange) -> io::Result<()> {
    match change {
        ResolvedChange::WriteDropIn(text) => drop_in::write(text),
        ResolvedChange::WithdrawDropIn => drop_in::withdraw(),
        ResolvedChange::ForgetDropIn => drop_in::forget(),
        ResolvedChange::RemoveInterface => interface::remove(),
    }
}

pub fn read_files(settings: &Settings, reader: &mut Reader) -> ResolvedFiles {
    // One that we cannot read is there all the same, for a release to take out.
    let drop_in = reader
        .read(Path::new(DROP_IN))
        .or_else(|| Path::new(DROP_IN).is_file().then(Vec::new))
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let is_withdrawn = reader.exists(Path::new(WITHDRAWN));
    let has_our_interface = interface::exists();
    let is_enabled = is_enabled(reader);
    if !is_enabled {
        return ResolvedFiles {
            drop_in,
            is_withdrawn,
            has_our_interface,
            ..ResolvedFiles::default()
        };
    }
    let names_a_domain = !settings.search.is_empty() || !settings.route_domains.is_empty();
    let (admins_servers, config_obstacle) = config::admins_servers(reader);
    let hosts_order = nss::hosts_order(reader, is_enabled);
    let is_in_nsswitch = if reader.is_unknown(Path::new(nss::NSSWITCH_CONF)) {
        // The file cannot be read. An earlier daemon left something only if lookups go to resolved.
        drop_in.is_some() || has_our_interface
    } else {
        hosts_order.asks_resolved_first()
    };
    ResolvedFiles {
        is_enabled,
        is_in_nsswitch,
        uplinks: reader.read(Path::new(UPLINKS)).unwrap_or_default(),
        drop_in,
        is_withdrawn,
        has_our_interface,
        sets_servers_or_domains: config::sets_servers_or_domains(reader),
        pins_forwarding: crate::local_resolver::forwarding(),
        admins_servers,
        config_obstacle,
        cluster_domain: if names_a_domain {
            None
        } else {
            node_ip::cluster_domain(&settings.node_ip, reader)
        },
    }
}

fn is_enabled(reader: &mut Reader) -> bool {
    let mask = Path::new("/etc/systemd/system").join(UNIT).read_link();
    let is_masked = mask.is_ok_and(|target| target == Path::new("/dev/null"));
    !is_masked
        && ENABLED_MARKERS
            .iter()
            .any(|path| reader.exists(Path::new(path)))
}

/// Returns true if any path is one of resolved's own resolv.conf files. It compares only their
/// ends, since resolved may not have made its directory yet.
pub fn is_own_file_among(paths: &[PathBuf]) -> bool {
    paths
        .iter()
        .any(|path| FILES.iter().any(|file| path.ends_with(file)))
}

pub fn interests() -> impl Iterator<Item = Interest> {
    let files = ENABLED_MARKERS.into_iter().chain([nss::NSSWITCH_CONF]);
    files
        .map(|path| Interest::at(path, Cause::Resolved))
        .chain(RUNTIME_DIRECTORIES.map(|path| Interest::inside(path, Cause::Resolved)))
        .chain(config::interests())
}
