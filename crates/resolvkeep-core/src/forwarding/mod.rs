//! The upstreams as one value, and the files that give it to each local resolver.

mod networkmanager;
mod render;
mod transport;

use std::collections::{HashMap, HashSet};

pub use networkmanager::{NmDns, NmEntry};
pub use render::{for_coredns, for_dnsmasq, for_unbound};
use serde::{Deserialize, Serialize};
pub use transport::{Resolved, ResolvedTransports, Transport};

use crate::{settings::parse_domain, text::Server};

/// The servers that the host would ask without us.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Upstreams {
    /// In the order in which it would ask them.
    pub servers: Vec<Upstream>,
    /// Where they came from. A server that NetworkManager never had is on none.
    pub interfaces: Vec<Interface>,
}

/// One of the [`Upstreams`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upstream {
    /// Its address.
    pub server: Server,
    /// How the host reaches it.
    pub transport: Transport,
}

/// What one network interface or VPN has brought. Part of a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// Of both address families.
    pub servers: Vec<Server>,
    /// Its search domains and routing domains.
    pub domains: Vec<Domain>,
}

/// It holds only the characters of a name, so it is syntax to no resolver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Domain(String);

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        parse_domain(&word).map(Self)
    }
}

impl Domain {
    fn is_below(&self, other: &Self) -> bool {
        let start = self.0.strip_suffix(&other.0);
        start.is_some_and(|start| start.ends_with('.'))
    }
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
}

impl Upstreams {
    /// For servers that an earlier daemon has published.
    pub fn published(servers: Vec<Server>, interfaces: Vec<Interface>) -> Self {
        let plain = |server| Upstream {
            server,
            transport: Transport::Plain,
        };
        Self {
            servers: servers.into_iter().map(plain).collect(),
            interfaces,
        }
    }

    /// The next value, with these servers. What we knew of one stays until the evidence says
    /// otherwise, since a held server is no longer known to anyone else.
    pub fn followed_by(&self, servers: Vec<Server>, evidence: &Evidence) -> Self {
        let earlier: HashMap<_, _> = self
            .servers
            .iter()
            .map(|upstream| (&upstream.server, upstream.transport))
            .collect();
        let describe = |server: Server| Upstream {
            transport: Transport::of(&server, earlier.get(&server).copied(), evidence),
            server,
        };
        Self {
            interfaces: self.interfaces_of(&servers, evidence),
            servers: servers.into_iter().map(describe).collect(),
        }
    }

    /// Each server is on one at most. They are in the order of their first servers.
    fn interfaces_of(&self, servers: &[Server], evidence: &Evidence) -> Vec<Interface> {
        let present = evidence.nm.iter().flat_map(|nm| &nm.interfaces);
        let known: Vec<_> = present.chain(&self.interfaces).collect();
        let mut source_of = HashMap::new();
        for (source, interface) in known.iter().enumerate() {
            for server in &interface.servers {
                source_of.entry(server).or_insert(source);
            }
        }

        let mut interfaces = Vec::new();
        let mut place_of = HashMap::new();
        for server in servers {
            if let Some(&source) = source_of.get(server) {
                let place = *place_of.entry(source).or_insert(interfaces.len());
                if place == interfaces.len() {
                    interfaces.push(Interface {
                        servers: Vec::new(),
                        domains: known[source].domains.clone(),
                    });
                }
                interfaces[place].servers.push(server.clone());
            } else if evidence.in_nms_files.contains(server) {
                // Until NetworkManager answers, we cannot tell that it belongs with any other.
                interfaces.push(Interface {
                    servers: vec![server.clone()],
                    domains: Vec::new(),
                });
            }
        }
        interfaces
    }

    /// Returns true if this is one of the servers, and plain text must not go to it.
    pub fn is_tls_only(&self, server: &Server) -> bool {
        self.servers
            .iter()
            .any(|upstream| upstream.transport == Transport::TlsOnly && upstream.server == *server)
    }
}
