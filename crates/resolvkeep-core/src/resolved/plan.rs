//! How resolved is given the pins: by an interface of their own, by a drop-in, or by both.

use std::net::IpAddr;

use super::{Answer, DropIn, Global, Network, PinInterface, domain, sharing::Sharing};
use crate::{local_resolver::Forwarding, observed::ResolvedFiles, text::Server};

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
    /// Whether they do forward to those.
    pub pins_forwarding: Forwarding,
    /// Those are in resolv.conf, so some programs ask them without resolved.
    pub file_names_upstreams: bool,
    /// resolv.conf links to resolved's list of servers, where only `DNS=` can put a pin first.
    pub file_is_the_server_list: bool,
    /// resolv.conf is not resolved's own, and resolved's config has no `DNS=` and no `Domains=`.
    pub is_the_file_read: bool,
    /// What resolved then takes from it.
    pub from_the_file: Global,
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
                    domains: domain::merged(&request.pins.domains, &sharing.domains),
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
            && (has_others || !drop_in.has_the_fallback())
    }
}
