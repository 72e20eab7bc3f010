//! The goals that end: `apply`, `release`, and each way in which the daemon stops.

use std::time::Instant;

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, NewFile, Observation, nm::Reload},
    pacing::FAILURE_RETRY,
    role::RcManager,
    text::{self, Memory, Origin, without_link_marks},
};

use crate::{
    Action, Effect, Goal, Machine,
    claim::Stage,
    file::{FIND_THE_WRITER, File},
    link::{Link, SavedLink},
    role::is_beyond_a_claim,
    texts::hold::networkmanagers_offer,
    timing::COMMAND_WRITE_TIMEOUT,
    write::Wanted,
};

#[derive(Debug, Default)]
pub struct Progress {
    effect: Effect,
    has_edited_text: bool,
}

impl Progress {
    fn reach(&mut self, effect: Effect) {
        self.effect = self.effect.max(effect);
    }
}

impl Machine {
    pub(super) fn stop(&mut self, now: Instant, goal: Goal) -> Vec<Action> {
        if self.goal == Goal::Keep {
            self.goal = goal;
            self.file = File::Unexamined;
            self.saved_link = SavedLink::InOrder;
            self.traffic.start_afresh(now);
            self.late.hurry(now);
            self.nm.ask_afresh();
        }
        vec![Action::Observe(Cause::Stop)]
    }

    pub(super) fn wanted_at_the_end(&mut self, now: Instant, observation: &Observation) -> Wanted {
        if let Some(state) = self.given_up(now) {
            return Wanted::AsItIs(state);
        }
        let is_daemons_exit = matches!(self.goal, Goal::HandOver | Goal::ShutDown);
        if let Err(finding) = &observation.file {
            // A link is none of our doing, wherever it leads.
            if is_daemons_exit || (self.goal != Goal::Apply && observation.link.is_some()) {
                return as_it_is();
            }
            return Wanted::AsItIs(File::Unusable {
                finding: finding.clone(),
                look_again_at: now + FAILURE_RETRY,
            });
        }
        if observation.is_symlink() {
            return as_it_is();
        }
        match (self.goal, self.link.current(observation)) {
            (Goal::Apply | Goal::Disown { .. }, _) if self.is_edit_over() => as_it_is(),
            (Goal::ShutDown, Some(link)) => Wanted::Symlink(link.target.clone()),
            (Goal::Release, _) => self.wanted_on_release(now, observation),
            (Goal::Apply, _) => {
                let text = self.text_to_apply(observation);
                let (pinned, _) = self.pin_and_hold(now, observation, &text, &text);
                Wanted::Text(pinned)
            }
            (Goal::Disown { keep_pins }, _) if observation.regular_file().is_some() => {
                let rules = self.rules();
                let pins = if keep_pins { Some(&rules) } else { None };
                text_if_changed(
                    observation,
                    text::disown(&self.trusted_text(observation), pins),
                )
            }
            _ if is_daemons_exit && self.late.has_writes() => {
                Wanted::Composed(Box::new(self.compose(now, observation)))
            }
            _ => as_it_is(),
        }
    }

    /// The daemon would go on trying, but a command has to end.
    fn given_up(&self, now: Instant) -> Option<File> {
        let finding = match &self.file {
            File::Failed { finding, .. } => finding.clone(),
            File::Blocked(blocked) if now - blocked.since >= COMMAND_WRITE_TIMEOUT => {
                let evidence = format!(
                    "another program keeps rewriting {}",
                    self.settings.resolv_conf.display()
                );
                Finding::new(Code::Fight, evidence, FIND_THE_WRITER)
            }
            _ => return None,
        };
        Some(File::Failed {
            finding,
            retry_at: now + FAILURE_RETRY,
        })
    }

    /// A command edits once. A writer that comes after it has the last word, or we would never end.
    fn is_edit_over(&self) -> bool {
        self.progress.has_edited_text && !self.late.has_writes()
    }

    /// With our pin in it, the next daemon could no longer tell that NetworkManager has overwritten
    /// a stand-in. So the mark goes back in.
    fn text_to_apply(&self, observation: &Observation) -> Vec<u8> {
        let text = self.trusted_text(observation);
        let nm_may_write = self.settings.is_system_file();
        if !Link::Unexamined
            .after(observation, nm_may_write)
            .is_overwritten()
        {
            return text;
        }
        Origin {
            following: false,
            link: observation.saved_link.clone(),
        }
        .mark(&text)
    }

    fn trusted_text(&self, observation: &Observation) -> Vec<u8> {
        self.late.merged_into(&observation.trusted_bytes())
    }

    fn wanted_on_release(&mut self, now: Instant, observation: &Observation) -> Wanted {
        if self.nm.awaits_fresh_answer() {
            return Wanted::AsItIs(File::AwaitingNm);
        }
        self.assess(observation);
        if let Some(link) = self.link.current(observation) {
            if self.would_nm_spoil_the_target(observation) {
                return as_it_is();
            }
            if link.has_pinnable_target {
                self.note_sources(now, observation);
                self.carry_to_the_target(now, observation);
            }
            return Wanted::Symlink(link.target.clone());
        }
        if self.claim.keeps_nm_off() {
            self.note_sources(now, observation);
        }
        let carried = self.carried_text(observation);
        if carried.is_none() && self.is_edit_over() {
            return as_it_is();
        }
        if carried.is_some() || !self.claim.keeps_nm_off() {
            let text = carried.map_or_else(|| self.trusted_text(observation), <[u8]>::to_vec);
            return text_if_changed(observation, self.released(observation, &text));
        }

        // While no daemon ran, NetworkManager may have had a change, which the claim kept out.
        let mut composed = self.compose(now, observation);
        composed.text = self.released(observation, &composed.text);
        if composed.text == observation.bytes() {
            self.texts.accept(composed, observation.stamp(), &self.nm);
            return as_it_is();
        }
        Wanted::Composed(Box::new(composed))
    }

    /// The text as we leave it.
    fn released(&self, observation: &Observation, text: &[u8]) -> Vec<u8> {
        self.without_stale_held(observation, text::unpin(&without_link_marks(text)))
    }

    /// No daemon remains to let held servers go. So they give way to NetworkManager's present ones,
    /// and stay only on a host that is not known to be connected and has no others.
    fn without_stale_held(&self, observation: &Observation, text: Vec<u8>) -> Vec<u8> {
        let rules = self.rules();
        let files = observation.nm();
        let bare = text::without_held(&text);
        // Nobody would bring them up to date in a target that a claim has no bearing on.
        if bare == text || is_beyond_a_claim(observation, self.unclaimed_rc_manager()) {
            return bare;
        }
        if !text::has_own_server(files.text()) && !self.nm.is_connected() {
            return text;
        }
        let offer = networkmanagers_offer(files, self.role());
        let present = Memory::learn(offer, &rules).unwrap_or_default();
        text::unpin(&text::pin(&bare, &rules, &present))
    }

    /// NetworkManager writes as soon as our claim ends. Under `rc-manager=file` that would go through
    /// the link, to a target where we could not undo it. Then the stand-in takes
    /// that write, and the link comes back afterwards.
    pub(super) fn would_nm_spoil_the_target(&self, observation: &Observation) -> bool {
        let link = self.link.current(observation);
        self.claim.is_ours()
            && link.is_some_and(|link| !link.has_pinnable_target)
            && self.unclaimed_rc_manager() == Some(RcManager::File)
            && self.saved_link.warning().is_none()
            && !self.stands_in_with_nms_text(observation)
    }

    fn stands_in_with_nms_text(&self, observation: &Observation) -> bool {
        text::has_networkmanager_header(observation.bytes())
            && text::has_own_server(observation.nm().text())
    }

    pub(super) fn note_write_at_the_end(&mut self, observation: &Observation, new: &NewFile) {
        if self.goal == Goal::Keep {
            return;
        }
        self.progress.reach(Effect::EditedFile);
        self.progress.has_edited_text |= matches!(new, NewFile::Text(_));
        // While we stood in, NetworkManager's writes did not reach the target.
        let target = self
            .link
            .current(observation)
            .and_then(|link| link.content());
        let is_target_stale = matches!(new, NewFile::Symlink(_))
            && self.unclaimed_rc_manager() == Some(RcManager::File)
            && self.stands_in_with_nms_text(observation)
            && target.is_none_or(|target| target.bytes != observation.nm().text());
        if self.goal == Goal::Release && !self.claim.is_ours() && is_target_stale {
            self.nm.request(Reload::Dns);
        }
    }

    pub(super) fn wind_up(&mut self, now: Instant, observation: &Observation) -> Vec<Action> {
        if let Some(action) = self.save_link(now, observation) {
            return vec![action];
        }
        if self.goal == Goal::Release
            && let Some(action) = self.leave_former_target(now, observation)
        {
            return vec![action];
        }
        let mut actions = Vec::new();
        let mut warnings = Vec::from_iter(self.late.warning(&self.settings.resolv_conf));
        warnings.extend(self.saved_link.warning());
        warnings.extend(self.pinned_target.warning());
        let mut failure = self.file.warning();
        let mut is_done = self.file.is_at_rest() && self.late.deadline().is_none();
        if self.goal == Goal::Apply {
            warnings.extend_from_slice(&observation.shortcomings);
        }
        if self.goal == Goal::Release {
            actions = self.give_back(now, observation);
            if actions.iter().any(Action::is_blocking) {
                return actions;
            }
            let failed_withdrawal = self.claim.failed_withdrawal(now);
            is_done &= *self.claim.stage() == Stage::None || failed_withdrawal.is_some();
            is_done &= !self.nm.is_about_to_answer() && !self.resolved.is_busy();
            failure = failed_withdrawal.or(failure);
            match &observation.surroundings.resolved.drop_in {
                Some(_) => failure = failure.or(self.resolved.warnings().first().cloned()),
                None if self
                    .resolved
                    .has_our_settings(&observation.surroundings.resolved)
                    && is_done =>
                {
                    warnings.extend_from_slice(self.resolved.warnings());
                }
                None => {}
            }
        }
        actions.extend(self.report.warn(&self.settings.without_ignored(warnings)));
        if is_done {
            actions.push(Action::Exit(failure.map_or(Ok(self.progress.effect), Err)));
        }
        actions
    }

    fn give_back(&mut self, now: Instant, observation: &Observation) -> Vec<Action> {
        // Also if the file could not be edited: a claim with nobody behind it would freeze it.
        if self.file.is_at_rest() {
            if self.claim.is_ours() {
                self.progress.reach(Effect::EndedClaim);
            }
            self.claim.abandon(now);
            if let Some(action) = self.next_action_of_claim(now, observation) {
                return vec![action];
            }
        }
        let files = &observation.surroundings.resolved;
        if self.resolved.has_our_settings(files) {
            self.progress.reach(Effect::LeftResolved);
        }
        self.resolved.want(None);
        self.resolved.ask_about(None);
        match self.resolved.next_action(now, files) {
            Some(action) if action.is_blocking() => vec![action],
            action => action
                .into_iter()
                .chain(self.nm.next_question(now))
                .collect(),
        }
    }
}

fn as_it_is() -> Wanted {
    Wanted::AsItIs(File::LeftAlone(None))
}

/// Taking our edits out is no occasion to change the file's mode.
fn text_if_changed(observation: &Observation, text: Vec<u8>) -> Wanted {
    if text == observation.bytes() {
        as_it_is()
    } else {
        Wanted::Text(text)
    }
}
