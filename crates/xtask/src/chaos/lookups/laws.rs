//! The sixth law, and what split DNS promises beyond it, for one lookup beside the twin's.

use std::net::Ipv4Addr;

use super::{
    clients::Client,
    lookup::{Lookup, Query},
    names::{CLUSTER_ADDRESS, Kind, Network},
    world::{HostKind, Resolver, World},
};

/// One lookup on the host with the daemon.
pub struct Case<'a> {
    pub world: &'a World,
    pub ours: &'a Lookup,
    /// The twin's lookups of that kind of name, by the same client and in the same round.
    pub twins: Vec<&'a Lookup>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach<'a> {
    ClusterNameFails,
    Fails,
    OtherAddress(Ipv4Addr),
    OtherServer(&'a Query),
    Later,
    /// The VPN is up, and one of its names does not get its server's answer.
    VpnNameFails,
    VpnNameLeaks(&'a Query),
}

impl Breach<'_> {
    pub fn words(self) -> &'static str {
        match self {
            Self::ClusterNameFails => "a name of the cluster's does not resolve",
            Self::Fails => "a name resolves only on the twin",
            Self::OtherAddress(_) => "a name has another address than on the twin",
            Self::OtherServer(_) => "a server sees a name that the twin keeps from it",
            Self::Later => "a name takes more timeouts than on the twin",
            Self::VpnNameFails => "a name of the VPN's does not get the VPN's answer",
            Self::VpnNameLeaks(_) => "a name of the VPN's goes to another server",
        }
    }
}

impl<'a> Case<'a> {
    /// The ways in which it does worse than the twin's.
    pub fn shortfalls(&self) -> Vec<Breach<'a>> {
        let mut breaches = Vec::new();
        // The local resolver has these itself.
        if self.ours.kind == Kind::Cluster {
            return breaches;
        }
        let unseen = self.queries().filter(|query| !self.twin_may_ask(query));
        breaches.extend(unseen.map(Breach::OtherServer));
        if !self.twin_resolves() {
            return breaches;
        }
        match self.ours.address {
            None => breaches.push(Breach::Fails),
            Some(address) if self.twins.iter().all(|twin| twin.address != Some(address)) => {
                breaches.push(Breach::OtherAddress(address));
            }
            Some(_) if self.ours.timeouts() > self.twins_timeouts() => breaches.push(Breach::Later),
            Some(_) => {}
        }
        breaches
    }

    /// The ways in which it breaks a promise that holds whatever the twin does.
    pub fn broken_promises(&self) -> Vec<Breach<'a>> {
        let (world, ours) = (self.world, self.ours);
        let mut breaches = Vec::new();
        if ours.kind == Kind::Cluster && ours.address != Some(CLUSTER_ADDRESS) {
            breaches.push(Breach::ClusterNameFails);
        }
        let has_split_dns =
            world.resolver != Resolver::OwnNamesOnly && world.host != HostKind::HandKept;
        let is_vpns = matches!(ours.kind, Kind::Vpn | Kind::Portal) && world.vpn_has_domain();
        if has_split_dns && is_vpns {
            if ours.address != Some(Network::Vpn.answer()) {
                breaches.push(Breach::VpnNameFails);
            }
            let is_others = |query: &&Query| world.network_of(&query.server) != Some(Network::Vpn);
            breaches.extend(self.queries().filter(is_others).map(Breach::VpnNameLeaks));
        }
        breaches
    }

    pub fn twins_timeouts(&self) -> u64 {
        let timeouts = self.peers().map(Lookup::timeouts);
        timeouts.max().unwrap_or_default()
    }

    /// The twin's lookups that a cache could help just as much.
    pub fn peers(&self) -> impl Iterator<Item = &Lookup> {
        let twins = self.twins.iter().copied();
        twins.filter(|twin| twin.is_new == self.ours.is_new)
    }

    /// A query for an old name may be a resolver's late retry from an earlier round.
    fn queries(&self) -> impl Iterator<Item = &'a Query> + use<'a> {
        let ours = self.ours;
        ours.queries.iter().filter(move |_| ours.is_new)
    }

    pub fn twins_queries(&self) -> impl Iterator<Item = &Query> {
        let new = self.twins.iter().filter(|twin| twin.is_new);
        new.flat_map(|twin| &twin.queries)
    }

    /// systemd-resolved keeps to whichever of a link's servers answered last, so it may ask any.
    fn twin_may_ask(&self, ours: &Query) -> bool {
        let network_of = |query: &Query| self.world.network_of(&query.server);
        let is_alike = |twins: &Query| {
            let is_same_link = self.twin_asks_resolved() && network_of(twins) == network_of(ours);
            twins.domain == ours.domain && (twins.server == ours.server || is_same_link)
        };
        // Its search list is in no fixed order, so the twin may have been done sooner.
        let is_other_search_order = self.twin_asks_resolved()
            && self.ours.kind == Kind::Short
            && network_of(ours).is_some_and(|network| network.domain() == ours.domain);
        self.twins_queries().any(is_alike) || is_other_search_order || self.is_past_the_twin(ours)
    }

    /// A denial has sent it on down the search list, past the domain at which the twin had its
    /// answer. That is judged as a name that fails.
    fn is_past_the_twin(&self, ours: &Query) -> bool {
        let twin_has_asked = self.twins_queries().any(|it| it.domain == ours.domain);
        let twin_was_answered = self.twins.iter().any(|twin| twin.address.is_some());
        self.ours.address.is_none() && twin_was_answered && !twin_has_asked
    }

    fn twin_resolves(&self) -> bool {
        self.peers().all(|twin| twin.address.is_some())
    }

    /// Otherwise its client asks the file's servers itself.
    pub fn twin_has_a_cache(&self) -> bool {
        self.twin_asks_resolved() || self.world.host == HostKind::NmDnsmasq
    }

    pub fn twin_asks_resolved(&self) -> bool {
        match self.world.host {
            HostKind::Resolved | HostKind::ResolvedGlobal => true,
            HostKind::ResolvedNss => self.ours.client == Client::Glibc,
            _ => false,
        }
    }
}
