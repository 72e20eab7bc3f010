//! Where the host's names would go without us, and so where the pins must forward them.

use std::net::IpAddr;

use super::{Answer, Request, Scope, domain};
use crate::{
    forwarding::{Domain, Interface, OtherNames},
    text::Server,
};

#[derive(Debug)]
pub struct Routing {
    /// Those that would get queries, without the pins. The global one is last.
    pub(super) scopes: Vec<Scope>,
    /// For the names outside every domain. They are the servers of `upstream.conf`.
    pub servers: Vec<Server>,
    /// Those are the file's own, as programs that pass resolved by would ask them.
    goes_by_the_file: bool,
    /// resolved has its global scope from the file.
    is_global_the_files: bool,
}

impl Routing {
    pub fn new(request: &Request, answer: &Answer) -> Self {
        let pins = &request.pins.servers;
        let mut global = answer.global.clone();
        let is_global_the_files =
            request.is_the_file_read && global.servers.iter().any(|server| pins.contains(server));
        // resolved looks at the file again only when it has a query, so it may be behind.
        if is_global_the_files {
            global.servers.clone_from(&request.from_the_file.servers);
            global.domains.clone_from(&request.from_the_file.domains);
        }
        let mut scopes = answer.links.clone();
        scopes.push(global);
        for scope in &mut scopes {
            scope.servers.retain(|server| !pins.contains(server));
        }
        scopes.retain(|scope| !scope.is_down && !scope.servers.is_empty());

        // A `~.` whose servers the file lists too is a VPN's, and holds for every program.
        let is_a_listed_root =
            |scope: &Scope| scope.has_the_root() && scope.has_any(&request.forwarders);
        let mut routing = Self {
            goes_by_the_file: request.file_names_upstreams && !scopes.iter().any(is_a_listed_root),
            is_global_the_files,
            servers: request.forwarders.clone(),
            scopes,
        };
        // resolved's own list also has the servers that a `~.` has shut out.
        if !routing.goes_by_the_file && !routing.scopes.is_empty() {
            let asked = routing.scopes_for_other_names();
            let is_asked = |server: &&Server| asked.iter().any(|it| server.is_one_of(&it.servers));
            routing.servers = request
                .forwarders
                .iter()
                .filter(is_asked)
                .cloned()
                .collect();
        }
        routing
    }

    /// Those that resolved asks about the names outside every domain.
    pub(super) fn scopes_for_other_names(&self) -> Vec<&Scope> {
        let scopes = self.scopes.iter();
        if self.scopes.iter().any(Scope::has_the_root) {
            scopes.filter(|scope| scope.has_the_root()).collect()
        } else {
            scopes.filter(|scope| scope.is_default_route).collect()
        }
    }

    /// The scopes, for the forwarders' files.
    pub fn interfaces(&self) -> Vec<Interface> {
        let mut scopes = self.scopes.clone();
        if let Some((global, links)) = scopes.split_last_mut()
            && self.is_global_the_files
            && global.name.is_empty()
        {
            // The file has merged its interfaces' servers and domains. They still know whose each is.
            let merged: Vec<_> = links
                .iter()
                .filter(|link| shares_a_server(link, global))
                .collect();
            let has = |domain: &String| merged.iter().any(|link| link.domains.contains(domain));
            global.domains.retain(|domain| !has(domain));
        }
        scopes.iter().map(|scope| self.interface(scope)).collect()
    }

    fn interface(&self, scope: &Scope) -> Interface {
        let other_names = match (self.goes_by_the_file, scope.has_the_root()) {
            (true, _) if scope.has_any(&self.servers) => OtherNames::Accepts,
            (false, true) => OtherNames::Demands,
            (false, false) if scope.is_default_route => OtherNames::Accepts,
            _ => OtherNames::Declines,
        };
        let with_zone = |address: &IpAddr| self.with_zone(*address, scope);
        let parse = |own: &String| Domain::try_from(domain::bare(own).to_owned()).ok();
        Interface {
            servers: scope.servers.iter().map(with_zone).collect(),
            domains: scope.domains.iter().filter_map(parse).collect(),
            is_vpn: scope.is_tunnel,
            other_names,
            ..Interface::default()
        }
    }

    /// A link-local address needs one, which the host's files give by name or by number.
    fn with_zone(&self, address: IpAddr, scope: &Scope) -> Server {
        if !matches!(address, IpAddr::V6(ip) if ip.is_unicast_link_local()) {
            return address.into();
        }
        let zones = [scope.name.clone(), scope.index.to_string()].map(String::into_bytes);
        let is_this_one = |server: &&Server| {
            server.address == address && (scope.name.is_empty() || zones.contains(&server.zone))
        };
        let listed = self.servers.iter().find(is_this_one).cloned();
        listed.unwrap_or(Server {
            address,
            zone: scope.name.clone().into_bytes(),
        })
    }
}

fn shares_a_server(one: &Scope, other: &Scope) -> bool {
    one.servers
        .iter()
        .any(|server| other.servers.contains(server))
}
