//! The address on a `nameserver` line.

use std::{
    fmt,
    hash::{Hash, Hasher},
    net::{IpAddr, Ipv4Addr},
};

use serde::{Deserialize, Serialize};

use crate::escape::excerpt;

/// A DNS server, as resolv.conf can name one.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Server {
    /// Its address. The port is always 53.
    pub address: IpAddr,
    /// The interface of a link-local server, as in `fe80::1%eth0`. Empty for any other.
    pub zone: Vec<u8>,
}

impl Server {
    /// Reads every spelling that glibc does.
    pub fn parse(word: &[u8]) -> Option<Self> {
        let mut parts = word.splitn(2, |&byte| byte == b'%');
        let spelling = str::from_utf8(parts.next()?).ok()?;
        let address = spelling
            .parse()
            .ok()
            .or_else(|| inet_aton(spelling).map(IpAddr::V4))?;
        let zone = parts.next().unwrap_or_default().to_vec();
        (zone.is_empty() || address.is_ipv6()).then_some(Self { address, zone })
    }

    /// Compares by address alone. An IPv4-mapped address equals its IPv4 one.
    pub fn is_one_of(&self, addresses: &[IpAddr]) -> bool {
        addresses
            .iter()
            .any(|address| address.to_canonical() == self.address.to_canonical())
    }

    /// Whether a query to this server comes back to this host.
    pub fn is_loopback(&self) -> bool {
        let address = self.address.to_canonical();
        address.is_loopback() || address.is_unspecified()
    }

    /// Returns false for a multicast or broadcast address, or a link-local one with no interface.
    pub fn can_be_asked(&self) -> bool {
        match self.address {
            IpAddr::V6(address) if address.is_unicast_link_local() => !self.zone.is_empty(),
            address => !address.is_multicast() && address != Ipv4Addr::BROADCAST,
        }
    }

    pub(super) fn word(&self) -> Vec<u8> {
        let separator: &[u8] = if self.zone.is_empty() { b"" } else { b"%" };
        [self.address.to_string().as_bytes(), separator, &self.zone].concat()
    }

    pub(super) fn line(&self) -> Vec<u8> {
        [b"nameserver ", self.word().as_slice(), b"\n"].concat()
    }
}

impl PartialEq for Server {
    /// The derived one calls `memcmp` on two empty zones. With AVX-512, glibc's takes a slow path on
    /// their dangling pointers, which costs more than parsing a server does.
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address && self.zone.iter().eq(&other.zone)
    }
}

impl Hash for Server {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
        self.zone.iter().for_each(|byte| byte.hash(state));
    }
}

impl From<IpAddr> for Server {
    fn from(address: IpAddr) -> Self {
        Self {
            address,
            zone: Vec::new(),
        }
    }
}

impl TryFrom<String> for Server {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        Self::parse(word.as_bytes()).ok_or("not the address of a server")
    }
}

impl From<Server> for String {
    fn from(server: Server) -> Self {
        Self::from_utf8_lossy(&server.word()).into_owned()
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&excerpt(&self.word()))
    }
}

/// The spellings of `inet_aton`: octal or hexadecimal parts, the last filling all that is left.
fn inet_aton(spelling: &str) -> Option<Ipv4Addr> {
    let parts: Vec<u32> = spelling
        .splitn(4, '.')
        .map(inet_aton_number)
        .collect::<Option<_>>()?;
    let (&last, leading) = parts.split_last()?;
    let mut octets = last.to_be_bytes();
    for (octet, &part) in octets.iter_mut().zip(leading) {
        if *octet != 0 {
            return None;
        }
        *octet = u8::try_from(part).ok()?;
    }
    Some(octets.into())
}

fn inet_aton_number(part: &str) -> Option<u32> {
    let (digits, radix) = match part.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&part[2..], 16),
        [b'0', ..] => (part, 8),
        _ => (part, 10),
    };
    u32::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))
}
