//! Dispatcher scripts: which run, on which events, and with what. The rules are nm-dispatcher's.

mod environment;
mod mirror;
mod scripts;

use std::collections::BTreeMap;

pub use mirror::{Mirror, Signal};
pub use scripts::{ScriptFile, is_ignored_name};

/// One occasion for running the scripts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// A script's first argument.
    pub interface: String,
    /// A script's second argument, such as `up`.
    pub action: &'static str,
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
        ["DEVICE_IFACE", "CONNECTION_UUID"]
            .into_iter()
            .all(|name| self.environment.get(name) == other.environment.get(name))
    }

    fn new(interface: &str, action: &'static str) -> Self {
        let environment = [("NM_DISPATCHER_ACTION".into(), action.into())].into();
        Self {
            interface: interface.into(),
            action,
            environment,
        }
    }
}
