//! The host's addresses, and how firmly each belongs to it.

use std::collections::{BTreeSet, HashMap};

use ipnet::IpNet;

use super::{Address, Route};

/// What the kernel says of an address, beyond an [`Address`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// Its interface is down or has no carrier, or its scope is the link or the host.
    pub cannot_carry_traffic: bool,
    /// IPv4 only: its interface had another address in the same subnet first.
    pub is_secondary: bool,
    /// It comes from DHCP, a router or NetworkManager, and not from `ip address add`.
    pub is_managed: bool,
    /// Lower for an address that was added earlier. Only compared within one interface.
    pub added_at: u32,
}

/// How firmly an address belongs to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Own,
    /// It was added the way that keepalived and Pacemaker add theirs, so it may move on.
    Floating,
    CannotCarryTraffic,
}

/// The host's addresses and routes, and what tells an interface's own addresses from the others.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    addresses: Vec<(Address, Details)>,
    routes: Vec<Route>,
    /// The best claim to each subnet of an interface.
    first_in_subnet: HashMap<(u32, IpNet), Seniority>,
    /// The prefix lengths of those subnets. There are only ever a few.
    prefix_lengths: BTreeSet<u8>,
}

/// The lower one has the better claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Seniority {
    Managed { is_secondary: bool },
    ByHand { is_secondary: bool, added_at: u32 },
}

impl Listing {
    /// Both lists may be in any order.
    pub fn new(addresses: Vec<(Address, Details)>, routes: Vec<Route>) -> Self {
        let (mut first_in_subnet, mut prefix_lengths) = (HashMap::new(), BTreeSet::new());
        let subnets = super::routes::Routes::index(&routes);
        for (address, details) in &addresses {
            if address.can_affect_the_choice() && !is_lone(address, details) {
                let subnet = subnets.subnet_of(address).trunc();
                let first = first_in_subnet
                    .entry((address.link, subnet))
                    .or_insert(seniority(details));
                *first = seniority(details).min(*first);
                prefix_lengths.insert(subnet.prefix_len());
            }
        }
        Self {
            addresses,
            routes,
            first_in_subnet,
            prefix_lengths,
        }
    }

    /// The routes that it was given.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = (&Address, Standing)> {
        let addresses = self.addresses.iter();
        addresses.map(|(address, details)| (address, self.standing(address, details)))
    }

    fn standing(&self, address: &Address, details: &Details) -> Standing {
        let claim_to = |&length: &u8| {
            let subnet = IpNet::new(address.net.addr(), length).ok()?.trunc();
            self.first_in_subnet.get(&(address.link, subnet))
        };
        let mut claims = self.prefix_lengths.iter().filter_map(claim_to);
        let lies_in_anothers_subnet = claims.any(|first| *first < seniority(details));
        let was_added_as_a_secondary = details.is_secondary && !details.is_managed;
        if details.cannot_carry_traffic {
            Standing::CannotCarryTraffic
        } else if lies_in_anothers_subnet || was_added_as_a_secondary || is_lone(address, details) {
            Standing::Floating
        } else {
            Standing::Own
        }
    }
}

/// A /32 or /128 that was added by hand.
fn is_lone(address: &Address, details: &Details) -> bool {
    address.net.prefix_len() == address.net.max_prefix_len() && !details.is_managed
}

fn seniority(details: &Details) -> Seniority {
    let &Details {
        is_secondary,
        added_at,
        ..
    } = details;
    if details.is_managed {
        Seniority::Managed { is_secondary }
    } else {
        Seniority::ByHand {
            is_secondary,
            added_at,
        }
    }
}
