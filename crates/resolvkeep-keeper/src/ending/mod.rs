//! The goals that end: `apply`, `release`, and each way in which the daemon stops.

mod release;

use std::time::Instant;

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::Observation,
    pacing::FAILURE_RETRY,
    text::{self, Origin},
};

use crate::{
    Action, Effect, Goal,
    file::{FIND_THE_WRITER, File},
    link::{self, Link, SavedLink},
    parts::Parts,
    timing::COMMAND_WRITE_TIMEOUT,
    write::Wanted,
};

pub struct Ending {
    /// Never [`Goal::Keep`].
    goal: Goal,
    /// The most that we have changed so far.
    effect: Effect,
    has_edited_text: bool,
}

impl Ending {
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            effect: Effect::Unchanged,
            has_edited_text: false,
        }
    }

    /// For a daemon that is told to stop. It drops the waits and pauses that it was in.
    pub fn after_stop(now: Instant, goal: Goal, parts: &mut Parts) -> Self {
        parts.writer.file = File::Unexamined;
        parts.writer.traffic.reset(now);
        parts.saved_link = SavedLink::UpToDate;
        parts.late.read_soon(now);
        parts.nm.ask_for_fresh_answer();
        Self::new(goal)
    }

    /// Returns true if the goal edits the text, and leaves a link and its copy as they are.
    fn only_edits_text(&self) -> bool {
        matches!(self.goal, Goal::Apply | Goal::Disown { .. })
    }

    pub fn observed(&self, now: Instant, observation: &Observation, parts: &mut Parts) {
        if !self.only_edits_text() {
            parts.update_link(observation);
        }
        parts.update_claim(now, observation);
        if self.goal == Goal::Release {
            parts.address.forget();
        } else {
            parts.address.observed(observation.causes, &parts.settings);
        }
    }

    pub fn wanted(&self, now: Instant, observation: &Observation, parts: &mut Parts) -> Wanted {
        if let Some(finding) = reason_to_give_up(now, parts) {
            let retry_at = now + FAILURE_RETRY;
            return Wanted::AsItIs(File::Failed { finding, retry_at });
        }
        let is_daemons_exit = matches!(self.goal, Goal::HandOver | Goal::ShutDown);
        if let Err(finding) = &observation.file {
            // A link is none of our doing, wherever it leads, so there is nothing to undo.
            if is_daemons_exit || (self.goal != Goal::Apply && observation.link.is_some()) {
                return Wanted::LEFT_ALONE;
            }
            return Wanted::AsItIs(File::unusable(now, finding));
        }
        if observation.is_symlink() {
            return Wanted::LEFT_ALONE;
        }
        // A command edits once. A writer that comes after it has the last word, or we would never end.
        let is_edit_done = self.has_edited_text && !parts.late.has_writes();
        match (self.goal, parts.link.current(observation)) {
            (Goal::Apply | Goal::Disown { .. }, _) if is_edit_done => Wanted::LEFT_ALONE,
            (Goal::Apply, _) => Wanted::Text(applied_text(now, observation, parts)),
            (Goal::Disown { keep_pins }, _) if observation.regular_file().is_some() => {
                let pins = keep_pins.then(|| parts.rules());
                let text = text::disown(&parts.late.trusted_text(observation), pins.as_ref());
                Wanted::text_if_changed(observation, text)
            }
            (Goal::Release, _) => release::wanted(now, observation, parts, is_edit_done),
            (Goal::ShutDown, Some(link)) if !link.is_mounted_over => {
                Wanted::Symlink(link.target.clone())
            }
            _ if is_daemons_exit && parts.late.has_writes() => {
                Wanted::Composed(Box::new(parts.composer(now, observation).compose()))
            }
            _ => Wanted::LEFT_ALONE,
        }
    }

    /// For when `wanted` has taken the place of the file in `observation`.
    pub fn wrote(
        &mut self,
        observation: &Observation,
        wanted: &Wanted,
        parts: &mut Parts,
    ) -> Option<Action> {
        self.effect = self.effect.max(Effect::EditedFile);
        self.has_edited_text |= wanted.text().is_some();
        match (self.goal, wanted) {
            (Goal::Release, Wanted::Symlink(_)) => {
                release::link_is_back(observation, parts);
                None
            }
            (Goal::Release | Goal::Disown { .. }, _) => None,
            _ => parts.log_of_write(observation, wanted),
        }
    }

    /// The rest of a pass, up to its first blocking action or the exit.
    pub fn after_file(
        &mut self,
        now: Instant,
        observation: &Observation,
        parts: &mut Parts,
    ) -> Vec<Action> {
        if let Some(action) = self.save_link(now, observation, parts) {
            return vec![action];
        }
        let mut actions = Vec::new();
        let mut failure = parts.writer.file.warning();
        let mut is_done = parts.writer.file.is_at_rest() && parts.late.deadline().is_none();
        if self.goal == Goal::Release {
            actions = release::give_back(now, observation, parts, &mut self.effect);
            if actions.iter().any(Action::is_blocking) {
                return actions;
            }
            is_done &= release::is_done(now, parts);
            failure = release::failure(now, observation, parts);
        }

        let mut warnings = Vec::from_iter(parts.late.warning(&parts.settings.resolv_conf));
        warnings.extend(parts.saved_link.warning());
        warnings.extend(parts.pinned_target.warning());
        if matches!(self.goal, Goal::Release | Goal::ShutDown)
            && parts.link.is_stood_in_for()
            && let Some(link) = observation.link.as_ref().filter(|it| it.is_mounted_over)
        {
            warnings.push(link::stand_in_stays(&parts.settings, link));
        }
        match self.goal {
            Goal::Apply => warnings.extend_from_slice(&observation.shortcomings),
            Goal::Release if is_done => {
                warnings.extend_from_slice(release::last_warnings(observation, parts))
            }
            _ => {}
        }
        actions.extend(
            parts
                .report
                .warn(now, parts.settings.without_ignored(warnings), None),
        );
        if is_done {
            actions.push(Action::Exit(failure.map_or(Ok(self.effect), Err)));
        }
        actions
    }

    /// Keeps the copy of the link only if a stand-in remains.
    fn save_link(
        &self,
        now: Instant,
        observation: &Observation,
        parts: &mut Parts,
    ) -> Option<Action> {
        if observation.file.is_err() || self.only_edits_text() {
            parts.saved_link = SavedLink::UpToDate;
            return None;
        }
        let link = parts.link.current(observation);
        let to_save = link.filter(|_| parts.link.is_stood_in_for());
        parts.saved_link.update(now, observation, to_save)
    }

    pub fn deadline(&self, parts: &Parts) -> Option<Instant> {
        match self.goal {
            Goal::Release => release::deadline(parts),
            _ => None,
        }
    }
}

/// The daemon would go on trying, but a command has to end.
fn reason_to_give_up(now: Instant, parts: &Parts) -> Option<Finding> {
    match &parts.writer.file {
        File::Failed { finding, .. } => Some(finding.clone()),
        File::Blocked(blocked) if now - blocked.since >= COMMAND_WRITE_TIMEOUT => {
            let path = parts.settings.resolv_conf.display();
            let evidence = format!("another program keeps rewriting {path}");
            Some(Finding::new(Code::Fight, evidence, FIND_THE_WRITER))
        }
        _ => None,
    }
}

fn applied_text(now: Instant, observation: &Observation, parts: &Parts) -> Vec<u8> {
    let mut text = parts.late.trusted_text(observation);
    let nm_may_write = parts.settings.is_system_file();
    // With our pin in the file, the next daemon could no longer tell that NetworkManager has
    // overwritten a stand-in. So the link's mark goes back in.
    if Link::Unexamined
        .after(observation, nm_may_write)
        .is_overwritten()
    {
        let origin = Origin {
            following: false,
            link: observation.saved_link.clone(),
        };
        text = origin.mark(&text);
    }
    let (pinned, _) = parts.composer(now, observation).pin_and_hold(&text, &text);
    pinned
}
