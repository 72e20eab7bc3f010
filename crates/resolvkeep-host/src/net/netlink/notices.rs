//! The kernel's notices of changes. On a cluster node, nearly all are about pods.

use std::{io, time::Duration};

use netlink_packet_core::{NLM_F_REPLACE, NetlinkBuffer, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage, link::LinkHeader};
use netlink_sys::{Socket, SocketAddr, protocols::NETLINK_ROUTE};
use nix::libc;
use resolvkeep_core::{observed::Cause, pacing::Throttle};
use resolvkeep_openshift::node_ip::Route;

use super::{
    convert::{address, routes},
    links::{LinkChange, WatchedLinks},
};
use crate::watch::alarm::{Alarm, rest_in_a_storm};

/// The kernel says that a link is down before it has removed the link's routes.
const ROUTE_REMOVAL_TIME: Duration = Duration::from_millis(50);

const GROUPS: i32 = libc::RTMGRP_LINK
    | libc::RTMGRP_IPV4_IFADDR
    | libc::RTMGRP_IPV6_IFADDR
    | libc::RTMGRP_IPV4_ROUTE
    | libc::RTMGRP_IPV6_ROUTE;
/// More than the socket holds by default. A storm may refill it as fast as we read.
const MOST_AT_ONCE: usize = 512;
/// A longer notice is cut, cannot be parsed, and so counts as news.
const LONGEST_NOTICE: usize = 8192;

/// From now on, wakes the loop at each change that can affect the choice of the node's address.
pub fn watch(alarm: Alarm, watched: WatchedLinks) -> io::Result<()> {
    let socket = subscribe(GROUPS)?;
    let listen = move || {
        let mut throttle = Throttle::default();
        loop {
            match wait_for_notices(&socket, |notice| is_news(notice, &watched)) {
                Ok(Batch::HasNews) => alarm.ring(Cause::Addresses),
                Ok(Batch::Irrelevant) => {}
                Err(error) => {
                    return tracing::warn!("no longer watching the host's addresses: {error}");
                }
            }
            rest_in_a_storm(&mut throttle);
        }
    };
    let thread = std::thread::Builder::new().name("netlink".into());
    thread.spawn(listen).map(drop)
}

pub fn subscribe(groups: i32) -> io::Result<Socket> {
    let mut socket = Socket::new(NETLINK_ROUTE)?;
    socket.bind(&SocketAddr::new(0, groups as u32))?;
    Ok(socket)
}

#[derive(PartialEq, Eq)]
pub enum Batch {
    HasNews,
    Irrelevant,
}

/// Waits for one notice, and takes those behind it too.
pub fn wait_for_notices(socket: &Socket, is_news: impl Fn(&[u8]) -> bool) -> io::Result<Batch> {
    let mut batch = Batch::Irrelevant;
    let mut notice = Vec::with_capacity(LONGEST_NOTICE);
    for count in 0..MOST_AT_ONCE {
        notice.clear();
        let flags = if count == 0 { 0 } else { libc::MSG_DONTWAIT };
        match socket.recv(&mut notice, flags) {
            // Parsing is most of the cost of a storm.
            Ok(_) if batch == Batch::HasNews && !is_about_a_link(&notice) => {}
            Ok(_) if is_news(&notice) => batch = Batch::HasNews,
            Ok(_) => {}
            Err(error) => match error.raw_os_error() {
                Some(libc::EAGAIN | libc::EINTR) => break,
                // The kernel has dropped notices, and any of them may have mattered.
                Some(libc::ENOBUFS) => batch = Batch::HasNews,
                _ => return Err(error),
            },
        }
    }
    Ok(batch)
}

fn is_about_a_link(notice: &[u8]) -> bool {
    NetlinkBuffer::new_checked(notice)
        .is_ok_and(|frame| matches!(frame.message_type(), libc::RTM_NEWLINK | libc::RTM_DELLINK))
}

fn is_news(notice: &[u8], watched: &WatchedLinks) -> bool {
    let Ok(frame) = NetlinkBuffer::new_checked(notice) else {
        return true;
    };
    if is_about_a_link(notice) {
        let Ok(link) = LinkHeader::parse(frame.payload()) else {
            return true;
        };
        let change = watched.notice(&link);
        if change == LinkChange::LostItsRoutes {
            std::thread::sleep(ROUTE_REMOVAL_TIME);
        }
        return change != LinkChange::Irrelevant;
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
