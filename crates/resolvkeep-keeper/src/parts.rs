//! The parts that keeping and ending share, and the steps in which one part needs another.

use std::time::Instant;

use resolvkeep_core::{
    observed::{Cause, LateWrite, Observation, Stamp},
    pacing::FAILURE_RETRY,
    role::{RcManager, Role},
    saved::{Imported, Saved},
    settings::Settings,
    status::Process,
    text::{self, Rules},
};

use crate::{
    Action, Decision, DropInChange, Event, Goal, Latest,
    address::Address,
    claim::{self, Claim, Stage},
    file::File,
    link::{self, Link, PinnedTarget, SavedLink},
    nm::Nm,
    reloads::PendingReloads,
    report::{Report, WriteEvidence},
    resolved::Resolved,
    role::{Assessment, Knowledge},
    texts::{Situation, Texts, carry::Carry, compose::Composer, late::Late},
    timing::POLL_INTERVAL,
    upstreams::Forwarders,
    write::{Wanted, Writer},
};

pub struct Parts {
    pub settings: Settings,
    /// When to look next, if no event would tell us of a change.
    poll_at: Option<Instant>,

    pub writer: Writer,
    pub texts: Texts,
    pub late: Late,
    pub address: Address,

    pub link: Link,
    pub saved_link: SavedLink,
    pub pinned_target: PinnedTarget,

    pub nm: Nm,
    pub assessment: Assessment,
    pub claim: Claim,
    pub reloads: PendingReloads,

    pub resolved: Resolved,
    pub forwarders: Forwarders,
    pub report: Report,
}

impl Parts {
    pub fn new(
        now: Instant,
        goal: Goal,
        settings: Settings,
        process: Process,
        saved: Saved,
        rescued: Vec<LateWrite>,
    ) -> Self {
        let involves_nm = settings.is_system_file() && matches!(goal, Goal::Keep | Goal::Release);
        let (nm, claim) = if involves_nm {
            (Nm::unasked(), Claim::unexamined(saved.claim))
        } else {
            (Nm::ignored(), Claim::none())
        };
        Self {
            settings,
            poll_at: None,
            writer: Writer::new(now),
            texts: Texts::new(saved.imported, saved.last_seen),
            late: Late::with(rescued),
            address: Address::unchosen(saved.node_address),
            link: Link::Unexamined,
            saved_link: SavedLink::UpToDate,
            pinned_target: PinnedTarget::new(saved.pinned_target),
            nm,
            assessment: Assessment::BEFORE_FIRST_LOOK,
            claim,
            reloads: PendingReloads::default(),
            resolved: Resolved::default(),
            forwarders: Forwarders::new(saved.upstreams, saved.for_containers),
            report: Report::new(process),
        }
    }

    pub fn rules(&self) -> Rules {
        self.settings.rules(self.address.current.pin())
    }

    /// The first of the deadlines that count whatever the goal.
    pub fn deadline(&self) -> Option<Instant> {
        let deadlines = [
            self.poll_at,
            self.writer.file.deadline(),
            self.late.deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }

    /// What every goal learns from a look.
    pub fn observed(&mut self, now: Instant, observation: &Observation) {
        let causes = observation.causes;
        self.schedule_poll(now, observation);
        self.texts.hold.timer = self.texts.hold.timer.at(now);
        self.forwarders.note_time(now);
        self.report.observed(causes);
        self.nm.observed(observation);
        if !observation.is_unreadable() {
            self.late.drop_superseded(observation.bytes());
            if let Some(carry) = &mut self.texts.carry {
                carry.observed(observation);
            }
        }
        if causes.has_any(&[
            Cause::Reload,
            Cause::LostEvents,
            Cause::Resolved,
            Cause::Bus,
        ]) {
            self.resolved.invalidate();
        }
    }

    /// Without inotify, no event tells us of a change, nor of a restart of resolved. Nor does one
    /// ever tell us that a file can be read again, or that another namespace's mount is gone.
    fn schedule_poll(&mut self, now: Instant, observation: &Observation) {
        if self.poll_at.is_some_and(|moment| now < moment) {
            return;
        }
        if self.poll_at.take().is_some() {
            self.resolved.invalidate();
        }
        if !observation.is_watching {
            self.poll_at = Some(now + POLL_INTERVAL);
        } else if observation.has_failed_read() || link::awaits_unmount(observation) {
            self.poll_at = Some(now + FAILURE_RETRY);
        }
    }

    pub fn update_link(&mut self, observation: &Observation) {
        let files = observation.nm();
        let is_kept_off_by_us = *self.claim.stage() == Stage::Held
            && files.drop_in.is_in_place()
            && !claim::would_lose(&files.config);
        let is_kept_off_by_admin =
            files.config.opt_out().is_some() && self.nm.rc_manager() == Some(RcManager::Unmanaged);
        // NetworkManager may have written the file just before the config that keeps it off.
        let has_just_acted = observation.causes.has(Cause::NetworkManager);
        let is_kept_off = (is_kept_off_by_us || is_kept_off_by_admin) && !has_just_acted;
        let nm_may_write = self.settings.is_system_file() && !is_kept_off;

        let was_overwritten = self.link.is_overwritten();
        self.link = self.link.after(observation, nm_may_write);
        if self.link.is_overwritten() && !was_overwritten {
            self.nm.ask_for_fresh_answer();
        }
    }

    pub fn update_claim(&mut self, now: Instant, observation: &Observation) {
        if self
            .claim
            .expire_refusal(now, &observation.nm().config, &self.nm)
        {
            // Once we claim, we can no longer see how it would write under the new config.
            self.nm.ask_for_fresh_answer();
        }
        let reload = self.claim.observed(now, observation, &self.nm);
        self.nm.request_if_any(reload);
    }

    /// Decides the role.
    pub fn assess(&mut self, observation: &Observation) {
        let known = Knowledge {
            nm: self.nm.presence(),
            rc_manager_before_claim: self.claim.rc_manager_before(),
            claim_was_refused: self.claim.was_refused(),
            refusal_is_ending: self.claim.is_refusal_ending(),
            drop_in_is_unwritable: self.claim.is_unwritable(),
            awaits_fresh_answer: self.nm.awaits_fresh_answer(),
            link: self.link.current(observation),
            expects_late_write: self.late.expects_write(),
            has_a_pin: !self.rules().pins.is_empty(),
        };
        let next = Assessment::new(
            &self.settings,
            observation,
            known,
            self.nm.is_about_to_answer(),
        );
        let previous = std::mem::replace(&mut self.assessment, next);
        if next.role == Role::Following
            && previous.facts.is_some()
            && !previous.role.follows_networkmanager()
        {
            // NetworkManager has not been writing the file, so none of its text is there yet.
            self.texts.imported.nm = Imported::Nothing;
        }
    }

    pub fn note_source_changes(&mut self, now: Instant, observation: &Observation) {
        let nm_had_no_room_to_write = self.reloads.nm_had_no_room_to_write(observation.nm());
        self.reloads.observed(now, observation.nm());
        let situation = self.situation(observation);
        self.texts
            .note_source_changes(situation, &self.nm, nm_had_no_room_to_write);
    }

    fn situation<'a>(&self, observation: &'a Observation) -> Situation<'a> {
        Situation {
            observation,
            link: self.link,
            role: self.assessment.role,
            unclaimed_rc_manager: self.assessment.unclaimed_rc_manager,
            claim_is_ours: self.claim.is_ours(),
            claim_keeps_nm_off: self.claim.keeps_nm_off(),
        }
    }

    pub fn composer<'a>(&'a self, now: Instant, observation: &'a Observation) -> Composer<'a> {
        Composer {
            now,
            situation: self.situation(observation),
            settings: &self.settings,
            rules: self.rules(),
            texts: &self.texts,
            late: &self.late,
            nm_dns: self.nm.dns(),
            published: self.forwarders.published(),
        }
    }

    /// For when the path holds what we want, under this stamp.
    pub fn settle(&mut self, stamp: Stamp, wanted: Wanted) -> Vec<Action> {
        self.writer.file = match wanted {
            Wanted::AsItIs(state) => state,
            Wanted::Symlink(_) | Wanted::Text(_) => File::Settled,
            Wanted::Composed(composed) => {
                self.texts.accept(*composed, stamp, &self.nm);
                File::Settled
            }
        };
        if !self.writer.file.has_settled() {
            return Vec::new();
        }
        self.report.forget_causes();
        self.late.settle()
    }

    /// The log's record of a text that we have just written. A fight would flood the log.
    pub fn log_of_write(&self, observation: &Observation, wanted: &Wanted) -> Option<Action> {
        let after = wanted.text()?;
        if self.writer.traffic.is_fight() {
            return None;
        }
        Some(Action::Log(Event::Wrote {
            causes: self
                .report
                .causes_of_write(self.write_evidence(observation, wanted)),
            before: observation.resolvers_text().to_vec(),
            after: after.to_vec(),
        }))
    }

    /// `None` until the file has been right once, since there is nothing to compare it with.
    fn write_evidence(&self, observation: &Observation, wanted: &Wanted) -> Option<WriteEvidence> {
        let (latest, last_settled) = (wanted.latest()?, self.texts.last_settled?);
        let has_wrong_access = observation
            .regular_file()
            .is_some_and(|file| !file.has_right_access);
        Some(WriteEvidence {
            file_was_changed: last_settled != observation.stamp()
                || has_wrong_access
                || self.late.has_writes(),
            text_is_networkmanagers: latest == Latest::NetworkManager,
        })
    }

    /// For the debug log. `None` until a role has been decided.
    pub fn decision(&self, latest: Option<Latest>, is_replacing: bool) -> Option<Decision> {
        Some(Decision {
            facts: self.assessment.facts?,
            role: self.assessment.role,
            reason: self.assessment.reason,
            claim: self.claim.stage().name(),
            link: self.link.name(),
            link_policy: self.assessment.link_policy,
            latest,
            file: if is_replacing {
                "to be replaced"
            } else {
                self.writer.file.name()
            },
        })
    }

    pub fn unpin_former_target(
        &mut self,
        now: Instant,
        observation: &Observation,
    ) -> Option<Action> {
        if !self.writer.file.has_settled() || observation.file.is_err() {
            return None;
        }
        self.pinned_target.follow(now, observation)
    }

    /// The claim's next step. A withdrawal makes NetworkManager rewrite the file, so before that we
    /// keep the file's text to put it back, unless NetworkManager has news for it anyway.
    pub fn advance_claim(&mut self, now: Instant, observation: &Observation) -> Option<Action> {
        let action = self.claim.next_action(now)?;
        if matches!(action, Action::ChangeDropIn(DropInChange::Withdraw))
            && self.texts.carry.is_none()
            && self.link.current(observation).is_none()
            && observation.nm().config.opt_out().is_none()
        {
            let text = observation.bytes();
            self.texts.carry = match self.texts.imported.nm.text() {
                Some(nms_text) => Some(Carry::new(text, nms_text)),
                None if observation.nm().first_write_is_due() => {
                    Some(Carry::across_nms_first_write(text))
                }
                None => None,
            };
        }
        Some(action)
    }

    /// NetworkManager writes as soon as our claim ends. Under `rc-manager=file` that would go through
    /// the link, to a target where we could not undo it. Then the stand-in has to take that write,
    /// and the link comes back afterwards.
    pub fn would_nm_overwrite_the_target(&self, observation: &Observation) -> bool {
        let link = self.link.current(observation);
        self.claim.is_ours()
            && link.is_some_and(|link| !link.has_pinnable_target)
            && self.assessment.unclaimed_rc_manager == Some(RcManager::File)
            && self.saved_link.warning().is_none()
            && !has_nms_text(observation)
    }
}

/// Returns true if the file's text is from NetworkManager, and NetworkManager has servers.
pub fn has_nms_text(observation: &Observation) -> bool {
    text::has_networkmanager_header(observation.bytes())
        && text::has_own_server(observation.nm().text())
}
