//! What we keep of the last text that had upstreams.

use super::{Rules, Server, document::Document, line, search};

/// Far more than any reader uses. It keeps a huge file from staying in memory.
const MOST_LINES: usize = 32;

/// Servers, search and options, in the form of a resolv.conf. Empty, or it has a server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    text: Vec<u8>,
}

impl Memory {
    /// Takes the text's upstreams, search line and options. `None` if it has no upstream.
    pub fn learn(text: &[u8], rules: &Rules) -> Option<Self> {
        let document = Document::parse(text);
        let upstreams = document
            .upstreams(rules)
            .filter(Server::can_be_asked)
            .take(MOST_LINES);
        let mut kept: Vec<u8> = upstreams.flat_map(|server| server.line()).collect();
        if kept.is_empty() {
            return None;
        }
        let search = document
            .lines()
            .filter(|line| line::is_search_line(line))
            .last();
        let options = document.lines().filter(|line| line::is_options_line(line));
        kept.extend(search::lines(&[], search.unwrap_or_default()));
        for line in options.take(MOST_LINES) {
            kept.extend(line::words(line).collect::<Vec<_>>().join(&b' '));
            kept.push(b'\n');
        }
        Some(Self { text: kept })
    }

    /// The form to store, which [`Self::learn`] reads back.
    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &[u8]> {
        line::split(&self.text)
    }
}

/// The servers for the local resolver to forward to. Loopback addresses are left out, since it
/// would forward to itself.
pub fn upstream_conf(upstreams: &[Server]) -> Vec<u8> {
    let mut text = b"# Written by resolvkeep: the servers to forward to.\n".to_vec();
    text.extend(
        upstreams
            .iter()
            .filter(|server| server.can_be_asked() && !server.is_loopback())
            .flat_map(Server::line),
    );
    text
}
