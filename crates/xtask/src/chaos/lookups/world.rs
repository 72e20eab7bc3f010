//! What the steps so far have set up. It follows from the steps alone, never from a host.

use super::{names::Network, step::Step};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostKind {
    #[default]
    Plain,
    Resolved,
    ResolvedGlobal,
    ResolvedNss,
    NmDnsmasq,
    Resolvconf,
    HandKept,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resolver {
    #[default]
    Dnsmasq,
    CoreDns,
    Unbound,
    OwnNamesOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecondLink {
    Local,
    DefaultRoute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vpn {
    Split,
    Behind,
    Negative,
    All,
    Exclusive,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct World {
    pub host: HostKind,
    pub resolver: Resolver,
    pub pin_is_alone: bool,
    /// The first link's network. `None` until the boot.
    pub site: Option<Network>,
    pub first_is_dead: bool,
    pub second: Option<SecondLink>,
    pub vpn: Option<Vpn>,
}

impl World {
    /// Returns false for a step that cannot happen now, or would change nothing.
    pub fn allows(&self, step: Step) -> bool {
        let has_booted = self.site.is_some();
        match step {
            // No other name could resolve.
            Step::PinAlone if self.resolver == Resolver::OwnNamesOnly => false,
            Step::WithOwnNamesOnly if self.pin_is_alone => false,
            _ if step.is_setup() => !has_booted,
            Step::ToOffice | Step::ToCafe | Step::ToRack | Step::ToIpv6 => {
                self.site != destination(step)
            }
            _ if !has_booted => false,
            Step::FirstDies => !self.first_is_dead,
            Step::FirstRevives => self.first_is_dead,
            Step::SecondUp | Step::SecondUpDefault => self.second.is_none(),
            Step::SecondDown => self.second.is_some(),
            Step::VpnDown => self.vpn.is_some(),
            Step::RestartDaemon => true,
            // NetworkManager's plugin rejects a gateway that has only IPv6.
            _ => self.vpn.is_none() && self.site != Some(Network::Ipv6),
        }
    }

    pub fn apply(&mut self, step: Step) {
        match step {
            Step::HostPlain => self.host = HostKind::Plain,
            Step::HostResolved => self.host = HostKind::Resolved,
            Step::HostResolvedGlobal => self.host = HostKind::ResolvedGlobal,
            Step::HostResolvedNss => self.host = HostKind::ResolvedNss,
            Step::HostNmDnsmasq => self.host = HostKind::NmDnsmasq,
            Step::HostResolvconf => self.host = HostKind::Resolvconf,
            Step::HostHandKept => self.host = HostKind::HandKept,
            Step::WithDnsmasq => self.resolver = Resolver::Dnsmasq,
            Step::WithCoredns => self.resolver = Resolver::CoreDns,
            Step::WithUnbound => self.resolver = Resolver::Unbound,
            Step::WithOwnNamesOnly => self.resolver = Resolver::OwnNamesOnly,
            Step::PinAlone => self.pin_is_alone = true,
            Step::ToOffice | Step::ToCafe | Step::ToRack | Step::ToIpv6 => {
                self.site = destination(step);
                self.first_is_dead = false;
                // It ends with the link below it.
                self.vpn = None;
            }
            Step::FirstDies => self.first_is_dead = true,
            Step::FirstRevives => self.first_is_dead = false,
            Step::SecondUp => self.second = Some(SecondLink::Local),
            Step::SecondUpDefault => self.second = Some(SecondLink::DefaultRoute),
            Step::SecondDown => self.second = None,
            Step::VpnSplit => self.vpn = Some(Vpn::Split),
            Step::VpnBehind => self.vpn = Some(Vpn::Behind),
            Step::VpnNegative => self.vpn = Some(Vpn::Negative),
            Step::VpnAll => self.vpn = Some(Vpn::All),
            Step::VpnExclusive => self.vpn = Some(Vpn::Exclusive),
            Step::VpnDown => self.vpn = None,
            Step::RestartDaemon => {}
        }
    }

    /// The networks whose servers can be reached.
    pub fn networks(&self) -> Vec<Network> {
        let mut networks = Vec::from_iter(self.site);
        networks.extend(self.second.map(|_| Network::Second));
        networks.extend(self.vpn.map(|_| Network::Vpn));
        networks.push(Network::Internet);
        networks
    }

    pub fn network_of(&self, server: &str) -> Option<Network> {
        let mut networks = self.networks().into_iter();
        networks.find(|network| network.servers().contains(&server))
    }

    pub fn is_dead(&self, server: &str) -> bool {
        self.first_is_dead && self.site.is_some_and(|site| site.servers()[0] == server)
    }

    /// `~.` names no domain, and another link may have it too.
    pub fn vpn_has_domain(&self) -> bool {
        self.vpn.is_some_and(|vpn| vpn != Vpn::All)
    }

    /// NetworkManager's own dnsmasq has 127.0.0.1.
    pub fn pin(&self) -> &'static str {
        match self.host {
            HostKind::NmDnsmasq => "127.0.0.2",
            _ => resolvkeep_lab::PIN,
        }
    }
}

fn destination(step: Step) -> Option<Network> {
    match step {
        Step::ToOffice => Some(Network::Office),
        Step::ToCafe => Some(Network::Cafe),
        Step::ToRack => Some(Network::Rack),
        Step::ToIpv6 => Some(Network::Ipv6),
        _ => None,
    }
}

pub fn playable(steps: &[Step]) -> Vec<Step> {
    let mut world = World::default();
    let mut kept = Vec::new();
    for &step in steps {
        if world.allows(step) {
            world.apply(step);
            kept.push(step);
        }
    }
    kept
}
