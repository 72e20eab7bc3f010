//! Where resolved sends each name, as it says on the bus.

use std::net::IpAddr;

use super::{ActualInterface, Global, domain};
use crate::{
    forwarding::{Domain, Interface, OtherNames, ResolvedTransports},
    text::Server,
};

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

    /// The scopes that would get queries without us.
    pub fn hosts_scopes(&self, pins: &[IpAddr]) -> Vec<Scope> {
        let mut scopes = vec![self.global.clone()];
        scopes.extend_from_slice(&self.links);
        for scope in &mut scopes {
            scope.servers.retain(|server| !pins.contains(server));
        }
        scopes.retain(|scope| !scope.is_down && !scope.servers.is_empty());
        scopes
    }

    /// Those of the `listed` that resolved asks about the names outside every domain. Its own
    /// resolv.conf also lists those that another scope's `~.` has shut out.
    pub fn servers_for_other_names(&self, listed: &[Server], pins: &[IpAddr]) -> Vec<Server> {
        let scopes = self.hosts_scopes(pins);
        let asked = scopes_for_other_names(&scopes);
        let is_asked = |server: &&Server| {
            scopes.is_empty() || asked.iter().any(|scope| server.is_one_of(&scope.servers))
        };
        listed.iter().filter(is_asked).cloned().collect()
    }

    /// The host's scopes, for the pins to forward by.
    pub fn interfaces(&self, listed: &[Server], pins: &[IpAddr]) -> Vec<Interface> {
        let scopes = self.hosts_scopes(pins);
        scopes.iter().map(|scope| scope.interface(listed)).collect()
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

    fn interface(&self, listed: &[Server]) -> Interface {
        let domains = self.domains.iter();
        let parse = |own: &String| Domain::try_from(domain::bare(own).to_owned()).ok();
        Interface {
            servers: self
                .servers
                .iter()
                .map(|&address| self.server(address, listed))
                .collect(),
            domains: domains.filter_map(parse).collect(),
            is_vpn: self.is_tunnel,
            other_names: if self.has_the_root() {
                OtherNames::Demands
            } else if self.is_default_route {
                OtherNames::Accepts
            } else {
                OtherNames::Declines
            },
            ..Interface::default()
        }
    }

    /// A link-local address needs a zone, which resolved's file gives by name or by number.
    fn server(&self, address: IpAddr, listed: &[Server]) -> Server {
        if !matches!(address, IpAddr::V6(ip) if ip.is_unicast_link_local()) {
            return address.into();
        }
        let zones = [self.name.clone(), self.index.to_string()].map(String::into_bytes);
        let is_this_one = |server: &&Server| {
            server.address == address && (self.name.is_empty() || zones.contains(&server.zone))
        };
        listed.iter().find(is_this_one).cloned().unwrap_or(Server {
            address,
            zone: self.name.clone().into_bytes(),
        })
    }
}

/// Those that get the names outside every domain.
pub(super) fn scopes_for_other_names(scopes: &[Scope]) -> Vec<&Scope> {
    if scopes.iter().any(Scope::has_the_root) {
        scopes.iter().filter(|scope| scope.has_the_root()).collect()
    } else {
        let default_routes = scopes.iter().filter(|scope| scope.is_default_route);
        default_routes.collect()
    }
}
