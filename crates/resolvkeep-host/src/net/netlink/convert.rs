//! From the kernel's messages to our own addresses and routes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use netlink_packet_route::{
    AddressFamily,
    address::{AddressAttribute, AddressFlags, AddressHeaderFlags, AddressMessage, AddressScope},
    route::{RouteAddress, RouteAttribute, RouteHeader, RouteMessage, RouteType},
};
use resolvkeep_openshift::node_ip::{Address, Condition, Details, Origin, Route};

pub fn address(message: &AddressMessage) -> Option<Address> {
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

pub fn details(message: &AddressMessage, net: IpNet) -> Details {
    let header = &message.header;
    let has_noprefixroute = message.attributes.iter().any(|attribute| {
        matches!(attribute, AddressAttribute::Flags(flags) if flags.contains(AddressFlags::Noprefixroute))
    });
    let mut details = Details::default();
    details.cannot_carry_traffic = matches!(header.scope, AddressScope::Link | AddressScope::Host);
    details.is_secondary = header.family == AddressFamily::Inet
        && header.flags.contains(AddressHeaderFlags::Secondary);
    let has_a_lifetime = !header.flags.contains(AddressHeaderFlags::Permanent);
    details.origin = Origin::of(net, has_a_lifetime, has_noprefixroute);
    details
}

/// One for each next hop of an ordinary route in the main table.
pub fn routes(message: &RouteMessage) -> Vec<Route> {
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

pub fn gateway(attributes: &[RouteAttribute]) -> Option<IpAddr> {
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
