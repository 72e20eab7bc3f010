//! The few fields that we need from install-config.yaml and from the `Network` resource.

use std::{
    borrow::Cow,
    net::{IpAddr, Ipv4Addr},
};

use ipnet::IpNet;
use resolvkeep_core::settings::{LONGEST_LIST, parse_address, parse_domain, parse_network};
use serde_json::{Map, Value};

use crate::{Problem, check_size, decode_text, family::Family};

/// The most bytes that any of these inputs may have.
pub const LARGEST: u64 = 16 << 20;
/// Where a bootstrap node has the install-config.
pub const INSTALL_CONFIG: &str = "/opt/openshift/manifests/cluster-config.yaml";
/// Where a bootstrap node has the `Network` resource.
pub const NETWORK_CONFIG: &str = "/opt/openshift/manifests/cluster-network-02-config.yml";
/// The machine network of an install-config that names none.
pub const DEFAULT_MACHINE_NETWORK: IpNet =
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(10, 0, 0, 0)), 16);
/// The keys under `platform` that we know by name.
pub const PLATFORMS: &[&str] = &[
    "alibabacloud",
    "aws",
    "azure",
    "baremetal",
    "external",
    "gcp",
    "ibmcloud",
    "kubevirt",
    "libvirt",
    "none",
    "nutanix",
    "openstack",
    "ovirt",
    "powervs",
    "vsphere",
];
const ON_PREMISE: [&str; 5] = ["baremetal", "nutanix", "openstack", "ovirt", "vsphere"];
/// The spellings with an underscore are oVirt's.
const VIP_KEYS: [&str; 10] = [
    "apiVIPs",
    "api_vips",
    "ingressVIPs",
    "ingress_vips",
    "apiVIP",
    "api_vip",
    "ingressVIP",
    "ingress_vip",
    "dnsVIP",
    "dns_vip",
];

/// What we take from install-config.yaml.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstallConfig {
    /// The cluster's name and base domain, joined.
    pub domain: Option<String>,
    /// `networking.machineNetwork`, or else the older `machineCIDR`.
    pub machine_networks: Vec<IpNet>,
    /// The platform's API, ingress and DNS VIPs.
    pub vips: Vec<IpAddr>,
    /// The family of the first service network.
    pub service_family: Option<Family>,
}

/// An install-config, with what it says of the platform.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cluster {
    /// Its domain, networks and VIPs.
    pub config: InstallConfig,
    /// One of [`PLATFORMS`]. `None` for any other, since nothing else may be quoted.
    pub platform: Option<&'static str>,
    /// The admin runs the load balancer, so no node holds a VIP.
    pub has_user_managed_load_balancer: bool,
    /// Its one node is its own bootstrap node first.
    pub is_bootstrapped_in_place: bool,
}

impl InstallConfig {
    /// Reads it plain, or from inside its ConfigMap.
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        Ok(Cluster::parse(bytes)?.config)
    }

    /// Returns true if the machine network is the installer's default, which is seldom the real one.
    pub fn has_default_machine_network(&self) -> bool {
        self.machine_networks
            .iter()
            .all(|network| *network == DEFAULT_MACHINE_NETWORK)
    }
}

impl Cluster {
    /// Reads an install-config, plain or from inside its ConfigMap.
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let config = install_config_in(bytes)?;
        let networking = member(&config, "networking");
        if !(networking.is_object() || networking.is_null()) {
            return Err(Problem::new("networking is not a mapping"));
        }
        let networking = |key: &str| Field {
            name: format!("networking.{key}"),
            value: member(networking, key),
        };
        let mut machine_networks = networks(networking("machineNetwork"))?;
        if machine_networks.is_empty() {
            machine_networks = networks(networking("machineCIDR"))?;
        }

        let name = member(member(&config, "metadata"), "name").as_str();
        let domain = name
            .zip(member(&config, "baseDomain").as_str())
            .and_then(|(name, base)| parse_domain(&format!("{name}.{base}")).ok());
        let platforms = member(&config, "platform");
        let platform = PLATFORMS
            .iter()
            .copied()
            .find(|name| member(platforms, name).is_object());
        let load_balancer = member(member(platforms, platform.unwrap_or("")), "loadBalancer");
        Ok(Self {
            config: InstallConfig {
                domain,
                machine_networks,
                vips: vips(platforms)?,
                service_family: first_family(networking("serviceNetwork"))?,
            },
            platform,
            has_user_managed_load_balancer: member(load_balancer, "type") == "UserManaged",
            is_bootstrapped_in_place: member(&config, "bootstrapInPlace").is_object(),
        })
    }

    /// Returns true if each node runs CoreDNS, and the script that puts it first.
    pub fn runs_a_resolver_on_each_node(&self) -> bool {
        let is_on_premise = self.platform.is_some_and(|name| ON_PREMISE.contains(&name));
        // On OpenStack the installer chooses the VIPs where the admin gives none.
        is_on_premise && (!self.config.vips.is_empty() || self.platform == Some("openstack"))
    }
}

fn install_config_in(bytes: &[u8]) -> Result<Value, Problem> {
    let mut documents = documents(&decode(bytes)?)?;
    if let Some(inner) = documents
        .iter()
        .find_map(|document| document["data"]["install-config"].as_str())
    {
        // Free the ConfigMap before parsing its content, so that only one is in memory.
        let inner = inner.to_owned();
        drop(documents);
        let inside = |problem| Problem(format!("data.install-config: {problem}"));
        documents = self::documents(&inner).map_err(inside)?;
    }
    let is_install_config = |document: &Value| {
        ["networking", "baseDomain", "platform"]
            .iter()
            .any(|key| !member(document, key).is_null())
    };
    documents
        .into_iter()
        .find(is_install_config)
        .ok_or_else(|| {
            Problem::new("it has no `networking` or `baseDomain`, and no `data.install-config`")
        })
}

fn vips(platforms: &Value) -> Result<Vec<IpAddr>, Problem> {
    let mut vips = Vec::new();
    for platform in platforms.as_object().into_iter().flat_map(Map::values) {
        for key in VIP_KEYS {
            let field = Field {
                name: format!("platform.*.{key}"),
                value: member(platform, key),
            };
            vips.extend(list(field, "an IP address", parse_address)?);
            if vips.len() > LONGEST_LIST {
                return Err(Problem(format!("platform has over {LONGEST_LIST} VIPs")));
            }
        }
    }
    Ok(vips)
}

/// The installer takes a key in any case, such as `apiVips`. Null if there is none.
fn member<'a>(mapping: &'a Value, key: &str) -> &'a Value {
    let mut members = mapping.as_object().into_iter().flatten();
    let found = members.find(|(name, _)| name.eq_ignore_ascii_case(key));
    found.map_or(&Value::Null, |(_, value)| value)
}

/// The cluster's primary family. `status` is empty until the bootstrap is over.
pub fn service_family(network_config: &[u8]) -> Result<Family, Problem> {
    for document in documents(&decode(network_config)?)? {
        if document["kind"] == "Network" || document["kind"].is_null() {
            for (part, value) in [("status", &document["status"]), ("spec", &document["spec"])] {
                let field = Field {
                    name: format!("{part}.serviceNetwork"),
                    value: &value["serviceNetwork"],
                };
                if let Some(family) = first_family(field)? {
                    return Ok(family);
                }
            }
        }
    }
    Err(Problem::new(
        "it has no Network with status.serviceNetwork or spec.serviceNetwork",
    ))
}

/// The addresses in `/etc/default/nodeip-configuration`. The last assignment wins.
pub fn hints(environment_file: &[u8]) -> Result<Vec<IpAddr>, Problem> {
    let text = decode(environment_file)?;
    let value = text.split(['\r', '\n']).rev().find_map(|line| {
        let (name, value) = line.split_once('=')?;
        let name = name.trim().trim_start_matches("export ");
        ["NODEIP_HINT", "KUBELET_NODEIP_HINT"]
            .contains(&name)
            .then_some(value)
    });
    let value = value
        .and_then(|value| value.split('#').next())
        .unwrap_or_default();
    let words = value
        .split([' ', '\t', ',', '"', '\''])
        .filter(|word| !word.is_empty());
    if words.clone().nth(LONGEST_LIST).is_some() {
        return Err(Problem(format!(
            "NODEIP_HINT has over {LONGEST_LIST} entries"
        )));
    }
    let not_an_address = |_| Problem::new("NODEIP_HINT is not an IP address");
    words
        .map(|word| parse_address(word).map_err(not_an_address))
        .collect()
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    check_size(bytes, LARGEST)?;
    decode_text(bytes)
}

/// `oc get -o yaml` wraps what it finds in a list.
pub(crate) fn documents(text: &str) -> Result<Vec<Value>, Problem> {
    let mut all = Vec::new();
    for mut document in crate::yaml::documents(text)? {
        if let Some(Value::Array(items)) = document.get_mut("items") {
            all.append(items);
        }
        all.push(document);
    }
    Ok(all)
}

/// A value, with the name by which a problem refers to it.
struct Field<'a> {
    name: String,
    value: &'a Value,
}

fn first_family(field: Field) -> Result<Option<Family>, Problem> {
    Ok(networks(field)?
        .first()
        .map(|network| Family::of(network.addr())))
}

fn networks(field: Field) -> Result<Vec<IpNet>, Problem> {
    list(field, "a network such as 192.0.2.0/24", parse_network)
}

/// A list or a single value, whose entries are texts or `{cidr: text}`.
fn list<T>(
    Field { name, value }: Field,
    expected: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Problem> {
    let entry = |name: String, value: &Value| {
        let (name, value) = if value.is_object() {
            (name + ".cidr", member(value, "cidr"))
        } else {
            (name, value)
        };
        let parsed = value.as_str().and_then(|text| parse(text.trim()).ok());
        parsed.ok_or_else(|| Problem(format!("{name} is not {expected}")))
    };
    match value {
        Value::Array(entries) if entries.len() > LONGEST_LIST => {
            Err(Problem(format!("{name} has over {LONGEST_LIST} entries")))
        }
        Value::Array(entries) => entries
            .iter()
            .enumerate()
            .map(|(index, value)| entry(format!("{name}[{index}]"), value))
            .collect(),
        _ if value.is_null() || value == "" => Ok(Vec::new()),
        single => Ok(vec![entry(name, single)?]),
    }
}
