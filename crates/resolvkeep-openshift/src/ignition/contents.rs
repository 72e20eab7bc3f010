//! How a file's contents travel in a config.

use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use serde_json::{Value, json};

use crate::binary;

/// We only ever read scripts and config files.
const LARGEST_UNPACKED: usize = 1 << 20;
/// A limit on the output alone is not enough: gzip data can hold any number of empty blocks, each
/// of which takes time to read.
const LARGEST_PACKED: usize = 256 << 10;
/// The URL parser compares each parameter of the media type with every other.
const LONGEST_MEDIA_TYPE: usize = 1024;
/// Larger than any release of our binary. The best compression can take most of a second per
/// megabyte, so a larger file gets a faster one.
const LARGEST_FOR_BEST_COMPRESSION: usize = 8 << 20;

/// A file's bytes, and how the node gets them.
pub enum Contents<'a> {
    /// Inside the config, as base64.
    Plain(&'a [u8]),
    /// Inside the config, compressed first.
    Gzipped(&'a [u8]),
    /// The node fetches it, and checks that it is these bytes.
    Fetched {
        /// Where the node fetches it.
        url: &'a str,
        /// Only their SHA-512 goes into the config.
        bytes: &'a [u8],
    },
}

impl Contents<'_> {
    pub(super) fn to_json(&self) -> Value {
        match *self {
            Self::Plain(bytes) => {
                let source = format!(
                    "data:text/plain;charset=utf-8;base64,{}",
                    STANDARD.encode(bytes)
                );
                json!({ "source": source })
            }
            Self::Gzipped(bytes) => {
                let is_large = bytes.len() > LARGEST_FOR_BEST_COMPRESSION;
                let level = if is_large {
                    Compression::fast()
                } else {
                    Compression::best()
                };
                let mut packed = Vec::new();
                // From memory to memory, which cannot fail.
                let _ = GzEncoder::new(bytes, level).read_to_end(&mut packed);
                let source = format!("data:;base64,{}", STANDARD.encode(packed));
                json!({ "source": source, "compression": "gzip" })
            }
            Self::Fetched { url, bytes } => {
                let hash = binary::sha512(bytes);
                json!({ "source": url, "verification": { "hash": format!("sha512-{hash}") } })
            }
        }
    }
}

/// Each message completes a sentence that begins "the contents of PATH".
#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("are not a readable data URL")]
    Malformed,
    #[error("have a media type of over {LONGEST_MEDIA_TYPE} bytes")]
    LongMediaType,
    #[error("are over {} KiB of gzip", LARGEST_PACKED >> 10)]
    LargePacked,
    #[error("are over {} MiB", LARGEST_UNPACKED >> 20)]
    Large,
}

pub(super) fn read(file: &Value) -> Result<Vec<u8>, Unreadable> {
    if file["append"]
        .as_array()
        .is_some_and(|parts| !parts.is_empty())
    {
        return Err(Unreadable::Malformed);
    }
    let mut bytes = decode(file["contents"]["source"].as_str().unwrap_or("data:,"))?;
    if file["contents"]["compression"] == "gzip" {
        bytes = unpack(&bytes)?;
    }
    if bytes.len() > LARGEST_UNPACKED {
        return Err(Unreadable::Large);
    }
    Ok(bytes)
}

fn decode(source: &str) -> Result<Vec<u8>, Unreadable> {
    let (media_type, _) = source.split_once(',').ok_or(Unreadable::Malformed)?;
    if media_type.len() > LONGEST_MEDIA_TYPE {
        return Err(Unreadable::LongMediaType);
    }
    let url = data_url::DataUrl::process(source).map_err(|_| Unreadable::Malformed)?;
    let (bytes, _) = url.decode_to_vec().map_err(|_| Unreadable::Malformed)?;
    Ok(bytes)
}

/// Stops one byte past the limit.
fn unpack(packed: &[u8]) -> Result<Vec<u8>, Unreadable> {
    if packed.len() > LARGEST_PACKED {
        return Err(Unreadable::LargePacked);
    }
    let mut unpacked = Vec::new();
    let mut decoder = GzDecoder::new(packed).take(LARGEST_UNPACKED as u64 + 1);
    decoder
        .read_to_end(&mut unpacked)
        .map_err(|_| Unreadable::Malformed)?;
    Ok(unpacked)
}
