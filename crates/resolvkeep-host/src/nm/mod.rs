//! NetworkManager: what it says on the bus, and what it keeps in files.

pub mod connections;
pub(crate) mod device;
pub mod drop_in;
pub mod files;
pub mod leases;
mod next_start;

use nix::sys::signal::Signal;
use resolvkeep_core::{
    forwarding::{NmDns, NmEntry, ORDINARY_PRIORITY},
    nm_config::NmBuild,
    observed::nm::{Presence, Reload, Sighup, View},
    role::RcManager,
};
use zbus::{DeserializeDict, OwnedObjectPath, Type, as_variant};

use crate::{
    bus::{self, Bus},
    net::netlink,
    process,
};

pub const SERVICE: &str = "org.freedesktop.NetworkManager";
pub const ROOT_PATH: &str = "/org/freedesktop/NetworkManager";
pub const DNS_PATH: &str = "/org/freedesktop/NetworkManager/DnsManager";
const PROCESS_NAME: &str = "NetworkManager";
/// The values of `dns=` with which it tells a cache where each name belongs.
const MODES_WITH_A_CACHE: [&str; 3] = ["dnsmasq", "dnsconfd", "systemd-resolved"];
const STATE_CONNECTING: u32 = 40;
/// Only `NM_STATE_CONNECTED_GLOBAL` is higher.
const STATE_CONNECTED_SITE: u32 = 60;

#[zbus::proxy(
    interface = "org.freedesktop.NetworkManager",
    default_path = "/org/freedesktop/NetworkManager"
)]
trait Manager {
    fn reload(&self, flags: u32) -> zbus::Result<()>;

    #[zbus(property)]
    fn active_connections(&self) -> zbus::Result<Vec<OwnedObjectPath>>;

    #[zbus(property)]
    fn startup(&self) -> zbus::Result<bool>;

    #[zbus(property)]
    fn state(&self) -> zbus::Result<u32>;

    #[zbus(property)]
    fn version(&self) -> zbus::Result<String>;
}

#[zbus::proxy(
    interface = "org.freedesktop.NetworkManager.DnsManager",
    default_path = "/org/freedesktop/NetworkManager/DnsManager"
)]
trait DnsManager {
    #[zbus(property)]
    fn mode(&self) -> zbus::Result<String>;

    #[zbus(property)]
    fn rc_manager(&self) -> zbus::Result<String>;
}

#[zbus::proxy(
    interface = "org.freedesktop.DBus.Properties",
    default_path = "/org/freedesktop/NetworkManager/DnsManager"
)]
trait DnsProperties {}

/// One interface's part of `DnsManager.Configuration`. NetworkManager leaves out a key that has no value.
#[derive(DeserializeDict, Type)]
#[zbus(signature = "dict")]
struct DnsEntry {
    interface: Option<String>,
    vpn: Option<bool>,
    priority: Option<i32>,
    nameservers: Option<Vec<String>>,
    domains: Option<Vec<String>>,
}

/// `Ok(None)` if it is not on the bus. Before 1.44 it is there a moment before its objects are.
pub async fn ask(bus: &Bus) -> zbus::Result<Option<View>> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(None);
    };
    let dns: DnsManagerProxy = bus.proxy(&owner).await?;
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    let rc_manager = RcManager::parse(&dns.rc_manager().await?);
    let feeds_a_cache = MODES_WITH_A_CACHE.contains(&dns.mode().await?.as_str());
    let entries = dns_entries(bus, &owner, feeds_a_cache).await?;
    let state = manager.state().await?;
    let is_connecting = state == STATE_CONNECTING || manager.startup().await?;
    Ok(Some(View {
        owner,
        rc_manager,
        dns: NmDns::new(entries, feeds_a_cache),
        is_connecting,
        is_connected: state >= STATE_CONNECTED_SITE,
        version: manager.version().await?,
    }))
}

/// Each interface's servers, also those that a negative priority keeps out of the file.
pub async fn ask_for_servers(bus: &Bus) -> zbus::Result<Vec<NmEntry>> {
    match bus.owner(SERVICE).await? {
        Some(owner) => dns_configuration(bus, &owner).await,
        None => Ok(Vec::new()),
    }
}

/// `DnsManager.Configuration`, with the two things that it leaves out, wherever they can matter.
async fn dns_entries(bus: &Bus, owner: &str, feeds_a_cache: bool) -> zbus::Result<Vec<NmEntry>> {
    let mut entries = dns_configuration(bus, owner).await?;
    if feeds_a_cache {
        let with_default_route = netlink::interfaces_with_a_default_route()?;
        for entry in &mut entries {
            entry.has_default_route = with_default_route.contains(&entry.interface);
        }
    }
    if feeds_a_cache || entries.len() > 1 {
        let of_the_root = connections::servers_of_the_root(bus, owner).await?;
        for entry in &mut entries {
            entry.has_the_root_domain = entry.has_only_servers_among(&of_the_root);
        }
    }
    Ok(entries)
}

/// It grows with the number of devices, and is read at each change. So it is decoded straight from
/// the reply, where a proxy's property would be copied through a tree of variants twice.
async fn dns_configuration(bus: &Bus, owner: &str) -> zbus::Result<Vec<NmEntry>> {
    let properties: DnsPropertiesProxy = bus.proxy(owner).await?;
    let property = ("org.freedesktop.NetworkManager.DnsManager", "Configuration");
    let reply = properties
        .inner()
        .call_method("Get", &property)
        .await?
        .body();
    let entries: as_variant::Deserialize<Vec<DnsEntry>> = reply.deserialize()?;
    let plain = |entry: DnsEntry| NmEntry {
        interface: entry.interface.unwrap_or_default(),
        is_vpn: entry.vpn.unwrap_or_default(),
        priority: entry.priority.unwrap_or(ORDINARY_PRIORITY),
        nameservers: entry.nameservers.unwrap_or_default(),
        domains: entry.domains.unwrap_or_default(),
        ..NmEntry::default()
    };
    Ok(entries.0.into_iter().map(plain).collect())
}

/// Returns once the bus has passed on every call that NetworkManager had begun, since its reply
/// comes after those. If it is absent or hangs, there is nothing to wait for.
pub(crate) async fn catch_up(bus: &Bus) {
    let ask_anything = async {
        if let Some(owner) = bus.owner(SERVICE).await? {
            let manager: ManagerProxy = bus.proxy(&owner).await?;
            manager.version().await?;
        }
        zbus::Result::Ok(())
    };
    if let Err(error) = ask_anything.await {
        tracing::debug!("NetworkManager does not answer: {error}");
    }
}

/// Does nothing if it is not on the bus.
pub async fn reload(bus: &Bus, what: Reload) -> zbus::Result<()> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(());
    };
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    manager.reload(what as u32).await
}

/// Its version and tag, against which the `enable=` lines in its config are matched.
pub fn build(view: &View) -> NmBuild {
    // The unit's sandbox may keep us from its environment. The tag is then taken to be unset.
    let environment = process::find_service(PROCESS_NAME)
        .unwrap_or_default()
        .and_then(|pid| process::read(pid, "environ"))
        .unwrap_or_default();
    let tag = environment
        .split('\0')
        .find_map(|variable| variable.strip_prefix("NM_CONFIG_ENABLE_TAG="));
    NmBuild {
        version: Some(view.version.clone()),
        enable_tag: tag.map(String::from),
    }
}

/// By its process, whether or not it is on the bus.
pub fn is_running() -> std::io::Result<bool> {
    Ok(process::find_service(PROCESS_NAME)?.is_some())
}

/// Makes it reload where the bus cannot: it never rejoins a restarted bus, and when hung it drops
/// a call whose caller has gone.
pub fn send_sighup() -> Sighup {
    let pid = match process::find_service(PROCESS_NAME) {
        Ok(Some(pid)) => pid,
        Ok(None) => return Sighup::NotRunning,
        Err(error) => {
            tracing::debug!("cannot look for NetworkManager's process: {error}");
            return Sighup::TryAgain;
        }
    };
    if !process::has_handler(pid, Signal::SIGHUP) {
        return Sighup::TryAgain;
    }
    match process::signal(pid, Some(Signal::SIGHUP)) {
        Ok(()) => Sighup::Sent,
        Err(error) => {
            tracing::warn!("cannot send SIGHUP to NetworkManager (pid {pid}): {error}");
            Sighup::NotRunning
        }
    }
}

/// For a command, which asks once and keeps no connection.
pub fn presence() -> std::io::Result<Presence> {
    let answer = bus::block_on(async {
        match Bus::connect().await {
            Ok(bus) => ask(&bus).await,
            // A busy boot can keep the bus from answering, with NetworkManager behind it.
            Err(error) if bus::is_timeout(&error) || bus::is_shortage(&error) => Err(error),
            Err(error) => {
                tracing::debug!("no bus: {error}");
                Ok(None)
            }
        }
    })?;
    Ok(match answer {
        Ok(Some(view)) => Presence::Present(view),
        Ok(None) => Presence::Absent,
        Err(error) => {
            tracing::debug!("NetworkManager does not answer: {error}");
            Presence::Unresponsive {
                last_rc_manager: None,
            }
        }
    })
}
