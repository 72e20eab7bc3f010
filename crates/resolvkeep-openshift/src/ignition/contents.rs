//! How a file's contents travel in a config.

use std::io::Read;

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

/// We only ever read scripts and config files.
const LARGEST_UNPACKED: u64 = 1 << 20;

pub enum Contents<'a> {
    Plain(&'a [u8]),
    Gzipped(&'a [u8]),
    /// The node fetches it, and checks that it is these bytes.
    Fetched {
        url: &'a str,
        bytes: &'a [u8],
    },
}

impl Contents<'_> {
    pub(super) fn to_json(&self) -> Value {
        match *self {
            Self::Plain(bytes) => {
                json!({ "source": format!("data:text/plain;charset=utf-8;base64,{}", STANDARD.encode(bytes)) })
            }
            Self::Gzipped(bytes) => {
                let mut packed = Vec::new();
                // From memory to memory, which cannot fail.
                let _ = GzEncoder::new(bytes, Compression::best()).read_to_end(&mut packed);
                json!({ "source": format!("data:;base64,{}", STANDARD.encode(packed)), "compression": "gzip" })
            }
            Self::Fetched { url, bytes } => {
                let hash: String =
                    Sha512::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
                json!({ "source": url, "verification": { "hash": format!("sha512-{hash}") } })
            }
        }
    }
}

pub(super) fn read(file: &Value) -> Option<Vec<u8>> {
    if file["append"].as_array().is_some_and(|parts| !parts.is_empty()) {
        return None;
    }
    let source = file["contents"]["source"].as_str().unwrap_or("data:,");
    let (bytes, _) = data_url::DataUrl::process(source).ok()?.decode_to_vec().ok()?;
    if file["contents"]["compression"] != "gzip" {
        return Some(bytes);
    }
    let mut unpacked = Vec::new();
    GzDecoder::new(bytes.as_slice()).take(LARGEST_UNPACKED).read_to_end(&mut unpacked).ok()?;
    Some(unpacked).filter(|it| (it.len() as u64) < LARGEST_UNPACKED)
}
