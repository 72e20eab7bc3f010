//! NetworkManager: what it says on the bus, and what it keeps in files.

mod client;
pub mod drop_in;
pub mod files;

pub use client::Client;
use nix::sys::signal::Signal;
use resolvkeep_core::role::RcManager;

use super::{
    bus::{Bus, Object},
    process,
};

pub const SERVICE: &str = "org.freedesktop.NetworkManager";
pub const ROOT_PATH: &str = "/org/freedesktop/NetworkManager";
const DNS_PATH: &str = "/org/freedesktop/NetworkManager/DnsManager";
const DNS_INTERFACE: &str = "org.freedesktop.NetworkManager.DnsManager";
const STATE_CONNECTING: u32 = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// Its name on the bus, which is new after each restart.
    pub owner: String,
    pub rc_manager: RcManager,
    pub is_connecting: bool,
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
    let dns = Object {
        peer: &owner,
        path: DNS_PATH,
        interface: DNS_INTERFACE,
    };
    let rc_manager = RcManager::parse(&bus.get::<String>(dns, "RcManager").await?);
    let is_connecting = bus.get::<u32>(root(&owner), "State").await? == STATE_CONNECTING
        || bus.get(root(&owner), "Startup").await?;
    Ok(Some(View {
        owner,
        rc_manager,
        is_connecting,
    }))
}

pub async fn reload(bus: &Bus, what: Reload) -> zbus::Result<()> {
    let owner = bus
        .owner(SERVICE)
        .await?
        .ok_or(zbus::Error::InterfaceNotFound)?;
    bus.call(root(&owner), "Reload", &(what as u32)).await
}

/// Makes it reload where the bus cannot: it never rejoins a restarted bus, and when hung it drops
/// a call whose caller has gone. Says whether it was running.
pub fn send_sighup() -> bool {
    let is_this_hosts = |&pid: &u32| {
        process::name(pid).is_some_and(|name| name == "NetworkManager")
            && process::is_roots(pid)
            && process::shares_our_network(pid)
    };
    let pid = process::all()
        .filter(is_this_hosts)
        .find(|&pid| process::identify(pid).is_some());
    pid.is_some_and(|pid| process::signal(pid, Some(Signal::SIGHUP)).is_ok())
}

fn root(owner: &str) -> Object<'_> {
    Object {
        peer: owner,
        path: ROOT_PATH,
        interface: SERVICE,
    }
}
