//! Choosing the node's address: a pure function of addresses, routes and inputs.

mod candidate;
mod choose;
mod listing;
mod output;
mod question;
mod remembered;
mod routes;

use std::net::IpAddr;

pub use choose::{Choice, Decision, decide, decide_unexplained};
use ipnet::IpNet;
pub use listing::{Details, Listing, Origin};
pub use output::{Location, OUTPUT_FOLDER, PRIMARY_IP, REMOTE_WORKER, output_files};
pub use question::Question;
pub use remembered::Remembered;
use resolvkeep_core::{resolved, settings::NodeIpSettings};

use crate::cluster::InstallConfig;
pub use crate::family::Family;

/// The kernel's view of an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    /// Nothing speaks against it.
    #[default]
    Usable,
    /// Duplicate address detection has not finished.
    Tentative,
    /// Another host has it too.
    Duplicate,
    /// Its preferred lifetime is over.
    Deprecated,
    /// An IPv6 privacy address, which will be replaced.
    Temporary,
}

/// One of the host's addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The address, with its prefix length.
    pub net: IpNet,
    /// The index of its interface.
    pub link: u32,
    /// The interface's name, or an alias such as `eth0:eip`.
    pub label: String,
    /// Whether it can be used.
    pub condition: Condition,
}

/// One next hop of a route in the main table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// A prefix length of 0 makes it a default route.
    pub destination: IpNet,
    /// `None` for a network that is reached directly.
    pub gateway: Option<IpAddr>,
    /// The index of its interface.
    pub link: u32,
    /// The lowest wins.
    pub metric: u32,
}

impl Address {
    /// Returns false if the choice is the same with and without it, whatever the inputs.
    pub fn can_affect_the_choice(&self) -> bool {
        !is_local_only(self.net.addr())
    }
}

impl Route {
    /// Returns false if the choice is the same with and without it, whatever the inputs.
    pub fn can_affect_the_choice(&self) -> bool {
        let Self {
            destination,
            gateway,
            ..
        } = self;
        let may_be_a_subnet = destination.addr().is_ipv6()
            && gateway.is_none()
            && destination.prefix_len() < destination.max_prefix_len()
            && !is_local_only(destination.addr());
        destination.prefix_len() == 0 || may_be_a_subnet
    }
}

fn is_local_only(ip: IpAddr) -> bool {
    let is_link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    ip.is_loopback() || is_link_local || is_of_our_interface(ip)
}

fn is_of_our_interface(ip: IpAddr) -> bool {
    ip == resolved::IPV4_ADDRESS || ip == resolved::IPV6_ADDRESS
}

/// What the settings and the cluster say about the node's address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// If there are any, the address must be in one. An earlier one is preferred.
    pub machine_networks: Vec<IpNet>,
    /// Addresses never to choose, whose subnet is preferred.
    pub vips: Vec<IpAddr>,
    /// An address to prefer, or any address in the subnet to prefer.
    pub hints: Vec<IpAddr>,
    /// The primary family, where the cluster states one.
    pub family: Option<Family>,
}

impl Inputs {
    /// The settings' machine networks replace the install-config's. VIPs add up.
    pub fn combine(
        settings: &NodeIpSettings,
        install: InstallConfig,
        service: Option<Family>,
    ) -> Self {
        let first_family =
            |networks: &[IpNet]| networks.first().map(|network| Family::of(network.addr()));
        let family = service
            .or(first_family(&settings.machine_network))
            .or(install.service_family)
            .or(first_family(&install.machine_networks));
        let given = Some(settings.machine_network.clone()).filter(|networks| !networks.is_empty());
        Self {
            machine_networks: given.unwrap_or(install.machine_networks),
            vips: [settings.vip.clone(), install.vips].concat(),
            hints: settings.hint.clone(),
            family,
        }
    }
}
