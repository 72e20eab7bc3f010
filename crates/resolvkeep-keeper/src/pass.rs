//! What becomes of one observation: first the file, since that is in a hurry, and then the rest.
//!
//! A pass ends early at any action that changes what we observed. The next pass takes it from there,
//! since each part acts on its state alone.

use std::{path::Path, rc::Rc, time::Instant};

use resolvkeep_core::{
    finding::Finding,
    observed::{Cause, Observation, nm::Presence},
    pacing::FAILURE_RETRY,
    role::{LinkPolicy, RcManager, Role},
    saved::{Imported, Saved},
    status::Snapshot,
    text::{self, Server},
};

use crate::{
    Action, Goal, Machine, Pass,
    claim::Stage,
    file::File,
    link::{self, Link, SavedLink},
    timing::POLL_INTERVAL,
    upstreams::{Holding, Lookups},
};

impl Machine {
    pub(super) fn begin_pass(&mut self, now: Instant, observation: Observation) -> Vec<Action> {
        let causes = observation.causes;
        self.poll(now, &observation);
        self.texts.hold.timer = self.texts.hold.timer.at(now);
        self.forwarders.note_time(now);
        self.report.observed(causes);
        self.store.observed(now, &observation);
        self.nm.observed(&observation);
        if !observation.is_unreadable() {
            self.late.drop_superseded(observation.bytes());
            if let Some(carry) = &mut self.texts.carry {
                carry.observed(&observation);
            }
        }
        self.follow_link(&observation);
        if self
            .claim
            .expire_refusal(now, &observation.nm().config, &self.nm)
        {
            // Once we claim, we can no longer see how it would write under the new config.
            self.nm.ask_afresh();
        }
        self.nm
            .request_if_any(self.claim.observed(now, &observation, &self.nm));

        if !self.settings.pins_node_ip() || self.goal == Goal::Release {
            self.address.forget();
        } else if causes.has(Cause::Reload) {
            self.address.start_over();
        } else if causes.has_any(&[Cause::LostEvents, Cause::Addresses]) {
            self.address.invalidate();
        }
        if causes.has_any(&[
            Cause::Reload,
            Cause::LostEvents,
            Cause::Resolved,
            Cause::Bus,
        ]) {
            self.resolved.invalidate();
        }
        if self.address.is_awaited() {
            self.pass = Pass::Finished;
            return Vec::from_iter(self.address.next_action(now));
        }
        self.pass = Pass::BeforeFile(Rc::new(observation));
        self.continue_pass(now)
    }

    pub(super) fn continue_pass(&mut self, now: Instant) -> Vec<Action> {
        let mut actions = Vec::new();
        if let Pass::BeforeFile(observation) = &self.pass {
            let observation = Rc::clone(observation);
            if let Some(action) = self.late.next_read(now) {
                return vec![action];
            }
            self.pass = Pass::AfterFile(Rc::clone(&observation));
            actions = self.tend_file(now, &observation);
            if actions.iter().any(Action::is_blocking) {
                return actions;
            }
        }
        if let Pass::AfterFile(observation) = &self.pass {
            let observation = Rc::clone(observation);
            actions.extend(self.late.closings());
            if self.goal == Goal::Keep {
                actions.extend(self.address.next_action(now));
            }
            actions.extend(match self.goal {
                Goal::Keep => self.tend_the_rest(now, &observation),
                _ => self.wind_up(now, &observation),
            });
        }
        if !actions.iter().any(Action::is_blocking) {
            self.pass = Pass::Finished;
        }
        actions
    }

    /// Without inotify, no event tells us of a change, nor of a restart of resolved. Nor does one
    /// ever tell us that a file can be read again.
    fn poll(&mut self, now: Instant, observation: &Observation) {
        if self.poll_at.is_some_and(|moment| now < moment) {
            return;
        }
        if self.poll_at.take().is_some() {
            self.resolved.invalidate();
        }
        if !observation.is_watching {
            self.poll_at = Some(now + POLL_INTERVAL);
        } else if observation.has_failed_read() {
            self.poll_at = Some(now + FAILURE_RETRY);
        }
    }

    fn follow_link(&mut self, observation: &Observation) {
        if matches!(self.goal, Goal::Apply | Goal::Disown { .. }) {
            return;
        }
        let files = observation.nm();
        let is_kept_off_by_us = *self.claim.stage() == Stage::Held
            && files.drop_in.is_in_place()
            && !super::claim::would_lose(&files.config);
        let is_kept_off_by_admin =
            files.config.opt_out().is_some() && self.nm.rc_manager() == Some(RcManager::Unmanaged);
        // It may have written under one config, and been given another before we looked.
        let has_just_acted = observation.causes.has(Cause::NetworkManager);
        let is_kept_off = (is_kept_off_by_us || is_kept_off_by_admin) && !has_just_acted;
        let nm_may_write = self.settings.is_system_file() && !is_kept_off;

        let was_overwritten = self.link.is_overwritten();
        self.link = self.link.after(observation, nm_may_write);
        if self.link.is_overwritten() && !was_overwritten {
            self.nm.ask_afresh();
        }
    }

    fn tend_the_rest(&mut self, now: Instant, observation: &Observation) -> Vec<Action> {
        if let Some(action) = self.save_link(now, observation) {
            return vec![action];
        }
        if let Some(action) = self.leave_former_target(now, observation) {
            return vec![action];
        }
        // A NetworkManager that hangs writes the file once it wakes.
        let nm_hangs = matches!(self.nm.presence(), Presence::Unresponsive { .. });
        let is_withdrawn = self.claim.is_ours() && !self.claim.keeps_nm_off();
        if self.has_settled() && !is_withdrawn && !nm_hangs {
            self.texts.carry = None;
        }
        self.steer_claim(now, observation);
        // Otherwise a crash would leave a claim, and no record of which text we had already taken.
        if *self.claim.stage() == Stage::Wanted
            && let Some(action) = self.store.next_action(now, self.to_save(), None)
        {
            return vec![action];
        }
        if let Some(action) = self.next_action_of_claim(now, observation) {
            return vec![action];
        }
        self.nudge_nm(observation);

        let mut actions = Vec::new();
        self.update_upstreams(now, observation);
        if let Some(action) = self
            .resolved
            .next_action(now, &observation.surroundings.resolved)
        {
            if action.is_blocking() {
                return vec![action];
            }
            actions.push(action);
        }

        // Before NetworkManager is asked to reload, and before anyone is told that we are ready.
        let snapshot = self.snapshot(observation);
        if let Some(action) = self.store.next_action(now, self.to_save(), Some(&snapshot)) {
            actions.push(action);
            return actions;
        }
        actions.extend(self.nm.next_question(now));
        actions.extend(self.tell(observation, snapshot));
        actions
    }

    pub(super) fn leave_former_target(
        &mut self,
        now: Instant,
        observation: &Observation,
    ) -> Option<Action> {
        if !self.has_settled() || observation.file.is_err() {
            return None;
        }
        self.pinned_target.follow(now, observation)
    }

    /// Keeps the copy of the link for just as long as a stand-in needs it.
    pub(super) fn save_link(&mut self, now: Instant, observation: &Observation) -> Option<Action> {
        if observation.file.is_err() || matches!(self.goal, Goal::Apply | Goal::Disown { .. }) {
            self.saved_link = SavedLink::InOrder;
            return None;
        }
        let is_to_be_replaced = self.goal == Goal::Keep && self.link_policy() != LinkPolicy::Leave;
        let wanted = match self.link {
            Link::Real if !is_to_be_replaced && self.saved_link.lingers(now) => return None,
            Link::PinnedThrough if self.goal == Goal::Keep && self.saved_link.lingers(now) => {
                return None;
            }
            Link::Real if !is_to_be_replaced => None,
            link => link.current(observation).map(|link| link.target.as_path()),
        };
        self.saved_link.next_action(now, observation, wanted)
    }

    fn steer_claim(&mut self, now: Instant, observation: &Observation) {
        let Some(assessment) = &self.assessment else {
            return;
        };
        if assessment.wants_claim {
            self.nm.request_if_any(self.claim.pursue(
                now,
                &observation.nm().config,
                &self.nm,
                assessment.unclaimed_rc_manager,
            ));
            return;
        }
        // Whether an opt-out counts can depend on the version that NetworkManager is about to tell us.
        let must_wait = *self.nm.presence() == Presence::Unasked || self.is_link_on_its_way_back();
        if !must_wait || !self.claim.is_ours() {
            self.claim.abandon(now);
        }
    }

    /// The link may be all that keeps NetworkManager off a hand-kept file once our claim is over.
    fn is_link_on_its_way_back(&self) -> bool {
        self.link.is_stood_in_for()
            && self.link_policy() == LinkPolicy::Leave
            && !self.file.is_at_rest()
    }

    fn nudge_nm(&mut self, observation: &Observation) {
        if self.role().follows_networkmanager() {
            if self.file == File::Settled {
                self.reloads.request_what_can_wait(&mut self.nm);
            }
            self.reloads
                .request_what_is_due(observation.nm(), &mut self.nm);
        } else {
            self.reloads.rest();
        }
        if self.nm.is_reloading() {
            self.texts.imported.forget_versions();
        }
    }

    fn update_upstreams(&mut self, now: Instant, observation: &Observation) {
        if !self.file.is_at_rest() || observation.is_unreadable() {
            return;
        }
        let rules = self.rules();
        let lookups = Lookups {
            text: observation.resolvers_text(),
            link: self.link.current(observation),
            rules: &rules,
            surroundings: &observation.surroundings,
        };
        self.resolved
            .want(lookups.wanted_of_resolved(&self.settings));
        // What is at the path says nothing of the host's servers.
        if matches!(self.file, File::Unusable { .. } | File::Paused { .. }) {
            return;
        }
        let servers = lookups.forwarders();
        // The wait runs beside that for the file's held servers, so that both end together.
        let has_only_held = servers.is_empty() || !text::has_own_server(lookups.text);
        let holding = if !self.settings.hold_upstreams {
            Holding::Never
        } else if has_only_held {
            Holding::ForAWhile
        } else {
            Holding::NotNeeded
        };
        let is_this_host = |server: &Server| {
            observation.own_addresses.has(server) || server.is_one_of(&self.address.recent)
        };
        self.resolved
            .ask_about(lookups.go_to_resolved().then_some(&servers));
        self.forwarders.update(now, servers, holding);
        let evidence = lookups.evidence(self.nm.dns(), self.resolved.transports());
        self.forwarders.publish(is_this_host, &evidence);
    }

    fn to_save(&self) -> Saved {
        let claim = self.claim.rc_manager_before();
        let mut imported = self.texts.imported.clone();
        // To the next daemon, a copy means that its text has been in the file.
        if claim.is_none() && *self.claim.stage() != Stage::Wanted && self.role() != Role::Following
        {
            imported.nm = Imported::Nothing;
        }
        Saved {
            imported,
            last_seen: self.texts.hold.last_seen.clone(),
            upstreams: Rc::clone(self.forwarders.published()),
            claim,
            pinned_target: self.pinned_target.path().map(Path::to_owned),
            node_address: self.address.current.pin(),
        }
    }

    fn snapshot(&self, observation: &Observation) -> Snapshot {
        self.report.snapshot(
            &self.settings,
            self.role(),
            self.reason(),
            self.warnings(observation),
        )
    }

    fn warnings(&self, observation: &Observation) -> Vec<Finding> {
        let path = &self.settings.resolv_conf;
        let of_the_parts = [
            self.file.warning(),
            self.traffic.warning(path),
            self.late.warning(path),
            self.saved_link.warning(),
            self.pinned_target.warning(),
            self.link.current(observation).and_then(link::unread_target),
            self.claim.warning(),
            self.nm.warning(),
            self.reloads.warning(),
            self.address
                .warning()
                .or_else(|| self.address.current.finding_if_missing(&self.settings)),
            self.store.warning(),
        ];
        let mut warnings = self.report.warnings().to_vec();
        warnings.extend(of_the_parts.into_iter().flatten());
        warnings.extend_from_slice(self.resolved.warnings());
        warnings.extend_from_slice(&observation.shortcomings);
        warnings.extend_from_slice(&observation.surroundings.skipped);
        warnings
    }

    fn tell(&mut self, observation: &Observation, mut snapshot: Snapshot) -> Vec<Action> {
        // The saved status keeps them all, since `wait` and `install` go by some.
        snapshot.warnings = self.settings.without_ignored(snapshot.warnings);
        let mut actions = Vec::new();
        if self.file.is_at_rest() && !self.nm.is_about_to_answer() {
            actions.extend(self.report.announce(&snapshot, self.reason()));
            actions.extend(self.report.confirm_reload());
        }
        actions.extend(self.report.warn(&snapshot.warnings));
        // resolved writes `search .` in its own file, where nobody can mend it.
        let is_resolveds = observation
            .link
            .as_ref()
            .is_some_and(|link| link.is_resolveds);
        if self.file.is_at_rest() && !self.traffic.is_fight() && !is_resolveds {
            actions.extend(self.report.warn_about_text(
                observation.resolvers_text(),
                &self.rules(),
                &self.settings,
            ));
        }
        actions
    }
}
