//! The upstreams, in the syntax of each local resolver.

use super::{Route, Routes, Upstreams, plain_servers};
use crate::text::{self, Server};

/// CoreDNS refuses a config with more.
const MOST_FOR_COREDNS: usize = 15;

/// The listed servers, with no word of domains.
pub fn as_resolv_conf(upstreams: &Upstreams) -> Vec<u8> {
    let servers: Vec<_> = plain_servers(&upstreams.listed).cloned().collect();
    text::upstream_conf(&servers)
}

/// For `servers-file=`. Only dnsmasq's own config can tell it to keep to the order.
pub fn for_dnsmasq(routes: &Routes) -> String {
    let mut text = header(routes);
    for server in there_and_back(&routes.default.servers) {
        text += &format!("server={}\n", word(server));
    }
    for (domain, route) in &routes.domains {
        let domain = domain.as_str();
        if route.servers.is_empty() {
            text += &format!("server=/{domain}/\n");
        }
        for server in there_and_back(&route.servers) {
            text += &format!("server=/{domain}/{}\n", word(server));
        }
    }
    text
}

/// A, B, C, B, A. Old releases of dnsmasq, such as 2.85, begin at the last line.
fn there_and_back(servers: &[Server]) -> impl Iterator<Item = &Server> {
    servers.iter().chain(servers.iter().rev().skip(1))
}

/// For `import` inside the server block of the root.
pub fn for_coredns(routes: &Routes) -> String {
    header(routes) + &coredns_forward(&routes.default, "")
}

/// For `import` at the top level. A block can have only one `forward`, so each domain has its own.
/// The Corefile's snippet `resolvkeep` gives it the rest, such as its `bind`.
pub fn for_coredns_zones(routes: &Routes) -> String {
    let mut text = header(routes);
    for (domain, route) in &routes.domains {
        let (domain, forward) = (domain.as_str(), coredns_forward(route, "    "));
        text += &format!("{domain}. {{\n    import resolvkeep\n{forward}}}\n");
    }
    text
}

/// With no server it is nothing, since a bare `forward` is an error. CoreDNS then fails each query at once.
fn coredns_forward(route: &Route, indent: &str) -> String {
    let servers = route.servers.iter().take(MOST_FOR_COREDNS);
    let words = servers.map(word).collect::<Vec<_>>().join(" ");
    if words.is_empty() {
        return String::new();
    }
    format!("{indent}forward . {words} {{\n{indent}    policy sequential\n{indent}}}\n")
}

/// For `include:`. With no server a zone stays, so that unbound answers SERVFAIL at once and does
/// not try the root servers.
pub fn for_unbound(routes: &Routes) -> String {
    let mut text = header(routes) + &unbound_zone("", &routes.default, routes);
    for (domain, route) in &routes.domains {
        text += &unbound_zone(domain.as_str(), route, routes);
    }
    // openresolv gives unbound a zone for each search domain, with every server. The last zone of a name counts.
    for domain in &routes.going_by_default {
        text += &unbound_zone(domain.as_str(), &routes.default, routes);
    }
    text
}

/// unbound picks among a zone's servers at random, so it gets those of one interface only.
fn unbound_zone(domain: &str, route: &Route, routes: &Routes) -> String {
    let mut text = format!("forward-zone:\n    name: \"{domain}.\"\n");
    for server in &route.of_the_first_interface {
        // Old releases, such as 1.13, take an interface's name for the number 0.
        let address = match routes.interface_numbers.get(server) {
            Some(number) => format!("{}%{number}", server.address),
            None => word(server),
        };
        text += &format!("    forward-addr: {address}\n");
    }
    text
}

fn header(routes: &Routes) -> String {
    let edition = routes.moves;
    format!("# Written by resolvkeep: the servers to forward to. Edition {edition}.\n")
}

fn word(server: &Server) -> String {
    match server.address.to_canonical() {
        address if address.is_ipv4() => address.to_string(),
        _ => server.to_string(),
    }
}
