//! Where the bytes of a file that someone hands us become text.
//!
//! This is not for a file that another program reads too, such as resolv.conf, `nsswitch.conf` or
//! NetworkManager's config. There we must see what that program sees, and it decodes nothing.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The text of a file, without its byte order mark (BOM).
pub struct Decoded<'a> {
    /// U+FFFD stands for any bytes that are malformed.
    pub text: Cow<'a, str>,
    /// Whether there are such bytes.
    pub is_malformed: bool,
}

/// Reads UTF-8, or UTF-16 if a BOM says so, as it does in what PowerShell's `>` writes.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, _encoding, is_malformed) = UTF_8.decode(bytes);
    Decoded { text, is_malformed }
}

impl Decoded<'_> {
    /// The first line with malformed bytes, counted from 1.
    pub fn malformed_line(&self) -> Option<usize> {
        if !self.is_malformed {
            return None;
        }
        let is_malformed = |line: &str| line.contains(char::REPLACEMENT_CHARACTER);
        Some(1 + self.text.lines().position(is_malformed)?)
    }
}

/// What follows a BOM of UTF-16, if the bytes start with one.
pub(crate) fn after_utf16_bom(bytes: &[u8]) -> Option<&[u8]> {
    let (_, length) = Encoding::for_bom(bytes).filter(|&(encoding, _)| encoding != UTF_8)?;
    bytes.get(length..)
}
