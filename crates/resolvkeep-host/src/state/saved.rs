//! Loading and storing what the machine remembers across a restart.

use std::{ffi::OsString, io, net::IpAddr, os::unix::ffi::OsStringExt, sync::Arc};

use resolvkeep_core::{
    finding::Finding,
    forwarding::{Details, Upstreams},
    observed::Stamp,
    role::RcManager,
    saved::{Imported, ImportedTexts, Saved},
    status::Snapshot,
    text::{self, Memory, Rules},
};
use serde::{Deserialize, Serialize};

use super::{
    directory::State,
    names::{
        CLAIMED, FOR_CONTAINERS, LAST_SEEN, LINK_COPY, NM_COPY, PINNED_ADDRESS, PINNED_TARGET,
        SOURCES, STATUS, UPSTREAMS,
    },
};
use crate::{error::is_shortage, file::reader::read_failed};

const RC_MANAGER_FILE: &[u8] = b"rc-manager=file\n";
const RC_MANAGER_SYMLINK: &[u8] = b"rc-manager=symlink\n";

/// `sources.json`: the stamps of the files that we keep copies of. Release 0.1.0 did not write it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SourcesFile {
    networkmanager: Option<Stamp>,
    link: Option<Stamp>,
    #[serde(flatten)]
    upstreams: Details,
}

impl State {
    /// What is missing or damaged counts as never seen.
    pub fn load(&self, rules: &Rules) -> Result<Saved, Finding> {
        let read = |name| self.read_or_report_shortage(name);
        let sources = read(SOURCES)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let sources: SourcesFile = sources.unwrap_or_default();
        let memory = read(LAST_SEEN)?.and_then(|text| Memory::learn(&text, rules));
        let published = text::servers(&read(UPSTREAMS)?.unwrap_or_default());
        Ok(Saved {
            imported: ImportedTexts {
                nm: Imported::from_parts(read(NM_COPY)?, sources.networkmanager),
                target: Imported::from_parts(read(LINK_COPY)?, sources.link),
            },
            last_seen: memory.unwrap_or_default(),
            upstreams: Arc::new(Upstreams::published(published, sources.upstreams)),
            for_containers: read(FOR_CONTAINERS)?.unwrap_or_default(),
            claim: read(CLAIMED)?.map(|text| {
                if text == RC_MANAGER_FILE {
                    RcManager::File
                } else {
                    RcManager::Symlink
                }
            }),
            pinned_target: read(PINNED_TARGET)?.map(|path| OsString::from_vec(path).into()),
            node_address: read(PINNED_ADDRESS)?.and_then(parse_address),
        })
    }

    pub fn pinned_node_address(&self) -> Option<IpAddr> {
        parse_address(self.read(PINNED_ADDRESS)?)
    }

    /// All but the lists, which [`Self::store_lists`] writes.
    pub fn store(&self, saved: &Saved) -> io::Result<()> {
        let Saved {
            imported: ImportedTexts { nm, target },
            last_seen,
            ..
        } = saved;
        let sources = SourcesFile {
            networkmanager: nm.stamp(),
            link: target.stamp(),
            upstreams: saved.upstreams.details(),
        };
        self.save(NM_COPY, nm.text())?;
        self.save(LINK_COPY, target.text())?;
        self.save(LAST_SEEN, Some(last_seen.as_bytes()))?;
        self.save(SOURCES, Some(&serde_json::to_vec(&sources)?))?;
        let claim_text = |rc_manager| {
            if rc_manager == RcManager::File {
                RC_MANAGER_FILE
            } else {
                RC_MANAGER_SYMLINK
            }
        };
        self.save(CLAIMED, saved.claim.map(claim_text))?;
        let target = saved.pinned_target.as_deref();
        self.save(
            PINNED_TARGET,
            target.map(|path| path.as_os_str().as_encoded_bytes()),
        )?;
        let address = saved.node_address.map(|address| address.to_string());
        self.save(PINNED_ADDRESS, address.as_ref().map(String::as_bytes))
    }

    /// `None` leaves it as it is.
    pub fn store_status(&self, snapshot: Option<&Snapshot>) -> io::Result<()> {
        match snapshot {
            Some(snapshot) => self.save(STATUS, Some(&serde_json::to_vec_pretty(snapshot)?)),
            None => Ok(()),
        }
    }

    pub fn forget_claim(&self) -> io::Result<()> {
        self.save(CLAIMED, None)
    }

    /// Like [`Self::read`], but a lack of descriptors or memory is an error.
    fn read_or_report_shortage(&self, name: &str) -> Result<Option<Vec<u8>>, Finding> {
        match self.open(name) {
            Err(error) if is_shortage(&error) => Err(read_failed(&self.path(name), &error)),
            opened => Ok(opened.ok().flatten().map(|file| file.bytes)),
        }
    }
}

fn parse_address(bytes: Vec<u8>) -> Option<IpAddr> {
    str::from_utf8(&bytes).ok()?.parse().ok()
}
