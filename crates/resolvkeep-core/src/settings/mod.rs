//! Settings, in three stages: assignments from files and flags, merged, then checked as a whole.

mod by_key;
mod fragment;
mod keys;
mod limits;
mod options;
mod reference;
mod statement;
mod value;

use std::{
    collections::BTreeMap,
    fmt,
    net::{IpAddr, Ipv4Addr},
    path::{Path, PathBuf},
    time::Duration,
};

pub use fragment::{comment_out, parse_fragment, salvage_fragment};
use ipnet::IpNet;
pub use limits::LONGEST_LIST;
pub use reference::{KeyReference, key_reference, option_reference};
pub use value::{
    Value, parse_address, parse_domain, parse_duration, parse_host_name, parse_network,
};

use crate::{
    escape::escape,
    finding::{Code, Finding},
    text::Rules,
};

/// The file that resolvers read.
pub const SYSTEM_RESOLV_CONF: &str = "/etc/resolv.conf";

/// The `mode` setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Become NetworkManager's writer of the file where that is possible.
    #[default]
    Auto,
    /// Also build the file from NetworkManager's where NetworkManager is told to keep off.
    Follow,
    /// Only pin. Never touch NetworkManager, and leave a symlink alone.
    Repair,
}

impl Mode {
    /// As a config spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Follow => "follow",
            Self::Repair => "repair",
        }
    }
}

/// A server to put first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pin {
    /// A fixed address.
    Address(IpAddr),
    /// The node's own address, whatever that is at the time.
    NodeIp,
}

/// The keys under `[node_ip]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeIpSettings {
    /// The node's address must be in one of these.
    pub machine_network: Vec<IpNet>,
    /// Addresses never to choose, whose subnet is preferred.
    pub vip: Vec<IpAddr>,
    /// An address to prefer, or any address in the subnet to prefer.
    pub hint: Vec<IpAddr>,
    /// An install-config, for machine networks, VIPs and the cluster's domain.
    pub install_config: Option<PathBuf>,
    /// A `Network` resource, for the primary address family.
    pub network_config: Option<PathBuf>,
}

/// Every setting, merged and checked. `keys.rs` describes the keys.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The file to keep.
    pub resolv_conf: PathBuf,
    /// The pins: one or two.
    pub nameservers: Vec<Pin>,
    /// Whether we write the file in place of NetworkManager, or only repair it.
    pub mode: Mode,
    /// Domains to put first on the search line.
    pub search: Vec<String>,
    /// Resolver options, such as `timeout:1`.
    pub options: Vec<String>,
    /// Domains that systemd-resolved sends only to the pins.
    pub route_domains: Vec<String>,
    /// Whether to leave `options rotate` in the file.
    pub keep_rotate: bool,
    /// Servers past this many, pins included, are switched off.
    pub max_nameservers: Option<usize>,
    /// Whether a text with no server gets the last upstreams.
    pub hold_upstreams: bool,
    /// The names that `status` and `doctor` look up. A final dot turns the search list off.
    pub must_resolve: Vec<String>,
    /// Warnings that the admin has accepted.
    pub ignore_warnings: Vec<Code>,
    /// How to choose the node's address.
    pub node_ip: NodeIpSettings,
    /// How long a dispatcher script may run: the key `dispatch.timeout`.
    pub script_timeout: Duration,
    /// Where each key that is not at its default was set.
    places: BTreeMap<&'static str, Place>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            resolv_conf: SYSTEM_RESOLV_CONF.into(),
            nameservers: vec![Pin::Address(Ipv4Addr::LOCALHOST.into())],
            mode: Mode::Auto,
            search: Vec::new(),
            options: Vec::new(),
            route_domains: Vec::new(),
            keep_rotate: false,
            max_nameservers: None,
            hold_upstreams: true,
            must_resolve: Vec::new(),
            ignore_warnings: Vec::new(),
            node_ip: NodeIpSettings::default(),
            script_timeout: Duration::from_secs(600),
            places: BTreeMap::new(),
        }
    }
}

/// A file and line, or a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(pub String);

/// One key and its value, not yet checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// With its table, as in `node_ip.vip`.
    pub key: String,
    /// As it was written.
    pub value: Value,
    /// Where it was written.
    pub place: Place,
}

/// A config that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    /// Where the fault is.
    pub place: Place,
    /// What is wrong. Only `Display` escapes it.
    pub problem: String,
    /// The cause is a passing fault of the host, such as a lack of descriptors, and not the config.
    pub may_pass: bool,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place(place) = &self.place;
        formatter.write_str(&escape(format!("{place}: {}", self.problem)))
    }
}

impl Settings {
    /// Returns true if no file and no flag has set this key.
    pub fn is_default(&self, key: &str) -> bool {
        !self.places.contains_key(key)
    }

    /// Returns true if the file to keep is [`SYSTEM_RESOLV_CONF`].
    pub fn is_system_file(&self) -> bool {
        self.resolv_conf == Path::new(SYSTEM_RESOLV_CONF)
    }

    /// Returns true if one of the pins is the node's address.
    pub fn pins_node_ip(&self) -> bool {
        self.nameservers.contains(&Pin::NodeIp)
    }

    /// Returns true if `max_nameservers` leaves no place for an upstream.
    pub fn has_pins_alone(&self) -> bool {
        self.max_nameservers == Some(self.nameservers.len())
    }

    /// The findings, but for the warnings in `ignore_warnings`.
    pub fn without_ignored(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| {
            finding.is_failure() || !self.ignore_warnings.contains(&finding.code)
        });
        findings
    }

    /// The rules for the editor. While `node_ip` is `None`, that pin is left out.
    pub fn rules(&self, node_ip: Option<IpAddr>) -> Rules {
        let address = |pin: &Pin| match *pin {
            Pin::Address(address) => Some(address),
            Pin::NodeIp => node_ip,
        };
        let mut pins: Vec<_> = self.nameservers.iter().filter_map(address).collect();
        pins.dedup();
        Rules {
            // We drop `rotate` only so that the pins are asked first. With no pin, it can stay.
            keep_rotate: self.keep_rotate || pins.is_empty(),
            pins,
            search: self.search.clone(),
            options: self.options.clone(),
            max_nameservers: self.max_nameservers,
        }
    }
}
