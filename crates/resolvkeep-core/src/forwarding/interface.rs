//! What one network interface or VPN has brought. These types are part of a stored format.

use serde::{Deserialize, Serialize};

use crate::{settings::parse_domain, text::Server};

/// What NetworkManager gives every connection but a VPN, unless its profile says otherwise.
pub const ORDINARY_PRIORITY: i32 = 100;

/// An interface whose two address families differ in priority counts as two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    /// Of both address families.
    pub servers: Vec<Server>,
    /// Its search domains and routing domains.
    pub domains: Vec<Domain>,
    /// The lower one wins.
    pub priority: i32,
    /// One of NetworkManager's VPN plugins has made it.
    pub is_vpn: bool,
    /// Whether its servers are also for the names outside every domain.
    pub other_names: OtherNames,
}

impl Default for Interface {
    fn default() -> Self {
        Self {
            servers: Vec::new(),
            domains: Vec::new(),
            priority: ORDINARY_PRIORITY,
            is_vpn: false,
            other_names: OtherNames::Declines,
        }
    }
}

/// An interface's part in the names that no domain covers, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OtherNames {
    /// A cache sends it only the names of its domains.
    Declines,
    /// As one with a default route does.
    Accepts,
    /// It has the routing domain `~.`.
    Demands,
}

/// It holds only the characters of a name, so it is syntax to no resolver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Domain(String);

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        parse_domain(&word).map(Self)
    }
}

impl Domain {
    /// In lower case, and with no dot at its end.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For `a.b.test`, these are `b.test` and `test`.
    pub(super) fn parents(&self) -> impl Iterator<Item = &str> {
        let name = self.as_str();
        name.match_indices('.').map(|(dot, _)| &name[dot + 1..])
    }
}
