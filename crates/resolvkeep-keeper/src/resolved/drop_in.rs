//! Keeping our drop-in as the plan has it, with as few restarts of resolved as will do.
//!
//! If someone removes it while no daemon runs, `release` cannot tell that resolved still has our
//! settings. The admin must then restart resolved.

use std::time::Instant;

use resolvkeep_core::{observed::ResolvedFiles, resolved::ResolvedChange};

use crate::timing::RESOLVED_START_TIMEOUT;

/// What resolved has last been made to read.
#[derive(Debug, Default)]
pub enum Loaded {
    /// We have not seen the drop-in yet.
    #[default]
    Unknown,
    /// This text has had its effect, or an earlier process wrote it. `None` is no drop-in.
    Text(Option<String>),
    /// resolved has until then to come back on the bus with these settings.
    OnTrial { text: String, until: Instant },
    /// resolved read it and still differs, so another restart would only begin a loop.
    Ineffective(String),
}

pub enum Next {
    Change(ResolvedChange),
    Restart,
}

impl Loaded {
    pub fn observed(&mut self, files: &ResolvedFiles) {
        if let Self::Unknown = self {
            // We cannot tell what a withdrawn one held, only that it was something.
            let withdrawn = files.is_withdrawn.then(String::new);
            *self = Self::Text(files.drop_in.clone().or(withdrawn));
        }
    }

    pub fn text(&self) -> Option<&String> {
        match self {
            Self::Unknown => None,
            Self::Text(text) => text.as_ref(),
            Self::OnTrial { text, .. } | Self::Ineffective(text) => Some(text),
        }
    }

    /// The next step that brings the file, and then resolved itself, to the text that is `wanted`.
    pub fn next(
        &self,
        wanted: Option<&String>,
        is_met: bool,
        files: &ResolvedFiles,
    ) -> Option<Next> {
        if files.drop_in.as_ref() != wanted {
            return Some(Next::Change(match wanted {
                Some(text) => ResolvedChange::WriteDropIn(text.clone()),
                None => ResolvedChange::WithdrawDropIn,
            }));
        }
        if self.text() != wanted || (!is_met && matches!(self, Self::Text(_))) {
            return Some(Next::Restart);
        }
        files
            .is_withdrawn
            .then_some(Next::Change(ResolvedChange::ForgetDropIn))
    }

    /// resolved may have started while the drop-in was gone, so a restart may help again.
    pub fn file_changed(&mut self) {
        *self = Self::Text(self.text().cloned());
    }

    pub fn restarted(&mut self, now: Instant, text: Option<String>) {
        let until = now + RESOLVED_START_TIMEOUT;
        *self = match text {
            Some(text) => Self::OnTrial { text, until },
            None => Self::Text(None),
        };
    }

    /// Returns true while resolved may still come back with the text.
    pub fn is_on_trial(&self, now: Instant) -> bool {
        matches!(self, Self::OnTrial { until, .. } if now < *until)
    }

    pub fn conclude(&mut self, is_met: bool) {
        *self = match self.text().cloned() {
            Some(text) if !is_met => Self::Ineffective(text),
            text => Self::Text(text),
        };
    }
}
