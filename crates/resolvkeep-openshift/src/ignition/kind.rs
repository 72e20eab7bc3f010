//! Which machine a config is for, and how large it may be on its way there.

use std::io::{self, Read};

use flate2::{Compression, read::GzEncoder};
use serde_json::Value;

use super::{Config, entries};
use crate::{
    OLD_SCRIPT, Problem,
    cluster::{self, Cluster, INSTALL_CONFIG},
    node,
};

/// Our own unit for a discovery config.
pub const DISCOVERY_UNIT: &str = "resolvkeep-discovery.service";

/// The assisted installer's service adds this to the bootstrap config of three or more nodes.
const ASSISTED_MARKER: &str = "/opt/openshift/assisted-install-bootstrap";
/// What a bootstrap in place puts into the config of the node that it installs.
const AFTER_BOOTSTRAP_IN_PLACE: &str = "/usr/local/bin/bootstrap-in-place-post-reboot.sh";
/// The steps of a user-provisioned install remove it.
const FIRST_MACHINE: &str =
    "/opt/openshift/openshift/99_openshift-cluster-api_master-machines-0.yaml";
/// More than the cluster can store, in any form.
const LARGEST_RESOURCE: usize = 4 << 20;

/// What a config is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A cluster node's config, or a pointer to one.
    ClusterNode,
    /// Ignition discards it for the one that it names.
    Replaced,
    /// It merges another config, and has nothing of a bootstrap node's itself.
    Stub,
    /// Each host of an assisted or agent-based install boots it, and one becomes the bootstrap.
    Discovery,
    /// A bootstrap config that the assisted installer applies to a running host.
    Assisted,
    /// A bootstrap config for a live ISO, which then installs the host as a single node.
    InPlace,
    /// Any other, which is taken for a bootstrap node's.
    Bootstrap,
}

impl Kind {
    /// Goes by the names of the config's files and units, and by where it points.
    pub fn of(config: &Config) -> Self {
        let others = &config.root["ignition"]["config"];
        let merged: Vec<_> = entries(&others["merge"]).collect();
        let has_unit = |name| config.unit(name).is_some();
        let is_in_place = has_unit("install-to-disk.service")
            || config.has("/usr/local/bin/bootstrap-in-place.sh");
        let points_to_a_pool =
            is_a_pools(&others["replace"]) || merged.iter().copied().any(is_a_pools);
        let has_sign = |path: &str| {
            let unit = path.strip_prefix("/etc/systemd/system/");
            config.has(path) || unit.is_some_and(|name| config.unit(name).is_some())
        };

        if node::SIGNS.into_iter().any(has_sign)
            || config.has(AFTER_BOOTSTRAP_IN_PLACE)
            || (points_to_a_pool && !has_a_bootstraps_parts(config))
        {
            Self::ClusterNode
        } else if others["replace"]["source"].is_string() {
            Self::Replaced
        } else if config.has(ASSISTED_MARKER) {
            Self::Assisted
        } else if is_in_place {
            Self::InPlace
        } else if has_a_bootstraps_parts(config) {
            Self::Bootstrap
        } else if has_unit("agent.service") || has_unit(DISCOVERY_UNIT) {
            Self::Discovery
        } else if merged.is_empty() {
            Self::Bootstrap
        } else {
            Self::Stub
        }
    }
}

/// Returns true if it has what only the installer's bootstrap config has.
pub fn has_a_bootstraps_parts(config: &Config) -> bool {
    config.unit("bootkube.service").is_some()
        || config.has(INSTALL_CONFIG)
        || config.has(OLD_SCRIPT)
}

/// Returns true for a reference to a cluster's machine config server, or to a hosted control plane's.
fn is_a_pools(reference: &Value) -> bool {
    let source = reference["source"].as_str().unwrap_or_default();
    let url = source.split(['?', '#']).next().unwrap_or_default();
    let has_header = |name: &str| {
        let mut names = entries(&reference["httpHeaders"]).filter_map(|it| it["name"].as_str());
        names.any(|found| found.eq_ignore_ascii_case(name))
    };
    // A load balancer may have changed the port. Only the installer's own pools are certain then.
    let installers_pools = ["/config/master", "/config/worker", "/config/arbiter"];
    url.contains(":22623/")
        || url.contains(":22624/")
        || installers_pools.iter().any(|path| url.ends_with(path))
        || has_header("NodePool")
        || (url.ends_with("/ignition") && has_header("Authorization"))
}

/// The kind of a cluster's resource that has a node's config inside, if that is what `bytes` are.
pub fn wrapping_resource(bytes: &[u8]) -> Option<&'static str> {
    if bytes.len() > LARGEST_RESOURCE {
        return None;
    }
    let documents = cluster::documents(&crate::decode_text(bytes).ok()?).ok()?;
    let mut kinds = ["Secret", "MachineConfig"].into_iter();
    kinds.find(|kind| documents.iter().any(|document| document["kind"] == *kind))
}

/// What a config may have to fit. Fetched by URL instead, it can have any size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The Secret in which the installer hands it to the platform: 1 MiB.
    Secret,
    /// The embed area of a live ISO: 256 KiB, compressed.
    LiveIso,
}

impl Limit {
    /// `cluster` is the install-config inside `config`.
    pub fn of(
        kind: Kind,
        config: &Config,
        cluster: &Result<Option<Cluster>, Problem>,
    ) -> Option<Self> {
        match (kind, cluster) {
            (Kind::Discovery | Kind::InPlace, _) => Some(Self::LiveIso),
            (Kind::Bootstrap, Ok(Some(cluster))) if cluster.is_bootstrapped_in_place => {
                Some(Self::LiveIso)
            }
            (Kind::Bootstrap, Ok(Some(cluster))) => {
                // On the other platforms the Secret has only a pointer, or there is none.
                let goes_whole = match cluster.platform {
                    Some("vsphere" | "nutanix") => !cluster.config.vips.is_empty(),
                    Some("aws" | "powervs") => config.has(FIRST_MACHINE),
                    _ => false,
                };
                goes_whole.then_some(Self::Secret)
            }
            // It could be for any platform.
            (Kind::Bootstrap, Err(_)) => Some(Self::Secret),
            _ => None,
        }
    }

    /// Returns true if a finished config fits.
    pub fn admits(self, config: &[u8]) -> bool {
        match self {
            // The installer adds one more manifest, and spells the JSON its own way.
            Self::Secret => config.len() <= (1 << 20) - (4 << 10),
            // The assisted installer packs it with gzip, and coreos-installer with xz. That mostly
            // does better, but is up to 2% larger for base64 of random bytes.
            Self::LiveIso => is_gzipped_within(config, (256 << 10) - (6 << 10)),
        }
    }
}

fn is_gzipped_within(bytes: &[u8], most: u64) -> bool {
    let mut packed = GzEncoder::new(bytes, Compression::default()).take(most + 1);
    io::copy(&mut packed, &mut io::sink()).is_ok_and(|size| size <= most)
}
