//! Where resolved sends each name, as it says on the bus.

use std::net::IpAddr;

use super::{ActualInterface, Global, domain};
use crate::{forwarding::ResolvedTransports, text::Server};

/// Servers that resolved asks as one: the global ones, or those of a network interface.
///
/// A name goes to every scope that has the longest domain for it, and the first to find it wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// The interface's. It is empty for the global scope.
    pub name: String,
    pub index: i32,
    pub servers: Vec<IpAddr>,
    /// As in `Domains=`, in lower case.
    pub domains: Vec<String>,
    /// It gets the names that no scope has a domain for.
    pub is_default_route: bool,
    /// Its interface is down, or has no address.
    pub is_down: bool,
    /// `DNSOverTLS=yes`.
    pub is_strict: bool,
    /// It has `DNSSEC=yes`, and our interface, which goes by the global setting, has not.
    pub validates_alone: bool,
    /// Its interface is no cable, as with a VPN.
    pub is_tunnel: bool,
}

/// A server as `DNS=` would spell it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerWord {
    pub address: IpAddr,
    /// With its port and its name for TLS.
    pub word: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub global: Scope,
    /// Those that have servers, without our own.
    pub links: Vec<Scope>,
    pub our_interface: Option<ActualInterface>,
    /// resolved asks these only while no scope has a server, and ours counts as one.
    pub fallback: Vec<ServerWord>,
    /// The global servers again.
    pub global_words: Vec<ServerWord>,
    /// It does not send a query for an address of this host out through the interface.
    pub reaches_own_addresses: bool,
}

impl Answer {
    pub fn global_settings(&self) -> Global {
        Global {
            servers: self.global.servers.clone(),
            domains: self.global.domains.clone(),
        }
    }

    pub fn transports(&self) -> ResolvedTransports {
        let mut transports = ResolvedTransports {
            is_strict_by_default: self.global.is_strict,
            ..ResolvedTransports::default()
        };
        if !self.global.is_strict {
            let fallback = self.fallback.iter().map(|server| server.address);
            transports.others.extend(fallback);
        }
        for scope in self.links.iter().chain([&self.global]) {
            if scope.is_strict {
                transports.strict.extend(&scope.servers);
            } else {
                transports.others.extend(&scope.servers);
            }
        }
        transports
    }
}

impl Scope {
    pub fn has_the_root(&self) -> bool {
        self.domains.iter().any(|own| own == domain::ROOT)
    }

    pub fn has_any(&self, servers: &[Server]) -> bool {
        servers.iter().any(|server| server.is_one_of(&self.servers))
    }
}
