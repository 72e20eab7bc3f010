//! Gathering what the choice of the node's address rests on, and remembering the choice.

use std::{io, net::IpAddr, path::Path};

use anyhow::Context;
use resolvkeep_core::{
    observed::Cause,
    settings::{NodeIpSettings, parse_address},
};
use resolvkeep_openshift::{
    Problem,
    cluster::{self, Cluster, InstallConfig},
    node_ip::{
        Decision, Inputs, Listing, OUTPUT_FOLDER, PRIMARY_IP, Question, Remembered, decide,
        decide_unexplained,
    },
};

use super::netlink::{self, WatchedInterfaces};
use crate::{
    error::is_failure,
    file::{
        self,
        input::{self, Pipes},
        reader::Reader,
    },
    state::{self, State},
    watch::Interest,
};

const HINT_FILE: &str = "/etc/default/nodeip-configuration";

pub struct Chooser {
    inputs: Inputs,
    /// Empty without an install-config.
    pub cluster: Cluster,
    state: Option<State>,
    /// The earlier choices. Those in the state directory replace them, if there is one.
    pub remembered: Remembered,
    pub goes_to_kubelet: bool,
}

/// Whether each of the files that the settings name may be a pipe.
#[derive(Clone, Copy)]
pub struct PipesFor {
    pub install_config: Pipes,
    pub network_config: Pipes,
}

impl Chooser {
    pub fn new(settings: &NodeIpSettings, state: Option<State>) -> anyhow::Result<Self> {
        let pipes = PipesFor {
            install_config: Pipes::Refused,
            network_config: Pipes::Refused,
        };
        Self::with_pipes(settings, state, pipes)
    }

    /// For `node-ip` itself, whose flags may name a pipe.
    pub fn with_pipes(
        settings: &NodeIpSettings,
        state: Option<State>,
        pipes: PipesFor,
    ) -> anyhow::Result<Self> {
        let (inputs, cluster) = inputs(settings, pipes)?;
        Ok(Self {
            inputs,
            cluster,
            state,
            remembered: Remembered::default(),
            goes_to_kubelet: false,
        })
    }

    pub fn knows_vips(&self) -> bool {
        !self.inputs.vips.is_empty()
    }

    pub fn decide(&mut self) -> anyhow::Result<Decision> {
        self.decide_with(&mut WatchedInterfaces::default(), decide)
    }

    pub fn decide_unexplained(
        &mut self,
        watched: &mut WatchedInterfaces,
    ) -> anyhow::Result<Decision> {
        self.decide_with(watched, decide_unexplained)
    }

    /// Lists the host's network, and takes up any choice that another process has made.
    fn decide_with(
        &mut self,
        watched: &mut WatchedInterfaces,
        decide: fn(&Listing, &Question) -> Decision,
    ) -> anyhow::Result<Decision> {
        let stored = self
            .state
            .as_ref()
            .and_then(|state| state.read(state::NODE_IP));
        if let Some(stored) = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            self.remembered = stored;
        }
        let listing = netlink::read(watched).context("cannot list the host's addresses")?;
        let question = Question {
            inputs: &self.inputs,
            kubelets: &kubelets_addresses()?,
            goes_to_kubelet: self.goes_to_kubelet,
            remembered: &self.remembered,
        };
        Ok(decide(&listing, &question))
    }

    pub fn remember(&mut self, decision: &Decision) {
        self.remembered = self.remembered_with(decision);
        store(&self.remembered, self.state.as_ref());
    }

    pub fn remembered_with(&self, decision: &Decision) -> Remembered {
        let mut remembered = self.remembered.clone();
        remembered.record(&self.inputs, decision.to_remember.clone());
        remembered
    }
}

/// What kubelet was given, the primary address first.
fn kubelets_addresses() -> anyhow::Result<Vec<IpAddr>> {
    let address_in = |path: &str| match file::read(Path::new(path)) {
        Ok(bytes) => Ok(parse_address(String::from_utf8_lossy(&bytes).trim()).ok()),
        Err(error) if is_failure(&error) => Err(error).context(path.to_owned()),
        Err(_) => Ok(None),
    };
    let Some(primary) = address_in(PRIMARY_IP)? else {
        return Ok(Vec::new());
    };
    let other_family = if primary.is_ipv4() { "ipv6" } else { "ipv4" };
    let secondary = address_in(&format!("{OUTPUT_FOLDER}/{other_family}"))?;
    Ok([primary].into_iter().chain(secondary).collect())
}

/// A failure is no error: without root we cannot store the choice, and can still report it.
pub fn store(remembered: &Remembered, state: Option<&State>) {
    let Some(state) = state else { return };
    let save = || state.save(state::NODE_IP, Some(&serde_json::to_vec(remembered)?));
    if let Err(error) = save() {
        tracing::debug!("cannot record the node's address: {error}");
    }
}

pub fn interests(settings: &NodeIpSettings) -> impl Iterator<Item = Interest> {
    let usual = [
        cluster::INSTALL_CONFIG,
        cluster::NETWORK_CONFIG,
        HINT_FILE,
        PRIMARY_IP,
    ];
    let named = [&settings.install_config, &settings.network_config]
        .into_iter()
        .flatten();
    let paths = usual
        .into_iter()
        .map(Path::new)
        .chain(named.map(AsRef::as_ref));
    paths.map(|path| Interest::at(path, Cause::Addresses))
}

/// The cluster's domain, once the install-config can be read.
pub fn cluster_domain(settings: &NodeIpSettings, reader: &mut Reader) -> Option<String> {
    let path = settings
        .install_config
        .as_deref()
        .unwrap_or(Path::new(cluster::INSTALL_CONFIG));
    let domain = match input::read_config(path, cluster::LARGEST, Pipes::Refused) {
        Ok(bytes) => Ok(InstallConfig::parse(&bytes).ok()?.domain?),
        Err(error) if is_failure(&error) => Err(error),
        Err(_) => return None,
    };
    reader.or_last(path, domain)
}

fn inputs(settings: &NodeIpSettings, pipes: PipesFor) -> anyhow::Result<(Inputs, Cluster)> {
    let (cluster, family) = if *settings == NodeIpSettings::default() {
        (
            read_if_there(cluster::INSTALL_CONFIG, Cluster::parse)?,
            read_if_there(cluster::NETWORK_CONFIG, cluster::service_family)?,
        )
    } else {
        let cluster = settings
            .install_config
            .as_ref()
            .map(|path| read(path, pipes.install_config, Cluster::parse));
        let family = settings
            .network_config
            .as_ref()
            .map(|path| read(path, pipes.network_config, cluster::service_family));
        (cluster.transpose()?, family.transpose()?)
    };
    let cluster = cluster.unwrap_or_default();
    let mut inputs = Inputs::combine(settings, cluster.config.clone(), family);
    if inputs.hints.is_empty() {
        match read_if_there(HINT_FILE, cluster::hints) {
            Ok(hints) => inputs.hints = hints.unwrap_or_default(),
            Err(error) if kubelets_addresses()?.is_empty() => return Err(error),
            Err(error) => tracing::warn!("{error:#}; kubelet has its address all the same"),
        }
    }
    Ok((inputs, cluster))
}

type Parse<T> = fn(&[u8]) -> Result<T, Problem>;

fn read<T>(path: &Path, pipes: Pipes, parse: Parse<T>) -> anyhow::Result<T> {
    let attempt = || anyhow::Ok(parse(&input::read_config(path, cluster::LARGEST, pipes)?)?);
    attempt().with_context(|| path.display().to_string())
}

fn read_if_there<T>(path: &str, parse: Parse<T>) -> anyhow::Result<Option<T>> {
    let error = match read(Path::new(path), Pipes::Refused, parse) {
        Ok(parsed) => return Ok(Some(parsed)),
        Err(error) => error,
    };
    match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::NotFound) => Ok(None),
        Some(io::ErrorKind::PermissionDenied) => {
            tracing::warn!("only root can read {path}, so the node's address is chosen without it");
            Ok(None)
        }
        _ => Err(error),
    }
}
