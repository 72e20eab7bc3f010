//! `machineconfig`: resolvkeep for the nodes of a running cluster.

use std::{ffi::OsStr, net::IpAddr, path::PathBuf};

use anyhow::{Context, ensure};
use clap::{
    ValueEnum,
    builder::{PossibleValue, TypedValueParser},
};
use resolvkeep_core::settings::Settings;
use resolvkeep_host::config::ConfigSources;
use resolvkeep_openshift::{
    binary,
    binary_source::{Image, Source, Url},
    cluster::{self, Cluster},
    machine_config::{MachineConfigs, Pool},
};

use super::{
    cluster_node,
    node_binary::{self, LARGEST_FETCHED, architectures},
};
use crate::console::{flags::read_input, print};

#[derive(clap::Args)]
pub struct Args {
    /// The pool of nodes that gets it, such as worker, master or infra. May be repeated
    #[arg(long, value_name = "POOL", required = true)]
    #[arg(value_parser = AnyPool, hide_possible_values = true)]
    role: Vec<Pool>,
    /// The cluster's install-config, plain or inside its ConfigMap, or - for standard input
    #[arg(long, value_name = "FILE")]
    install_config: PathBuf,
    /// Have each node pull the binary from this image, with its own pull secret and mirrors
    #[arg(long, value_name = "NAME@sha256:DIGEST")]
    #[arg(conflicts_with_all = ["binary_url", "binary", "arch"])]
    binary_image: Option<Image>,
    /// Have each node fetch the binary from here, and check its SHA-512
    #[arg(long, value_name = "URL")]
    binary_url: Option<Url>,
    /// The static binary that the URL serves, if it is not this one
    #[arg(long, value_name = "FILE", requires = "binary_url")]
    binary: Option<PathBuf>,
    /// The nodes' architecture. The default is this binary's
    #[arg(long, value_parser = architectures(), requires = "binary_url")]
    arch: Option<String>,
    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Yaml)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

/// Takes any pool's name, and offers OpenShift's own for completion.
#[derive(Clone)]
struct AnyPool;

impl TypedValueParser for AnyPool {
    type Value = Pool;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Pool, clap::Error> {
        str::parse::<Pool>.parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let names = ["worker", "master", "arbiter"];
        Some(Box::new(names.into_iter().map(PossibleValue::new)))
    }
}

pub fn machine_config(sources: &ConfigSources, args: &Args) -> anyhow::Result<()> {
    let path = &args.install_config;
    let read = || {
        let cluster = Cluster::parse(&read_input(path, cluster::LARGEST)?)?;
        cluster_node::assignments(&cluster)
    };
    let of_the_cluster = read().with_context(|| path.display().to_string())?;
    // Only what was given counts: this machine's own config is not the nodes'.
    let settings = Settings::merge(of_the_cluster.into_iter().chain(sources.given()?.all()))?;
    ensure!(
        !settings.rules(None).pins.iter().any(IpAddr::is_loopback),
        "nameservers: pods inherit a node's file, and could not use a loopback address"
    );

    let (networks, vips) = (&settings.node_ip.machine_network, &settings.node_ip.vip);
    let holds_a_vip = networks
        .iter()
        .any(|network| vips.iter().any(|vip| network.contains(vip)));
    if !networks.is_empty() && !vips.is_empty() && !holds_a_vip {
        tracing::warn!(
            "no VIP is in the machine network, which may not be the real one. On a node outside \
             it, the daemon takes over only once kubelet has its address"
        );
    }
    let config = cluster_node::config(&settings, binary_source(args)?.as_ref());
    let resources = MachineConfigs::new(&args.role, config);
    Ok(print(match args.format {
        Format::Yaml => resources.to_yaml()?,
        Format::Json => resources.to_json(),
    })?)
}

fn binary_source(args: &Args) -> anyhow::Result<Option<Source>> {
    if let Some(image) = &args.binary_image {
        return Ok(Some(Source::Image(image.clone())));
    }
    let Some(url) = &args.binary_url else {
        tracing::info!(
            "this needs the RPM in the nodes' own image. With --binary-image or --binary-url, \
             they fetch the binary instead"
        );
        return Ok(None);
    };
    let (path, architecture) = (args.binary.as_deref(), args.arch.as_deref());
    let bytes = node_binary::read(path, architecture, LARGEST_FETCHED)?;
    Ok(Some(Source::Url {
        url: url.clone(),
        sha512: binary::sha512(&bytes),
    }))
}
