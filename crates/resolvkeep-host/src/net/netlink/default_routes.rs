//! Which interfaces have a default route.

use std::{collections::HashSet, io};

use netlink_packet_route::{RouteNetlinkMessage, route::RouteMessage};
use netlink_sys::{Socket, protocols::NETLINK_ROUTE};
use nix::net::if_::if_indextoname;

use super::{convert::routes, request::dump};

/// Their names. A route of either address family counts, if it is in the main table.
pub fn interfaces_with_a_default_route() -> io::Result<HashSet<String>> {
    let query = RouteNetlinkMessage::GetRoute(RouteMessage::default());
    let default_routes = dump(
        &Socket::new(NETLINK_ROUTE)?,
        query,
        |message| match message {
            RouteNetlinkMessage::NewRoute(message)
                if message.header.destination_prefix_length == 0 =>
            {
                routes(&message)
            }
            _ => Vec::new(),
        },
    )?;
    let names = default_routes
        .iter()
        .filter_map(|route| if_indextoname(route.link).ok()?.into_string().ok());
    Ok(names.collect())
}
