//! The kernel's notices of changes. On a cluster node, nearly all are about pods.

use std::{io, time::Duration};

use netlink_packet_core::{NLM_F_REPLACE, NetlinkBuffer, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage, link::LinkHeader};
use netlink_sys::{Socket, SocketAddr, protocols::NETLINK_ROUTE};
use nix::libc;
use resolvkeep_openshift::node_ip::Route;

use super::{
    convert::{address, routes},
    interfaces::{InterfaceChange, WatchedInterfaces},
};

/// The kernel says that an interface is down before it has removed the interface's routes.
const ROUTE_REMOVAL_TIME: Duration = Duration::from_millis(50);

/// More than the socket holds by default. A storm may refill it as fast as we read.
const MOST_AT_ONCE: usize = 512;
/// A longer notice is cut, cannot be parsed, and so counts as affecting the choice.
const LONGEST_NOTICE: usize = 8192;

/// What a batch of notices has told us.
#[derive(Default)]
pub struct News {
    /// Any address, since even a link-local one can be a server.
    pub has_address_changed: bool,
    /// Some notices were lost.
    pub is_incomplete: bool,
    pub affects_the_choice: bool,
}

pub fn subscribe_to_addresses() -> io::Result<Socket> {
    let groups = libc::RTMGRP_IPV4_IFADDR | libc::RTMGRP_IPV6_IFADDR;
    let mut socket = Socket::new(NETLINK_ROUTE)?;
    socket.bind(&SocketAddr::new(0, groups as u32))?;
    Ok(socket)
}

/// Only the choice of the node's address needs these. A second call changes nothing.
pub fn add_interfaces_and_routes(socket: &Socket) -> io::Result<()> {
    socket.add_membership(libc::RTNLGRP_LINK)?;
    socket.add_membership(libc::RTNLGRP_IPV4_ROUTE)?;
    socket.add_membership(libc::RTNLGRP_IPV6_ROUTE)
}

/// Takes the notices that have arrived. `watched` is `None` if there is no choice to affect.
pub fn read(socket: &Socket, mut watched: Option<&mut WatchedInterfaces>) -> News {
    let mut news = News::default();
    let mut notice = Vec::with_capacity(LONGEST_NOTICE);
    for _ in 0..MOST_AT_ONCE {
        notice.clear();
        match socket.recv(&mut notice, libc::MSG_DONTWAIT) {
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            // As a rule the socket has overflowed, and any of the lost notices may have mattered.
            Err(_) => {
                news.is_incomplete = true;
                news.affects_the_choice = watched.is_some();
                continue;
            }
        }
        news.has_address_changed |= is_about_an_address(&notice);
        // Parsing is most of the cost of a storm, but `watched` must hear of every interface.
        if let Some(watched) = &mut watched
            && (!news.affects_the_choice || is_about_an_interface(&notice))
        {
            news.affects_the_choice |= affects_the_choice(&notice, watched);
        }
    }
    news
}

fn is_about_an_address(notice: &[u8]) -> bool {
    NetlinkBuffer::new_checked(notice)
        .is_ok_and(|frame| matches!(frame.message_type(), libc::RTM_NEWADDR | libc::RTM_DELADDR))
}

fn is_about_an_interface(notice: &[u8]) -> bool {
    NetlinkBuffer::new_checked(notice)
        .is_ok_and(|frame| matches!(frame.message_type(), libc::RTM_NEWLINK | libc::RTM_DELLINK))
}

fn affects_the_choice(notice: &[u8], watched: &mut WatchedInterfaces) -> bool {
    let Ok(frame) = NetlinkBuffer::new_checked(notice) else {
        return true;
    };
    if is_about_an_interface(notice) {
        let Ok(link) = LinkHeader::parse(frame.payload()) else {
            return true;
        };
        let change = watched.notice(&link);
        if change == InterfaceChange::LostItsRoutes {
            std::thread::sleep(ROUTE_REMOVAL_TIME);
        }
        return change != InterfaceChange::Irrelevant;
    }
    let Ok(NetlinkPayload::InnerMessage(message)) =
        NetlinkMessage::deserialize(notice).map(|message| message.payload)
    else {
        return true;
    };
    match message {
        RouteNetlinkMessage::NewAddress(message) | RouteNetlinkMessage::DelAddress(message) => {
            address(&message).is_none_or(|address| address.can_affect_the_choice())
        }
        RouteNetlinkMessage::NewRoute(message) | RouteNetlinkMessage::DelRoute(message) => {
            // The kernel does not say what it has replaced.
            let may_replace_one = frame.flags() & NLM_F_REPLACE != 0
                && (message.header.destination_prefix_length == 0
                    || message.header.address_family == AddressFamily::Inet6);
            let routes = routes(&message);
            watched.learn_uplinks(&routes);
            may_replace_one || routes.iter().any(Route::can_affect_the_choice)
        }
        _ => false,
    }
}
