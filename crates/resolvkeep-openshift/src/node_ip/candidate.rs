//! What speaks for and against one address.

use std::net::{IpAddr, Ipv6Addr};

use super::{Address, Condition, Family, Inputs, Network, Remembered, routes::Routes};

const OVN_MASQUERADE: Ipv6Addr = Ipv6Addr::new(0xfd69, 0, 0, 0, 0, 0, 0, 2);
const WORST: u64 = u64::MAX;

/// One step of the comparison. A lower score wins, and `why` is what the winner had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Criterion {
    pub score: u64,
    pub why: &'static str,
}

/// What every address is judged by.
pub struct Evidence<'a> {
    pub routes: Routes<'a>,
    pub inputs: &'a Inputs,
    pub chosen_with_inputs: &'a [IpAddr],
    pub chosen_last: &'a [IpAddr],
}

impl<'a> Evidence<'a> {
    pub fn gather(network: &'a Network, inputs: &'a Inputs, remembered: &'a Remembered) -> Self {
        Self {
            routes: Routes::index(&network.routes),
            inputs,
            chosen_with_inputs: remembered.chosen_with(inputs),
            chosen_last: remembered.latest(),
        }
    }
}

pub struct Candidate<'a> {
    pub address: &'a Address,
    pub objection: Option<&'static str>,
    /// Whether anything ties it to the cluster or to a default route.
    pub is_plausible: bool,
    /// It was chosen earlier with these inputs, and that choice stands.
    pub is_settled: bool,
    /// Most important first. None depends on the order in which interfaces came up.
    pub criteria: Vec<Criterion>,
}

impl<'a> Candidate<'a> {
    /// `primary_interface` is known when choosing for the second family.
    pub fn judge(
        address: &'a Address,
        evidence: &Evidence,
        primary_interface: Option<u32>,
    ) -> Self {
        let Evidence {
            routes,
            inputs,
            chosen_with_inputs,
            chosen_last,
        } = evidence;
        let ip = address.net.addr();
        let subnet = routes.subnet_of(address);
        let holding =
            |others: &[IpAddr]| rank(others.iter().position(|other| subnet.contains(other)));
        let unless = |holds: bool| if holds { 0 } else { WORST };
        let default_route = routes.default_for(address);
        let machine_network = rank(
            inputs
                .machine_networks
                .iter()
                .position(|network| network.contains(&ip)),
        );
        // NetworkManager hands out metrics in the order of activation, so they are a last resort.
        let metric = default_route
            .filter(|_| inputs.machine_networks.is_empty())
            .map(|route| route.metric);
        let gateway = default_route.and_then(|route| route.gateway);

        // A choice that matched none of the inputs was a stopgap, made before the right interface
        // came up.
        let mut given = inputs.hints.iter().chain(&inputs.vips).peekable();
        let matches_inputs = given.peek().is_none()
            || machine_network != WORST
            || given.any(|address| subnet.contains(address));
        let is_settled = matches_inputs && chosen_with_inputs.contains(&ip);

        let reasons = [
            (unless(is_settled), "was chosen earlier in this boot"),
            (
                rank(inputs.hints.iter().position(|&hint| hint == ip)),
                "is the hint",
            ),
            (holding(&inputs.hints), "has the hint in its subnet"),
            (holding(&inputs.vips), "has a VIP in its subnet"),
            (
                unless(chosen_last.contains(&ip)),
                "was chosen earlier in this boot",
            ),
            (
                unless(primary_interface == Some(address.link)),
                "is on the primary address's link",
            ),
            (
                machine_network,
                "is in the first machine network that the host is on",
            ),
            (
                unless(default_route.is_some()),
                "is on a link with a default route",
            ),
        ];
        let tie_breaks = [
            (
                metric.map_or(WORST, u64::from),
                "has the default route with the lowest metric",
            ),
            (unless(ip.is_ipv4()), "is IPv4"),
            (
                unless(subnet.prefix_len() < subnet.max_prefix_len()),
                "has a subnet, unlike a VIP",
            ),
            (
                unless(gateway.is_some_and(|gateway| subnet.contains(&gateway))),
                "has the gateway in its subnet",
            ),
            (unless(!is_private(ip)), "is public"),
        ];
        let is_outside = !inputs.machine_networks.is_empty() && machine_network == WORST;
        Self {
            address,
            is_settled,
            objection: objection(address, inputs)
                .or(is_outside.then_some("is outside the machine network")),
            is_plausible: reasons.iter().any(|&(score, _)| score != WORST),
            criteria: reasons
                .into_iter()
                .chain(tie_breaks)
                .map(|(score, why)| Criterion { score, why })
                .collect(),
        }
    }

    /// The lower one wins.
    pub fn rank(&self) -> impl Ord + use<'_, 'a> {
        let has_objection = self.objection.is_some();
        (
            has_objection,
            &self.criteria,
            self.ip(),
            &self.address.label,
        )
    }

    pub fn ip(&self) -> IpAddr {
        self.address.net.addr()
    }

    pub fn family(&self) -> Family {
        Family::of(self.ip())
    }

    /// Returns true if it can be chosen, now or once it is no longer tentative.
    pub fn is_eligible(&self) -> bool {
        self.objection.is_none() && self.is_plausible
    }

    pub fn is_tentative(&self) -> bool {
        self.address.condition == Condition::Tentative
    }

    pub fn is_usable(&self) -> bool {
        self.is_eligible() && !self.is_tentative()
    }

    pub fn best_reason(&self) -> &'static str {
        self.criteria
            .iter()
            .find(|criterion| criterion.score != WORST)
            .map_or("", |criterion| criterion.why)
    }
}

fn rank(index: Option<usize>) -> u64 {
    index.map_or(WORST, |index| index as u64)
}

fn objection(address: &Address, inputs: &Inputs) -> Option<&'static str> {
    let ip = address.net.addr();
    let alias = address.label.split_once(':').map_or("", |(_, alias)| alias);
    Some(match (ip, address.condition) {
        _ if ip.is_loopback() => "is a loopback address",
        (IpAddr::V4(ip), _) if ip.is_link_local() => "is link-local",
        (IpAddr::V6(ip), _) if ip.is_unicast_link_local() => "is link-local",
        (IpAddr::V6(ip), _) if ip.to_ipv4_mapped().is_some() => "is IPv4-mapped",
        (IpAddr::V6(OVN_MASQUERADE), _) => "is OVN's masquerade address",
        _ if inputs.vips.contains(&ip) || alias.contains("vip") => "is a VIP",
        _ if address.label.contains("eip") => "is an egress address",
        (_, Condition::Duplicate) => "is also another host's",
        (_, Condition::Deprecated) => "is deprecated",
        (_, Condition::Temporary) => "is temporary",
        (_, Condition::Usable | Condition::Tentative) => return None,
    })
}

fn is_private(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_private(),
        IpAddr::V6(ip) => ip.is_unique_local(),
    }
}
