//! The network interface that exists only so that resolved has a scope for the pins alone.
//!
//! Within one scope, a single failure moves resolved on to the next server for good. Between
//! scopes nothing is remembered, so there a pin that refuses or is down shuts nobody out.

use std::{
    collections::HashSet,
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use super::Global;
use crate::{observed::OwnAddresses, text::Server};

pub const INTERFACE: &str = "resolvkeep";
/// Its other end, without which it has no carrier.
pub const PEER: &str = "resolvkeep-peer";

/// resolved passes over an interface with no address. This one is reserved as a dummy (RFC 7600).
/// Where resolved answers for the host's own name, it lists this behind the host's addresses.
pub const IPV4_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 8);
/// Programs sort this obsolete form behind every other IPv6 address.
pub const IPV6_ADDRESS: Ipv6Addr = IPV4_ADDRESS.to_ipv6_compatible();

/// What resolved should have for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PinInterface {
    pub address: IpAddr,
    /// The pins, and the domains that they are asked about.
    pub routing: Global,
    /// They are also asked about the names outside every domain.
    pub is_default_route: bool,
    /// This resolved sends even a query for 127.0.0.1 by the interface, where a route must catch it.
    pub needs_loopback_route: bool,
}

/// What resolved does have for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActualInterface {
    pub routing: Global,
    /// `None` before systemd 240, which infers it from the domains.
    pub is_default_route: Option<bool>,
    /// It is up and has an address, and resolved does not try TLS on it.
    pub is_usable: bool,
    /// NetworkManager manages it, and so may take it down.
    pub is_networkmanagers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetUpError {
    /// Another try would end the same way, as without `CAP_NET_ADMIN`.
    Refused(String),
    Failed(String),
}

impl PinInterface {
    pub fn is_met_by(&self, actual: &ActualInterface) -> bool {
        // resolved does not tell the domains in the order in which it was given them.
        let domains = |routing: &Global| routing.domains.iter().cloned().collect::<HashSet<_>>();
        actual.is_usable
            && actual.routing.servers == self.routing.servers
            && domains(&actual.routing) == domains(&self.routing)
            && actual.is_default_route != Some(!self.is_default_route)
    }

    /// Returns true if the pins would get names that they do not get with `actual`.
    pub fn is_wider_than(&self, actual: &ActualInterface) -> bool {
        let present: HashSet<_> = actual.routing.domains.iter().collect();
        let mut domains = self.routing.domains.iter();
        domains.any(|domain| !present.contains(domain))
            || (self.is_default_route && actual.is_default_route == Some(false))
    }
}

impl fmt::Display for PinInterface {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let route = if self.is_default_route { "a" } else { "no" };
        write!(formatter, "{}, as {route} default route", self.routing)
    }
}

/// What the host's addresses mean for resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Network {
    has_ipv4: bool,
    has_ipv6: bool,
    /// Nothing that resolved sends from our interface leaves the host.
    pub has_every_pin: bool,
}

impl Network {
    pub fn of(own: &OwnAddresses, pins: &[IpAddr]) -> Self {
        Self {
            has_ipv4: own.iter().any(|own| own.is_ipv4() && is_routable(own)),
            has_ipv6: own.iter().any(|own| own.is_ipv6() && is_routable(own)),
            has_every_pin: pins
                .iter()
                .all(|&pin| pin.is_loopback() || own.has(&Server::from(pin))),
        }
    }

    pub fn is_connected(self) -> bool {
        self.has_ipv4 || self.has_ipv6
    }

    /// With an IPv4 address on a host that has only IPv6, glibc would begin to look up IPv4
    /// addresses, and kubelet would prefer ours to the node's.
    pub fn address_for_the_interface(self) -> IpAddr {
        if self.has_ipv6 && !self.has_ipv4 {
            IPV6_ADDRESS.into()
        } else {
            IPV4_ADDRESS.into()
        }
    }
}

fn is_routable(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(ip) => !ip.is_loopback() && !ip.is_link_local() && ip != IPV4_ADDRESS,
        IpAddr::V6(ip) => !ip.is_loopback() && !ip.is_unicast_link_local() && ip != IPV6_ADDRESS,
    }
}
