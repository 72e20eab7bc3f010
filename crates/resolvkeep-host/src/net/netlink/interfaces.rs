//! Whether an interface can carry traffic, and the few interfaces whose changes matter.

use std::{
    collections::{HashMap, HashSet},
    io,
};

use netlink_packet_core::NetlinkBuffer;
use netlink_packet_route::{
    RouteNetlinkMessage,
    link::{LinkFlags, LinkHeader, LinkMessage},
};
use netlink_sys::Socket;
use nix::libc;
use resolvkeep_openshift::node_ip::Route;

use super::request;

#[derive(Default)]
pub struct WatchedInterfaces {
    /// The interfaces that have had a default route since they were last down. When one goes down its
    /// IPv4 routes go too, and the kernel sends no notice of that.
    uplinks: HashSet<u32>,
    /// The interfaces with an address that could be chosen, and whether each was last seen with a carrier.
    carriers: HashMap<u32, bool>,
}

#[derive(PartialEq, Eq)]
pub(super) enum InterfaceChange {
    LostItsRoutes,
    Carrier,
    Irrelevant,
}

impl WatchedInterfaces {
    pub(super) fn learn_uplinks(&mut self, routes: &[Route]) {
        let defaults = routes
            .iter()
            .filter(|route| route.destination.prefix_len() == 0);
        self.uplinks.extend(defaults.map(|route| route.link));
    }

    pub(super) fn notice(&mut self, link: &LinkHeader) -> InterfaceChange {
        let had_carrier = self.carriers.get(&link.index).copied();
        let has_changed = had_carrier.is_some_and(|had| had != has_carrier(link));
        if has_changed {
            // The next listing adds it again, if it is still there.
            self.carriers.remove(&link.index);
        }
        if !link.flags.contains(LinkFlags::Up) && self.uplinks.remove(&link.index) {
            InterfaceChange::LostItsRoutes
        } else if has_changed {
            InterfaceChange::Carrier
        } else {
            InterfaceChange::Irrelevant
        }
    }

    /// For the start of a listing, which asks the kernel afresh.
    pub(super) fn forget_carriers(&mut self) {
        self.carriers.clear();
    }

    /// Asks about one interface at a time, since a dump would bring those of thousands of pods.
    /// An interface that has just gone has no carrier.
    pub(super) fn ask_for_carrier(&mut self, socket: &Socket, index: u32) -> io::Result<bool> {
        if let Some(&known) = self.carriers.get(&index) {
            return Ok(known);
        }
        let mut query = LinkMessage::default();
        query.header.index = index;
        request::send(socket, RouteNetlinkMessage::GetLink(query), 0)?;
        let (reply, _) = socket.recv_from_full()?;
        let frame = NetlinkBuffer::new_checked(&reply[..]).map_err(io::Error::other)?;
        let answer = frame.message_type() == libc::RTM_NEWLINK
            && LinkHeader::parse(frame.payload()).is_ok_and(|link| has_carrier(&link));
        self.carriers.insert(index, answer);
        Ok(answer)
    }
}

fn has_carrier(link: &LinkHeader) -> bool {
    link.flags.contains(LinkFlags::Up | LinkFlags::LowerUp)
}
