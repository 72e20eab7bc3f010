//! `resolvkeep_core::settings`.

use std::{
    error::Error,
    fmt::{Debug, Display},
    hash::Hash,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use ipnet::IpNet;
use resolvkeep_core::{
    finding::{Code, Finding},
    settings::{self, Assignment, ConfigError, Mode, NodeIpSettings, Pin, Place, Settings, Value},
    text::Rules,
};

const _: fn(&Path, &[u8]) -> Result<Vec<Assignment>, ConfigError> = settings::parse_fragment;
const _: &str = settings::SYSTEM_RESOLV_CONF;
const _: fn(&str) -> Result<IpAddr, String> = settings::parse_address;
const _: fn(&str) -> Result<IpNet, String> = settings::parse_network;
const _: fn(&str) -> Result<String, String> = settings::parse_domain;
const _: fn(&Path, &[u8]) -> Vec<Assignment> = settings::salvage_fragment;
const _: usize = settings::LONGEST_LIST;
const _: fn(&str) -> Result<Duration, String> = settings::parse_duration;

implements!(Mode: Clone, Copy, Debug, Default, Eq, PartialEq);

fn mode_variants(value: Mode) {
    match value {
        Mode::Auto => {}
        Mode::Follow => {}
        Mode::Repair => {}
    }
}

const _: fn(Mode) -> &'static str = Mode::name;

implements!(Pin: Clone, Copy, Debug, Eq, PartialEq);
implements!(Pin: Hash);

fn pin_variants(value: Pin) {
    match value {
        Pin::Address(inner) => {
            let _: IpAddr = inner;
        }
        Pin::NodeIp => {}
    }
}

implements!(NodeIpSettings: Clone, Debug, Default, Eq, PartialEq);

fn node_ip_settings_fields(value: NodeIpSettings) {
    let NodeIpSettings {
        machine_network,
        vip,
        hint,
        install_config,
        network_config,
    } = value;
    let _: Vec<IpNet> = machine_network;
    let _: Vec<IpAddr> = vip;
    let _: Vec<IpAddr> = hint;
    let _: Option<PathBuf> = install_config;
    let _: Option<PathBuf> = network_config;
}

implements!(Settings: Clone, Debug, Default, Eq, PartialEq);

fn settings_fields(value: Settings) {
    let Settings {
        resolv_conf,
        nameservers,
        mode,
        search,
        route_domains,
        keep_rotate,
        max_nameservers,
        node_ip,
        script_timeout,
        hold_upstreams,
        ignore_warnings,
        ..
    } = value;
    let _: PathBuf = resolv_conf;
    let _: Vec<Pin> = nameservers;
    let _: Mode = mode;
    let _: Vec<String> = search;
    let _: Vec<String> = route_domains;
    let _: bool = keep_rotate;
    let _: Option<usize> = max_nameservers;
    let _: NodeIpSettings = node_ip;
    let _: Duration = script_timeout;
    let _: bool = hold_upstreams;
    let _: Vec<Code> = ignore_warnings;
}

fn settings_merge(
    assignments: impl IntoIterator<Item = Assignment>,
) -> Result<Settings, ConfigError> {
    Settings::merge(assignments)
}

const _: fn(&Settings, &str) -> bool = Settings::is_default;
const _: fn(&Settings) -> bool = Settings::is_system_file;
const _: fn(&Settings) -> bool = Settings::pins_node_ip;
const _: fn(&Settings, Option<IpAddr>) -> Rules = Settings::rules;
const _: fn(&Settings) -> String = Settings::describe;
const _: fn(&Settings) -> String = Settings::to_toml;

fn settings_key_names() -> impl Iterator<Item = &'static str> + Send + Sync {
    Settings::key_names()
}

fn settings_salvage(assignments: impl IntoIterator<Item = Assignment>) -> Settings {
    Settings::salvage(assignments)
}

const _: fn(&Settings) -> bool = Settings::has_pins_alone;
const _: fn(&Settings, Vec<Finding>) -> Vec<Finding> = Settings::without_ignored;

implements!(Place: Clone, Debug, Eq, PartialEq);

const _: fn(String) -> Place = Place;

implements!(Assignment: Clone, Debug, Eq, PartialEq);

fn assignment_fields(value: Assignment) {
    let Assignment { key, value, place } = value;
    let _: String = key;
    let _: Value = value;
    let _: Place = place;
}

implements!(ConfigError: Clone, Debug, Display, Eq, Error, PartialEq);

fn config_error_fields(value: ConfigError) {
    let ConfigError { place, problem } = value;
    let _: Place = place;
    let _: String = problem;
}

implements!(Value: Clone, Debug, Display, Eq, PartialEq);

fn value_variants(value: Value) {
    match value {
        Value::Text(inner) => {
            let _: String = inner;
        }
        Value::Integer(inner) => {
            let _: i64 = inner;
        }
        Value::Boolean(inner) => {
            let _: bool = inner;
        }
        Value::List(inner) => {
            let _: Vec<Value> = inner;
        }
        Value::Other(inner) => {
            let _: &'static str = inner;
        }
    }
}
