//! Dispatcher scripts: which run, on which events, and with what. The rules are nm-dispatcher's.

mod environment;
mod mirror;
mod scripts;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use mirror::{Mirror, Signal};
pub use scripts::{ScriptFile, is_ignored_name};
use serde::{Deserialize, Deserializer, Serialize, de::Error};

/// One of [`ACTIONS`].
type Action = &'static str;

const ACTIONS: [Action; 9] = [
    "up",
    "down",
    "vpn-up",
    "vpn-down",
    "dhcp4-change",
    "dhcp6-change",
    "connectivity-change",
    "hostname",
    "dns-change",
];

/// The variables that tell one connection from another.
const CONNECTION: [&str; 2] = ["DEVICE_IFACE", "CONNECTION_UUID"];

/// One occasion for running the scripts. Part of a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// A script's first argument.
    pub interface: String,
    /// A script's second argument, such as `up`.
    #[serde(deserialize_with = "known_action")]
    pub action: Action,
    /// All of it but `PATH`.
    pub environment: BTreeMap<String, String>,
}

impl Event {
    /// The host's name has changed.
    pub fn hostname() -> Self {
        Self::new("none", "hostname")
    }

    /// The DNS configuration has changed.
    pub fn dns_change() -> Self {
        Self::new("", "dns-change")
    }

    /// Returns true if both are about one profile on one device.
    pub fn is_about_same_connection_as(&self, other: &Self) -> bool {
        CONNECTION
            .into_iter()
            .all(|name| self.environment.get(name) == other.environment.get(name))
    }

    /// A name that is the same for all events about one profile on one device.
    pub fn connection(&self) -> String {
        let value = |name| self.environment.get(name).map_or("", String::as_str);
        CONNECTION.map(value).join(" ")
    }

    /// A device or a VPN has come up.
    pub fn is_up(&self) -> bool {
        matches!(self.action, "up" | "vpn-up")
    }

    /// A device or a VPN has gone down.
    pub fn is_down(&self) -> bool {
        matches!(self.action, "down" | "vpn-down")
    }

    /// The `down` or `vpn-down` that ends this `up` or `vpn-up`. It has names, and no addresses.
    pub fn matching_down(&self) -> Self {
        let mut down = self.clone();
        down.environment.retain(|name, _| {
            name.starts_with("CONNECTION_") || name.starts_with("DEVICE_") || name == "VPN_IP_IFACE"
        });
        down.with_action(if self.action == "up" {
            "down"
        } else {
            "vpn-down"
        })
    }

    /// The same facts, told as another action.
    pub fn with_action(mut self, action: Action) -> Self {
        self.action = action;
        self.environment
            .insert("NM_DISPATCHER_ACTION".into(), action.into());
        self
    }

    fn new(interface: &str, action: Action) -> Self {
        let event = Self {
            interface: interface.into(),
            action,
            environment: BTreeMap::new(),
        };
        event.with_action(action)
    }
}

fn known_action<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Action, D::Error> {
    let word = String::deserialize(deserializer)?;
    let known = ACTIONS.into_iter().find(|action| *action == word);
    known.ok_or_else(|| D::Error::unknown_variant(&word, &ACTIONS))
}
