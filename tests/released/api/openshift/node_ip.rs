//! `resolvkeep_openshift::node_ip`.

use std::{
    fmt::{Debug, Display},
    net::IpAddr,
};

use ipnet::IpNet;
use resolvkeep_core::settings::NodeIpSettings;
use resolvkeep_openshift::{
    cluster::InstallConfig,
    node_ip::{self, Address, Choice, Condition, Family, Inputs, Network, Remembered, Route},
};
use serde::{Serialize, de::DeserializeOwned};

const _: fn(&Network, &Inputs, &Remembered) -> Choice = node_ip::choose;
const _: &str = node_ip::OUTPUT_FOLDER;
const _: fn(IpAddr, Option<IpAddr>) -> [(String, Option<String>); 5] = node_ip::output_files;

implements!(Choice: Clone, Debug, Default, Eq, PartialEq);

fn choice_fields(value: Choice) {
    let Choice {
        primary,
        secondary,
        awaits_tentative,
        lacks_a_family,
        explanation,
    } = value;
    let _: Option<IpAddr> = primary;
    let _: Option<IpAddr> = secondary;
    let _: bool = awaits_tentative;
    let _: bool = lacks_a_family;
    let _: Vec<String> = explanation;
}

fn choice_addresses(value: &Choice) -> impl Iterator<Item = IpAddr> + Send + Sync + use<> {
    Choice::addresses(value)
}

implements!(Family: Clone, Copy, Debug, Display, Eq, Ord, PartialEq, PartialOrd);

fn family_variants(value: Family) {
    match value {
        Family::V4 => {}
        Family::V6 => {}
    }
}

const _: fn(IpAddr) -> Family = Family::of;

implements!(Condition: Clone, Copy, Debug, Default, Eq, PartialEq);

fn condition_variants(value: Condition) {
    match value {
        Condition::Usable => {}
        Condition::Tentative => {}
        Condition::Duplicate => {}
        Condition::Deprecated => {}
        Condition::Temporary => {}
    }
}

implements!(Address: Clone, Debug, Eq, PartialEq);

fn address_fields(value: Address) {
    let Address {
        net,
        link,
        label,
        condition,
    } = value;
    let _: IpNet = net;
    let _: u32 = link;
    let _: String = label;
    let _: Condition = condition;
}

implements!(Route: Clone, Debug, Eq, PartialEq);

fn route_fields(value: Route) {
    let Route {
        destination,
        gateway,
        link,
        metric,
    } = value;
    let _: IpNet = destination;
    let _: Option<IpAddr> = gateway;
    let _: u32 = link;
    let _: u32 = metric;
}

implements!(Network: Clone, Debug, Default, Eq, PartialEq);

fn network_fields(value: Network) {
    let Network { addresses, routes } = value;
    let _: Vec<Address> = addresses;
    let _: Vec<Route> = routes;
}

implements!(Inputs: Clone, Debug, Default, Eq, PartialEq);

fn inputs_fields(value: Inputs) {
    let Inputs {
        machine_networks,
        vips,
        hints,
        family,
    } = value;
    let _: Vec<IpNet> = machine_networks;
    let _: Vec<IpAddr> = vips;
    let _: Vec<IpAddr> = hints;
    let _: Option<Family> = family;
}

const _: fn(&NodeIpSettings, InstallConfig, Option<Family>) -> Inputs = Inputs::combine;

implements!(Remembered: Clone, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize);

const _: fn(&mut Remembered, &Inputs, Vec<IpAddr>) = Remembered::record;
