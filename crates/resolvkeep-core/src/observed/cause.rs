//! Why we look again. A cause carries no data, so a lost one is made up for by the next.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Start,
    Apply,
    File,
    LinkTarget,
    NetworkManager,
    Resolved,
    Addresses,
    Bus,
    State,
    Mounts,
    LostEvents,
    Reload,
    Stop,
    Timer,
    OwnWrite,
    OwnAddresses,
}

const NAMES: [(Cause, &str); 16] = [
    (Cause::Start, "the start"),
    (Cause::Apply, "`apply`"),
    (Cause::File, "a change to the file"),
    (Cause::LinkTarget, "a change to the symlink's target"),
    (Cause::NetworkManager, "a change in NetworkManager"),
    (Cause::Resolved, "a change in systemd-resolved"),
    (Cause::Addresses, "a change of address"),
    (Cause::Bus, "a change of bus"),
    (Cause::State, "a change to the state folder"),
    (Cause::Mounts, "a mount"),
    (Cause::LostEvents, "lost events"),
    (Cause::Reload, "a reload"),
    (Cause::Stop, "a stop"),
    (Cause::Timer, "a timer"),
    (Cause::OwnWrite, "an action of our own"),
    (Cause::OwnAddresses, "a change in the host's addresses"),
];

impl Cause {
    pub fn bit(self) -> u16 {
        1 << (self as u16)
    }
}

/// Everything that has happened since the last look. A burst costs one look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes {
    pub bits: u16,
}

impl From<Cause> for Causes {
    fn from(cause: Cause) -> Self {
        Self { bits: cause.bit() }
    }
}

impl Causes {
    pub fn has(self, cause: Cause) -> bool {
        self.bits & cause.bit() != 0
    }

    pub fn has_any(self, causes: &[Cause]) -> bool {
        causes.iter().any(|&cause| self.has(cause))
    }

    pub fn is_empty(self) -> bool {
        self.bits == 0
    }

    pub fn with(self, others: Self) -> Self {
        Self {
            bits: self.bits | others.bits,
        }
    }

    pub fn without(mut self, causes: &[Cause]) -> Self {
        for cause in causes {
            self.bits &= !cause.bit();
        }
        self
    }
}

impl fmt::Display for Causes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let present = NAMES.iter().filter(|(cause, _)| self.has(*cause));
        let names: Vec<_> = present.map(|(_, name)| *name).collect();
        formatter.write_str(&names.join(" and "))
    }
}
