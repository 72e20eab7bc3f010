//! A pair of virtual interfaces that carries no traffic. Each change is harmless to repeat.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
};

use netlink_packet_core::NLM_F_CREATE;
use netlink_packet_route::{
    AddressFamily, RouteNetlinkMessage,
    address::{AddressAttribute, AddressFlags, AddressMessage, AddressScope},
    link::{
        AfSpecInet6, AfSpecUnspec, In6AddrGenMode, InfoData, InfoKind, InfoVeth, LinkAttribute,
        LinkFlags, LinkInfo, LinkMessage,
    },
    route::{RouteAddress, RouteAttribute, RouteMessage, RouteProtocol, RouteScope, RouteType},
};
use nix::{errno::Errno, net::if_::if_nametoindex};

use super::request::change;

pub fn index(name: &str) -> io::Result<Option<u32>> {
    match if_nametoindex(name) {
        Err(Errno::ENODEV) => Ok(None),
        index => Ok(Some(index?)),
    }
}

/// Both ends are down at first.
pub fn create(name: &str, peer: &str) -> io::Result<()> {
    if index(name)?.is_some() {
        return Ok(());
    }
    let mut message = named(name);
    message.attributes.push(LinkAttribute::LinkInfo(vec![
        LinkInfo::Kind(InfoKind::Veth),
        LinkInfo::Data(InfoData::Veth(InfoVeth::Peer(named(peer)))),
    ]));
    change(RouteNetlinkMessage::NewLink(message), NLM_F_CREATE)
}

/// The peer goes with it.
pub fn remove(name: &str) -> io::Result<()> {
    let removed = change(RouteNetlinkMessage::DelLink(named(name)), 0);
    unless(&[Errno::ENODEV], removed)
}

/// Without ARP, multicast or a link-local address, it sends nothing. Returns its index.
pub fn bring_up(name: &str) -> io::Result<u32> {
    let mut message = named(name);
    let no_link_local = AfSpecInet6::AddrGenMode(In6AddrGenMode::None);
    let of_ipv6 = AfSpecUnspec::Inet6(vec![no_link_local]);
    message
        .attributes
        .push(LinkAttribute::AfSpecUnspec(vec![of_ipv6]));
    // A kernel without IPv6 gives it no such address anyway.
    let set = change(RouteNetlinkMessage::SetLink(message), 0);
    unless(&[Errno::EAFNOSUPPORT, Errno::EOPNOTSUPP], set)?;

    let mut message = named(name);
    message.header.flags = LinkFlags::Up | LinkFlags::Noarp;
    message.header.change_mask = LinkFlags::Up | LinkFlags::Noarp | LinkFlags::Multicast;
    change(RouteNetlinkMessage::SetLink(message), 0)?;
    Ok(if_nametoindex(name)?)
}

pub fn add_address(index: u32, address: IpAddr) -> io::Result<()> {
    let mut message = address_on(index, address);
    let flags = AddressFlags::Nodad | AddressFlags::Noprefixroute;
    if address.is_ipv6() {
        message.attributes.push(AddressAttribute::Flags(flags));
    }
    let added = change(RouteNetlinkMessage::NewAddress(message), NLM_F_CREATE);
    unless(&[Errno::EEXIST], added)
}

pub fn remove_address(index: u32, address: IpAddr) -> io::Result<()> {
    let message = RouteNetlinkMessage::DelAddress(address_on(index, address));
    // The last two are for IPv6 where that is turned off.
    let absent = [Errno::EADDRNOTAVAIL, Errno::ENXIO, Errno::EOPNOTSUPP];
    unless(&absent, change(message, 0))
}

/// Keeps on this host what is sent to 127.0.0.0/8 by the interface. Other packets go by `lo`'s route.
pub fn add_loopback_route(index: u32) -> io::Result<()> {
    const LOCAL_TABLE: u8 = 255;
    let mut message = RouteMessage::default();
    message.header.address_family = AddressFamily::Inet;
    message.header.destination_prefix_length = 8;
    message.header.table = LOCAL_TABLE;
    message.header.protocol = RouteProtocol::Static;
    message.header.scope = RouteScope::Host;
    message.header.kind = RouteType::Local;
    message.attributes = vec![
        RouteAttribute::Destination(RouteAddress::Inet(Ipv4Addr::new(127, 0, 0, 0))),
        RouteAttribute::Oif(index),
        RouteAttribute::Priority(u32::MAX),
    ];
    let added = change(RouteNetlinkMessage::NewRoute(message), NLM_F_CREATE);
    unless(&[Errno::EEXIST], added)
}

fn named(name: &str) -> LinkMessage {
    let mut message = LinkMessage::default();
    message.attributes.push(LinkAttribute::IfName(name.into()));
    message
}

fn address_on(index: u32, address: IpAddr) -> AddressMessage {
    let mut message = AddressMessage::default();
    message.header.index = index;
    (message.header.family, message.header.prefix_len) = match address {
        IpAddr::V4(_) => (AddressFamily::Inet, 32),
        IpAddr::V6(_) => (AddressFamily::Inet6, 128),
    };
    // It is then never the source for a route through a gateway, and sorts behind the host's own.
    message.header.scope = AddressScope::Site;
    message.attributes.push(AddressAttribute::Local(address));
    message
}

fn unless(harmless: &[Errno], outcome: io::Result<()>) -> io::Result<()> {
    let errno = outcome.as_ref().err().and_then(io::Error::raw_os_error);
    match errno.map(Errno::from_raw) {
        Some(errno) if harmless.contains(&errno) => Ok(()),
        _ => outcome,
    }
}
