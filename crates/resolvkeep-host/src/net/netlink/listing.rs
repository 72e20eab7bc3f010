//! Listing the addresses and routes that the node's address is chosen from.

use std::io;

use netlink_packet_route::{RouteNetlinkMessage, address::AddressMessage, route::RouteMessage};
use netlink_sys::{Socket, protocols::NETLINK_ROUTE};
use resolvkeep_openshift::node_ip::{Address, Details, Listing, Route};

use super::{
    convert::{address, details, routes},
    interfaces::WatchedInterfaces,
    request::dump,
};

/// Leaves out the routes that cannot affect the choice of address. `watched` learns which interfaces can.
pub fn read(watched: &mut WatchedInterfaces) -> io::Result<Listing> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    let mut addresses = list_addresses(&socket)?;
    watched.forget_carriers();
    for (position, (address, details)) in (0..).zip(&mut addresses) {
        // The kernel lists an interface's IPv4 addresses oldest first, and its IPv6 ones newest first.
        details.added_at = if address.net.addr().is_ipv4() {
            position
        } else {
            u32::MAX - position
        };
        if address.can_affect_the_choice() && !watched.ask_for_carrier(&socket, address.link)? {
            details.cannot_carry_traffic = true;
        }
    }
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
            Vec::from_iter(address(&message).map(|address| {
                let details = details(&message, address.net);
                (address, details)
            }))
        }
        _ => Vec::new(),
    })
}
