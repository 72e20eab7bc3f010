//! What the servers have said, as plain data.

use std::time::Duration;

use resolvkeep_core::text::Server;

use crate::inspect::dns::Answer;

#[derive(Clone, Debug)]
pub struct Facts {
    /// In the order in which programs ask them.
    pub pins: Vec<Probe>,
    pub upstreams: Vec<Probe>,
    /// The host has servers that we can neither ask in plain text nor hear through systemd-resolved.
    pub has_hidden_upstreams: bool,
    pub path: Path,
    /// The servers beside the pins that programs ask by themselves. glibc reads only three lines.
    pub fallbacks: Vec<Server>,
    /// The admin has said which names matter, in `must_resolve`.
    pub has_required_names: bool,
    /// What came of those, if the caller has looked them up.
    pub names: Vec<NameLookup>,
}

/// How programs get an ordinary name: one that is not the local resolver's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// From the pins, and from a later server if those fail or refuse.
    PinsFirst,
    PinsAlone,
    /// From systemd-resolved, which takes the first address that any of its servers gives.
    Resolved,
}

/// One server's answers to the same few questions.
#[derive(Clone, Debug)]
pub struct Probe {
    pub server: Server,
    /// About a made-up name, which no cache has. Of one under each well-known name, the worst.
    pub fresh: Answer,
    /// How long that took.
    pub time: Duration,
    /// About each of the names that the Internet always has.
    pub well_known: Vec<Answer>,
    /// About search domains, which a network without the Internet still knows.
    pub domains: Vec<Answer>,
    /// About something that it can answer with no help.
    pub greeting: Answer,
    /// It has denied made-up names, and no packet has left it meanwhile.
    pub denies_unasked: bool,
}

impl Probe {
    fn about_names(&self) -> impl Iterator<Item = &Answer> {
        let others = self.well_known.iter().chain(&self.domains);
        [&self.fresh].into_iter().chain(others)
    }

    pub fn is_down(&self) -> bool {
        !self.greeting.is_a_reply() && !self.about_names().any(Answer::is_a_reply)
    }

    /// Whether it has given any answer that a program would believe.
    pub fn resolves(&self) -> bool {
        self.about_names().any(Answer::is_final)
    }

    pub fn knows_the_internet(&self) -> bool {
        self.well_known.iter().any(Answer::is_found)
    }
}

/// What a program gets for a name.
#[derive(Clone, Debug)]
pub struct NameLookup {
    pub name: String,
    pub answer: Answer,
    pub time: Duration,
}
