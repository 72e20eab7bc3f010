//! Reading NetworkManager's `DnsManager.Configuration`.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use super::{Domain, Interface, Transport};
use crate::text::Server;

/// On one interface. They come from DHCP or a VPN, and each may become a zone of unbound's.
const MOST_DOMAINS: usize = 256;

/// One element of that list, as it comes. An interface has one for each address family.
#[derive(Clone, Debug, Default)]
pub struct NmEntry {
    /// Empty for the servers of `[global-dns]`.
    pub interface: String,
    /// A VPN with no interface of its own names the one below it.
    pub is_vpn: bool,
    /// Addresses, or from version 1.52 URIs.
    pub nameservers: Vec<String>,
    /// One that only routes begins with `~`.
    pub domains: Vec<String>,
}

/// What NetworkManager knows about its servers, beyond what its files say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NmDns {
    pub(super) interfaces: Vec<Interface>,
    transports: HashMap<Server, Transport>,
}

impl NmDns {
    /// It passes over any word that is no server or no domain.
    pub fn new(entries: Vec<NmEntry>) -> Self {
        let mut dns = Self::default();
        let mut place_of = HashMap::new();
        for entry in entries {
            let key = (entry.interface.clone(), entry.is_vpn);
            let place = *place_of.entry(key).or_insert(dns.interfaces.len());
            if place == dns.interfaces.len() {
                dns.interfaces.push(Interface::default());
            }
            let interface = &mut dns.interfaces[place];
            for word in &entry.nameservers {
                let Some((server, transport)) = parse_server(word, &entry.interface) else {
                    continue;
                };
                // If it is listed both ways, NetworkManager hands it out for plain text.
                if dns.transports.get(&server) != Some(&Transport::Plain) {
                    dns.transports.insert(server.clone(), transport);
                }
                interface.servers.push(server);
            }
            let mut seen: HashSet<_> = interface.domains.iter().cloned().collect();
            let domains = entry.domains.iter().filter_map(|word| parse_domain(word));
            let new_domains = domains.filter(|domain| seen.insert(domain.clone()));
            let room = MOST_DOMAINS - interface.domains.len();
            interface.domains.extend(new_domains.take(room));
        }
        dns
    }

    /// `None` for a server that it does not have.
    pub fn transport_of(&self, server: &Server) -> Option<Transport> {
        self.transports.get(server).copied()
    }
}

/// `~.`, which stands for every name, gives `None`.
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
