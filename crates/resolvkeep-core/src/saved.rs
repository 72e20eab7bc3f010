//! What the state directory holds, as plain data.

use std::{net::IpAddr, path::PathBuf, sync::Arc};

use crate::{
    forwarding::Upstreams,
    observed::{Content, Stamp},
    role::RcManager,
    text::Memory,
};

/// What outlasts a restart of the daemon.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Saved {
    pub imported: ImportedTexts,
    /// The last upstreams that the file had.
    pub last_seen: Memory,
    /// What the local resolver's files are made from.
    pub upstreams: Arc<Upstreams>,
    /// A whole resolv.conf.
    pub for_containers: Vec<u8>,
    /// A second sign of our claim, for when someone removes the drop-in while we are down.
    /// It says how NetworkManager wrote the file until then.
    pub claim: Option<RcManager>,
    /// The link's target that has our lines.
    pub pinned_target: Option<PathBuf>,
    /// The last address that was pinned for "node-ip".
    pub node_address: Option<IpAddr>,
}

/// What we have copied into the file from its two sources: NetworkManager's runtime file, and the
/// link's target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImportedTexts {
    pub nm: Imported,
    pub target: Imported,
}

/// How much of a source is already in the file. Anything beyond that is *news*, still to be imported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Imported {
    /// Whatever it holds is news.
    #[default]
    Nothing,
    /// Only another text is news. A reload of our own may rewrite this one.
    Text(Vec<u8>),
    /// Any rewrite is news, also with the same text: without us it would have replaced the file.
    Version(Vec<u8>, Stamp),
}

impl Imported {
    pub fn all_of(source: Option<&Content>) -> Self {
        source.map_or(Self::Nothing, |source| {
            Self::Version(source.bytes.clone(), source.stamp)
        })
    }

    pub fn from_parts(text: Option<Vec<u8>>, stamp: Option<Stamp>) -> Self {
        match (text, stamp) {
            (None, _) => Self::Nothing,
            (Some(text), None) => Self::Text(text),
            (Some(text), Some(stamp)) => Self::Version(text, stamp),
        }
    }

    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Nothing => None,
            Self::Text(text) | Self::Version(text, _) => Some(text),
        }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        if let Self::Version(_, stamp) = self {
            Some(*stamp)
        } else {
            None
        }
    }

    /// Becomes `Nothing` if the source has changed. It then stays so until the next import, even if
    /// the source changes back.
    pub fn compare_with(&mut self, source: &Content) {
        let is_news = match self {
            Self::Nothing => true,
            Self::Text(text) => *text != source.bytes,
            Self::Version(text, stamp) => *text != source.bytes || *stamp != source.stamp,
        };
        *self = if is_news {
            Self::Nothing
        } else {
            Self::all_of(Some(source))
        };
    }

    pub fn forget_version(&mut self) {
        if let Self::Version(text, _) = self {
            *self = Self::Text(std::mem::take(text));
        }
    }

    pub fn has_news(&self) -> bool {
        *self == Self::Nothing
    }
}

impl ImportedTexts {
    /// For when we cause a rewrite ourselves, which must not count as news unless the text differs.
    /// The target may be NetworkManager's file too.
    pub fn forget_versions(&mut self) {
        self.nm.forget_version();
        self.target.forget_version();
    }
}
