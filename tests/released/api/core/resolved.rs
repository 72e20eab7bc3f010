//! `resolvkeep_core::resolved`.

use std::{
    fmt::{Debug, Display},
    net::IpAddr,
};

use resolvkeep_core::{
    finding::Finding,
    resolved::{self, Global},
};

fn configured_servers(files: impl Iterator<Item = Vec<u8>>) -> Vec<String> {
    resolved::configured_servers(files)
}

implements!(Global: Clone, Debug, Default, Display, Eq, PartialEq);

fn global_fields(value: Global) {
    let Global {
        servers,
        domains,
        files_upstreams,
        links_have_servers,
        stuck_on,
    } = value;
    let _: Vec<IpAddr> = servers;
    let _: Vec<String> = domains;
    let _: Vec<String> = files_upstreams;
    let _: bool = links_have_servers;
    let _: Option<IpAddr> = stuck_on;
}

fn global_wanted(
    pins: &[IpAddr],
    search: &[String],
    route_domains: &[String],
    cluster_domain: impl FnOnce() -> Option<String>,
) -> Global {
    Global::wanted(pins, search, route_domains, cluster_domain)
}

const _: fn(&Global, &[String]) -> String = Global::drop_in;
const _: fn(&Global, &Global) -> bool = Global::is_met_by;
const _: fn(&Global, Option<&Global>) -> Vec<Finding> = Global::findings;
