//! The binary that is to run on a node, as `--binary` and `--arch` choose it.

use std::path::Path;

use anyhow::Context;
use clap::builder::PossibleValue;
use resolvkeep_host::{file::input, process};
use resolvkeep_openshift::binary;

/// A binary that the node fetches is only hashed.
pub const LARGEST_FETCHED: u64 = 256 << 20;

/// Fails unless it would run on the node. The defaults are this binary and its architecture.
pub fn read(
    path: Option<&Path>,
    architecture: Option<&str>,
    largest: u64,
) -> anyhow::Result<Vec<u8>> {
    let read = || {
        let bytes = input::read(path.unwrap_or(Path::new(process::OWN_BINARY)), largest)?;
        binary::check_runs_on(&bytes, architecture.unwrap_or(own_architecture()))?;
        anyhow::Ok(bytes)
    };
    let name = path.map_or("this binary".into(), |path| path.display().to_string());
    read().with_context(|| format!("{name} cannot go to the node"))
}

pub fn architectures() -> [PossibleValue; 4] {
    binary::ARCHITECTURES.map(|(name, alias, _)| PossibleValue::new(name).alias(alias))
}

fn own_architecture() -> &'static str {
    if cfg!(target_arch = "powerpc64") {
        "ppc64le"
    } else {
        std::env::consts::ARCH
    }
}
