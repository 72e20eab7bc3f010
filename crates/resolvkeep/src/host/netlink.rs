//! The host's addresses and routes, from the kernel. No privilege is needed.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;
use netlink_packet_core::{
    Emitable, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR, NetlinkBuffer, NetlinkHeader,
    Parseable,
};
use netlink_packet_route::{
    AddressFamily,
    address::{AddressAttribute, AddressHeaderFlags, AddressMessage},
    route::{RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteType},
};
use netlink_sys::{Socket, SocketAddr, protocols::NETLINK_ROUTE};
use nix::libc;
use resolvkeep_openshift::node_ip::{Address, Condition, Network, Route};

use super::wake::{Cause, Waker};

pub fn read() -> io::Result<Network> {
    let mut network = Network::default();
    // One exotic entry that the parser refuses must not hide the others.
    dump(libc::RTM_GETADDR, &AddressMessage::default(), |payload| {
        network.addresses.extend(
            AddressMessage::parse(payload)
                .ok()
                .as_ref()
                .and_then(address),
        );
    })?;
    dump(libc::RTM_GETROUTE, &RouteMessage::default(), |payload| {
        network
            .routes
            .extend(RouteMessage::parse(payload).iter().flat_map(routes));
    })?;
    Ok(network)
}

/// Wakes the loop at each change of an address or a route, from now on.
pub fn watch(waker: Waker) -> io::Result<()> {
    let groups = libc::RTMGRP_IPV4_IFADDR
        | libc::RTMGRP_IPV6_IFADDR
        | libc::RTMGRP_IPV4_ROUTE
        | libc::RTMGRP_IPV6_ROUTE;
    let mut socket = Socket::new(NETLINK_ROUTE)?;
    socket.bind(&SocketAddr::new(0, groups as u32))?;
    let listen = move || {
        // An overflow is also news.
        let is_news =
            |error: io::Error| matches!(error.raw_os_error(), Some(libc::ENOBUFS | libc::EINTR));
        while socket.recv_from_full().err().is_none_or(is_news) {
            waker.wake(Cause::Addresses);
        }
    };
    std::thread::Builder::new()
        .name("netlink".into())
        .spawn(listen)
        .map(drop)
}

/// Frames the messages itself, since the crate's type for any message would add 300 KB of parsers.
fn dump(kind: u16, query: &impl Emitable, mut keep: impl FnMut(&[u8])) -> io::Result<()> {
    let mut header = NetlinkHeader::default();
    let header_size = header.buffer_len();
    let mut request = vec![0; header_size + query.buffer_len()];
    (header.length, header.message_type, header.flags) =
        (request.len() as u32, kind, NLM_F_REQUEST | NLM_F_DUMP);
    header.emit(&mut request);
    query.emit(&mut request[header_size..]);
    let socket = Socket::new(NETLINK_ROUTE)?;
    socket.send_to(&request, &SocketAddr::new(0, 0), 0)?;
    loop {
        let (datagram, _) = socket.recv_from_full()?;
        let mut rest = datagram.as_slice();
        while let Ok(message) = NetlinkBuffer::new_checked(rest) {
            match message.message_type() {
                NLMSG_DONE => return Ok(()),
                NLMSG_ERROR => return Err(io::Error::other("the kernel refused the request")),
                _ => keep(message.payload()),
            }
            rest = rest
                .get((message.length() as usize).next_multiple_of(4)..)
                .unwrap_or_default();
        }
    }
}

fn address(message: &AddressMessage) -> Option<Address> {
    let (mut ip, mut label) = (None, None);
    for attribute in &message.attributes {
        match attribute {
            // On a point-to-point link, `Address` is the peer's.
            AddressAttribute::Local(local) => ip = Some(*local),
            AddressAttribute::Address(address) => ip = ip.or(Some(*address)),
            AddressAttribute::Label(text) => label = Some(text.clone()),
            _ => {}
        }
    }
    let (ip, link, flags) = (ip?, message.header.index, message.header.flags);
    let condition = [
        (
            flags.contains(AddressHeaderFlags::Dadfailed),
            Condition::Duplicate,
        ),
        (
            flags.contains(AddressHeaderFlags::Deprecated),
            Condition::Deprecated,
        ),
        // For IPv6 this flag means "temporary".
        (
            flags.contains(AddressHeaderFlags::Secondary) && ip.is_ipv6(),
            Condition::Temporary,
        ),
        (
            flags.contains(AddressHeaderFlags::Tentative),
            Condition::Tentative,
        ),
    ];
    let interface_name = || {
        Some(
            nix::net::if_::if_indextoname(link)
                .ok()?
                .to_string_lossy()
                .into_owned(),
        )
    };
    Some(Address {
        net: IpNet::new(ip, message.header.prefix_len).ok()?,
        link,
        label: label.or_else(interface_name).unwrap_or_default(),
        condition: condition
            .into_iter()
            .find(|row| row.0)
            .map_or(Condition::Usable, |row| row.1),
    })
}

/// One for each next hop of an ordinary route in the main table.
fn routes(message: &RouteMessage) -> Vec<Route> {
    let header = &message.header;
    let mut destination = match header.address_family {
        AddressFamily::Inet => Some(IpAddr::from(Ipv4Addr::UNSPECIFIED)),
        AddressFamily::Inet6 => Some(Ipv6Addr::UNSPECIFIED.into()),
        _ => None,
    };
    let (mut hops, mut metric) = (Vec::new(), 0);
    for attribute in &message.attributes {
        match attribute {
            RouteAttribute::Destination(address) => destination = ip(address),
            RouteAttribute::Priority(priority) => metric = *priority,
            RouteAttribute::Oif(link) => hops.push((*link, gateway(&message.attributes))),
            RouteAttribute::MultiPath(paths) => {
                hops.extend(
                    paths
                        .iter()
                        .map(|path| (path.interface_index, gateway(&path.attributes))),
                );
            }
            _ => {}
        }
    }
    let is_ordinary =
        header.table == RouteHeader::RT_TABLE_MAIN && header.kind == RouteType::Unicast;
    let destination =
        destination.and_then(|address| IpNet::new(address, header.destination_prefix_length).ok());
    let Some(destination) = destination.filter(|_| is_ordinary) else {
        return Vec::new();
    };
    hops.into_iter()
        .map(|(link, gateway)| Route {
            destination,
            gateway,
            link,
            metric,
        })
        .collect()
}

fn gateway(attributes: &[RouteAttribute]) -> Option<IpAddr> {
    attributes.iter().find_map(|attribute| {
        if let RouteAttribute::Gateway(address) = attribute {
            ip(address)
        } else {
            None
        }
    })
}

fn ip(address: &RouteAddress) -> Option<IpAddr> {
    match *address {
        RouteAddress::Inet(ip) => Some(ip.into()),
        RouteAddress::Inet6(ip) => Some(ip.into()),
        _ => None,
    }
}
