//! NetworkManager's active connections, for what `DnsManager.Configuration` leaves out.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use zbus::{ObjectPath, OwnedObjectPath};

use super::{ManagerProxy, SERVICE};
use crate::bus::Bus;

/// Each costs four calls at every change, and a host may have thousands. NetworkManager lists the
/// newest first, and a VPN comes up after the connections below it.
const MOST_CONNECTIONS: usize = 16;

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.Connection.Active")]
pub(super) trait ActiveConnection {
    #[zbus(property)]
    fn id(&self) -> zbus::Result<String>;

    #[zbus(property)]
    fn dhcp4_config(&self) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property)]
    fn dhcp6_config(&self) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property)]
    fn ip4_config(&self) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property)]
    fn ip6_config(&self) -> zbus::Result<OwnedObjectPath>;
}

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.IP4Config")]
trait Ip4Config {
    #[zbus(property)]
    fn searches(&self) -> zbus::Result<Vec<String>>;

    /// In network byte order.
    #[zbus(property)]
    fn nameservers(&self) -> zbus::Result<Vec<u32>>;
}

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.IP6Config")]
trait Ip6Config {
    #[zbus(property)]
    fn searches(&self) -> zbus::Result<Vec<String>>;

    #[zbus(property)]
    fn nameservers(&self) -> zbus::Result<Vec<Vec<u8>>>;
}

/// Says by its search list whether a connection counts.
type Choice = fn(&[String]) -> bool;

pub(super) async fn active(
    bus: &Bus,
    owner: &str,
) -> zbus::Result<Vec<ActiveConnectionProxy<'static>>> {
    let manager: ManagerProxy = bus.proxy(owner).await?;
    let paths = manager.active_connections().await?;
    let mut connections = Vec::new();
    for path in paths.iter().take(MOST_CONNECTIONS) {
        connections.push(bus.proxy_at(owner, path).await?);
    }
    Ok(connections)
}

/// Also those that a global DNS section keeps out of use.
pub async fn all_servers(bus: &Bus) -> zbus::Result<HashSet<IpAddr>> {
    match bus.owner(SERVICE).await? {
        Some(owner) => servers(bus, &owner, |_| true).await,
        None => Ok(HashSet::new()),
    }
}

/// Those of the connections that have the routing domain `~.`.
pub(super) async fn servers_of_the_root(bus: &Bus, owner: &str) -> zbus::Result<HashSet<IpAddr>> {
    servers(bus, owner, has_the_root).await
}

async fn servers(bus: &Bus, owner: &str, counts: Choice) -> zbus::Result<HashSet<IpAddr>> {
    let mut servers = HashSet::new();
    for connection in active(bus, owner).await? {
        let ipv4 = ipv4_servers(bus, owner, &connection, counts).await;
        servers.extend(unless_gone(ipv4)?);
        let ipv6 = ipv6_servers(bus, owner, &connection, counts).await;
        servers.extend(unless_gone(ipv6)?);
    }
    Ok(servers)
}

async fn ipv4_servers(
    bus: &Bus,
    owner: &str,
    connection: &ActiveConnectionProxy<'_>,
    counts: Choice,
) -> zbus::Result<Vec<IpAddr>> {
    let path = connection.ip4_config().await?;
    let config: Ip4ConfigProxy = bus.proxy_at(owner, &path).await?;
    if is_no_object(&path) || !counts(&config.searches().await?) {
        return Ok(Vec::new());
    }
    let numbers = config.nameservers().await?.into_iter();
    let address = |number: u32| Ipv4Addr::from(number.to_ne_bytes()).into();
    Ok(numbers.map(address).collect())
}

async fn ipv6_servers(
    bus: &Bus,
    owner: &str,
    connection: &ActiveConnectionProxy<'_>,
    counts: Choice,
) -> zbus::Result<Vec<IpAddr>> {
    let path = connection.ip6_config().await?;
    let config: Ip6ConfigProxy = bus.proxy_at(owner, &path).await?;
    if is_no_object(&path) || !counts(&config.searches().await?) {
        return Ok(Vec::new());
    }
    let addresses = config.nameservers().await?.into_iter();
    let octets = addresses.filter_map(|bytes| <[u8; 16]>::try_from(bytes).ok());
    Ok(octets.map(|octets| Ipv6Addr::from(octets).into()).collect())
}

fn is_no_object(path: &ObjectPath) -> bool {
    path.as_str() == "/"
}

/// NetworkManager drops the dot of `~.`.
fn has_the_root(searches: &[String]) -> bool {
    searches.iter().any(|word| word == "~" || word == "~.")
}

/// A connection may end between two calls. A signal then has us ask again.
fn unless_gone(answer: zbus::Result<Vec<IpAddr>>) -> zbus::Result<Vec<IpAddr>> {
    match answer {
        Err(zbus::Error::MethodError(..) | zbus::Error::FDO(_)) => Ok(Vec::new()),
        answer => answer,
    }
}
