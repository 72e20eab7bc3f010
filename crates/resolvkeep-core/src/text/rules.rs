//! What the settings ask of the file's text.

use std::net::IpAddr;

/// What a right text looks like.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// Empty while the only pin is the node's address and the node has none.
    pub pins: Vec<IpAddr>,
    /// Domains to put first on the search line.
    pub search: Vec<String>,
    /// Options, such as `timeout:1`, that take the place of a writer's of the same name.
    pub options: Vec<String>,
    /// Whether to leave `options rotate`.
    pub keep_rotate: bool,
    /// Servers past this many, pins included, are switched off.
    pub max_nameservers: Option<usize>,
}
