//! What `cargo xtask generate` writes the manual from. The program calls none of it.

use super::{Settings, Value, keys, options};

/// One key, as the manual needs it.
pub struct KeyReference {
    /// With its table, as in `node_ip.vip`.
    pub name: &'static str,
    /// `None` if the key is not set by default.
    pub default: Option<Value>,
    /// Paragraphs of Markdown: a summary, any details, and any example.
    pub comment: &'static str,
}

/// Every key.
pub fn key_reference() -> impl Iterator<Item = KeyReference> {
    let keys = keys::KEYS.iter().zip(keys::COMMENTS);
    keys.map(|(key, comment)| KeyReference {
        name: key.name,
        default: (key.get)(&Settings::default()),
        comment,
    })
}

/// Every value of `options`, with the range of its number if it takes one.
pub fn option_reference() -> impl Iterator<Item = String> {
    let numbered = options::WITH_A_NUMBER
        .map(|(name, range)| format!("{name}:{}..{}", range.start(), range.end()));
    let switches = options::SWITCHES.map(String::from);
    numbered.into_iter().chain(switches)
}
