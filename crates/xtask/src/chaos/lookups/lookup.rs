//! One lookup: what its client got, and which servers saw it.

use std::{fmt, net::Ipv4Addr, time::Duration};

use serde::{Deserialize, Serialize};

use super::{clients::Client, names::Kind};

/// The default of glibc, musl and Go. A forwarder's own timers are made to suit it.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Far longer than an answer takes, and shorter than CoreDNS waits for one.
const SHORTEST_WAIT: Duration = Duration::from_millis(1500);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    pub client: Client,
    pub kind: Kind,
    pub name: String,
    /// No earlier round has asked for this name, so no cache has it.
    pub is_new: bool,
    pub address: Option<Ipv4Addr>,
    pub took: Duration,
    pub queries: Vec<Query>,
    /// Those for the same name in earlier rounds at this site. A cache may still have their replies.
    pub earlier_queries: Vec<Query>,
}

/// A line in the servers' log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    pub server: String,
    /// The name's first label, which tells the lookup.
    pub label: String,
    /// The rest of it.
    pub domain: String,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Address(Ipv4Addr),
    Denied,
    /// The server is dead, or on a network that the host has left.
    Dropped,
}

impl Lookup {
    /// How many timeouts it sat out. One that is shorter than the client's own counts only if a
    /// server did drop a query, so a slow machine adds none.
    pub fn timeouts(&self) -> u64 {
        let clients_own = self.took.as_secs() / TIMEOUT.as_secs();
        let was_dropped = self.queries.iter().any(|it| it.reply == Reply::Dropped);
        let waited_for_a_server = was_dropped && self.took >= SHORTEST_WAIT;
        clients_own.max(waited_for_a_server.into())
    }

    /// The queries from which its result may stem.
    pub fn sources(&self) -> impl Iterator<Item = &Query> {
        self.queries.iter().chain(&self.earlier_queries)
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address.map(|address| address.to_string());
        let (address, took) = (address.as_deref().unwrap_or("none"), self.took.as_millis());
        write!(formatter, "{}: {address} after {took} ms.", self.name)?;
        for query in &self.queries {
            write!(formatter, " {}", query.server)?;
            if self.kind == Kind::Short {
                write!(formatter, " ({})", query.domain)?;
            }
            formatter.write_str(match query.reply {
                Reply::Address(_) => " answered.",
                Reply::Denied => " denied.",
                Reply::Dropped => " dropped.",
            })?;
        }
        Ok(())
    }
}
