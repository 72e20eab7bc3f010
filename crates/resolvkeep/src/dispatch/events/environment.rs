//! The variables that describe an IP configuration and a DHCP lease.
//!
//! The bus does not give the order in which nm-dispatcher numbers routes. On 1.30, nm-dispatcher
//! also lists the local route to each address. On 1.52, for a static IPv4 address with a gateway,
//! it lists a route to the gateway that the kernel lacks, where we list the subnet's.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr},
};

use ipnet::IpNet;
use serde_json::Value;

/// The kernel's `RT_TABLE_MAIN`.
const MAIN_TABLE: u64 = 254;

pub type Variables = Vec<(String, String)>;

/// NetworkManager 1.36 rebuilt its handling of addresses, which no distribution has backported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    /// It publishes what it gives to nm-dispatcher, and applies a lease before it runs the scripts.
    Before136,
    /// It publishes all that the kernel has, and runs the scripts before it applies a lease.
    Since136,
}

impl Generation {
    pub fn of(version: &str) -> Self {
        let minor = version
            .strip_prefix("1.")
            .and_then(|rest| rest.split('.').next());
        match minor.map(str::parse::<u32>) {
            Some(Ok(minor)) if minor < 36 => Self::Before136,
            _ => Self::Since136,
        }
    }
}

/// `family` is `4` or `6`, and `config` has the properties of an `IP4Config` or `IP6Config`.
pub fn of_ip_config(family: char, config: &Value, generation: Generation) -> Variables {
    if config.is_null() {
        return Vec::new();
    }
    let mut variables = Vec::new();
    let mut set = |name: &str, value: String| variables.push((format!("IP{family}_{name}"), value));
    let network = |entry: &Value, key| format!("{}/{}", text(&entry[key]), entry["prefix"]);

    // nm-dispatcher has this spelling of "none" for IPv6 too.
    let gateway = config["Gateway"]
        .as_str()
        .filter(|gateway| !gateway.is_empty())
        .unwrap_or("0.0.0.0");
    let mut addresses: Vec<_> = list(&config["AddressData"]).iter().collect();
    // Scripts take `ADDRESS_0` for the device's address, so link-local ones go last.
    addresses.sort_by_key(|entry| text(&entry["address"]).starts_with("fe80:"));
    for (index, entry) in addresses.iter().enumerate() {
        set(
            &format!("ADDRESS_{index}"),
            format!("{} {gateway}", network(entry, "address")),
        );
    }
    if !addresses.is_empty() {
        set("NUM_ADDRESSES", addresses.len().to_string());
    }
    set("GATEWAY", gateway.into());

    let is_told = |entry: &&Value| {
        generation == Generation::Before136
            || entry["table"].is_null()
            || entry["table"] == MAIN_TABLE
    };
    let routes = list(&config["RouteData"]).iter().filter(is_told);
    let routes: Vec<_> = routes.filter(|entry| entry["prefix"] != 0).collect();
    for (index, entry) in routes.iter().enumerate() {
        let next_hop =
            entry["next-hop"]
                .as_str()
                .unwrap_or(if family == '4' { "0.0.0.0" } else { "::" });
        let metric = entry["metric"].as_u64().unwrap_or(0);
        set(
            &format!("ROUTE_{index}"),
            format!("{} {next_hop} {metric}", network(entry, "dest")),
        );
    }
    if family == '4' || !routes.is_empty() {
        set("NUM_ROUTES", routes.len().to_string());
    }

    let addresses = |key| list(&config[key]).iter().filter_map(address).collect();
    let domains = list(&config["Domains"])
        .iter()
        .map(|domain| text(domain).to_owned())
        .collect();
    let lists: [(_, Vec<String>); 3] = [
        ("NAMESERVERS", addresses("Nameservers")),
        ("WINS_SERVERS", addresses("WinsServers")),
        ("DOMAINS", domains),
    ];
    for (name, words) in lists.into_iter().filter(|(_, words)| !words.is_empty()) {
        set(name, words.join(" "));
    }
    variables
}

pub fn of_vpn(family: char, config: &Value, generation: Generation) -> Variables {
    let variables = match generation {
        Generation::Before136 => of_ip_config(family, config, generation),
        Generation::Since136 => of_ip_config(family, &given_by_vpn(config), generation),
    };
    let prefix = |(name, value)| (format!("VPN_{name}"), value);
    variables.into_iter().map(prefix).collect()
}

/// nm-dispatcher tells only of what the VPN gave, so what the kernel adds by itself is left out.
fn given_by_vpn(config: &Value) -> Value {
    let is_link_local = |value: &Value| text(value).starts_with("fe80:");
    let addresses: Vec<_> = list(&config["AddressData"])
        .iter()
        .filter(|entry| !is_link_local(&entry["address"]))
        .collect();
    let subnets: HashSet<_> = addresses
        .iter()
        .filter_map(|own| subnet(own, "address"))
        .collect();
    let peers: HashSet<_> = addresses
        .iter()
        .map(|own| (&own["peer"], &own["prefix"]))
        .collect();
    let is_implied = |route: &Value| {
        is_link_local(&route["dest"])
            || subnet(route, "dest").is_some_and(|network| subnets.contains(&network))
            || peers.contains(&(&route["dest"], &route["prefix"]))
    };
    let mut given = config.clone();
    if let Some(given) = given.as_object_mut() {
        given.insert(
            "RouteData".into(),
            list(&config["RouteData"])
                .iter()
                .filter(|route| !is_implied(route))
                .cloned()
                .collect(),
        );
        given.insert(
            "AddressData".into(),
            addresses.into_iter().cloned().collect(),
        );
    }
    given
}

/// The network around the address under `key`, by the entry's prefix.
fn subnet(entry: &Value, key: &str) -> Option<IpNet> {
    let prefix = u8::try_from(entry["prefix"].as_u64()?).ok()?;
    Some(
        IpNet::new(text(&entry[key]).parse().ok()?, prefix)
            .ok()?
            .trunc(),
    )
}

/// The address that scripts get as `ADDRESS_0`.
pub fn first_address(config: &Value) -> Option<&str> {
    let addresses = list(&config["AddressData"])
        .iter()
        .map(|entry| text(&entry["address"]));
    addresses.min_by_key(|address| address.starts_with("fe80:"))
}

/// The lease's options. One whose name is no plain variable name is left out. Values come from
/// the DHCP server, and are passed on unread.
pub fn of_lease(family: char, config: &Value) -> Variables {
    let options = &config["Options"];
    let is_plain = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut variables: Variables = (options.as_object().into_iter().flatten())
        .filter(|(name, _)| is_plain(name))
        .filter_map(|(name, value)| {
            Some((
                format!("DHCP{family}_{}", name.to_uppercase()),
                value.as_str()?.into(),
            ))
        })
        .collect();
    // cloud-init on Azure looks for this option under dhclient's name.
    if let (Some(value), None, '4') = (
        options["private_245"].as_str(),
        options.get("unknown_245"),
        family,
    ) {
        variables.push(("DHCP4_UNKNOWN_245".into(), value.into()));
    }
    variables
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// IPv4 comes as a number in network order, and IPv6 as sixteen bytes.
fn address(value: &Value) -> Option<String> {
    if let Some(number) = value.as_u64() {
        return Some(Ipv4Addr::from(u32::try_from(number).ok()?.to_ne_bytes()).to_string());
    }
    let bytes: [u8; 16] = serde_json::from_value(value.clone()).ok()?;
    Some(IpAddr::from(bytes).to_string())
}
