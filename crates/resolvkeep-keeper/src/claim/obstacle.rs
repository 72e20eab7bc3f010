//! Why there is no claim, although the role would have one.

use std::{path::Path, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    nm_config::NmConfig,
    observed::DropIn,
};

#[derive(Debug)]
pub enum Obstacle {
    None,
    /// The NetworkManager with this bus name read our drop-in beside this config, and went on writing.
    Refused {
        owner: String,
        config: NmConfig,
    },
    /// The drop-in could not be written, renamed or removed.
    Unwritable {
        why: String,
        retry_at: Instant,
    },
}

impl Obstacle {
    /// Returns true while it is too early for another try.
    pub fn delays_claim(&self, now: Instant) -> bool {
        matches!(*self, Self::Unwritable { retry_at, .. } if now < retry_at)
    }

    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::None => None,
            Self::Refused { config, .. } => Some(claim_beaten(config)),
            Self::Unwritable { why, .. } => {
                let evidence = format!("cannot change {}: {why}", DropIn::PATH);
                let cure =
                    "make /run/NetworkManager writable, and look for a denial in the audit log";
                Some(Finding::new(Code::ClaimFailed, evidence, cure))
            }
        }
    }
}

/// Returns true if a config file sets `rc-manager` where it beats our drop-in.
pub fn would_lose(config: &NmConfig) -> bool {
    config.beats_drop_in(Path::new(DropIn::PATH)).is_some()
}

pub fn claim_beaten(config: &NmConfig) -> Finding {
    let effect = "NetworkManager keeps writing the file, so we can only repair it";
    match config.beats_drop_in(Path::new(DropIn::PATH)) {
        Some(setting) => {
            let (file, value) = (setting.file.display(), &setting.value);
            let evidence = format!(
                "rc-manager={value} in {file} overrides our request to stop writing the file: {effect}"
            );
            Finding::new(
                Code::ClaimFailed,
                evidence,
                format!("remove that line from {file}"),
            )
        }
        None => {
            let cure = "look for a config error in NetworkManager's log, then reload resolvkeep";
            Finding::new(
                Code::ClaimFailed,
                format!("NetworkManager ignored our request to stop writing the file: {effect}"),
                cure,
            )
        }
    }
}
