//! `resolvkeep_openshift::node_ip`.

use std::{
    fmt::{Debug, Display},
    hash::Hash,
    net::IpAddr,
};

use ipnet::IpNet;
use resolvkeep_core::settings::NodeIpSettings;
use resolvkeep_openshift::{
    cluster::InstallConfig,
    node_ip::{
        self, Address, Choice, Condition, Decision, Details, Family, Inputs, Listing, Location,
        Network, Question, Remembered, Route,
    },
};
use serde::{Serialize, de::DeserializeOwned};

const _: fn(&Network, &Inputs, &Remembered) -> Choice = node_ip::choose;
const _: &str = node_ip::OUTPUT_FOLDER;
const _: fn(IpAddr, Option<IpAddr>) -> [(String, Option<String>); 5] = node_ip::output_files;
const _: fn(&Listing, &Question<'_>) -> Decision = node_ip::decide;
const _: fn(&Listing, &Question<'_>) -> Decision = node_ip::decide_unexplained;
const _: &str = node_ip::PRIMARY_IP;
const _: &str = node_ip::REMOTE_WORKER;
const _: fn(Location, IpAddr, Option<IpAddr>) -> [(String, Option<String>); 6] =
    node_ip::output_files_at;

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
implements!(Family: Hash);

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

const _: fn(&Address) -> bool = Address::can_affect_the_choice;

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

const _: fn(&Route) -> bool = Route::can_affect_the_choice;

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

implements!(Decision: Clone, Debug, Default, Eq, PartialEq);

fn decision_fields(value: Decision) {
    let Decision {
        choice,
        is_final,
        lacks_kubelets_address,
        is_far_from_kubelets,
        is_outside_the_vips_subnets,
        to_remember,
        ..
    } = value;
    let _: Choice = choice;
    let _: bool = is_final;
    let _: bool = lacks_kubelets_address;
    let _: bool = is_far_from_kubelets;
    let _: bool = is_outside_the_vips_subnets;
    let _: Vec<IpAddr> = to_remember;
}

implements!(Question<'static>: Clone, Copy);

fn question_fields<'a>(value: Question<'a>) {
    let Question {
        inputs,
        kubelets,
        goes_to_kubelet,
        remembered,
    } = value;
    let _: &'a Inputs = inputs;
    let _: &'a [IpAddr] = kubelets;
    let _: bool = goes_to_kubelet;
    let _: &'a Remembered = remembered;
}

implements!(Details: Clone, Copy, Debug, Default, Eq, PartialEq);

fn details_fields(value: Details) {
    let Details {
        cannot_carry_traffic,
        is_secondary,
        is_managed,
        added_at,
        ..
    } = value;
    let _: bool = cannot_carry_traffic;
    let _: bool = is_secondary;
    let _: bool = is_managed;
    let _: u32 = added_at;
}

implements!(Listing: Clone, Debug, Default);

const _: fn(Vec<(Address, Details)>, Vec<Route>) -> Listing = Listing::new;
const _: fn(&Listing) -> &[Route] = Listing::routes;

/// `From<&Network>` for every lifetime, which `implements!` cannot spell.
fn listing_from(network: &Network) -> Listing {
    Listing::from(network)
}

implements!(Location: Clone, Copy, Debug, Eq, PartialEq);

fn location_variants(value: Location) {
    match value {
        Location::Ordinary => {}
        Location::RemoteWorker => {}
    }
}
