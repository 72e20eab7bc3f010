//! The host's addresses and routes, from the kernel. No privilege is needed.

mod links;
mod notices;
mod own_addresses;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;
pub use links::WatchedLinks;
use netlink_packet_core::{
    NLM_F_DUMP, NLM_F_DUMP_INTR, NLM_F_REQUEST, NetlinkBuffer, NetlinkMessage, NetlinkPayload,
};
use netlink_packet_route::{
    AddressFamily, RouteNetlinkMessage,
    address::{AddressAttribute, AddressFlags, AddressHeaderFlags, AddressMessage, AddressScope},
    route::{RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteType},
};
use netlink_sys::{Socket, SocketAddr, protocols::NETLINK_ROUTE};
pub use notices::watch;
pub use own_addresses::OwnAddressWatch;
use resolvkeep_openshift::node_ip::{Address, Condition, Details, Listing, Route};

const DUMP_ATTEMPTS: usize = 5;

/// How far the kernel has got with a dump.
#[derive(Default)]
struct Progress {
    is_done: bool,
    /// The table changed meanwhile, so an entry may be missing or repeated.
    was_interrupted: bool,
}

/// Leaves out the routes that cannot affect the choice of address. `watched` learns which links can.
pub fn read(watched: &WatchedLinks) -> io::Result<Listing> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    let mut addresses = list_addresses(&socket)?;
    let mut carriers = links::Carriers::new(&socket, watched);
    for (position, (address, details)) in (0..).zip(&mut addresses) {
        // The kernel lists an interface's IPv4 addresses oldest first, and its IPv6 ones newest first.
        details.added_at = if address.net.addr().is_ipv4() {
            position
        } else {
            u32::MAX - position
        };
        if address.can_affect_the_choice() && !carriers.has_carrier(address.link)? {
            details.cannot_carry_traffic = true;
        }
    }
    drop(carriers);
    let route_query = RouteNetlinkMessage::GetRoute(RouteMessage::default());
    let routes = dump(&socket, route_query, |message| match message {
        RouteNetlinkMessage::NewRoute(message) => {
            let mut hops = routes(&message);
            hops.retain(Route::can_affect_the_choice);
            hops
        }
        _ => Vec::new(),
    })?;
    watched.learn_uplinks(&routes);
    Ok(Listing::new(addresses, routes))
}

fn list_addresses(socket: &Socket) -> io::Result<Vec<(Address, Details)>> {
    let query = RouteNetlinkMessage::GetAddress(AddressMessage::default());
    dump(socket, query, |message| match message {
        RouteNetlinkMessage::NewAddress(message) => {
            Vec::from_iter(address(&message).map(|address| (address, details(&message))))
        }
        _ => Vec::new(),
    })
}

fn send(socket: &Socket, query: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
    let mut request = NetlinkMessage::from(query);
    request.header.flags = NLM_F_REQUEST | flags;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);
    socket.send_to(&bytes, &SocketAddr::new(0, 0), 0)?;
    Ok(())
}

/// Lists one of the kernel's tables.
fn dump<T>(
    socket: &Socket,
    query: RouteNetlinkMessage,
    convert: fn(RouteNetlinkMessage) -> Vec<T>,
) -> io::Result<Vec<T>> {
    until_undisturbed(|| {
        send(socket, query.clone(), NLM_F_DUMP)?;
        let (mut entries, mut progress) = (Vec::new(), Progress::default());
        while !progress.is_done {
            let (datagram, _) = socket.recv_from_full()?;
            let messages = parse(&datagram, &mut progress)?;
            entries.extend(messages.into_iter().flat_map(convert));
        }
        Ok((entries, progress))
    })
}

/// Lists again if the table has changed meanwhile.
fn until_undisturbed<T>(mut list: impl FnMut() -> io::Result<(T, Progress)>) -> io::Result<T> {
    for _ in 1..DUMP_ATTEMPTS {
        let (entries, progress) = list()?;
        if !progress.was_interrupted {
            return Ok(entries);
        }
    }
    // A node that starts pods may never hold still, and kubelet needs an address all the same.
    let (entries, _) = list()?;
    Ok(entries)
}

/// The entries in one datagram of a dump.
fn parse(mut datagram: &[u8], progress: &mut Progress) -> io::Result<Vec<RouteNetlinkMessage>> {
    let mut entries = Vec::new();
    while !datagram.is_empty() {
        let frame = NetlinkBuffer::new_checked(datagram).map_err(io::Error::other)?;
        progress.was_interrupted |= frame.flags() & NLM_F_DUMP_INTR != 0;
        match NetlinkMessage::deserialize(datagram).map(|message| message.payload) {
            Ok(NetlinkPayload::InnerMessage(entry)) => entries.push(entry),
            Ok(NetlinkPayload::Error(error)) => return Err(error.to_io()),
            Ok(NetlinkPayload::Done(done)) if done.code < 0 => {
                return Err(io::Error::from_raw_os_error(done.code.saturating_neg()));
            }
            Ok(NetlinkPayload::Done(_)) => progress.is_done = true,
            Ok(_) => {}
            // One exotic entry that the parser refuses must not hide the others.
            Err(error) => tracing::debug!("skipping an address or a route: {error}"),
        }
        let length = (frame.length() as usize).next_multiple_of(4);
        datagram = datagram.get(length..).unwrap_or_default();
    }
    Ok(entries)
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
    let condition = if flags.contains(AddressHeaderFlags::Dadfailed) {
        Condition::Duplicate
    } else if flags.contains(AddressHeaderFlags::Deprecated) {
        Condition::Deprecated
    } else if flags.contains(AddressHeaderFlags::Secondary) && ip.is_ipv6() {
        // For IPv6 this flag means "temporary".
        Condition::Temporary
    } else if flags.contains(AddressHeaderFlags::Tentative) {
        Condition::Tentative
    } else {
        Condition::Usable
    };
    let interface_name = || {
        let name = nix::net::if_::if_indextoname(link).ok()?;
        Some(name.to_string_lossy().into_owned())
    };
    Some(Address {
        net: IpNet::new(ip, message.header.prefix_len).ok()?,
        link,
        label: label.or_else(interface_name).unwrap_or_default(),
        condition,
    })
}

fn details(message: &AddressMessage) -> Details {
    let header = &message.header;
    // NetworkManager adds the subnet's route by itself.
    let is_networkmanagers = message.attributes.iter().any(|attribute| {
        matches!(attribute, AddressAttribute::Flags(flags) if flags.contains(AddressFlags::Noprefixroute))
    });
    let mut details = Details::default();
    details.cannot_carry_traffic = matches!(header.scope, AddressScope::Link | AddressScope::Host);
    details.is_secondary = header.family == AddressFamily::Inet
        && header.flags.contains(AddressHeaderFlags::Secondary);
    details.is_managed =
        is_networkmanagers || !header.flags.contains(AddressHeaderFlags::Permanent);
    details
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

#[cfg(test)]
mod tests {
    use netlink_packet_core::{NLMSG_DONE, NLMSG_ERROR};
    use nix::libc;

    use super::*;

    fn frame(kind: u16, flags: u16, payload: &[u8]) -> Vec<u8> {
        let mut bytes = [&[0; 16], payload].concat();
        let length = bytes.len() as u32;
        let mut header = NetlinkBuffer::new(&mut bytes);
        header.set_length(length);
        header.set_message_type(kind);
        header.set_flags(flags);
        bytes
    }

    #[test]
    fn a_refusal_keeps_its_errno() {
        for kind in [NLMSG_ERROR, NLMSG_DONE] {
            let datagram = frame(kind, 0, &(-libc::EPERM).to_ne_bytes());
            let error = parse(&datagram, &mut Progress::default()).unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::EPERM));
        }
    }

    #[test]
    fn an_interrupted_dump_is_taken_again_but_not_for_ever() {
        for (interruptions, expected) in [(0, 1), (2, 3), (usize::MAX, DUMP_ATTEMPTS)] {
            let mut attempts = 0;
            let list = || {
                attempts += 1;
                let progress = Progress {
                    is_done: true,
                    was_interrupted: attempts <= interruptions,
                };
                Ok((attempts, progress))
            };
            assert_eq!(until_undisturbed(list).unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_entry_hides_neither_the_next_nor_an_interruption() {
        let truncated = frame(libc::RTM_NEWROUTE, NLM_F_DUMP_INTR, &[]);
        let whole = frame(libc::RTM_NEWROUTE, 0, &[0; 12]);
        let datagram = [truncated, whole, frame(NLMSG_DONE, 0, &[0; 4])].concat();
        let mut progress = Progress::default();
        assert_eq!(parse(&datagram, &mut progress).unwrap().len(), 1);
        assert!(progress.is_done && progress.was_interrupted);
    }
}
