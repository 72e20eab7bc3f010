//! The host's addresses and routes, from the kernel. No privilege is needed.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::{
    AddressFamily, RouteNetlinkMessage,
    address::{AddressAttribute, AddressHeaderFlags, AddressMessage},
    route::{RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteType},
};
use netlink_sys::{Socket, SocketAddr, protocols::NETLINK_ROUTE};
use nix::libc;
use resolvkeep_openshift::node_ip::{Address, Condition, Network, Route};

use super::wake::{Cause, Waker};

pub fn read() -> io::Result<Network> {
    let mut network = Network::default();
    let mut keep = |message| match message {
        RouteNetlinkMessage::NewAddress(message) => network.addresses.extend(address(&message)),
        RouteNetlinkMessage::NewRoute(message) => network.routes.extend(routes(&message)),
        _ => {}
    };
    dump(RouteNetlinkMessage::GetAddress(AddressMessage::default()), &mut keep)?;
    dump(RouteNetlinkMessage::GetRoute(RouteMessage::default()), &mut keep)?;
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
    std::thread::Builder::new().name("netlink".into()).spawn(listen).map(drop)
}

fn dump(
    request: RouteNetlinkMessage,
    keep: &mut impl FnMut(RouteNetlinkMessage),
) -> io::Result<()> {
    let mut request = NetlinkMessage::from(request);
    request.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);
    let socket = Socket::new(NETLINK_ROUTE)?;
    socket.send_to(&bytes, &SocketAddr::new(0, 0), 0)?;
    loop {
        let (datagram, _) = socket.recv_from_full()?;
        let mut rest = datagram.as_slice();
        while let Some(length) = rest.first_chunk().map(|it| u32::from_ne_bytes(*it) as usize) {
            // One exotic route that the parser refuses must not hide the others.
            match NetlinkMessage::deserialize(rest).map(|message| message.payload) {
                Ok(NetlinkPayload::InnerMessage(message)) => keep(message),
                Ok(NetlinkPayload::Done(_)) => return Ok(()),
                Ok(NetlinkPayload::Error(error)) => return Err(error.to_io()),
                _ => {}
            }
            rest = rest.get(length.max(1).next_multiple_of(4)..).unwrap_or_default();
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
        (flags.contains(AddressHeaderFlags::Dadfailed), Condition::Duplicate),
        (flags.contains(AddressHeaderFlags::Deprecated), Condition::Deprecated),
        // For IPv6 this flag means "temporary".
        (flags.contains(AddressHeaderFlags::Secondary) && ip.is_ipv6(), Condition::Temporary),
        (flags.contains(AddressHeaderFlags::Tentative), Condition::Tentative),
    ];
    let link_name =
        || Some(nix::net::if_::if_indextoname(link).ok()?.to_string_lossy().into_owned());
    Some(Address {
        net: IpNet::new(ip, message.header.prefix_len).ok()?,
        link,
        label: label.or_else(link_name).unwrap_or_default(),
        condition: condition.into_iter().find(|it| it.0).map_or(Condition::Usable, |it| it.1),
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
                hops.extend(paths.iter().map(|it| (it.interface_index, gateway(&it.attributes))));
            }
            _ => {}
        }
    }
    let is_ordinary =
        header.table == RouteHeader::RT_TABLE_MAIN && header.kind == RouteType::Unicast;
    let destination =
        destination.and_then(|it| IpNet::new(it, header.destination_prefix_length).ok());
    let Some(destination) = destination.filter(|_| is_ordinary) else { return Vec::new() };
    hops.into_iter().map(|(link, gateway)| Route { destination, gateway, link, metric }).collect()
}

fn gateway(attributes: &[RouteAttribute]) -> Option<IpAddr> {
    attributes
        .iter()
        .find_map(|it| if let RouteAttribute::Gateway(it) = it { ip(it) } else { None })
}

fn ip(address: &RouteAddress) -> Option<IpAddr> {
    match *address {
        RouteAddress::Inet(ip) => Some(ip.into()),
        RouteAddress::Inet6(ip) => Some(ip.into()),
        _ => None,
    }
}
