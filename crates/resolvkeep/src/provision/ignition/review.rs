//! What `ignition` says about its input and its output. Nothing of the input is quoted.

use resolvkeep_core::settings::{NodeIpSettings, Settings};
use resolvkeep_openshift::{
    OLD_SCRIPT, Problem,
    cluster::{Cluster, DEFAULT_MACHINE_NETWORK, INSTALL_CONFIG},
    ignition::{Changes, Config, Kind, Limit, Spec, VSPHERE_LIMIT},
    script_pins_a_resolver,
};

use super::Args;
use crate::provision::unit;

/// What the input was, before any edit.
pub struct Input {
    spec: Spec,
    pub script: Result<Option<Vec<u8>>, Problem>,
    cluster: Result<Option<Cluster>, Problem>,
    pub kind: Kind,
    pub limit: Option<Limit>,
    /// An earlier run has dropped the script, if there was one.
    has_our_units: bool,
}

impl Input {
    pub fn read(config: &Config, args: &Args) -> Self {
        let parse = |bytes: Option<Vec<u8>>| bytes.as_deref().map(Cluster::parse).transpose();
        let cluster = config.file(INSTALL_CONFIG).and_then(parse);
        let kind = if args.discovery {
            Kind::Discovery
        } else {
            Kind::of(config)
        };
        Self {
            spec: config.spec(),
            script: config.file(OLD_SCRIPT),
            kind,
            limit: Limit::of(kind, config, &cluster),
            cluster,
            has_our_units: config.unit(unit::DAEMON.name).is_some(),
        }
    }

    pub fn domain(&self) -> Option<String> {
        self.cluster()?.config.domain.clone()
    }

    fn cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref().ok()?.as_ref()
    }

    fn platform(&self) -> Option<&'static str> {
        self.cluster()?.platform
    }

    /// `settings` are those that the node will have.
    pub fn warnings(&self, settings: &Settings, args: &Args, size: usize) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.about_the_size(size));
        if args.input.is_none() || self.kind == Kind::Discovery {
            return warnings;
        }
        if let Err(problem) = &self.cluster {
            warnings.push(format!("the install-config in {INSTALL_CONFIG}: {problem}"));
        }
        if !args.no_pin {
            warnings.extend(self.about_the_script());
        }
        if args.node_ip || settings.pins_node_ip() {
            warnings.extend(self.about_the_machine_network(&settings.node_ip));
        }
        warnings
    }

    fn about_the_script(&self) -> Option<String> {
        let evidence = match &self.script {
            Err(problem) => {
                return Some(format!(
                    "{problem}; if it builds the file from NetworkManager's, set mode = \"follow\""
                ));
            }
            Ok(Some(script)) if script_pins_a_resolver(script) => return None,
            Ok(None) if self.has_our_units => return None,
            Ok(Some(_)) => "its 30-local-dns-prepender does nothing",
            Ok(None) => "it has no 30-local-dns-prepender",
        };
        Some(format!(
            "the config seems to have no local resolver to put first: {evidence}. \
             Unless you add a resolver, you need at most `--node-ip --no-pin`"
        ))
    }

    fn about_the_machine_network(&self, node_ip: &NodeIpSettings) -> Option<String> {
        // With any other key set, the node does not read the install-config by itself.
        let goes_by_the_install_config = *node_ip == NodeIpSettings::default()
            || node_ip.install_config.as_deref() == Some(INSTALL_CONFIG.as_ref());
        if !goes_by_the_install_config || !node_ip.machine_network.is_empty() {
            return None;
        }
        let cure = "Set networking.machineNetwork, or give node_ip.machine_network in --config";
        match self.cluster() {
            Some(cluster) if cluster.config.has_default_machine_network() => Some(format!(
                "the machine network is still the installer's default, {DEFAULT_MACHINE_NETWORK}. \
                 If the node is not on it, we find no address, and with --node-ip kubelet starts two \
                 minutes late. {cure}"
            )),
            Some(_) => None,
            None => Some(format!(
                "the config gives the node no machine network to choose by. {cure}"
            )),
        }
    }

    fn about_the_size(&self, size: usize) -> Option<String> {
        let may_be_vsphere = self
            .platform()
            .is_none_or(|name| ["vsphere", "none"].contains(&name));
        (may_be_vsphere && self.kind == Kind::Bootstrap && size > VSPHERE_LIMIT).then(|| {
            format!(
                "the config is {}, and vSphere carries about 1 MB: there, use --binary-url, or \
                 --no-binary with an image that has the binary",
                shown(size)
            )
        })
    }

    pub fn summary(
        &self,
        settings: &Settings,
        args: &Args,
        changes: &Changes,
        size: usize,
    ) -> Vec<String> {
        let mode = if args.no_pin {
            "none, since --no-pin adds no daemon"
        } else {
            settings.mode.name()
        };
        let list = |names: &[String]| {
            if names.is_empty() {
                "nothing".into()
            } else {
                names.join(", ")
            }
        };
        vec![
            format!("platform: {}", self.platform().unwrap_or("unknown")),
            format!("mode: {mode}"),
            format!("dropped: {}", list(&changes.dropped)),
            format!("added: {}", list(&changes.added)),
            format!("changed: {}", list(&changes.changed)),
            format!("size: {}, in Ignition spec {}", shown(size), self.spec),
        ]
    }
}

pub fn shown(size: usize) -> String {
    if size < 1_000_000 {
        format!("{} kB", size.div_ceil(1000))
    } else {
        format!("{:.1} MB", size as f64 / 1e6)
    }
}
