//! How the binary gets to the node.

use std::path::PathBuf;

use anyhow::Context;
use resolvkeep_openshift::{
    Problem,
    ignition::{Config, Contents, check_url},
};

use crate::provision::{
    LOCAL_BINARY,
    node_binary::{self, LARGEST_FETCHED, architectures},
    unit,
};

/// A binary that travels inside the config is held several times over: packed, encoded and as JSON.
const LARGEST_EMBEDDED: u64 = 64 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The static binary for the node, in place of this one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Have the node fetch the binary from here, and check its SHA-512
    #[arg(long, value_name = "URL", value_parser = url)]
    binary_url: Option<String>,
    /// The boot image has the binary
    #[arg(long, conflicts_with_all = ["binary", "binary_url", "no_compress", "arch"])]
    no_binary: bool,
    /// Do not gzip the binary, for the assisted installer of OpenShift 4.6 to 4.9
    #[arg(long, conflicts_with = "binary_url")]
    no_compress: bool,
    /// The node's architecture. The default is this binary's
    #[arg(long, value_parser = architectures())]
    arch: Option<String>,
}

pub fn add(config: &mut Config, args: &Args) -> anyhow::Result<()> {
    if args.no_binary {
        config.remove_file(LOCAL_BINARY);
        let enabled = true;
        config.put_unit(unit::COPY.name, unit::COPY.text, enabled);
        return Ok(());
    }
    let largest = if args.binary_url.is_some() {
        LARGEST_FETCHED
    } else {
        LARGEST_EMBEDDED
    };
    let bytes = node_binary::read(args.binary.as_deref(), args.arch.as_deref(), largest)?;
    let contents = match &args.binary_url {
        Some(url) => {
            config.spec().check_can_fetch(url).context("--binary-url")?;
            Contents::Fetched { url, bytes: &bytes }
        }
        None if args.no_compress => Contents::Plain(&bytes),
        None => Contents::Gzipped(&bytes),
    };
    config.put_file(LOCAL_BINARY, 0o755, &contents);
    config.remove_unit(unit::COPY.name);
    Ok(())
}

fn url(text: &str) -> Result<String, Problem> {
    check_url(text)?;
    Ok(text.into())
}
