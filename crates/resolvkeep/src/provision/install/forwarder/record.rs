//! Which forwarder `install` has set up, and how it found each that it has touched. A stored format.

use std::{collections::BTreeMap, io};

use anyhow::Context;
use resolvkeep_core::local_resolver::Resolver;
use resolvkeep_host::file::{self, root::Root};
use serde::{Deserialize, Serialize};

pub const PATH: &str = "/etc/resolvkeep/forwarder.json";

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub forwarder: Option<Resolver>,
    /// Each but the forwarder has made way for it, and is off.
    pub before: BTreeMap<Resolver, Before>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Before {
    /// The target of the link that enabled it, if one did.
    pub link: Option<String>,
    /// In an image, one that is enabled counts as running.
    pub was_running: bool,
}

impl Record {
    pub fn read(root: &Root) -> anyhow::Result<Self> {
        match file::read(&root.follow(PATH)?) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .with_context(|| format!("{PATH} is damaged, so remove it")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error).context(format!("cannot read {PATH}")),
        }
    }
}
