//! Which servers each name goes to. Domains go by NetworkManager's rules, and every other name goes
//! where the host would send it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Domain, Interface, ORDINARY_PRIORITY, OtherNames, Upstreams, plain_servers};
use crate::text::Server;

/// The servers that a name may go to. With none, it goes nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// In the order in which to ask them.
    pub servers: Vec<Server>,
    /// The first of them, and those that came with it. They are taken to know the same names.
    pub of_the_first_interface: Vec<Server>,
}

/// What every resolver's file is a rendering of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Routes {
    /// A name goes by the longest of these that it ends in.
    pub domains: Vec<(Domain, Route)>,
    /// For every other name.
    pub default: Route,
    /// The domains that need no route of their own, since the default one serves.
    pub(super) going_by_default: Vec<Domain>,
    /// Of the link-local servers' interfaces.
    pub(super) interface_numbers: HashMap<Server, u32>,
    pub(super) moves: u32,
}

/// The interfaces that have the best priority among all that want some names.
struct Winners<'a> {
    priority: i32,
    interfaces: Vec<&'a Interface>,
}

impl<'a> Winners<'a> {
    fn nobody() -> Self {
        Self {
            priority: i32::MAX,
            interfaces: Vec::new(),
        }
    }

    fn consider(&mut self, interface: &'a Interface) {
        if interface.priority < self.priority {
            self.priority = interface.priority;
            self.interfaces.clear();
        }
        if interface.priority == self.priority {
            self.interfaces.push(interface);
        }
    }

    /// A negative priority also wins every domain below, against any worse one.
    fn shuts_out(&self, below: &Self) -> bool {
        self.priority < 0 && self.priority < below.priority
    }

    fn servers(&self) -> impl Iterator<Item = &'a Server> {
        let interfaces = self.interfaces.iter();
        interfaces.flat_map(|interface| &interface.servers)
    }
}

impl Routes {
    /// It names only servers that take plain text. The names of the others go to nobody else.
    pub fn of(upstreams: &Upstreams) -> Self {
        let servers = UsableServers::of(upstreams);
        let root = winners_of_the_root(upstreams);
        let default = default_route(upstreams, &root, &servers);
        let won = won_domains(&upstreams.interfaces, &root);

        let names: HashSet<_> = won.iter().map(|(domain, _)| domain.as_str()).collect();
        let mut domains = Vec::new();
        let mut going_by_default = Vec::new();
        for (domain, winners) in &won {
            let route = servers.route_to(winners.servers());
            let goes_by_default = route.servers == default.servers
                || may_fail_over(upstreams, winners, default.servers.first());
            let is_inside_another = domain.parents().any(|parent| names.contains(parent));
            if !goes_by_default || is_inside_another {
                domains.push(((*domain).clone(), route));
            } else {
                going_by_default.push((*domain).clone());
            }
        }
        let interface_numbers = upstreams
            .all()
            .filter_map(|upstream| Some((upstream.server.clone(), upstream.interface_number?)))
            .collect();
        Self {
            domains,
            default,
            going_by_default,
            interface_numbers,
            moves: upstreams.moves,
        }
    }

    /// The route that a name in lower case takes.
    pub fn for_name(&self, name: &str) -> &Route {
        let covers = |domain: &Domain| {
            let rest = name.strip_suffix(domain.as_str());
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let covering = self.domains.iter().filter(|(domain, _)| covers(domain));
        let longest = covering.max_by_key(|(domain, _)| domain.as_str().len());
        longest.map_or(&self.default, |(_, route)| route)
    }

    /// For a resolver that has these zones in its own config. The network chooses the domains, and
    /// one that is such a zone, or lies inside one, would take its names away.
    pub fn outside(&self, own_zones: &HashSet<String>) -> Self {
        let is_outside = |domain: &Domain| {
            let mut names = domain.parents().chain([domain.as_str()]);
            !names.any(|name| own_zones.contains(name))
        };
        let mut routes = self.clone();
        routes.domains.retain(|(domain, _)| is_outside(domain));
        routes.going_by_default.retain(is_outside);
        routes
    }

    /// Compares the domains and their servers, whichever interfaces those are on.
    pub fn go_the_same_way_as(&self, other: &Self) -> bool {
        let is_same = |(ours, theirs): (&(Domain, Route), &(Domain, Route))| {
            ours.0 == theirs.0 && ours.1.servers == theirs.1.servers
        };
        self.default.servers == other.default.servers
            && self.domains.len() == other.domains.len()
            && self.domains.iter().zip(&other.domains).all(is_same)
    }
}

/// Where the host asks the file's servers itself, each of them is for every name.
fn winners_of_the_root(upstreams: &Upstreams) -> Winners<'_> {
    let mut winners = Winners::nobody();
    for interface in &upstreams.interfaces {
        if interface.other_names != OtherNames::Declines || !upstreams.is_behind_a_cache {
            winners.consider(interface);
        }
    }
    if winners.interfaces.iter().any(demands_other_names) {
        winners.interfaces.retain(demands_other_names);
    }
    winners
}

fn demands_other_names(interface: &&Interface) -> bool {
    interface.other_names == OtherNames::Demands
}

fn default_route(upstreams: &Upstreams, root: &Winners, servers: &UsableServers) -> Route {
    if !upstreams.is_behind_a_cache && !root.interfaces.iter().any(demands_other_names) {
        return servers.route_to(upstreams.listed());
    }
    // NetworkManager's rules say nothing against a server that is not its own.
    let mut others: Vec<_> = upstreams.listed().collect();
    others.retain(|server| !servers.interface.contains_key(server));
    servers.route_to(root.servers().chain(others))
}

/// In the order in which the interfaces name them.
fn won_domains<'a>(interfaces: &'a [Interface], root: &Winners) -> Vec<(&'a Domain, Winners<'a>)> {
    let mut domains = Vec::new();
    let mut winners = HashMap::new();
    for interface in interfaces {
        for domain in &interface.domains {
            let of_this_domain = winners.entry(domain.as_str()).or_insert_with(|| {
                domains.push(domain);
                Winners::nobody()
            });
            of_this_domain.consider(interface);
        }
    }
    domains.retain(|domain| {
        let own = &winners[domain.as_str()];
        let parents = domain.parents().filter_map(|parent| winners.get(parent));
        !parents.chain([root]).any(|above| above.shuts_out(own))
    });
    let with_winners = |domain: &'a Domain| Some((domain, winners.remove(domain.as_str())?));
    domains.into_iter().filter_map(with_winners).collect()
}

/// The domain of an ordinary cable that is asked first anyway is no secret from the next one, to
/// which the host turns when the first is dead. A route of its own would only take that away.
fn may_fail_over(upstreams: &Upstreams, winners: &Winners, first: Option<&Server>) -> bool {
    let is_ordinary =
        |interface: &&Interface| !interface.is_vpn && interface.priority >= ORDINARY_PRIORITY;
    !upstreams.is_behind_a_cache
        && winners.interfaces.iter().all(is_ordinary)
        && winners.servers().any(|server| Some(server) == first)
}

/// The servers that a route may have.
struct UsableServers<'a> {
    in_order: Vec<&'a Server>,
    position: HashMap<&'a Server, usize>,
    /// The first that has each server, usable or not.
    interface: HashMap<&'a Server, &'a Interface>,
}

impl<'a> UsableServers<'a> {
    fn of(upstreams: &'a Upstreams) -> Self {
        let in_order: Vec<_> = plain_servers(upstreams.all())
            .filter(|server| has_harmless_zone(server))
            .collect();
        let mut first_interface = HashMap::new();
        for interface in &upstreams.interfaces {
            for server in &interface.servers {
                first_interface.entry(server).or_insert(interface);
            }
        }
        Self {
            position: in_order.iter().copied().zip(0..).collect(),
            in_order,
            interface: first_interface,
        }
    }

    /// Those of the `wanted` that are usable, each once, and in the host's order.
    fn route_to<'b>(&self, wanted: impl Iterator<Item = &'b Server>) -> Route {
        let positions: BTreeSet<_> = wanted
            .filter_map(|server| self.position.get(server))
            .collect();
        let servers: Vec<_> = positions
            .into_iter()
            .map(|&position| self.in_order[position].clone())
            .collect();
        let mut of_the_first_interface = servers.clone();
        match servers.first().and_then(|first| self.interface.get(first)) {
            Some(first) => of_the_first_interface.retain(|server| first.servers.contains(server)),
            // Servers that are on no interface count as one, up to the first that is.
            None => {
                let is_on_one = |server| self.interface.contains_key(server);
                let count = servers.iter().position(is_on_one).unwrap_or(servers.len());
                of_the_first_interface.truncate(count);
            }
        }
        Route {
            servers,
            of_the_first_interface,
        }
    }
}

/// A server's zone comes from outside, and a brace or a quote in it would be syntax to the reader.
fn has_harmless_zone(server: &Server) -> bool {
    let is_harmless = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    server.zone.len() < 16 && server.zone.iter().all(is_harmless)
}
