//! Refusing a config that cannot work, before anything is written. Nothing of it is quoted.

use anyhow::{anyhow, bail};
use resolvkeep_openshift::ignition::{
    Config, Kind, Limit, has_a_bootstraps_parts, wrapping_resource,
};

use super::{Args, review::shown};
use crate::provision::LOCAL_BINARY;

const FOR_NODES: &str = "`resolvkeep machineconfig --role POOL --install-config FILE \
                         --binary-url URL | oc apply -f -`";

/// Reads the input, and has a better word than the parser's for a resource from `oc get`.
pub fn parse(bytes: &[u8]) -> anyhow::Result<Config> {
    Config::parse(bytes).map_err(|problem| match wrapping_resource(bytes) {
        Some(kind) => anyhow!(
            "it is a {kind}, and no bootstrap node's Ignition config. For cluster nodes, run {FOR_NODES}"
        ),
        None => problem.into(),
    })
}

pub fn check_kind(config: &Config, args: &Args) -> anyhow::Result<()> {
    let give_the_real_one = "Run `resolvkeep ignition` on the bootstrap.ign that it points to";
    match Kind::of(config) {
        Kind::ClusterNode => bail!(
            "it is a cluster node's config or pointer config, and not the bootstrap node's. Pods \
             there could not use 127.0.0.1. For such nodes, run {FOR_NODES}"
        ),
        Kind::Replaced => bail!(
            "it only points to another config, and ignition.config.replace would discard our \
             additions. {give_the_real_one}, or for cluster nodes run {FOR_NODES}"
        ),
        Kind::Stub if !args.force && !args.discovery => bail!(
            "it points to another config, so we can neither drop that one's script nor tell whose \
             it is. {give_the_real_one}, or for cluster nodes run {FOR_NODES}. To add to this one \
             all the same, give --force"
        ),
        _ if args.discovery && has_a_bootstraps_parts(config) => bail!(
            "it is a bootstrap node's own config, where --discovery would never start the daemon. \
             Leave that flag out"
        ),
        _ => Ok(()),
    }
}

/// `config` is the finished one.
pub fn check_can_fetch(kind: Kind, config: &Config) -> anyhow::Result<()> {
    if kind == Kind::Assisted && config.fetched_file(LOCAL_BINARY).is_some() {
        bail!(
            "--binary-url: the assisted installer fetches no file of its bootstrap.ign. Leave that \
             flag out, or give the infra-env the output of `resolvkeep ignition --discovery \
             --binary-url URL`"
        );
    }
    Ok(())
}

/// The error for a finished `config` of `size` bytes, which is over the limit.
pub fn too_large(limit: Limit, mut config: Config, size: usize) -> anyhow::Error {
    let (cause, exception) = match limit {
        Limit::Secret => (
            "an installer-provisioned install may have to fit it into a Secret of 1 MiB",
            "a user-provisioned install",
        ),
        Limit::LiveIso => ("a live ISO holds only 256 KiB of it, compressed", "PXE"),
    };
    config.remove_file(LOCAL_BINARY);
    let cure = if limit.admits(&config.to_bytes()) {
        "Serve the binary, and run this again with `--binary-url URL`"
    } else {
        "It is too large even with --binary-url, so take manifests or certificates out of it"
    };
    anyhow!(
        "the config would be {}, and {cause}. {cure}. If the node fetches the config itself, as \
         with {exception}, give --force",
        shown(size)
    )
}
