//! From what we want at the path to the attempt to put it there, and back from its outcome.

use std::{path::PathBuf, time::Instant};

use resolvkeep_core::{
    finding::Finding,
    observed::{Force, NewFile, Observation, Outcome, Stamp},
};

use crate::{
    Latest, Replacement,
    file::{Attempt, File},
    link::SavedLink,
    texts::{Composed, late::Late},
    traffic::Traffic,
};

/// What we want at the path.
pub enum Wanted {
    /// No change, for the reason that this state gives.
    AsItIs(File),
    Symlink(PathBuf),
    /// A text that leaves nothing to remember.
    Text(Vec<u8>),
    Composed(Box<Composed>),
}

/// What to do about the file in this pass.
pub enum Plan {
    /// The path holds what we want.
    NoChange,
    /// It does not, and the file's state says why we hold back.
    Wait,
    Replace(NewFile, Attempt),
}

/// A `Replace` whose outcome is still to come.
pub struct PendingWrite {
    pub attempt: Attempt,
    pub wanted: Wanted,
}

/// Decides when the file is replaced, and how far that gives way to other writers.
pub struct Writer {
    pub file: File,
    pub traffic: Traffic,
}

impl Writer {
    pub fn new(now: Instant) -> Self {
        Self {
            file: File::Unexamined,
            traffic: Traffic::new(now),
        }
    }

    pub fn plan_write(
        &mut self,
        now: Instant,
        observation: &Observation,
        wanted: &Wanted,
        saved_link: &SavedLink,
    ) -> Plan {
        let new = if wanted.is_in_place(observation) {
            None
        } else {
            wanted.new_file()
        };
        let is_right =
            new.is_none() && !matches!(wanted, Wanted::AsItIs(File::AwaitingText { .. }));
        self.traffic
            .looked(now, observation.stamp(), is_right, observation.cpu_time);
        let Some(new) = new else {
            return Plan::NoChange;
        };

        if let Wanted::Composed(composed) = wanted {
            // A pause holds back repairs, but no new text from NetworkManager or the link's target.
            if let Some(until) = self.traffic.pause()
                && composed.latest == Latest::File
            {
                self.file.pause(until);
                return Plan::Wait;
            }
            // A real link is replaced only once it has its copy, which the rest of the pass saves.
            let target = observation.link.as_ref().map(|link| &link.target);
            if observation.is_symlink() && observation.saved_link.as_ref() != target {
                self.file = match saved_link.warning() {
                    // That warning already says why there is no pin.
                    Some(_) => File::LeftAlone(None),
                    None => File::AwaitingSavedLink,
                };
                return Plan::Wait;
            }
        }
        let Some(force) = self
            .file
            .next_force(now, observation, self.traffic.is_heavy())
        else {
            return Plan::Wait;
        };
        let attempt = Attempt {
            replaces: observation.stamp(),
            force,
            text_is_unfinished: self.file.has_waited_for_text(),
        };
        Plan::Replace(new, attempt)
    }

    /// Takes the outcome of a `Replace`, and hands the replaced file to `late`. Returns the new
    /// file's stamp, if it was written.
    pub fn attempted(
        &mut self,
        now: Instant,
        attempt: Attempt,
        result: Result<Replacement, Finding>,
        late: &mut Late,
    ) -> Option<Stamp> {
        let (outcome, retired) = match result {
            Ok(Replacement { outcome, retired }) => (Ok(outcome), retired),
            Err(finding) => (Err(finding), None),
        };
        let written = match outcome {
            Ok(Outcome::Written(stamp)) => Some(stamp),
            _ => None,
        };
        self.file = self.file.after_attempt(now, attempt, outcome);
        if let Some(stamp) = written {
            self.traffic.wrote(now, stamp);
        }
        if let Some(retired) = retired {
            let was_forced = written.is_some() && attempt.force == Force::PastOpenWriters;
            late.retire(now, retired, was_forced);
        }
        written
    }
}

impl Wanted {
    /// No change, and no warning about that.
    pub const LEFT_ALONE: Self = Self::AsItIs(File::LeftAlone(None));

    /// Unlike [`Self::Text`], it does not rewrite a file only to change its mode or owner.
    pub fn text_if_changed(observation: &Observation, text: Vec<u8>) -> Self {
        if text == observation.bytes() {
            Self::LEFT_ALONE
        } else {
            Self::Text(text)
        }
    }

    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::AsItIs(_) | Self::Symlink(_) => None,
            Self::Text(text) => Some(text),
            Self::Composed(composed) => Some(&composed.text),
        }
    }

    pub fn latest(&self) -> Option<Latest> {
        match self {
            Self::Composed(composed) => Some(composed.latest),
            _ => None,
        }
    }

    pub fn new_file(&self) -> Option<NewFile> {
        match self {
            Self::Symlink(target) => Some(NewFile::Symlink(target.clone())),
            _ => self.text().map(|text| NewFile::Text(text.to_vec())),
        }
    }

    fn is_in_place(&self, observation: &Observation) -> bool {
        observation
            .regular_file()
            .is_some_and(|file| file.has_right_access && self.text() == Some(&file.content.bytes))
    }
}
