//! One change that `install` or `uninstall` makes to the host, as a value.

use std::{fmt, net::IpAddr};

use resolvkeep_core::local_resolver::Resolver;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Write {
        path: String,
        bytes: Vec<u8>,
        mode: u32,
    },
    /// A new text for a file of the admin's, or for the file that their link leads to.
    Edit {
        path: String,
        bytes: Vec<u8>,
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
    /// Has AppArmor read this profile again.
    LoadProfile(&'static str),
    /// Fails unless the resolver runs, and listens at one of these pins. It changes nothing.
    AwaitAnswer(Resolver, Vec<IpAddr>),
    /// The host is served without it, so its failure is only a warning.
    Optional(Box<Step>),
    /// Fails unless the daemon runs and the file is right. It changes nothing.
    Verify,
    /// Fails if ordinary names are lost to the pin. It changes nothing.
    CheckNames,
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
            Self::Edit { path, .. } => write!(formatter, "edit {path}"),
            Self::Link { path, target } => write!(formatter, "make {path} a symlink to {target}"),
            Self::Remove(path) => write!(formatter, "remove {path}"),
            Self::Move { from, to } => write!(formatter, "move {from} to {to}"),
            Self::Systemctl(words) => write!(formatter, "systemctl {}", words.join(" ")),
            Self::LoadProfile(path) => write!(formatter, "apparmor_parser --replace {path}"),
            Self::AwaitAnswer(resolver, _) => {
                write!(formatter, "get an answer from {}", resolver.name())
            }
            Self::Optional(step) => step.fmt(formatter),
            Self::Verify => write!(formatter, "get the local resolver first in the file"),
            Self::CheckNames => write!(formatter, "keep ordinary names resolving"),
            Self::Disown { .. } => {
                write!(
                    formatter,
                    "take our edits out of resolv.conf, and remove our state"
                )
            }
        }
    }
}
