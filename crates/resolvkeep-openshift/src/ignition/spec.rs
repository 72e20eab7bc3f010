//! The versions of Ignition's spec 3, and what each can fetch.

use std::{fmt, str::FromStr};

use crate::Problem;

/// Each scheme, and the first minor version that has it.
const SCHEMES: [(&str, u32); 5] = [("http", 0), ("https", 0), ("tftp", 0), ("s3", 0), ("gs", 2)];
const NEWEST_MINOR: u32 = 6;

/// A version of spec 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    pub(super) minor: u32,
}

impl Default for Spec {
    /// What OpenShift reads from 4.7 on.
    fn default() -> Self {
        Self { minor: 2 }
    }
}

impl FromStr for Spec {
    type Err = Problem;

    /// Takes `3.1.0` or `3.1`.
    fn from_str(text: &str) -> Result<Self, Problem> {
        let mut known = (0..=NEWEST_MINOR).map(|minor| Self { minor });
        let is_named =
            |spec: &Self| [text, &format!("{text}.0")].contains(&spec.to_string().as_str());
        known.find(is_named).ok_or_else(|| {
            Problem(format!(
                "expected 3.0.0 to 3.{NEWEST_MINOR}.0; OpenShift 4.6 needs 3.1.0"
            ))
        })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "3.{}.0", self.minor)
    }
}

impl Spec {
    /// What the assisted installer wants of a discovery config, for any release.
    pub const DISCOVERY: Self = Self { minor: 1 };

    /// Succeeds if a config of this version may name the URL.
    pub fn check_can_fetch(self, url: &str) -> Result<(), Problem> {
        let (scheme, first_minor) = scheme_of(url)?;
        if self.minor < first_minor {
            let needed = Self { minor: first_minor };
            return Err(Problem(format!(
                "{scheme}:// needs Ignition spec {needed}, and the config has {self}; use https://"
            )));
        }
        Ok(())
    }
}

/// Succeeds if some version can fetch the URL. Ignition rejects a whole config for one bad URL.
pub fn check_url(url: &str) -> Result<(), Problem> {
    scheme_of(url).map(drop)
}

fn scheme_of(url: &str) -> Result<(&'static str, u32), Problem> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let known = SCHEMES.into_iter().find(|(name, _)| *name == scheme);
    let Some(known) = known.filter(|_| url.bytes().all(|byte| byte.is_ascii_graphic())) else {
        let schemes = SCHEMES.map(|(name, _)| format!("{name}://")).join(" ");
        return Err(Problem(format!(
            "expected a URL that Ignition can fetch: {schemes}"
        )));
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_escape = |after: &str| {
        after
            .get(..2)
            .is_some_and(|pair| pair.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let has_empty_version = rest
        .split(['?', '&', '#'])
        .any(|part| ["versionId", "versionId="].contains(&part));
    if !is_authority(authority) {
        Err(Problem::new(
            "expected a URL with a host, and at most a number as its port",
        ))
    } else if !rest.split('%').skip(1).all(is_escape) {
        Err(Problem::new(
            "expected a URL in which two hex digits follow each %",
        ))
    } else if scheme == "s3" && has_empty_version {
        Err(Problem::new("expected a URL whose versionId has a value"))
    } else {
        Ok(known)
    }
}

fn is_authority(authority: &str) -> bool {
    let is_made_of = |text: &str, marks: &str| {
        text.chars()
            .all(|character| character.is_ascii_alphanumeric() || marks.contains(character))
    };
    let (user, place) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (host, port) = match place.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, port),
        _ => (place, ""),
    };
    let is_host = match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => {
            let (address, zone) = address.split_once("%25").unwrap_or((address, ""));
            address.parse::<std::net::Ipv6Addr>().is_ok() && is_made_of(zone, "-._")
        }
        None => !host.is_empty() && is_made_of(host, "-._"),
    };
    is_host
        && is_made_of(user, "-._:~!$&'()*+,;=%@")
        && port.bytes().all(|byte| byte.is_ascii_digit())
}
