//! NetworkManager: what it says on the bus, and what it keeps in files.

mod client;
pub mod drop_in;
pub mod files;

pub use client::Client;
use nix::sys::signal::Signal;
use resolvkeep_core::role::RcManager;

use super::{bus::Bus, process};

pub const SERVICE: &str = "org.freedesktop.NetworkManager";
pub const ROOT_PATH: &str = "/org/freedesktop/NetworkManager";
const DNS_PATH: &str = "/org/freedesktop/NetworkManager/DnsManager";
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
    fn rc_manager(&self) -> zbus::Result<String>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// Its name on the bus, which is new after each restart.
    pub owner: String,
    pub rc_manager: RcManager,
    pub is_connecting: bool,
    /// It has a connection that reaches beyond the host's own networks.
    pub is_connected: bool,
    /// Such as `1.42.4` or `1.18.8-2.el7_9`.
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reload {
    Config = 1,
    Dns = 2,
}

/// `Ok(None)` if it is not on the bus. Before 1.44 it is there a moment before its objects are.
pub async fn ask(bus: &Bus) -> zbus::Result<Option<View>> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(None);
    };
    let dns: DnsManagerProxy = bus.proxy(&owner).await?;
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    let rc_manager = RcManager::parse(&dns.rc_manager().await?);
    let state = manager.state().await?;
    let is_connecting = state == STATE_CONNECTING || manager.startup().await?;
    Ok(Some(View {
        owner,
        rc_manager,
        is_connecting,
        is_connected: state >= STATE_CONNECTED_SITE,
        version: manager.version().await?,
    }))
}

pub async fn reload(bus: &Bus, what: Reload) -> zbus::Result<()> {
    let owner = bus
        .owner(SERVICE)
        .await?
        .ok_or(zbus::Error::InterfaceNotFound)?;
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    manager.reload(what as u32).await
}

/// Makes it reload where the bus cannot: it never rejoins a restarted bus, and when hung it drops
/// a call whose caller has gone. Returns true if a running NetworkManager got the signal.
pub fn send_sighup() -> bool {
    let is_this_hosts = |&pid: &u32| {
        process::name(pid).is_some_and(|name| name == "NetworkManager")
            && process::is_roots(pid)
            && process::shares_our_network(pid)
    };
    let pid = process::all()
        .filter(is_this_hosts)
        .find(|&pid| process::identify(pid).is_some());
    let Some(pid) = pid else {
        return false;
    };
    let sent = process::signal(pid, Some(Signal::SIGHUP));
    if let Err(error) = sent {
        tracing::debug!("cannot send SIGHUP to NetworkManager (pid {pid}): {error}");
    }
    sent.is_ok()
}
