//! `resolvkeep_openshift::cluster`.

use std::{fmt::Debug, net::IpAddr};

use ipnet::IpNet;
use resolvkeep_openshift::{
    Problem,
    cluster::{self, Cluster, InstallConfig},
    node_ip::Family,
};

const _: u64 = cluster::LARGEST;
const _: &str = cluster::INSTALL_CONFIG;
const _: &str = cluster::NETWORK_CONFIG;
const _: fn(&[u8]) -> Result<Family, Problem> = cluster::service_family;
const _: fn(&[u8]) -> Result<Vec<IpAddr>, Problem> = cluster::hints;
const _: IpNet = cluster::DEFAULT_MACHINE_NETWORK;
const _: &[&str] = cluster::PLATFORMS;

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
const _: fn(&InstallConfig) -> bool = InstallConfig::has_default_machine_network;

implements!(Cluster: Clone, Debug, Default, Eq, PartialEq);

fn cluster_fields(value: Cluster) {
    let Cluster {
        config,
        platform,
        has_user_managed_load_balancer,
        ..
    } = value;
    let _: InstallConfig = config;
    let _: Option<&'static str> = platform;
    let _: bool = has_user_managed_load_balancer;
}

const _: fn(&[u8]) -> Result<Cluster, Problem> = Cluster::parse;
const _: fn(&Cluster) -> bool = Cluster::runs_a_resolver_on_each_node;
