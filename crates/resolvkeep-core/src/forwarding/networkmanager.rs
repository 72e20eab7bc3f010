//! Reading NetworkManager's `DnsManager.Configuration`.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use super::{Domain, Interface, OtherNames, Transport};
use crate::text::Server;

/// On one interface. They come from DHCP or a VPN, and each may become a zone in a resolver's config.
const MOST_DOMAINS: usize = 256;

/// One element of that list, as it comes. An interface has one for each address family.
#[derive(Clone, Debug, Default)]
pub struct NmEntry {
    /// Empty for the servers of `[global-dns]`.
    pub interface: String,
    /// A VPN with no interface of its own names the one below it.
    pub is_vpn: bool,
    /// The lower one wins.
    pub priority: i32,
    /// Addresses, or from version 1.52 URIs.
    pub nameservers: Vec<String>,
    /// One that only routes begins with `~`.
    pub domains: Vec<String>,
    /// It has the routing domain `~.`. The list does not say this.
    pub has_the_root_domain: bool,
    /// Nor does it say this. It counts only where NetworkManager feeds a cache.
    pub has_default_route: bool,
}

impl NmEntry {
    /// Returns true if it has servers, and each is one of these.
    pub fn has_only_servers_among(&self, addresses: &HashSet<IpAddr>) -> bool {
        let mut servers = servers_of(self).peekable();
        servers.peek().is_some() && servers.all(|(server, _)| addresses.contains(&server.address))
    }

    /// Those that take queries in plain text.
    pub fn plain_servers(&self) -> impl Iterator<Item = Server> {
        let plain = servers_of(self).filter(|(_, transport)| *transport == Transport::Plain);
        plain.map(|(server, _)| server)
    }

    fn is_global(&self) -> bool {
        self.interface.is_empty() && !self.is_vpn
    }

    /// The entry for `[global-dns-domain-*]`, which takes the place of every connection's.
    fn is_global_default(&self) -> bool {
        self.is_global() && self.domains.is_empty()
    }

    /// A VPN that names no domain would otherwise have servers that are never asked.
    fn is_meant_for_other_names(&self) -> bool {
        self.has_default_route || self.is_global_default() || self.is_a_vpn_without_domains()
    }

    fn has_the_names_in(&self, word: &str) -> bool {
        let Some(domain) = parse_domain(word) else {
            return false;
        };
        let mut own = self.domains.iter().filter_map(|word| parse_domain(word));
        self.is_a_vpn_without_domains()
            || own.any(|own| domain.parents().any(|parent| parent == own.as_str()))
    }

    fn is_a_vpn_without_domains(&self) -> bool {
        self.is_vpn && self.domains.is_empty() && !self.has_the_root_domain
    }
}

/// What NetworkManager knows about its servers, beyond what its files say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NmDns {
    pub(super) interfaces: Vec<Interface>,
    /// It tells dnsmasq, systemd-resolved or the like where each name belongs.
    pub(super) feeds_a_cache: bool,
    transports: HashMap<Server, Transport>,
}

impl NmDns {
    /// It passes over any word that is no server or no domain.
    pub fn new(mut entries: Vec<NmEntry>, feeds_a_cache: bool) -> Self {
        let transports = transports_of(&entries);
        if entries.iter().any(NmEntry::is_global_default) {
            entries.retain(NmEntry::is_global);
        }
        if !feeds_a_cache {
            drop_search_domains_behind_a_vpn(&mut entries);
        }
        Self {
            interfaces: interfaces_of(&entries),
            feeds_a_cache,
            transports,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.transports.is_empty()
    }

    /// Returns true if these are its servers for plain text, in any order.
    pub fn has_just(&self, servers: &HashSet<Server>) -> bool {
        let mut ours = self.transports.iter();
        servers
            .iter()
            .all(|server| self.transports.contains_key(server))
            && ours.all(|(server, transport)| {
                *transport != Transport::Plain || servers.contains(server)
            })
    }

    /// `None` for a server that it does not have.
    pub fn transport_of(&self, server: &Server) -> Option<Transport> {
        self.transports.get(server).copied()
    }
}

/// With no cache, a VPN gets the names of the connections behind it. Any DHCP server could otherwise
/// draw the VPN's own names out of the tunnel by a search domain, and with no domain all are its
/// own. A routing domain is the admin's wish.
fn drop_search_domains_behind_a_vpn(entries: &mut [NmEntry]) {
    let vpns: Vec<_> = entries
        .iter()
        .filter(|entry| entry.is_vpn)
        .cloned()
        .collect();
    for entry in entries {
        if entry.is_vpn || entry.is_global() {
            continue;
        }
        for vpn in vpns.iter().filter(|vpn| vpn.priority < entry.priority) {
            entry
                .domains
                .retain(|word| word.starts_with('~') || !vpn.has_the_names_in(word));
        }
    }
}

fn servers_of(entry: &NmEntry) -> impl Iterator<Item = (Server, Transport)> {
    let words = entry.nameservers.iter();
    words.filter_map(|word| parse_server(word, &entry.interface))
}

fn transports_of(entries: &[NmEntry]) -> HashMap<Server, Transport> {
    let mut transports = HashMap::new();
    for (server, transport) in entries.iter().flat_map(servers_of) {
        // If it is listed both ways, NetworkManager hands it out for plain text.
        if transports.get(&server) != Some(&Transport::Plain) {
            transports.insert(server, transport);
        }
    }
    transports
}

fn interfaces_of(entries: &[NmEntry]) -> Vec<Interface> {
    let is_any_meant_for_other_names = entries.iter().any(NmEntry::is_meant_for_other_names);
    let mut interfaces = Vec::new();
    let mut place_of = HashMap::new();
    for entry in entries {
        // Each global entry is for a domain of its own.
        let global_domains = entry.is_global().then_some(&entry.domains);
        let key = (
            &entry.interface,
            entry.is_vpn,
            entry.priority,
            global_domains,
        );
        let place = *place_of.entry(key).or_insert(interfaces.len());
        if place == interfaces.len() {
            interfaces.push(Interface {
                priority: entry.priority,
                is_vpn: entry.is_vpn,
                ..Interface::default()
            });
        }
        let interface = &mut interfaces[place];
        let servers = servers_of(entry).map(|(server, _)| server);
        interface.servers.extend(servers);
        add_domains(interface, &entry.domains);
        let other_names = other_names_of(entry, is_any_meant_for_other_names);
        interface.other_names = interface.other_names.max(other_names);
    }
    interfaces
}

fn add_domains(interface: &mut Interface, words: &[String]) {
    let mut seen: HashSet<_> = interface.domains.iter().cloned().collect();
    let domains = words.iter().filter_map(|word| parse_domain(word));
    let new_domains = domains.filter(|domain| seen.insert(domain.clone()));
    let room = MOST_DOMAINS - interface.domains.len();
    interface.domains.extend(new_domains.take(room));
}

/// With no default route anywhere, NetworkManager gives the other names to every connection but a VPN.
fn other_names_of(entry: &NmEntry, is_any_meant_for_them: bool) -> OtherNames {
    let is_a_last_resort = !is_any_meant_for_them && !entry.is_vpn && !entry.is_global();
    if entry.has_the_root_domain {
        OtherNames::Demands
    } else if entry.is_meant_for_other_names() || is_a_last_resort {
        OtherNames::Accepts
    } else {
        OtherNames::Declines
    }
}

fn parse_domain(word: &str) -> Option<Domain> {
    Domain::try_from(word.strip_prefix('~').unwrap_or(word).to_owned()).ok()
}

/// Takes `192.0.2.1`, `192.0.2.1#name`, `dns+udp://192.0.2.1` and `dns+tls://[fe80::1%eth0]:853#name`.
fn parse_server(word: &str, interface: &str) -> Option<(Server, Transport)> {
    let word = word.split('#').next()?;
    let (host, transport) = match word.split_once("://") {
        None => (word, Transport::Plain),
        Some(("dns+udp", rest)) => (without_port(rest)?, Transport::Plain),
        Some(("dns+tls", rest)) => (without_port(rest)?, Transport::TlsOnly),
        Some(_) => return None,
    };
    let mut server = Server::parse(host.as_bytes())?;
    // Its files name the interface of such a server, and this list need not.
    if let IpAddr::V6(address) = server.address
        && address.is_unicast_link_local()
        && server.zone.is_empty()
    {
        server.zone = interface.into();
    }
    Some((server, transport))
}

fn without_port(host: &str) -> Option<&str> {
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host.split(':').next(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_server_is_read() {
        use Transport::{Plain, TlsOnly};
        for (word, expected) in [
            ("192.0.2.1", Some(("192.0.2.1", Plain))),
            ("2001:db8::1#name", Some(("2001:db8::1", Plain))),
            ("fe80::1", Some(("fe80::1%eth0", Plain))),
            ("dns+udp://192.0.2.1:53", Some(("192.0.2.1", Plain))),
            ("dns+tls://192.0.2.1#a://b", Some(("192.0.2.1", TlsOnly))),
            ("dns+tls://[fe80::1%a]:853#b", Some(("fe80::1%a", TlsOnly))),
            ("dns+quic://192.0.2.1", None),
            ("dns+tls://", None),
        ] {
            let expected = expected
                .map(|(server, transport)| (Server::parse(server.as_bytes()).unwrap(), transport));
            assert_eq!(parse_server(word, "eth0"), expected, "{word}");
        }
    }
}
