//! The lab's networks, the names that are looked up, and which server knows which.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

pub const CLUSTER_DOMAIN: &str = "ocp.lab.test";
pub const CLUSTER_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 5);
const PUBLIC_DOMAIN: &str = "example.org";

/// The first four are the sites, to which the first link can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Office = 1,
    Cafe,
    Rack,
    Ipv6,
    Second,
    Vpn,
    /// No link hands out its server. An admin may name it.
    Internet,
}

impl Network {
    pub const ALL: [Self; 7] = [
        Self::Office,
        Self::Cafe,
        Self::Rack,
        Self::Ipv6,
        Self::Second,
        Self::Vpn,
        Self::Internet,
    ];

    pub fn servers(self) -> &'static [&'static str] {
        match self {
            Self::Office | Self::Cafe => &["192.0.2.53", "192.0.2.54"],
            Self::Rack => &["198.51.100.53", "198.51.100.54"],
            Self::Ipv6 => &["fe80::1", "2001:db8::1"],
            Self::Second => &["203.0.113.53"],
            Self::Vpn => &["198.18.0.53"],
            Self::Internet => &["203.0.113.200"],
        }
    }

    pub fn domain(self) -> &'static str {
        match self {
            Self::Office => "lab.test",
            Self::Cafe => "home.arpa",
            Self::Rack => CLUSTER_DOMAIN,
            Self::Ipv6 => "six.example",
            Self::Second => "store.example",
            Self::Vpn => "corp.example",
            Self::Internet => PUBLIC_DOMAIN,
        }
    }

    /// What its servers give for every name that they know, so an address tells who answered.
    pub fn answer(self) -> Ipv4Addr {
        Ipv4Addr::new(10, 0, self as u8, 1)
    }

    pub fn knows(self, server: &str, kind: Kind, domain: &str) -> bool {
        let is_site = !matches!(self, Self::Second | Self::Vpn | Self::Internet);
        let is_public_only = self == Self::Rack && server != self.servers()[0];
        let is_own = domain == self.domain() && !is_public_only;
        match kind {
            Kind::Cluster => false,
            Kind::Public => domain == PUBLIC_DOMAIN,
            Kind::Site | Kind::Short => is_site && is_own,
            Kind::Second => self == Self::Second && is_own,
            Kind::Vpn => self == Self::Vpn && is_own,
            Kind::Portal => domain == Self::Vpn.domain(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// Only the local resolver has it.
    Cluster,
    Public,
    /// Private to the first link's network.
    Site,
    /// Such a name without its domain, for the search list to complete.
    Short,
    /// Private to the second link's.
    Second,
    /// Private to the VPN.
    Vpn,
    /// In the VPN's domain, but public servers have an address for it too.
    Portal,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Cluster,
        Self::Public,
        Self::Site,
        Self::Short,
        Self::Second,
        Self::Vpn,
        Self::Portal,
    ];

    /// The first word in the label of such a name.
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The final dot keeps the search list out of it.
    pub fn name(self, label: &str, site: Network) -> String {
        let domain = match self {
            Self::Short => return label.to_owned(),
            Self::Cluster => CLUSTER_DOMAIN,
            Self::Public => PUBLIC_DOMAIN,
            Self::Site => site.domain(),
            Self::Second => Network::Second.domain(),
            Self::Vpn | Self::Portal => Network::Vpn.domain(),
        };
        format!("{label}.{domain}.")
    }
}
