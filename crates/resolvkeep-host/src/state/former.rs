//! The servers that were upstreams earlier in this boot. Once a VPN client's text has been
//! overwritten, nothing else on the host knows its server, and `doctor` could not name the cause.

use std::collections::HashSet;

use resolvkeep_core::{
    forwarding::Upstreams,
    text::{self, Server},
};

use super::{
    directory::State,
    names::{FORMER_UPSTREAMS, UPSTREAMS},
};

const MOST_KEPT: usize = 8;

impl State {
    /// Those in `upstream.conf`.
    pub fn published_upstreams(&self) -> Vec<Server> {
        text::servers(&self.read(UPSTREAMS).unwrap_or_default())
    }

    /// The latest to have left comes first. One may have come back since.
    pub fn former_upstreams(&self) -> Vec<Server> {
        text::servers(&self.read(FORMER_UPSTREAMS).unwrap_or_default())
    }

    /// For just before `next` is published. Nothing but a diagnosis depends on it.
    pub(super) fn note_former_upstreams(&self, next: &Upstreams) {
        let mut former = self.published_upstreams();
        let staying: HashSet<_> = next.listed().collect();
        former.retain(|server| !staying.contains(server));
        former.truncate(MOST_KEPT);
        if former.is_empty() {
            return;
        }
        for earlier in self.former_upstreams() {
            if !former.contains(&earlier) && former.len() < MOST_KEPT {
                former.push(earlier);
            }
        }
        let line = |server| format!("nameserver {server}\n");
        let text: String = former.iter().map(line).collect();
        if let Err(error) = self.save(FORMER_UPSTREAMS, Some(text.as_bytes())) {
            tracing::debug!("cannot note the former upstreams: {error}");
        }
    }
}
