//! What the kernel knows of the way to a server.

use std::{collections::BTreeMap, fs, io, net::IpAddr};

use ipnet::IpNet;
use nix::{
    ifaddrs::getifaddrs,
    net::if_::{InterfaceFlags, if_indextoname},
    sys::socket::SockaddrStorage,
};
use resolvkeep_core::text::Server;

use super::netlink;

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub name: String,
    pub is_up: bool,
    pub has_carrier: bool,
    /// Its addresses, but for the link-local ones of IPv6.
    pub subnets: Vec<IpNet>,
    /// In bytes. A spare port that was never plugged in has none.
    pub received: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Way {
    pub interface: String,
    pub gateway: Option<IpAddr>,
    /// We have asked the link for the gateway, or else for the server, and nobody has answered.
    pub is_next_hop_absent: bool,
    /// It leaves by the gateway of an interface with a default route.
    pub leads_outside: bool,
}

/// All but the loopback interface.
pub fn interfaces() -> io::Result<Vec<Interface>> {
    let traffic = procfs::net::dev_status().unwrap_or_default();
    let mut interfaces = BTreeMap::new();
    for entry in getifaddrs()?.filter(|entry| !entry.flags.contains(InterfaceFlags::IFF_LOOPBACK)) {
        // An address may have a label, such as `eth0:1`.
        let name = entry.interface_name.split(':').next().unwrap_or_default();
        let interface = interfaces.entry(name.to_owned()).or_insert(Interface {
            name: name.into(),
            is_up: entry.flags.contains(InterfaceFlags::IFF_UP),
            has_carrier: entry.flags.contains(InterfaceFlags::IFF_LOWER_UP),
            subnets: Vec::new(),
            received: traffic.get(name).map_or(0, |device| device.recv_bytes),
        });
        if let (Some(address), Some(mask)) = (ip(entry.address), ip(entry.netmask))
            && !matches!(address, IpAddr::V6(address) if address.is_unicast_link_local())
        {
            interface.subnets.extend(IpNet::with_netmask(address, mask));
        }
    }
    Ok(interfaces.into_values().collect())
}

fn ip(address: Option<SockaddrStorage>) -> Option<IpAddr> {
    let address = address?;
    let ipv4 = address.as_sockaddr_in().map(|socket| socket.ip().into());
    ipv4.or(address.as_sockaddr_in6().map(|socket| socket.ip().into()))
}

/// `None` if there is no route.
pub fn way_to(server: &Server) -> io::Result<Option<Way>> {
    let address = server.address.to_canonical();
    let route = match server.zone.as_slice() {
        [] => netlink::route_to(address)?,
        _ => interface_number(server).map(|number| (number, None)),
    };
    let Some((Ok(interface), gateway)) = route.map(|(number, via)| (if_indextoname(number), via))
    else {
        return Ok(None);
    };
    let interface = interface.to_string_lossy().into_owned();
    Ok(Some(Way {
        is_next_hop_absent: is_unanswered(gateway.unwrap_or(address), &interface),
        leads_outside: gateway.is_some()
            && netlink::interfaces_with_a_default_route()?.contains(&interface),
        interface,
        gateway,
    }))
}

/// A link-local server's interface may be given by its name or by its number.
pub fn interface_number(server: &Server) -> Option<u32> {
    let by_number = || str::from_utf8(&server.zone).ok()?.parse().ok();
    let by_name = nix::net::if_::if_nametoindex(server.zone.as_slice());
    by_name.ok().or_else(by_number)
}

/// The kernel shows this for IPv4 alone.
fn is_unanswered(neighbour: IpAddr, interface: &str) -> bool {
    let (table, neighbour) = (fs::read_to_string("/proc/net/arp"), neighbour.to_string());
    table.unwrap_or_default().lines().any(|line| {
        let words: Vec<_> = line.split_whitespace().collect();
        matches!(words[..], [address, _, "0x0", _, _, device] if address == neighbour && device == interface)
    })
}
