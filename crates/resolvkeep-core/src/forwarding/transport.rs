//! Whether a query may go to a server in plain text.

use std::{collections::HashSet, net::IpAddr};

use super::Evidence;
use crate::text::Server;

/// How the host reaches a server. Only a `Plain` one is given to the local resolver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// This includes opportunistic TLS, which falls back to plain text.
    Plain,
    /// Strict DNS over TLS.
    TlsOnly,
    /// systemd-resolved has yet to tell us.
    Unknown,
}

/// systemd-resolved's part in the host's lookups. Its files list every server as a bare address,
/// so only an answer on the bus shows which are strict.
#[derive(Clone, Copy, Debug)]
pub enum Resolved<'a> {
    /// Lookups do not go to it.
    NotInUse,
    /// It has not answered since the servers changed.
    Awaited,
    /// It is not running, or it hangs.
    Silent,
    /// Its answer.
    Says(&'a ResolvedTransports),
}

/// systemd-resolved's servers, by the `DNSOverTLS=` of the interface that has each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResolvedTransports {
    /// Those with `yes`.
    pub strict: HashSet<IpAddr>,
    /// Those with any other value.
    pub others: HashSet<IpAddr>,
    /// The global setting is `yes`. It covers the fallback servers, and those of resolv.conf.
    pub is_strict_by_default: bool,
}

impl ResolvedTransports {
    /// `None` if resolved has no opinion. One strict interface outweighs any other that has the
    /// server too, since the local resolver would send it that interface's names as well.
    pub fn transport_of(&self, server: &Server) -> Option<Transport> {
        if self.strict.contains(&server.address) {
            Some(Transport::TlsOnly)
        } else if self.others.contains(&server.address) {
            Some(Transport::Plain)
        } else {
            self.is_strict_by_default.then_some(Transport::TlsOnly)
        }
    }
}

impl Transport {
    /// `earlier` is what we last knew of this server.
    pub(super) fn of(server: &Server, earlier: Option<Self>, evidence: &Evidence) -> Self {
        let is_in_the_file = evidence.in_the_file.contains(server);
        let nm_says = evidence.nm.and_then(|nm| nm.transport_of(server));
        let earlier = earlier.filter(|&earlier| earlier != Self::Unknown);
        match evidence.resolved {
            Resolved::NotInUse if is_in_the_file => Self::Plain,
            Resolved::NotInUse => nm_says.or(earlier).unwrap_or(Self::Plain),
            _ if nm_says == Some(Self::TlsOnly) => Self::TlsOnly,
            Resolved::Says(said) => match said.transport_of(server).or(earlier) {
                Some(transport) => transport,
                None if is_in_the_file || evidence.in_nms_files.contains(server) => Self::Plain,
                // It was gone before resolved could tell us of it, and is only held.
                None => Self::Unknown,
            },
            // Without resolved, glibc goes on to the file's servers.
            Resolved::Silent if is_in_the_file => earlier.unwrap_or(Self::Plain),
            Resolved::Silent | Resolved::Awaited => earlier.unwrap_or(Self::Unknown),
        }
    }
}
