//! A setting's value, and the checks on each kind.

use std::{
    collections::HashSet,
    fmt,
    hash::Hash,
    net::{IpAddr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use ipnet::IpNet;

use super::limits::{LARGEST_LIST, LONGEST_LIST, LONGEST_PATH};
use crate::escape::{excerpt, quote};

/// A value from a config file or a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A string.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// `true` or `false`.
    Boolean(bool),
    /// An array.
    List(Vec<Value>),
    /// A kind of TOML value that no key takes.
    Other(&'static str),
}

impl Value {
    pub(super) fn text(&self) -> Result<&str, String> {
        match self {
            Self::Text(text) => Ok(text),
            other => Err(format!(
                "expected text in quotes, found {}",
                other.excerpt()
            )),
        }
    }

    pub(super) fn boolean(&self) -> Result<bool, String> {
        match self {
            Self::Boolean(boolean) => Ok(*boolean),
            other => Err(format!("expected true or false, found {}", other.excerpt())),
        }
    }

    pub(super) fn count(&self) -> Result<u32, String> {
        let count = if let Self::Integer(n) = self {
            u32::try_from(*n).ok()
        } else {
            None
        };
        let problem = || format!("expected a number above 0, found {}", self.excerpt());
        count.filter(|&n| n > 0).ok_or_else(problem)
    }

    pub(super) fn duration(&self) -> Result<Duration, String> {
        let duration = match self {
            Self::Text(text) => parse_duration(text)?,
            _ => Duration::from_secs(self.count()?.into()),
        };
        if duration.is_zero() || duration.as_secs() > u32::MAX.into() {
            return Err(format!(
                "expected a time above 0 and under 136 years, found {}",
                self.excerpt()
            ));
        }
        Ok(duration)
    }

    pub(super) fn path(&self) -> Result<PathBuf, String> {
        let text = self.text()?;
        if text.len() > LONGEST_PATH {
            return Err(format!("the path is over {LONGEST_PATH} bytes long"));
        }
        let path = PathBuf::from(text);
        if path.is_absolute() && path.file_name().is_some() && !text.contains('\0') {
            return Ok(path.components().collect());
        }
        Err(format!(
            "{} is not the absolute path of a file",
            self.excerpt()
        ))
    }

    /// A single string is taken as a list with that one entry.
    pub(super) fn list<T: Clone + Eq + Hash>(
        &self,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let items = if let Self::List(items) = self {
            items
        } else {
            std::slice::from_ref(self)
        };
        if items.len() > LONGEST_LIST {
            return Err(format!("the list has over {LONGEST_LIST} entries"));
        }
        let mut parsed = Vec::new();
        let mut seen = HashSet::new();
        let mut size = 0;
        for item in items {
            let word = item.text()?.trim();
            let next = parse(word)?;
            if !seen.insert(next.clone()) {
                return Err(format!("{} is listed twice", item.excerpt()));
            }
            size += word.len();
            if size > LARGEST_LIST {
                return Err(format!("the list is over {} KiB", LARGEST_LIST >> 10));
            }
            parsed.push(next);
        }
        Ok(parsed)
    }

    fn excerpt(&self) -> String {
        excerpt(self.to_string().as_bytes())
    }
}

/// As TOML.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => {
                let quote = |character: char| match character {
                    '"' | '\\' => format!("\\{character}"),
                    _ if character.is_control() => format!("\\u{:04x}", u32::from(character)),
                    _ => character.into(),
                };
                write!(
                    formatter,
                    "\"{}\"",
                    text.chars().map(quote).collect::<String>()
                )
            }
            Self::Integer(number) => write!(formatter, "{number}"),
            Self::Boolean(boolean) => write!(formatter, "{boolean}"),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(formatter, "[{}]", items.join(", "))
            }
            Self::Other(kind) => write!(formatter, "a {kind}"),
        }
    }
}

/// A unicast address with no port. An IPv4-mapped one becomes IPv4.
pub fn parse_address(word: &str) -> Result<IpAddr, String> {
    let problem = match word.parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(address) if address.is_unspecified() => "is the unspecified address",
        Ok(address) if address.is_multicast() => "is a multicast address",
        Ok(IpAddr::V4(address)) if address.is_broadcast() => "is the broadcast address",
        Ok(address) => return Ok(address),
        Err(_) if word.parse::<SocketAddr>().is_ok() => "has a port; give the address alone",
        Err(_) => "is not an IP address",
    };
    Err(format!("{} {problem}", quote(word)))
}

/// A number of seconds, or a time with units, such as `5s`, `2m` or `1h 30m`.
pub fn parse_duration(word: &str) -> Result<Duration, String> {
    let duration = match word.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(word).ok(),
    };
    duration.ok_or_else(|| {
        format!(
            "{} is not a number of seconds, or a time such as 5s or 2m",
            quote(word)
        )
    })
}

/// Host bits may be set, as in `192.0.2.10/24`.
pub fn parse_network(word: &str) -> Result<IpNet, String> {
    let network = word.parse().map(|network: IpNet| network.trunc());
    network.map_err(|_| format!("{} is not a network such as 192.0.2.0/24", quote(word)))
}

/// Domains end up in config files, so nothing but the characters of a name gets through.
pub fn parse_domain(word: &str) -> Result<String, String> {
    let name = word.strip_suffix('.').unwrap_or(word).to_ascii_lowercase();
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    if name.len() <= 253 && name.split('.').all(is_label) {
        return Ok(name);
    }
    Err(format!("{} is not a domain name", quote(word)))
}

/// A name to look up. A final dot stays, since it turns the search list off.
pub fn parse_host_name(word: &str) -> Result<String, String> {
    // glibc "resolves" an address without asking anyone, so a check of one would always pass.
    if is_an_address(word) {
        return Err(format!("{} is an address, not a name", quote(word)));
    }
    let final_dot = if word.ends_with('.') { "." } else { "" };
    Ok(parse_domain(word)? + final_dot)
}

/// In any spelling of glibc's, also with a final dot, brackets, a port or a prefix length.
fn is_an_address(word: &str) -> bool {
    let word = word.split_once('/').map_or(word, |(address, _)| address);
    let without_port = word.rsplit_once(':').map_or(word, |(address, _)| address);
    [word, without_port].into_iter().any(|spelling| {
        let bare = spelling.trim_matches(['[', ']']).trim_end_matches('.');
        crate::text::Server::parse(bare.as_bytes()).is_some()
    })
}
