//! Which of the host's names the pins are asked about as well.
//!
//! Nobody has told us which names the pins have. So their interface takes the same domains as the
//! host's own scopes, and resolved asks both. But a pin may forward what it is asked, so it gets
//! no name that would then reach another server, or go in plain text in place of TLS.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use super::{Answer, Request, Routing, Scope, domain};
use crate::{forwarding::Transport, local_resolver::Forwarding};

#[derive(Debug, Default)]
pub struct Sharing {
    pub domains: Vec<String>,
    pub other_names: bool,
    /// The servers to which the pins must forward, for these names to stay with their own.
    pub forwarders: Vec<IpAddr>,
}

impl Sharing {
    pub fn decide(request: &Request, answer: &Answer) -> Self {
        let routing = Routing::new(request, answer);
        let flat_list = flat_list(&routing, answer);
        let may_share = |owners: &[&Scope]| {
            let is_private = |scope: &&Scope| scope.is_strict || scope.is_tunnel;
            // Any pin may have servers of its own, so we risk no private name that we need not.
            let withholds_private_names =
                request.names_every_domain || request.pins_forwarding == Forwarding::Elsewhere;
            let is_withheld = withholds_private_names && owners.iter().any(is_private);
            !is_withheld && goes_only_to(owners, &flat_list)
        };

        let mut sharing = Self {
            domains: Vec::new(),
            other_names: routing.scopes.is_empty() || may_share(&routing.scopes_for_other_names()),
            forwarders: flat_list.clone(),
        };
        for (domain, owners) in domains_with_owners(&routing.scopes) {
            if request.names_every_domain && !request.pins.routes(domain::bare(&domain)) {
                continue;
            }
            if may_share(&owners) {
                sharing.domains.push(domain);
            } else if domain::is_searched(&domain)
                && owners.iter().all(is_an_ordinary_cable)
                && request.pins_forwarding != Forwarding::ToOneList
            {
                // One of several. The pins' files send its domain to its own servers.
                let servers = owners.iter().flat_map(|scope| &scope.servers);
                sharing.forwarders.extend(servers);
                sharing.domains.push(domain);
            }
        }
        sharing
    }
}

/// The servers in `upstream.conf`, to which the simplest pin forwards every name.
fn flat_list(routing: &Routing, answer: &Answer) -> Vec<IpAddr> {
    let transports = answer.transports();
    let plain = routing
        .servers
        .iter()
        .filter(|server| transports.transport_of(server) != Some(Transport::TlsOnly));
    plain.map(|server| server.address).collect()
}

/// Returns true if resolved asks each of these servers too, and takes its answer as unchecked.
fn goes_only_to(owners: &[&Scope], servers: &[IpAddr]) -> bool {
    let theirs: HashSet<_> = owners.iter().flat_map(|scope| &scope.servers).collect();
    servers.iter().all(|server| theirs.contains(server))
        && !owners.iter().any(|scope| scope.validates_alone)
}

fn is_an_ordinary_cable(scope: &&Scope) -> bool {
    !scope.is_tunnel && !scope.is_strict && !scope.validates_alone
}

/// Each domain once, in resolved's order. It is a search domain if any of its owners searches it.
fn domains_with_owners(scopes: &[Scope]) -> Vec<(String, Vec<&Scope>)> {
    let mut domains: Vec<(String, Vec<&Scope>)> = Vec::new();
    let mut place_of = HashMap::new();
    for scope in scopes {
        for domain in &scope.domains {
            let place = *place_of
                .entry(domain::bare(domain))
                .or_insert(domains.len());
            if place == domains.len() {
                domains.push((domain.clone(), Vec::new()));
            }
            let (spelling, owners) = &mut domains[place];
            if domain::is_searched(domain) {
                spelling.clone_from(domain);
            }
            owners.push(scope);
        }
    }
    domains
}
