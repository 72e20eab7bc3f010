//! `resolvkeep_openshift::cluster`.

use std::{fmt::Debug, net::IpAddr};

use ipnet::IpNet;
use resolvkeep_openshift::{
    Problem,
    cluster::{self, InstallConfig},
    node_ip::Family,
};

const _: u64 = cluster::LARGEST;
const _: &str = cluster::INSTALL_CONFIG;
const _: &str = cluster::NETWORK_CONFIG;
const _: fn(&[u8]) -> Result<Family, Problem> = cluster::service_family;
const _: fn(&[u8]) -> Result<Vec<IpAddr>, Problem> = cluster::hints;

implements!(InstallConfig: Clone, Debug, Default, Eq, PartialEq);

fn install_config_fields(value: InstallConfig) {
    let InstallConfig {
        domain,
        machine_networks,
        vips,
        service_family,
    } = value;
    let _: Option<String> = domain;
    let _: Vec<IpNet> = machine_networks;
    let _: Vec<IpAddr> = vips;
    let _: Option<Family> = service_family;
}

const _: fn(&[u8]) -> Result<InstallConfig, Problem> = InstallConfig::parse;
