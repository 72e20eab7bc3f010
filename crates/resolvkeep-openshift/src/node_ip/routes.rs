//! The routes, indexed once. A host may have thousands of addresses and a full routing table.

use std::collections::{HashMap, HashSet};

use ipnet::IpNet;

use super::{Address, Family, Route};

#[derive(Default)]
pub struct Routes<'a> {
    /// The default route with the lowest metric, by interface and family.
    defaults: HashMap<(u32, Family), &'a Route>,
    /// The IPv6 networks that each interface reaches with no gateway.
    on_link: HashSet<(u32, IpNet)>,
}

impl<'a> Routes<'a> {
    pub fn index(routes: &'a [Route]) -> Self {
        let mut index = Self::default();
        for route in routes {
            let family = Family::of(route.destination.addr());
            if route.destination.prefix_len() == 0 {
                let best = index.defaults.entry((route.link, family)).or_insert(route);
                if route.metric < best.metric {
                    *best = route;
                }
            } else if family == Family::V6 && route.gateway.is_none() {
                index
                    .on_link
                    .insert((route.link, route.destination.trunc()));
            }
        }
        index
    }

    pub fn default_for(&self, address: &Address) -> Option<&'a Route> {
        self.defaults
            .get(&(address.link, Family::of(address.net.addr())))
            .copied()
    }

    /// DHCPv6 gives a /128. Its subnet is whatever the interface's route says, which
    /// need not be a /64.
    pub fn subnet_of(&self, address: &Address) -> IpNet {
        if address.net.prefix_len() < 128 {
            return address.net;
        }
        let mut wider = std::iter::successors(address.net.supernet(), IpNet::supernet);
        let on_link = wider.find(|&network| self.on_link.contains(&(address.link, network)));
        on_link.unwrap_or(address.net)
    }
}
