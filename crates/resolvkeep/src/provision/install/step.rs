//! One change that `install` or `uninstall` makes to the host, as a value.

use std::fmt;

use crate::provision::{MAN_PAGES, unit::STANDBY};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Write {
        path: String,
        bytes: Vec<u8>,
        mode: u32,
    },
    Link {
        path: String,
        target: String,
    },
    Remove(String),
    Move {
        from: &'static str,
        to: &'static str,
    },
    Systemctl(Vec<&'static str>),
    /// Fails unless the daemon runs and the file is right. It changes nothing.
    Verify,
    /// Takes out our marks and our state. The pin stays for a script that would have kept it.
    Disown {
        keep_pins: bool,
        /// A resolver reads the files with the upstreams, and may be watching their directory.
        keep_upstreams: bool,
    },
}

impl Step {
    /// Returns true if the host is served without it. Some hosts have no room for documentation.
    pub fn is_optional(&self) -> bool {
        match self {
            Self::Write { path, .. } | Self::Remove(path) => {
                MAN_PAGES.iter().any(|(page, _)| page == path)
            }
            // The admin may have masked it.
            Self::Systemctl(words) => words.contains(&STANDBY.name),
            _ => false,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write { path, .. } => write!(formatter, "write {path}"),
            Self::Link { path, target } => write!(formatter, "link {path} to {target}"),
            Self::Remove(path) => write!(formatter, "remove {path}"),
            Self::Move { from, to } => write!(formatter, "move {from} to {to}"),
            Self::Systemctl(words) => write!(formatter, "systemctl {}", words.join(" ")),
            Self::Verify => write!(formatter, "get the local resolver first in the file"),
            Self::Disown { .. } => {
                write!(
                    formatter,
                    "take our edits out of resolv.conf, and remove our state"
                )
            }
        }
    }
}
