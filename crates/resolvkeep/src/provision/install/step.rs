//! One change that `install` or `uninstall` makes to the host, as a value.

use std::fmt;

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
    /// The host is served without it, so its failure is only a warning.
    Optional(Box<Step>),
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
    pub fn optional(self) -> Self {
        Self::Optional(Box::new(self))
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
            Self::Optional(step) => step.fmt(formatter),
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
