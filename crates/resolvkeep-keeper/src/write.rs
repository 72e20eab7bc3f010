//! From what we want at the path to the attempt to put it there, and back from its outcome.

use std::{path::PathBuf, rc::Rc, time::Instant};

use resolvkeep_core::{
    finding::Finding,
    observed::{Cause, Force, LinkEnd, NewFile, Observation, Outcome, Stamp},
    pacing::FAILURE_RETRY,
    role::{LinkPolicy, RcManager, Role},
    text,
};

use crate::{
    Action, Event, Goal, Latest, Machine, Pass, Replacement,
    file::{Attempt, File},
    link::{self, Link},
    report::WriteEvidence,
    texts::compose::Composed,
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

pub struct PendingWrite {
    attempt: Attempt,
    wanted: Wanted,
}

impl Machine {
    pub(super) fn tend_file(&mut self, now: Instant, observation: &Rc<Observation>) -> Vec<Action> {
        let wanted = match self.goal {
            Goal::Keep => self.wanted_while_keeping(now, observation),
            _ => self.wanted_at_the_end(now, observation),
        };
        let latest = if let Wanted::Composed(composed) = &wanted {
            Some(composed.latest)
        } else {
            None
        };
        let mut actions = self.plan_write(now, observation, wanted);
        actions.extend(
            self.decision(latest)
                .map(|decision| Action::Log(Event::Decided(Box::new(decision)))),
        );
        actions
    }

    fn wanted_while_keeping(&mut self, now: Instant, observation: &Observation) -> Wanted {
        // Half a file says nothing about who keeps it.
        let wait_ends_at = self
            .file
            .end_of_wait_for_text(now)
            .filter(|_| self.is_text_unfinished(observation));
        // Nor does a look that has failed, which would also miss a link and its target.
        if !observation.is_unreadable() {
            if wait_ends_at.is_none() || self.assessment.is_none() {
                self.assess(observation);
            }
            self.note_sources(now, observation);
        }

        if let Err(finding) = &observation.file {
            return Wanted::AsItIs(File::Unusable {
                finding: finding.clone(),
                look_again_at: now + FAILURE_RETRY,
            });
        }
        if let Some(until) = wait_ends_at {
            return Wanted::AsItIs(File::AwaitingText { until });
        }
        match self.wanted_of_link(now, observation) {
            Some(wanted) => wanted,
            None => Wanted::Composed(Box::new(self.compose(now, observation))),
        }
    }

    fn is_text_unfinished(&self, observation: &Observation) -> bool {
        let nm_writes =
            self.nm.rc_manager().is_some_and(RcManager::writes) || self.link.is_overwritten();
        // An editor that saves the target moves it away first.
        let has_lost_its_target = self.link == Link::Real
            && self.pinned_target.path().is_some()
            && observation
                .link
                .as_ref()
                .is_some_and(|link| matches!(link.end, LinkEnd::Missing));
        observation.file.is_ok()
            && (!observation.is_symlink() || has_lost_its_target)
            && self.texts.last_settled != Some(observation.stamp())
            && text::may_be_unfinished(observation.bytes(), nm_writes)
    }

    /// `None` if the path is to hold a pinned text.
    fn wanted_of_link(&mut self, now: Instant, observation: &Observation) -> Option<Wanted> {
        let link = self.link.current(observation)?;
        let target = &link.target;
        match (self.link, self.link_policy()) {
            (Link::Real, LinkPolicy::Leave) if self.role() == Role::Resolved => {
                Some(Wanted::AsItIs(File::LeftAlone(None)))
            }
            (Link::Real, LinkPolicy::Leave) => Some(Wanted::AsItIs(File::LeftAlone(Some(
                link::left_alone(&self.settings, target),
            )))),
            (Link::Real, LinkPolicy::Wait) => Some(Wanted::AsItIs(File::AwaitingNm)),
            (_, LinkPolicy::Leave) if self.would_nm_spoil_the_target(observation) => None,
            (_, LinkPolicy::Leave) if !link.has_pinnable_target => {
                Some(Wanted::Symlink(target.clone()))
            }
            // Whose text counts depends on how NetworkManager would have treated the link.
            (Link::Overwritten(_), _) if self.nm.awaits_fresh_answer() => {
                Some(Wanted::AsItIs(File::AwaitingNm))
            }
            _ if link.has_pinnable_target => {
                self.carry_to_the_target(now, observation);
                Some(Wanted::Symlink(target.clone()))
            }
            _ => None,
        }
    }

    fn plan_write(
        &mut self,
        now: Instant,
        observation: &Rc<Observation>,
        wanted: Wanted,
    ) -> Vec<Action> {
        let new = wanted
            .new_file()
            .filter(|new| !is_already(observation, new));
        let is_right =
            new.is_none() && !matches!(wanted, Wanted::AsItIs(File::AwaitingText { .. }));
        self.traffic
            .looked(now, observation.stamp(), is_right, observation.cpu_time);
        let Some(new) = new else {
            return self.settle(observation.stamp(), wanted);
        };

        if let Wanted::Composed(composed) = &wanted {
            // Whatever woke us, only news from a source may cut a pause short.
            if let Some(until) = self
                .traffic
                .pause()
                .filter(|_| composed.latest == Latest::File)
            {
                self.file.pause(until);
                return Vec::new();
            }
            // A real link is replaced only once it has its copy. The rest of the pass sees to it.
            let target = observation.link.as_ref().map(|link| &link.target);
            if observation.is_symlink() && observation.saved_link.as_ref() != target {
                // If it cannot be saved, that part's warning says why there is no pin.
                let has_failed = self.saved_link.warning().is_some();
                self.file = if has_failed {
                    File::LeftAlone(None)
                } else {
                    File::AwaitingSavedLink
                };
                return Vec::new();
            }
        }
        let Some(force) = self
            .file
            .next_force(now, observation, self.traffic.is_heavy())
        else {
            return Vec::new();
        };
        let attempt = Attempt {
            replaces: observation.stamp(),
            force,
            text_is_unfinished: self.file.has_waited_for_text(),
        };
        self.pass = Pass::Replacing(
            Rc::clone(observation),
            Box::new(PendingWrite { attempt, wanted }),
        );
        vec![Action::Replace {
            expected: attempt.replaces,
            new,
            force,
        }]
    }

    pub(super) fn replaced(
        &mut self,
        now: Instant,
        result: Result<Replacement, Finding>,
    ) -> Vec<Action> {
        let Pass::Replacing(observation, pending) =
            std::mem::replace(&mut self.pass, Pass::Finished)
        else {
            return Vec::new();
        };
        let PendingWrite { attempt, wanted } = *pending;
        let (outcome, retired) = match result {
            Ok(Replacement { outcome, retired }) => (Ok(outcome), retired),
            Err(finding) => (Err(finding), None),
        };
        let written = if let Ok(Outcome::Written(stamp)) = outcome {
            Some(stamp)
        } else {
            None
        };
        self.file = self.file.after_attempt(now, attempt, outcome);
        if let Some(retired) = retired {
            self.late.retire(
                now,
                retired,
                written.is_some() && attempt.force == Force::PastOpenWriters,
            );
        }
        let (Some(stamp), Some(new)) = (written, wanted.new_file()) else {
            // The rest must not starve behind a file that cannot be written.
            self.pass = Pass::AfterFile(observation);
            return self.continue_pass(now);
        };

        let mut actions = vec![Action::Observe(Cause::OwnWrite)];
        actions.extend(self.note_write(&observation, &wanted, &new));
        self.traffic.wrote(now, stamp);
        self.link = self.link.after_our_write(&new, stamp);
        if self.link == Link::Real && self.goal == Goal::Keep {
            self.saved_link.link_is_back(now);
        }
        actions.extend(self.settle(stamp, wanted));
        actions
    }

    fn note_write(
        &mut self,
        observation: &Observation,
        wanted: &Wanted,
        new: &NewFile,
    ) -> Option<Action> {
        self.note_write_at_the_end(observation, new);
        let NewFile::Text(after) = new else {
            return None;
        };
        if self.goal == Goal::Release {
            return None;
        }
        if let Wanted::Composed(composed) = wanted {
            let was_disturbed = self.texts.last_settled != Some(observation.stamp());
            // At our start, a source's text is news, and repairs nothing.
            let is_repair = was_disturbed
                && (composed.latest == Latest::File || self.texts.last_settled.is_some());
            self.report.count_write(is_repair);
            let pins = self.rules().pins;
            let nms_upstream =
                text::each_server(observation.nm().text()).find(|server| !server.is_one_of(&pins));
            if nms_upstream
                .is_some_and(|upstream| text::each_server(after).any(|server| server == upstream))
            {
                self.reloads.wrote_nms_server();
            }
        } else if self.goal != Goal::Apply {
            return None;
        }
        if self.traffic.is_fight() {
            return None;
        }
        let before = observation.resolvers_text().to_vec();
        Some(Action::Log(Event::Wrote {
            causes: self
                .report
                .causes_of_write(self.evidence(observation, wanted)),
            before,
            after: after.clone(),
        }))
    }

    /// `None` until the file has been right once, since there is nothing to compare it with.
    fn evidence(&self, observation: &Observation, wanted: &Wanted) -> Option<WriteEvidence> {
        let Wanted::Composed(composed) = wanted else {
            return None;
        };
        let has_wrong_access = observation
            .regular_file()
            .is_some_and(|file| !file.has_right_access);
        Some(WriteEvidence {
            file_was_changed: self.texts.last_settled? != observation.stamp()
                || has_wrong_access
                || self.late.has_writes(),
            text_is_networkmanagers: composed.latest == Latest::NetworkManager,
        })
    }

    /// For when the path holds what we want, under this stamp.
    fn settle(&mut self, stamp: Stamp, wanted: Wanted) -> Vec<Action> {
        self.file = match wanted {
            Wanted::AsItIs(state) => state,
            Wanted::Symlink(_) | Wanted::Text(_) => File::Settled,
            Wanted::Composed(composed) => {
                self.texts.accept(*composed, stamp, &self.nm);
                File::Settled
            }
        };
        if !self.has_settled() {
            return Vec::new();
        }
        self.report.forget_causes();
        self.late.settle()
    }
}

impl Wanted {
    fn new_file(&self) -> Option<NewFile> {
        match self {
            Self::AsItIs(_) => None,
            Self::Symlink(target) => Some(NewFile::Symlink(target.clone())),
            Self::Text(text) => Some(NewFile::Text(text.clone())),
            Self::Composed(composed) => Some(NewFile::Text(composed.text.clone())),
        }
    }
}

fn is_already(observation: &Observation, new: &NewFile) -> bool {
    match (observation.regular_file(), new) {
        (Some(file), NewFile::Text(text)) => file.content.bytes == *text && file.has_right_access,
        _ => false,
    }
}
