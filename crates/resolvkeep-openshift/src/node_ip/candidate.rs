//! What speaks for and against one address.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;

use super::{
    Address, Condition, Family, Inputs, Listing, Question, is_local_only, is_of_our_interface,
    listing::{Entry, Standing},
    routes::Routes,
};

const OVN_MASQUERADE: Ipv6Addr = Ipv6Addr::new(0xfd69, 0, 0, 0, 0, 0, 0, 2);
const WORST: u64 = u64::MAX;

/// One step of the comparison. A lower score wins, and `why` is what the winner had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Criterion {
    pub score: u64,
    pub why: &'static str,
    /// Meeting it makes an address a candidate. The others only choose among candidates.
    qualifies: bool,
}

/// What every address is judged by.
pub struct Evidence<'a> {
    pub routes: Routes<'a>,
    pub inputs: &'a Inputs,
    pub kubelets: &'a [IpAddr],
    pub goes_to_kubelet: bool,
    pub chosen_with_inputs: &'a [IpAddr],
    pub chosen_last: &'a [IpAddr],
}

impl<'a> Evidence<'a> {
    pub fn gather(listing: &'a Listing, question: &Question<'a>) -> Self {
        Self {
            routes: Routes::index(listing.routes()),
            inputs: question.inputs,
            kubelets: question.kubelets,
            goes_to_kubelet: question.goes_to_kubelet,
            chosen_with_inputs: question.remembered.chosen_with(question.inputs),
            chosen_last: question.remembered.latest(),
        }
    }
}

pub struct Candidate<'a> {
    pub address: &'a Address,
    pub entry: Entry<'a>,
    pub objection: Option<&'static str>,
    pub is_kubelet_address: bool,
    pub is_the_hint: bool,
    /// It was chosen earlier with these inputs.
    pub was_chosen: bool,
    pub has_a_vip_in_its_subnet: bool,
    /// kubelet has an address, which is neither this one nor one in its subnet.
    pub is_far_from_kubelets: bool,
    /// No address that is yet to come could fit the inputs better.
    pub fits_the_inputs_best: bool,
    /// Most important first. None depends on the order in which interfaces came up.
    pub criteria: Vec<Criterion>,
}

impl<'a> Candidate<'a> {
    /// `primary_interface` is known when choosing for the second family.
    pub fn judge(entry: Entry<'a>, evidence: &Evidence, primary_interface: Option<u32>) -> Self {
        let Entry {
            address,
            origin,
            standing,
            ..
        } = entry;
        let Evidence { routes, inputs, .. } = evidence;
        let ip = address.net.addr();
        let subnet = routes.subnet_of(address);
        let first_in_subnet =
            |others: &[IpAddr]| others.iter().position(|other| subnet.contains(other));
        let (hint, vip) = (
            first_in_subnet(&inputs.hints),
            first_in_subnet(&inputs.vips),
        );
        let mut networks = inputs.machine_networks.iter();
        let machine_network = networks.position(|network| network.contains(&ip));
        let default_route = routes.default_for(address);
        // NetworkManager hands out metrics in the order of activation, so they are a last resort.
        let metric = default_route
            .filter(|_| inputs.machine_networks.is_empty())
            .map(|route| route.metric);
        let gateway = default_route.and_then(|route| route.gateway);
        let is_kubelet_address = evidence.kubelets.contains(&ip);
        // An earlier choice usually survives its link going down, which may be brief. kubelet keeps
        // the address that it is given, so it must not get one from a link that is down.
        let is_ruled_out = evidence.goes_to_kubelet && standing == Standing::CannotCarryTraffic;
        // A lease comes after its link's other addresses, and the answer must not depend on when
        // we were first asked.
        let keeps_its_place = !entry.is_beside_a_lease;
        let was_chosen =
            evidence.chosen_with_inputs.contains(&ip) && keeps_its_place && !is_ruled_out;
        let was_chosen_last = evidence.chosen_last.contains(&ip) && keeps_its_place;
        let has_subnet = subnet.prefix_len() < subnet.max_prefix_len();
        let is_stable = match standing {
            Standing::Own => true,
            // A floating address may be the node's only one in the VIPs' subnet. So unless it has
            // no subnet at all, it loses only after hints, VIPs and networks have been compared.
            Standing::Floating => has_subnet,
            Standing::CannotCarryTraffic => false,
        };

        // An earlier choice ranks below hints, VIPs and networks, so it only breaks ties.
        let criteria = vec![
            reason(best_if(is_kubelet_address), "is kubelet's"),
            reason(
                score_by_position(inputs.hints.iter().position(|&hint| hint == ip)),
                "is the hint",
            ),
            // A link that flaps must not move the answer.
            preference(
                best_if(is_stable || was_chosen),
                "is its interface's own, and can carry traffic",
            ),
            reason(score_by_position(hint), "has the hint in its subnet"),
            reason(score_by_position(vip), "has a VIP in its subnet"),
            reason(
                best_if(primary_interface == Some(address.link)),
                "is on the primary address's interface",
            ),
            reason(
                score_by_position(machine_network),
                "is in the first machine network that the host is on",
            ),
            reason(best_if(was_chosen), "was chosen earlier in this boot"),
            reason(best_if(was_chosen_last), "was chosen earlier in this boot"),
            preference(
                best_if(standing != Standing::Floating),
                "has the best claim to its subnet, by who assigned it and when",
            ),
            reason(
                best_if(default_route.is_some()),
                "is on an interface with a default route",
            ),
            preference(
                metric.map_or(WORST, u64::from),
                "has the default route with the lowest metric",
            ),
            preference(best_if(ip.is_ipv4()), "is IPv4"),
            preference(best_if(has_subnet), "has a subnet, unlike a VIP"),
            preference(
                best_if(gateway.is_some_and(|gateway| subnet.contains(&gateway))),
                "has the gateway in its subnet",
            ),
            preference(best_if(!is_private(ip)), "is public"),
            preference(origin as u64, "was assigned by the network or a profile"),
        ];
        let is_outside = !inputs.machine_networks.is_empty() && machine_network.is_none();
        let objection = if is_kubelet_address
            && !is_local_only(ip)
            && address.condition != Condition::Duplicate
        {
            None
        } else {
            objection(address, inputs).or(is_outside.then_some("is outside the machine network"))
        };
        Self {
            address,
            entry,
            objection,
            is_kubelet_address,
            is_the_hint: inputs.hints.contains(&ip),
            was_chosen,
            has_a_vip_in_its_subnet: vip.is_some(),
            is_far_from_kubelets: evidence
                .kubelets
                .first()
                .is_some_and(|kubelets| !subnet.contains(kubelets)),
            fits_the_inputs_best: fits_best(ip, subnet, inputs),
            criteria,
        }
    }

    /// Returns true if anything ties it to the cluster or to a default route.
    pub fn is_plausible(&self) -> bool {
        self.reasons().next().is_some()
    }

    fn reasons(&self) -> impl Iterator<Item = &'static str> {
        let is_met = |criterion: &&Criterion| criterion.qualifies && criterion.score != WORST;
        self.criteria
            .iter()
            .filter(is_met)
            .map(|criterion| criterion.why)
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
        self.objection.is_none() && self.is_plausible()
    }

    pub fn is_tentative(&self) -> bool {
        self.address.condition == Condition::Tentative
    }

    pub fn is_usable(&self) -> bool {
        self.is_eligible() && !self.is_tentative()
    }

    pub fn best_reason(&self) -> &'static str {
        self.reasons().next().unwrap_or_default()
    }
}

/// A criterion that makes an address a candidate.
fn reason(score: u64, why: &'static str) -> Criterion {
    Criterion {
        score,
        why,
        qualifies: true,
    }
}

/// A criterion that only orders the candidates.
fn preference(score: u64, why: &'static str) -> Criterion {
    Criterion {
        score,
        why,
        qualifies: false,
    }
}

fn best_if(holds: bool) -> u64 {
    if holds { 0 } else { WORST }
}

/// Whether the address matches the first hint of its family. With no such hint, the first VIP
/// decides, and then the first machine network.
fn fits_best(ip: IpAddr, subnet: IpNet, inputs: &Inputs) -> bool {
    let is_of_its_family = |other: IpAddr| Family::of(other) == Family::of(ip);
    let mut hints_and_vips = inputs.hints.iter().chain(&inputs.vips);
    if let Some(first) = hints_and_vips.find(|&&other| is_of_its_family(other)) {
        return subnet.contains(first);
    }
    let mut networks = inputs.machine_networks.iter();
    let first = networks.find(|network| is_of_its_family(network.addr()));
    first.is_none_or(|network| network.contains(&ip))
}

fn score_by_position(index: Option<usize>) -> u64 {
    index.map_or(WORST, |index| index as u64)
}

fn objection(address: &Address, inputs: &Inputs) -> Option<&'static str> {
    let ip = address.net.addr();
    let alias = address.label.split_once(':').map_or("", |(_, alias)| alias);
    Some(match (ip, address.condition) {
        _ if ip.is_loopback() => "is a loopback address",
        _ if is_of_our_interface(ip) => "is only for systemd-resolved",
        _ if is_local_only(ip) => "is link-local",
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
