//! Whether a link can carry traffic, and the few links whose changes matter.

use std::{
    collections::{HashMap, HashSet},
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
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

/// Shared between the thread that lists the host and the one that reads the kernel's notices.
#[derive(Clone, Default)]
pub struct WatchedLinks(Arc<Mutex<Watched>>);

#[derive(Default)]
struct Watched {
    /// The links that have had a default route since they were last down. When one goes down its
    /// IPv4 routes go too, and the kernel sends no notice of that.
    uplinks: HashSet<u32>,
    /// The links with an address that could be chosen, and whether each was last seen with a carrier.
    carriers: HashMap<u32, bool>,
}

#[derive(PartialEq, Eq)]
pub enum LinkChange {
    LostItsRoutes,
    Carrier,
    Irrelevant,
}

impl WatchedLinks {
    pub fn learn_uplinks(&self, routes: &[Route]) {
        let defaults = routes
            .iter()
            .filter(|route| route.destination.prefix_len() == 0);
        self.lock().uplinks.extend(defaults.map(|route| route.link));
    }

    pub fn notice(&self, link: &LinkHeader) -> LinkChange {
        let mut watched = self.lock();
        let had_carrier = watched.carriers.get(&link.index).copied();
        let has_changed = had_carrier.is_some_and(|had| had != has_carrier(link));
        if has_changed {
            // The next listing adds it again, if it is still there.
            watched.carriers.remove(&link.index);
        }
        if !link.flags.contains(LinkFlags::Up) && watched.uplinks.remove(&link.index) {
            LinkChange::LostItsRoutes
        } else if has_changed {
            LinkChange::Carrier
        } else {
            LinkChange::Irrelevant
        }
    }

    fn lock(&self) -> MutexGuard<'_, Watched> {
        let Self(watched) = self;
        watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Asks about one link at a time, since a dump would bring those of thousands of pods.
pub struct Carriers<'a> {
    socket: &'a Socket,
    /// Locked throughout, so that a notice which follows our question is compared with its answer.
    watched: MutexGuard<'a, Watched>,
}

impl<'a> Carriers<'a> {
    pub fn new(socket: &'a Socket, watched: &'a WatchedLinks) -> Self {
        let mut watched = watched.lock();
        watched.carriers.clear();
        Self { socket, watched }
    }

    /// A link that has just gone has none.
    pub fn has_carrier(&mut self, index: u32) -> io::Result<bool> {
        if let Some(&known) = self.watched.carriers.get(&index) {
            return Ok(known);
        }
        let mut query = LinkMessage::default();
        query.header.index = index;
        request::send(self.socket, RouteNetlinkMessage::GetLink(query), 0)?;
        let (reply, _) = self.socket.recv_from_full()?;
        let frame = NetlinkBuffer::new_checked(&reply[..]).map_err(io::Error::other)?;
        let answer = frame.message_type() == libc::RTM_NEWLINK
            && LinkHeader::parse(frame.payload()).is_ok_and(|link| has_carrier(&link));
        self.watched.carriers.insert(index, answer);
        Ok(answer)
    }
}

fn has_carrier(link: &LinkHeader) -> bool {
    link.flags.contains(LinkFlags::Up | LinkFlags::LowerUp)
}
