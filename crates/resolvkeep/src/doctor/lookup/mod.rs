//! What servers say about a name, and what a resolver makes of that.

mod hijack;

use resolvkeep_core::text::Server;

pub use hijack::{Tried, Wildcard, hijack};

pub use crate::inspect::dns::{Answer, Candidate, MOST_SEARCHED, SearchList};

/// One server's answer about one name.
#[derive(Clone, Debug)]
pub struct Reply {
    /// Who was asked.
    pub server: Server,
    /// Its turn with glibc, counted from 0. `None` for a server that glibc never asks.
    pub turn: Option<usize>,
    /// What it said.
    pub answer: Answer,
}
