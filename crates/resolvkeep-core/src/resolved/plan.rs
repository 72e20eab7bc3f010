//! How resolved is given the pins: by an interface of their own, by a drop-in, or by both.

use std::{collections::HashSet, net::IpAddr};

use super::{Answer, Global, Network, PinInterface, domain, servers_in, sharing::Sharing};
use crate::{observed::ResolvedFiles, text::Server};

/// resolved takes no more for one interface.
const MOST_DOMAINS: usize = 256;

/// What the settings and resolv.conf ask of resolved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The pins, with the domains that are known to be theirs.
    pub pins: Global,
    /// `route_domains` or the install-config has given those domains, so the pins need no others.
    pub names_every_domain: bool,
    /// The pins that the settings give by address. Any other is the node's own.
    pub fixed_pins: Vec<IpAddr>,
    /// The servers that the host's files list for the pins to forward to.
    pub forwarders: Vec<Server>,
    /// Those are in resolv.conf, so some programs ask them without resolved.
    pub file_names_upstreams: bool,
    /// resolv.conf links to resolved's list of servers, where only `DNS=` can put a pin first.
    pub file_is_the_server_list: bool,
    /// What resolved takes from a regular resolv.conf, until `DNS=` or `Domains=` is set.
    pub from_the_file: Global,
}

/// resolved reads it only when it starts, so it is for what the interface cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DropIn {
    /// It has no servers if the drop-in is only for the fallback.
    pub first: Global,
    /// The words of the host's own servers.
    pub behind: Vec<String>,
    /// Those are the fallback servers.
    pub has_the_fallback: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// As in the [`Request`].
    pub pins: Global,
    pub interface: Option<PinInterface>,
    pub drop_in: Option<DropIn>,
    /// The pins are asked about the names outside every domain, and not only as one of `DNS=`.
    pub gets_other_names: bool,
    /// The interface's domains are safe only with pins that forward to these servers.
    pub forwarders: Vec<IpAddr>,
}

impl Plan {
    pub fn new(
        request: &Request,
        files: &ResolvedFiles,
        answer: &Answer,
        network: Network,
    ) -> Self {
        let mut pins = request.pins.servers.iter();
        let reaches_the_pins = if answer.reaches_own_addresses {
            network.has_every_pin
        } else {
            pins.all(|pin| pin.is_ipv4() && pin.is_loopback())
        };
        if !reaches_the_pins {
            return Self::without_interface(request, files, answer, network);
        }
        let mut first = Global::default();
        if request.file_is_the_server_list {
            first.servers.clone_from(&request.pins.servers);
        }
        let sharing = Sharing::decide(request, answer);
        Self {
            pins: request.pins.clone(),
            interface: Some(PinInterface {
                address: network.address_for_the_interface(),
                routing: Global {
                    servers: request.pins.servers.clone(),
                    domains: merged(&request.pins.domains, &sharing.domains),
                },
                // The list would otherwise have the pins twice.
                is_default_route: sharing.other_names && !request.file_is_the_server_list,
                needs_loopback_route: !answer.reaches_own_addresses,
            }),
            drop_in: DropIn::if_needed(first, request, files, answer, network),
            gets_other_names: sharing.other_names,
            forwarders: sharing.forwarders,
        }
    }

    /// For pins that resolved cannot reach from the interface, and for a host that allows none.
    pub fn without_interface(
        request: &Request,
        files: &ResolvedFiles,
        answer: &Answer,
        network: Network,
    ) -> Self {
        Self {
            pins: request.pins.clone(),
            interface: None,
            drop_in: DropIn::if_needed(request.pins.clone(), request, files, answer, network),
            gets_other_names: false,
            forwarders: Vec::new(),
        }
    }

    pub fn is_met_by(&self, answer: &Answer) -> bool {
        self.is_interface_met_by(answer) && self.is_drop_in_met_by(answer)
    }

    pub fn is_interface_met_by(&self, answer: &Answer) -> bool {
        match (&self.interface, &answer.our_interface) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(wanted), Some(actual)) => wanted.is_met_by(actual),
        }
    }

    pub fn is_drop_in_met_by(&self, answer: &Answer) -> bool {
        let Some(drop_in) = &self.drop_in else {
            return true;
        };
        let mut servers = answer.global.servers.iter();
        let has_others = servers.any(|server| !self.pins.servers.contains(server));
        drop_in.first.is_met_by(&answer.global_settings())
            && (has_others || !drop_in.has_the_fallback)
    }
}

impl DropIn {
    /// Whatever resolved would have without our `DNS=`, it has with it.
    fn if_needed(
        mut first: Global,
        request: &Request,
        files: &ResolvedFiles,
        answer: &Answer,
        network: Network,
    ) -> Option<Self> {
        let fallback = fallback_in_use(request, files, answer, network);
        if first.servers.is_empty() && fallback.is_empty() {
            return None;
        }
        let has_the_fallback = !fallback.is_empty();
        let behind = if has_the_fallback {
            fallback
        } else if files.sets_servers_or_domains {
            files.admins_servers.clone()
        } else if !answer.credential.is_empty() {
            answer.credential.clone()
        } else {
            servers_only_in_the_file(request, answer)
        };
        if !files.sets_servers_or_domains && answer.credential.is_empty() {
            first.domains = merged(&first.domains, &request.from_the_file.domains);
        }
        Some(Self {
            first,
            behind,
            has_the_fallback,
        })
    }

    pub fn text(&self) -> String {
        self.first.drop_in(&self.behind)
    }
}

/// The servers that resolved would now fall back on, if the pins did not count as its own.
fn fallback_in_use(
    request: &Request,
    files: &ResolvedFiles,
    answer: &Answer,
    network: Network,
) -> Vec<String> {
    let is_pin = |address: &IpAddr| request.pins.servers.contains(address);
    let is_fallback = |address: &IpAddr| {
        let mut fallback = answer.fallback.iter();
        fallback.any(|server| server.address == *address)
    };
    let mut global = answer.global.servers.iter();
    let has_global_servers = if files.drop_in.is_some() {
        // It hides those of the config, and what it has brought is not the host's.
        !files.admins_servers.is_empty()
            || global.any(|server| !is_pin(server) && !is_fallback(server))
    } else {
        global.any(|server| !is_pin(server))
    };
    let has_others = !answer.credential.is_empty() || !request.from_the_file.servers.is_empty();
    if has_global_servers
        || (has_others && !files.sets_servers_or_domains)
        || !answer.links.is_empty()
    {
        return Vec::new();
    }
    // Before the host has an address no server is of use, and DHCP is about to bring some.
    let is_of_use = |address: &IpAddr| network.is_connected() || address.is_loopback();
    let usable = answer
        .fallback
        .iter()
        .filter(|server| is_of_use(&server.address) && !is_pin(&server.address));
    usable.flat_map(|server| servers_in(&server.word)).collect()
}

/// One that an interface has too is left out, or each new lease could cost a restart.
fn servers_only_in_the_file(request: &Request, answer: &Answer) -> Vec<String> {
    let is_a_links = |server: &IpAddr| {
        answer
            .links
            .iter()
            .any(|link| link.servers.contains(server))
    };
    let servers = request.from_the_file.servers.iter();
    servers
        .filter(|server| !is_a_links(server))
        .map(IpAddr::to_string)
        .collect()
}

/// Each domain once. One that either list searches is searched.
fn merged(first: &[String], second: &[String]) -> Vec<String> {
    let all = || first.iter().chain(second);
    let spellings: HashSet<_> = all().map(String::as_str).collect();
    let mut seen = HashSet::new();
    all()
        .filter(|own| domain::is_searched(own) || !spellings.contains(domain::bare(own)))
        .filter(|own| seen.insert(domain::bare(own)))
        .take(MOST_DOMAINS)
        .cloned()
        .collect()
}
