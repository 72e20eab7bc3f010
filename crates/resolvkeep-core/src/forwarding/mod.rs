//! The upstreams as one value, and the files that give it to each local resolver.

mod interface;
mod networkmanager;
mod render;
mod routes;
mod transport;

use std::collections::{HashMap, HashSet};

pub use interface::{Domain, Interface, ORDINARY_PRIORITY, OtherNames};
pub use networkmanager::{NmDns, NmEntry};
pub use render::{as_resolv_conf, for_coredns, for_coredns_zones, for_dnsmasq, for_unbound};
pub use routes::{Route, Routes};
use serde::{Deserialize, Serialize};
pub use transport::{Resolved, ResolvedTransports, Transport};

use crate::{own_addresses::OwnAddresses, text::Server};

/// The servers that the host would ask without us.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Upstreams {
    /// Those that its files list, in their order.
    listed: Vec<Upstream>,
    /// Those that only its cache knows, such as a VPN's that are for one domain alone.
    unlisted: Vec<Upstream>,
    /// Where they came from. A server that NetworkManager never had is on none.
    interfaces: Vec<Interface>,
    /// Its lookups go to a cache that NetworkManager has told where each name belongs.
    is_behind_a_cache: bool,
    /// How often it may have moved to a network whose servers have the same addresses, as two home
    /// routers do. The files show this, so that they change, and the resolver forgets its answers.
    moves: u32,
}

/// One of the [`Upstreams`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upstream {
    /// Its address.
    pub server: Server,
    /// How the host reaches it.
    pub transport: Transport,
    /// For a link-local server whose interface is up.
    pub interface_number: Option<u32>,
}

/// What `upstream.conf` does not say of the [`Upstreams`]. Part of a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    interfaces: Vec<Interface>,
    /// Only those that take plain text.
    unlisted: Vec<Server>,
    is_behind_a_cache: bool,
    moves: u32,
}

/// What the host's programs say about its servers.
pub struct Evidence<'a> {
    /// Those that a writer has put in resolv.conf, where anyone may ask them in plain text.
    pub in_the_file: HashSet<Server>,
    /// Those in NetworkManager's files, which are a moment ahead of its answers.
    pub in_nms_files: HashSet<Server>,
    /// `None` while NetworkManager does not answer.
    pub nm: Option<&'a NmDns>,
    /// What systemd-resolved says.
    pub resolved: Resolved<'a>,
    /// What the kernel says.
    pub own_addresses: &'a OwnAddresses,
    /// Its scopes, where it sends queries to the local resolver.
    pub resolveds_scopes: Option<Vec<Interface>>,
}

impl Evidence<'_> {
    /// resolved has the last word, since NetworkManager is only one of those that give it servers.
    fn interfaces(&self) -> Option<&[Interface]> {
        let of_nm = self.nm.map(|nm| nm.interfaces.as_slice());
        self.resolveds_scopes.as_deref().or(of_nm)
    }
}

impl Upstreams {
    /// For servers that an earlier daemon has published.
    pub fn published(listed: Vec<Server>, details: Details) -> Self {
        let plain = |server| Upstream {
            server,
            transport: Transport::Plain,
            interface_number: None,
        };
        Self {
            listed: listed.into_iter().map(plain).collect(),
            unlisted: details.unlisted.into_iter().map(plain).collect(),
            interfaces: details.interfaces,
            is_behind_a_cache: details.is_behind_a_cache,
            moves: details.moves,
        }
    }

    /// What [`Self::published`] takes.
    pub fn details(&self) -> Details {
        Details {
            interfaces: self.interfaces.clone(),
            unlisted: plain_servers(&self.unlisted).cloned().collect(),
            is_behind_a_cache: self.is_behind_a_cache,
            moves: self.moves,
        }
    }

    /// The servers that the host's files list, in their order.
    pub fn listed(&self) -> impl Iterator<Item = &Server> {
        self.listed.iter().map(|upstream| &upstream.server)
    }

    /// The listed servers, and then the others.
    pub fn all(&self) -> impl Iterator<Item = &Upstream> {
        self.listed.iter().chain(&self.unlisted)
    }

    /// The next value, with these servers listed. What we knew of one stays until the evidence says
    /// otherwise, since a held server is no longer known to anyone else.
    pub fn followed_by(
        &self,
        listed: Vec<Server>,
        evidence: &Evidence,
        is_this_host: impl Fn(&Server) -> bool,
    ) -> Self {
        let is_behind_a_cache = self.will_be_behind_a_cache(&listed, evidence);
        let mut unlisted = Vec::new();
        if is_behind_a_cache {
            let interfaces = evidence.interfaces().unwrap_or(&self.interfaces);
            let mut seen: HashSet<_> = listed.iter().collect();
            for server in interfaces.iter().flat_map(|interface| &interface.servers) {
                let is_remote = !server.is_loopback() && !is_this_host(server);
                if is_remote && server.can_be_asked() && seen.insert(server) {
                    unlisted.push(server.clone());
                }
            }
        }

        let earlier: HashMap<_, _> = self
            .all()
            .map(|upstream| (&upstream.server, upstream.transport))
            .collect();
        let describe = |server: Server| Upstream {
            transport: Transport::of(&server, earlier.get(&server).copied(), evidence),
            interface_number: evidence.own_addresses.interface_number_of(&server),
            server,
        };
        let servers: Vec<_> = listed.iter().chain(&unlisted).collect();
        let interfaces = self.interfaces_of(&servers, evidence);
        let has_moved = self.listed().eq(&listed) && self.has_a_domain_missing_from(&interfaces);
        Self {
            interfaces,
            moves: self.moves.wrapping_add(has_moved.into()),
            listed: listed.into_iter().map(describe).collect(),
            unlisted: unlisted.into_iter().map(describe).collect(),
            is_behind_a_cache,
        }
    }

    /// For when the host was without servers, and has the same ones again.
    pub fn after_a_gap(&self) -> Self {
        Self {
            moves: self.moves.wrapping_add(1),
            ..self.clone()
        }
    }

    fn has_a_domain_missing_from(&self, interfaces: &[Interface]) -> bool {
        let theirs: HashSet<_> = interfaces
            .iter()
            .flat_map(|interface| &interface.domains)
            .collect();
        let mut ours = self
            .interfaces
            .iter()
            .flat_map(|interface| &interface.domains);
        ours.any(|domain| !theirs.contains(domain))
    }

    fn will_be_behind_a_cache(&self, listed: &[Server], evidence: &Evidence) -> bool {
        if evidence.resolveds_scopes.is_some() {
            return true;
        }
        let nm_feeds_one = match evidence.nm {
            Some(nm) => nm.feeds_a_cache,
            // Its last answer holds only until the servers change.
            None => self.is_behind_a_cache && self.listed().eq(listed),
        };
        let is_asked_directly = |server| evidence.in_the_file.contains(server);
        nm_feeds_one && !listed.iter().any(is_asked_directly)
    }

    /// Those that have any of these servers, each without its other ones.
    fn interfaces_of(&self, servers: &[&Server], evidence: &Evidence) -> Vec<Interface> {
        let mut unplaced: HashSet<_> = servers.iter().copied().collect();
        let mut interfaces = Vec::new();
        let present = evidence.interfaces().unwrap_or_default();
        for known in [present, &self.interfaces] {
            for interface in known {
                let mut interface = interface.clone();
                interface.servers.retain(|server| unplaced.contains(server));
                if !interface.servers.is_empty() {
                    interfaces.push(interface);
                }
            }
            // Only now, since two interfaces may have the same server.
            for server in known.iter().flat_map(|interface| &interface.servers) {
                unplaced.remove(server);
            }
        }
        for &server in servers {
            // Until NetworkManager answers, we cannot tell that it belongs with any other.
            if unplaced.contains(server) && evidence.in_nms_files.contains(server) {
                interfaces.push(Interface {
                    servers: vec![server.clone()],
                    ..Interface::default()
                });
            }
        }
        interfaces
    }

    /// Returns true if this is one of the servers, and plain text must not go to it.
    pub fn is_tls_only(&self, server: &Server) -> bool {
        self.all()
            .any(|upstream| upstream.transport == Transport::TlsOnly && upstream.server == *server)
    }
}

/// Those that the local resolver may ask.
fn plain_servers<'a>(
    upstreams: impl IntoIterator<Item = &'a Upstream>,
) -> impl Iterator<Item = &'a Server> {
    upstreams
        .into_iter()
        .filter(|upstream| upstream.transport == Transport::Plain)
        .map(|upstream| &upstream.server)
        .filter(|server| server.can_be_asked() && !server.is_loopback())
}
