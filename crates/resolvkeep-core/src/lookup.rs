//! What servers say about a name, and what a resolver makes of that.

use std::{fmt, net::IpAddr};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Addresses(Vec<IpAddr>),
    /// The name exists, but has no address.
    NoAddress,
    NoSuchName,
    Refused,
    Failed(String),
    Closed,
    Silent,
}

impl Answer {
    pub fn with_addresses(addresses: Vec<IpAddr>) -> Self {
        if addresses.is_empty() { Self::NoAddress } else { Self::Addresses(addresses) }
    }

    /// Joins the answers for A and for AAAA.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Addresses(one), Self::Addresses(two)) => Self::Addresses([one, two].concat()),
            (_, found @ Self::Addresses(_)) | (Self::Silent, found) | (found, _) => found,
        }
    }

    pub fn is_found(&self) -> bool {
        matches!(self, Self::Addresses(_))
    }

    /// Whether a resolver believes it, and asks no other server.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Addresses(_) | Self::NoAddress | Self::NoSuchName)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 4;
        formatter.pad(&match self {
            Self::Addresses(all) => {
                let shown: Vec<_> = all.iter().take(MOST_SHOWN).map(IpAddr::to_string).collect();
                shown.join(" ") + if all.len() > MOST_SHOWN { " and more" } else { "" }
            }
            Self::NoAddress => "no address".into(),
            Self::NoSuchName => "NXDOMAIN".into(),
            Self::Refused => "refused".into(),
            Self::Failed(why) => format!("failed: {why}"),
            Self::Closed => "closed".into(),
            Self::Silent => "silent".into(),
        })
    }
}

/// The names that glibc tries for `name`, in order.
pub fn candidates(name: &str, resolv_conf: &[u8]) -> Vec<String> {
    if let Some(absolute) = name.strip_suffix('.') {
        return vec![absolute.to_owned()];
    }
    let options = crate::text::options(resolv_conf);
    let ndots = options.iter().rev().find_map(|it| it.strip_prefix("ndots:")?.parse().ok());
    let (_, search) = crate::text::as_glibc_reads(resolv_conf);
    let mut names: Vec<_> = search
        .iter()
        .filter_map(|domain| crate::settings::parse_domain(&format!("{name}.{domain}")).ok())
        .collect();
    if name.matches('.').count() >= ndots.unwrap_or(1_usize).min(15) {
        names.insert(0, name.to_owned());
    } else if name.contains('.') || !options.iter().any(|it| it == "no-tld-query") {
        names.push(name.to_owned());
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_list_applies_as_in_glibc() {
        let file = b"search old\nsearch a b.\n";
        assert_eq!(candidates("x", file), ["x.a", "x.b", "x"]);
        assert_eq!(candidates("x.y", file), ["x.y", "x.y.a", "x.y.b"]);
        assert_eq!(candidates("x.y.", file), ["x.y"]);
        assert_eq!(candidates("x.y", b"domain a\noptions ndots:2\n"), ["x.y.a", "x.y"]);
    }
}
