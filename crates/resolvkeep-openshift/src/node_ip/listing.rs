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
    /// Who gave it to the host.
    pub origin: Origin,
    /// Lower for an address that was added earlier. Only compared within one interface.
    pub added_at: u32,
}

/// Who gave the host an address, as far as the kernel shows. The network's owner comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A DHCP server, through NetworkManager.
    Leased,
    /// NetworkManager's profile, or a lease of another client's, which is less easily told from an
    /// address that was added by hand with a lifetime.
    Configured,
    /// The host made it up from a router's prefix, so the network's DNS is unlikely to know it.
    Slaac,
    /// By `ip address add`, keepalived or the like.
    #[default]
    ByHand,
}

impl Origin {
    /// NetworkManager adds the subnet's route by itself, and so sets `noprefixroute`.
    pub fn of(net: IpNet, has_a_lifetime: bool, has_noprefixroute: bool) -> Self {
        match (has_a_lifetime, has_noprefixroute) {
            // DHCPv6 gives a /128.
            (true, _) if net.addr().is_ipv6() && net.prefix_len() == 64 => Self::Slaac,
            (true, true) => Self::Leased,
            (true, false) | (false, true) => Self::Configured,
            (false, false) => Self::ByHand,
        }
    }
}

/// How firmly an address belongs to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Own,
    /// Another has a better claim to its subnet, or it was added the way that keepalived and
    /// Pacemaker add theirs.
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
struct Seniority {
    origin: Origin,
    is_lone: bool,
    is_secondary: bool,
    /// Only for one that was added by hand. NetworkManager's order has changed between releases.
    added_at: Option<u32>,
}

/// An address, with what the rest of the listing says of it.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub address: &'a Address,
    pub origin: Origin,
    pub standing: Standing,
    /// It is no lease, and its interface has one in the same subnet.
    pub is_beside_a_lease: bool,
}

impl Listing {
    /// Both lists may be in any order.
    pub fn new(addresses: Vec<(Address, Details)>, routes: Vec<Route>) -> Self {
        let (mut first_in_subnet, mut prefix_lengths) = (HashMap::new(), BTreeSet::new());
        let subnets = super::routes::Routes::index(&routes);
        for (address, details) in &addresses {
            if address.can_affect_the_choice() && !is_lone_and_by_hand(address, details) {
                let subnet = subnets.subnet_of(address).trunc();
                let first = first_in_subnet
                    .entry((address.link, subnet))
                    .or_insert(seniority(address, details));
                *first = seniority(address, details).min(*first);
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

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let addresses = self.addresses.iter();
        addresses.map(|(address, details)| self.entry(address, details))
    }

    fn entry<'a>(&self, address: &'a Address, details: &Details) -> Entry<'a> {
        let claim_to = |&length: &u8| {
            let subnet = IpNet::new(address.net.addr(), length).ok()?.trunc();
            self.first_in_subnet.get(&(address.link, subnet))
        };
        let best_claim = self.prefix_lengths.iter().filter_map(claim_to).min();
        let better_claim = best_claim.filter(|best| **best < seniority(address, details));
        let origin = details.origin;
        let was_added_as_a_secondary = details.is_secondary && origin == Origin::ByHand;
        let standing = if details.cannot_carry_traffic {
            Standing::CannotCarryTraffic
        } else if better_claim.is_some()
            || was_added_as_a_secondary
            || is_lone_and_by_hand(address, details)
        {
            Standing::Floating
        } else {
            Standing::Own
        };
        Entry {
            address,
            origin,
            standing,
            is_beside_a_lease: origin != Origin::Leased
                && better_claim.is_some_and(|best| best.origin == Origin::Leased),
        }
    }
}

/// A /32 or a /128.
fn is_lone(address: &Address) -> bool {
    address.net.prefix_len() == address.net.max_prefix_len()
}

fn is_lone_and_by_hand(address: &Address, details: &Details) -> bool {
    is_lone(address) && details.origin == Origin::ByHand
}

fn seniority(address: &Address, details: &Details) -> Seniority {
    Seniority {
        origin: details.origin,
        is_lone: is_lone(address),
        is_secondary: details.is_secondary,
        added_at: (details.origin == Origin::ByHand).then_some(details.added_at),
    }
}
