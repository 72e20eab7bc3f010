//! How a host is set up, and what can then happen to its network.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Step {
    /// NetworkManager writes the file, as it does unless one of the next six is chosen
    HostPlain,
    /// The file links to the stub of systemd-resolved
    HostResolved,
    /// Likewise, and its admin has set `DNS=` and `Domains=~.`
    HostResolvedGlobal,
    /// NetworkManager writes the file, and `resolve` is in nsswitch.conf
    HostResolvedNss,
    /// NetworkManager has `dns=dnsmasq`
    HostNmDnsmasq,
    HostResolvconf,
    /// NetworkManager has `dns=none`, and the admin writes the file
    HostHandKept,

    /// The local resolver is dnsmasq, as it is unless one of the next three is chosen
    WithDnsmasq,
    WithCoredns,
    WithUnbound,
    /// It answers its own names, and refuses all others
    WithOwnNamesOnly,
    /// `max_nameservers = 1`
    PinAlone,

    /// Move the first link to a network. The first move boots the host there
    ToOffice,
    /// Its servers have the office's addresses, and give other answers
    ToCafe,
    /// Its search domain is the cluster's, and its second server knows only public names
    ToRack,
    /// It has IPv6 alone, and its first server is link-local
    ToIpv6,
    /// The first server of that network begins to drop every query
    FirstDies,
    FirstRevives,

    /// A second link, with a server and a search domain
    SecondUp,
    /// Likewise, with a default route
    SecondUpDefault,
    SecondDown,

    /// A VPN with a routing domain, and no default route
    VpnSplit,
    /// With a search domain, and a worse priority than the other links
    VpnBehind,
    /// With a routing domain, no default route, and a negative priority
    VpnNegative,
    /// With `~.`
    VpnAll,
    /// With a search domain, the default route, and a negative priority
    VpnExclusive,
    VpnDown,

    RestartDaemon,
}

impl Step {
    /// It can happen only before the boot.
    pub fn is_setup(self) -> bool {
        HOSTS.contains(&self) || RESOLVERS.contains(&self) || self == Self::PinAlone
    }
}

pub const HOSTS: [Step; 7] = [
    Step::HostPlain,
    Step::HostResolved,
    Step::HostNmDnsmasq,
    Step::HostResolvconf,
    Step::HostResolvedGlobal,
    Step::HostHandKept,
    Step::HostResolvedNss,
];

pub const RESOLVERS: [Step; 4] = [
    Step::WithDnsmasq,
    Step::WithCoredns,
    Step::WithUnbound,
    Step::WithOwnNamesOnly,
];

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        formatter.write_str(value.get_name())
    }
}
