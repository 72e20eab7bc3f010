//! The upstreams, in the syntax of each local resolver.

use std::collections::HashSet;

use super::{Domain, Interface, Transport, Upstreams};
use crate::text::{self, Server};

const HEADER: &str = "# Written by resolvkeep: the servers to forward to.\n";
/// CoreDNS refuses a config with more.
const MOST_FOR_COREDNS: usize = 15;

/// A resolv.conf. Only dnsmasq's own config can tell it to keep to the order.
pub fn for_dnsmasq(upstreams: &Upstreams) -> Vec<u8> {
    let servers: Vec<_> = plain_servers(upstreams).cloned().collect();
    text::upstream_conf(&servers)
}

/// For `import` inside a server block. With no server it holds no directive, since a bare
/// `forward` is an error. CoreDNS then refuses each query at once.
pub fn for_coredns(upstreams: &Upstreams) -> String {
    let servers = nameable_servers(upstreams).take(MOST_FOR_COREDNS);
    let words = servers.map(word).collect::<Vec<_>>().join(" ");
    if words.is_empty() {
        return HEADER.into();
    }
    format!("{HEADER}forward . {words} {{\n    policy sequential\n}}\n")
}

/// For `include:`. unbound picks among a zone's servers at random, so a zone gets those of one
/// interface only: the root gets the first's, and each other's domains get its own.
///
/// With no server the root zone stays, so that unbound answers SERVFAIL at once and does not try
/// the root servers.
pub fn for_unbound(upstreams: &Upstreams) -> String {
    let servers: Vec<_> = nameable_servers(upstreams).collect();
    let usable: HashSet<_> = servers.iter().copied().collect();
    let servers_of = |interface: &'_ Interface| -> Vec<Server> {
        let servers = interface.servers.iter();
        servers
            .filter(|server| usable.contains(server))
            .cloned()
            .collect()
    };
    let default = first_interfaces_servers(&servers, &upstreams.interfaces);
    let mut text = format!("{HEADER}{}", forward_zone(".", &default));

    let mut taken = HashSet::new();
    let mut routes: Vec<(&Domain, Vec<Server>)> = Vec::new();
    for interface in &upstreams.interfaces {
        let servers = servers_of(interface);
        if !servers.is_empty() {
            let domains = interface.domains.iter();
            let untaken = domains.filter(|&domain| taken.insert(domain));
            routes.extend(untaken.map(|domain| (domain, servers.clone())));
        }
    }
    for (domain, servers) in &routes {
        // A domain of the first interface needs a zone only to keep it from a wider one.
        let is_wider = |(other, theirs): &(&Domain, _)| domain.is_below(other) && theirs != servers;
        if *servers != default || routes.iter().any(is_wider) {
            text += &forward_zone(&format!("{}.", domain.0), servers);
        }
    }
    text
}

/// Servers that are on no interface count as one, up to the first that is.
fn first_interfaces_servers(servers: &[&Server], interfaces: &[Interface]) -> Vec<Server> {
    let interface_of = |server: &Server| {
        let mut interfaces = interfaces.iter();
        interfaces.find(|interface| interface.servers.contains(server))
    };
    let first = servers.first().and_then(|server| interface_of(server));
    let servers = servers.iter().copied();
    match first {
        Some(first) => servers
            .filter(|server| first.servers.contains(server))
            .cloned()
            .collect(),
        None => servers
            .take_while(|server| interface_of(server).is_none())
            .cloned()
            .collect(),
    }
}

fn forward_zone(name: &str, servers: &[Server]) -> String {
    let mut text = format!("forward-zone:\n    name: \"{name}\"\n");
    for server in servers {
        text += &format!("    forward-addr: {}\n", word(server));
    }
    text
}

fn plain_servers(upstreams: &Upstreams) -> impl Iterator<Item = &Server> {
    let plain = upstreams.servers.iter();
    plain
        .filter(|upstream| upstream.transport == Transport::Plain)
        .map(|upstream| &upstream.server)
        .filter(|server| server.can_be_asked() && !server.is_loopback())
}

/// A server's zone comes from outside, and a brace or a quote in it would be syntax to the reader.
fn nameable_servers(upstreams: &Upstreams) -> impl Iterator<Item = &Server> {
    let is_harmless = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    plain_servers(upstreams)
        .filter(move |server| server.zone.len() < 16 && server.zone.iter().all(is_harmless))
}

fn word(server: &Server) -> String {
    match server.address.to_canonical() {
        address if address.is_ipv4() => address.to_string(),
        _ => server.to_string(),
    }
}
