//! `resolvkeep_openshift`.

mod binary;
mod cluster;
mod ignition;
mod kubelet;
mod machine_config;
mod node_ip;

use std::{
    error::Error,
    fmt::{Debug, Display},
};

use resolvkeep_openshift::Problem;

const _: &str = resolvkeep_openshift::OLD_SCRIPT;
const _: fn(&[u8]) -> bool = resolvkeep_openshift::script_follows_networkmanager;
const _: &str = resolvkeep_openshift::NODE_SCRIPT;
const _: &str = resolvkeep_openshift::NODE_PREPENDER;
const _: &str = resolvkeep_openshift::SINGLE_NODE_SCRIPT;
const _: fn(&[u8]) -> bool = resolvkeep_openshift::script_pins_a_resolver;

implements!(Problem: Clone, Debug, Display, Eq, Error, PartialEq);
