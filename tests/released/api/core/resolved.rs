//! `resolvkeep_core::resolved`.

use std::{
    fmt::{Debug, Display},
    net::IpAddr,
};

use resolvkeep_core::{
    finding::Finding,
    resolved::{self, Global, Policy},
};

fn configured_servers(files: impl Iterator<Item = Vec<u8>>) -> Vec<String> {
    resolved::configured_servers(files)
}

const _: fn(&[u8]) -> Option<&'static str> = resolved::fatal_flaw;
const _: fn(&[u8], &str) -> bool = resolved::sets;
const _: &str = resolved::FIND_THE_DROP_IN;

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
const _: fn(&Global, &str) -> bool = Global::routes;

implements!(Policy: Clone, Debug, Default, Eq, PartialEq);

fn policy_fields(value: Policy) {
    let Policy {
        insists_on_tls,
        stub_is_deaf,
        insists_on_dnssec,
        negative_trust_anchors,
        link_domains,
        ..
    } = value;
    let _: bool = insists_on_tls;
    let _: bool = stub_is_deaf;
    let _: bool = insists_on_dnssec;
    let _: Vec<String> = negative_trust_anchors;
    let _: Vec<(String, String)> = link_domains;
}

fn policy_findings(
    value: &Policy,
    wanted: &Global,
    place_of: impl Fn(&str) -> String,
) -> Vec<Finding> {
    Policy::findings(value, wanted, place_of)
}

const _: fn(&Policy) -> bool = Policy::cuts_off_the_pin;

fn policy_validation(
    value: &Policy,
    domain: &str,
    place_of: impl Fn(&str) -> String,
) -> Option<Finding> {
    Policy::validation(value, domain, place_of)
}

const _: fn(&Policy, &Global, &str) -> Option<Finding> = Policy::diversion;
