//! What a server has said about a name.

use std::{fmt, net::IpAddr};

/// What came of asking about a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The name's addresses. There is at least one.
    Addresses(Vec<IpAddr>),
    /// The name exists, but has no address.
    NoAddress,
    /// NXDOMAIN.
    NoSuchName,
    /// The server declined to answer.
    Refused,
    /// Any other error of the server's, with its description.
    Failed(String),
    /// The query did not get there, for this reason.
    Unreachable(String),
    /// Nothing listens on the port.
    Closed,
    /// No reply came in time.
    Silent,
}

impl Answer {
    /// The answer of a reply with no error, which may have no address.
    pub fn with_addresses(addresses: Vec<IpAddr>) -> Self {
        if addresses.is_empty() {
            Self::NoAddress
        } else {
            Self::Addresses(addresses)
        }
    }

    /// Joins the answers for A and for AAAA.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Addresses(one), Self::Addresses(two)) => Self::Addresses([one, two].concat()),
            (_, found @ Self::Addresses(_)) | (Self::Silent, found) | (found, _) => found,
        }
    }

    /// Returns true if the name has an address.
    pub fn is_found(&self) -> bool {
        matches!(self, Self::Addresses(_))
    }

    /// Empty unless the name was found.
    pub fn addresses(&self) -> &[IpAddr] {
        match self {
            Self::Addresses(addresses) => addresses,
            _ => &[],
        }
    }

    /// The word for it in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Addresses(_) => "answer",
            Self::NoAddress => "no-address",
            Self::NoSuchName => "nxdomain",
            Self::Refused => "refused",
            Self::Failed(_) | Self::Unreachable(_) => "failed",
            Self::Closed => "closed",
            Self::Silent => "silent",
        }
    }

    /// Returns true if both have an address in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Addresses(ours), Self::Addresses(theirs)) => {
                ours.iter().any(|address| theirs.contains(address))
            }
            _ => false,
        }
    }

    /// Returns true if a program that gets this answer uses an address of the server's.
    ///
    /// A server may hand out another part of its addresses each time, so one in common is enough.
    /// The exception is an answer that has all of the server's addresses, but starts with another.
    /// That other address is from elsewhere, such as /etc/hosts, and programs use it first.
    pub fn agrees_with(&self, servers: &Self) -> bool {
        let (Self::Addresses(ours), Self::Addresses(theirs)) = (self, servers) else {
            return false;
        };
        let has_a_stranger_first = ours.first().is_some_and(|first| {
            let is_same_family = |address: &&IpAddr| address.is_ipv4() == first.is_ipv4();
            let rivals: Vec<_> = theirs.iter().filter(is_same_family).collect();
            !rivals.is_empty()
                && !rivals.contains(&first)
                && rivals.iter().all(|address| ours.contains(address))
        });
        self.overlaps(servers) && !has_a_stranger_first
    }

    /// Whether the server itself has spoken, be it with an error.
    pub fn is_a_reply(&self) -> bool {
        self.is_final() || matches!(self, Self::Refused | Self::Failed(_))
    }

    /// Whether a resolver believes it, and asks no other server.
    pub fn is_final(&self) -> bool {
        matches!(
            self,
            Self::Addresses(_) | Self::NoAddress | Self::NoSuchName
        )
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 4;
        formatter.pad(&match self {
            Self::Addresses(all) => {
                let shown: Vec<_> = all.iter().take(MOST_SHOWN).map(IpAddr::to_string).collect();
                let more = if all.len() > MOST_SHOWN {
                    " and more"
                } else {
                    ""
                };
                shown.join(" ") + more
            }
            Self::NoAddress => "no address".into(),
            Self::NoSuchName => "NXDOMAIN".into(),
            Self::Refused => "refused".into(),
            Self::Failed(why) | Self::Unreachable(why) => format!("failed: {why}"),
            Self::Closed => "closed".into(),
            Self::Silent => "silent".into(),
        })
    }
}
