//! The route that the kernel would take to one address, with its rules and all its tables.

use std::{io, net::IpAddr};

use netlink_packet_core::{NetlinkMessage, NetlinkPayload};
use netlink_packet_route::{
    AddressFamily, RouteNetlinkMessage,
    route::{RouteAddress, RouteAttribute, RouteMessage},
};
use netlink_sys::{Socket, protocols::NETLINK_ROUTE};

use super::{convert::gateway, request::send};

/// The interface's number and any gateway, or `None` if there is no route.
pub fn route_to(address: IpAddr) -> io::Result<Option<(u32, Option<IpAddr>)>> {
    let (family, length, destination) = match address {
        IpAddr::V4(address) => (AddressFamily::Inet, 32, RouteAddress::Inet(address)),
        IpAddr::V6(address) => (AddressFamily::Inet6, 128, RouteAddress::Inet6(address)),
    };
    let mut query = RouteMessage::default();
    query.header.address_family = family;
    query.header.destination_prefix_length = length;
    query.attributes = vec![RouteAttribute::Destination(destination)];

    let socket = Socket::new(NETLINK_ROUTE)?;
    send(&socket, RouteNetlinkMessage::GetRoute(query), 0)?;
    let (datagram, _) = socket.recv_from_full()?;
    let reply = NetlinkMessage::deserialize(&datagram).map_err(io::Error::other)?;
    let NetlinkPayload::InnerMessage(RouteNetlinkMessage::NewRoute(route)) = reply.payload else {
        return Ok(None);
    };
    let interface = route
        .attributes
        .iter()
        .find_map(|attribute| match attribute {
            RouteAttribute::Oif(number) => Some(*number),
            _ => None,
        });
    Ok(interface.map(|number| (number, gateway(&route.attributes))))
}
