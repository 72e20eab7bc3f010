//! Gathering what the choice of the node's address rests on, and remembering the choice.

use crate::machine::Cause;
use std::{io, path::Path};

use anyhow::Context;
use resolvkeep_core::settings::{NodeIpSettings, parse_address};
use resolvkeep_openshift::{
    Problem,
    cluster::{self, InstallConfig},
    node_ip::{Choice, Inputs, Network, Remembered, choose, choose_unexplained},
};

use super::{
    file,
    input::{self, Pipes},
    netlink,
    state::{self, State},
    watcher::Interest,
};

const HINT_FILE: &str = "/etc/default/nodeip-configuration";
/// What kubelet was given, on a cluster node.
const KUBELETS_ADDRESS: &str = "/run/nodeip-configuration/primary-ip";

pub struct Chooser {
    inputs: Inputs,
    state: Option<State>,
    /// Serves where there is no state directory.
    pub remembered: Remembered,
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
        let inputs = inputs(settings, pipes)?;
        Ok(Self {
            inputs,
            state,
            remembered: Remembered::default(),
        })
    }

    pub fn choose(&mut self) -> anyhow::Result<Choice> {
        let network = self.look()?;
        Ok(choose(&network, &self.inputs, &self.remembered))
    }

    pub fn choose_unexplained(&self, network: &Network) -> Choice {
        choose_unexplained(network, &self.inputs, &self.remembered)
    }

    /// Lists the host's network, and takes up any choice that another process has stored.
    pub fn look(&mut self) -> anyhow::Result<Network> {
        let stored = self
            .state
            .as_ref()
            .and_then(|state| state.read(state::NODE_IP));
        if let Some(stored) = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            self.remembered = stored;
        }
        netlink::read().context("cannot list the host's addresses")
    }

    pub fn remember(&mut self, choice: &Choice) {
        self.remembered = self.remembered_with(choice);
        store(&self.remembered, self.state.as_ref());
    }

    pub fn remembered_with(&self, choice: &Choice) -> Remembered {
        let mut remembered = self.remembered.clone();
        remembered.record(&self.inputs, choice.addresses().collect());
        remembered
    }
}

/// Without root the choice cannot be stored, and is an answer all the same.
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
        KUBELETS_ADDRESS,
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
pub fn cluster_domain(settings: &NodeIpSettings) -> Option<String> {
    let path = settings
        .install_config
        .as_deref()
        .unwrap_or(Path::new(cluster::INSTALL_CONFIG));
    read(path, Pipes::Refused, InstallConfig::parse)
        .ok()?
        .domain
}

fn inputs(settings: &NodeIpSettings, pipes: PipesFor) -> anyhow::Result<Inputs> {
    if *settings != NodeIpSettings::default() {
        let install = settings
            .install_config
            .as_ref()
            .map(|path| read(path, pipes.install_config, InstallConfig::parse));
        let family = settings
            .network_config
            .as_ref()
            .map(|path| read(path, pipes.network_config, cluster::service_family));
        return Ok(Inputs::combine(
            settings,
            install.transpose()?.unwrap_or_default(),
            family.transpose()?,
        ));
    }
    let install = read_if_there(cluster::INSTALL_CONFIG, InstallConfig::parse)?;
    let family = read_if_there(cluster::NETWORK_CONFIG, cluster::service_family)?;
    let kubelets = file::read(Path::new(KUBELETS_ADDRESS)).unwrap_or_default();
    let kubelets = parse_address(String::from_utf8_lossy(&kubelets).trim()).ok();
    let hints = read_if_there(HINT_FILE, cluster::hints)?.unwrap_or_default();
    let found = NodeIpSettings {
        hint: kubelets.into_iter().chain(hints).collect(),
        ..settings.clone()
    };
    Ok(Inputs::combine(&found, install.unwrap_or_default(), family))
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
