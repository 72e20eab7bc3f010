//! One pass, and what the daemon knows between passes.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    compose::History,
    finding::{Code, Finding},
    role::{self, LinkPolicy, RcManager, Role},
    settings::Settings,
};

use super::{
    claimant::Claimant, node_address::NodeAddress, repairer::Repairer, reporter::Reporter,
    resolved_keeper::ResolvedKeeper, store::Store,
};
use crate::{
    host::{
        bus,
        config::Sources,
        file, nm, node_ip, resolved,
        wake::{Cause, Causes, Waker},
        watcher::{Interest, Watcher},
    },
    log,
    survey::{self, Surroundings, Survey},
};

/// Without inotify.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Keeper<'a> {
    sources: Sources,
    settings: Settings,
    nm: &'a nm::Client,
    resolved: &'a ResolvedKeeper,
    surroundings: Option<Surroundings>,
    /// The link that we stand in for, while a starting NetworkManager may not have read our claim.
    exposed_link: Option<PathBuf>,
    /// The link that we last saw, for when others can write the file that has its mark.
    known_link: Option<PathBuf>,
    unanswered: Option<Causes>,
    history: History,
    role: Option<(Role, &'static str)>,
    /// Warnings that last until the next reload.
    standing: Vec<Finding>,
    waker: Waker,
    watcher: Watcher,
    claimant: Claimant,
    node_address: NodeAddress,
    repairer: Repairer,
    store: Store,
    reporter: Reporter,
}

impl<'a> Keeper<'a> {
    pub fn start(
        sources: Sources,
        settings: Settings,
        nm: &'a nm::Client,
        resolved: &'a ResolvedKeeper,
        waker: Waker,
    ) -> anyhow::Result<Self> {
        let store = Store::open(sources.state(&settings))?;
        Ok(Self {
            nm,
            resolved,
            surroundings: None,
            exposed_link: None,
            known_link: None,
            unanswered: None,
            history: store.history(&settings.rules(None)),
            role: None,
            standing: Vec::new(),
            watcher: Watcher::new(waker.clone()),
            waker,
            claimant: Claimant::default(),
            node_address: NodeAddress::default(),
            repairer: Repairer::new(&settings),
            store,
            reporter: Reporter::default(),
            sources,
            settings,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn reload(&mut self) {
        let rejected = |why: String, cure| {
            Finding::new(
                Code::ConfigRejected,
                format!("we keep the old settings: {why}"),
                cure,
            )
        };
        self.standing = match self.sources.load() {
            Ok(settings) if settings.resolv_conf == self.settings.resolv_conf => {
                self.settings = settings;
                tracing::info!(message_id = log::id::RELOADED, "reloaded the settings");
                Vec::new()
            }
            Ok(_) => vec![rejected(
                "`resolv_conf` has changed".into(),
                "stop, then start again",
            )],
            Err(error) => vec![rejected(error.to_string(), "mend the config, then reload")],
        };
        self.claimant.forget_refusal();
        self.repairer.forget_fight();
        self.waker.wake(Cause::Reload);
    }

    /// Before an exit, brings in what was written to a file that we swapped out.
    pub fn finish(&mut self) {
        if self.repairer.hasten_late_writes() {
            self.pass(Cause::File.into());
        }
    }

    /// Returns when to look again, if no event comes first.
    pub fn pass(&mut self, causes: Causes) -> Option<Instant> {
        tracing::debug!("looking again after {causes}");
        // A write that had to wait is logged with what it waited for.
        let reason_to_write = self
            .unanswered
            .filter(|_| causes.is_only(Cause::Timer))
            .unwrap_or(causes);
        let is_polling = self.watcher.warning().is_some() || self.repairer.is_fighting();
        if causes.has(Cause::Bus) || is_polling {
            self.nm.look_for_the_bus();
        }
        if causes.has(Cause::LostEvents) && !self.standing.contains(&events_lost()) {
            self.standing.push(events_lost());
        }
        // A repair is the one thing in a hurry, and NetworkManager's files announce their changes.
        let known = self
            .surroundings
            .take()
            .filter(|_| causes.is_only(Cause::File) && !is_polling);
        self.node_address.update(
            &self.settings,
            self.sources.state(&self.settings),
            causes,
            &self.waker,
        );
        let rules = self.settings.rules(self.node_address.current);
        let surroundings = known.unwrap_or_else(|| survey::surroundings(&self.settings));
        let mut survey = Survey::with(&self.settings, rules, surroundings);
        if let Some(target) = &self.known_link {
            survey.restore_link(target);
        }
        self.known_link = survey.link.as_ref().map(|link| link.target.clone());
        if self
            .exposed_link
            .as_ref()
            .is_some_and(|target| survey.recall_link(target))
        {
            self.history.link_copy = None;
        }

        let view = self.nm.view();
        let rc_manager = view.as_ref().map(|view| view.rc_manager);
        let awaiting_nm = self.settings.is_system_file() && self.nm.is_awaiting_answer();
        let mut facts = self
            .claimant
            .amend(survey.role_facts(rc_manager), &survey, self.nm);
        let nm_writes = rc_manager.is_some_and(RcManager::writes);
        let may_be_unfinished = self.repairer.wait_for_writer(&survey, nm_writes);
        // Half a file says nothing about who keeps it.
        facts.is_nobodys_text = facts.is_nobodys_text
            && (survey.origin.following || !self.repairer.has_writer_at_work(&survey));
        let (role, reason) = match self.role {
            Some(current) if may_be_unfinished => current,
            _ if self.claimant.cannot_write() => *self
                .role
                .insert((Role::Repairing, "our claim cannot be written")),
            _ => *self.role.insert(role::decide(&facts)),
        };
        if role == Role::Claimed && nm_writes && !facts.claim_is_ours {
            // Until now it wrote the file itself, so the file is at least as new as its copy.
            self.history.nm_copy.clone_from(&survey.nm.runtime);
        }

        let links = role::link_policy(&facts, role, survey.nm.drop_in.exists, awaiting_nm);
        let repair = self
            .repairer
            .repair(&survey, role, links, &mut self.history);
        if let Some(write) = &repair.write {
            self.reporter.wrote(&survey, write, reason_to_write);
            self.claimant.note_write(&survey, &write.text);
        }
        self.unanswered = (!repair.is_settled).then_some(reason_to_write);
        let link_is_owed = links == LinkPolicy::Leave && survey.origin.link.is_some();
        let claim_due = (self.settings.is_system_file() && !link_is_owed).then(|| {
            self.claimant.advance(&survey, role, self.nm, &self.waker);
            self.claimant.due()
        });

        if repair.is_settled {
            let is_exposed = links != LinkPolicy::Leave
                && facts.link_keeps_nm_off
                && !self.claimant.is_confirmed();
            self.exposed_link = survey
                .link
                .as_ref()
                .filter(|_| is_exposed || awaiting_nm)
                .map(|it| it.target.clone());
        }

        if !may_be_unfinished {
            let news = [
                Cause::Start,
                Cause::Resolved,
                Cause::Bus,
                Cause::Reload,
                Cause::LostEvents,
            ];
            let look_again = news
                .into_iter()
                .any(|cause| reason_to_write.has(cause) || causes.has(cause));
            self.resolved
                .want(survey.wanted_of_resolved(), look_again || is_polling);
        }

        let text = repair
            .write
            .as_ref()
            .map_or(survey.text(), |write| &write.text);
        let warnings = (self.standing.iter().cloned())
            .chain(self.repairer.warnings())
            .chain(survey.private_target())
            .chain(survey.skipped.findings.iter().cloned())
            .chain(self.claimant.warning())
            .chain(self.nm.warning())
            .chain(self.resolved.warnings())
            .chain(self.node_address.warning().or(survey.lacks_node_ip()))
            .chain(self.watcher.warning())
            .chain(self.store.warning())
            .collect();
        let snapshot = self.reporter.snapshot(&survey, (role, reason), warnings);
        let mut forwarders = repair.is_settled.then(|| survey.forwarders(text)).flatten();
        forwarders
            .iter_mut()
            .for_each(|all| all.retain(|it| !it.is_one_of(&self.node_address.ever)));
        let store_due = self.store.save(&self.history, forwarders, &snapshot);
        if !awaiting_nm && !may_be_unfinished {
            self.reporter.announce(&snapshot);
        }
        self.reporter
            .warn(&snapshot, repair.is_settled.then_some(text), &survey.rules);

        // In a fight, even reading the other side's events would cost too much.
        let folder = file::folder_of(&self.settings.resolv_conf);
        let muted = self.repairer.is_fighting().then_some(folder);
        let interests = interests(&survey, &self.store);
        let had_failed = self.watcher.warning().is_some();
        let is_renewed = self
            .watcher
            .watch(interests, muted, causes.has(Cause::Mounts));
        let poll = self
            .watcher
            .warning()
            .map(|_| Instant::now() + POLL_INTERVAL);
        if is_renewed || had_failed != poll.is_some() {
            self.waker.wake(Cause::Timer);
        }
        self.surroundings = Some((survey.nm, survey.resolved, survey.skipped));
        [
            repair.due,
            claim_due.flatten(),
            self.node_address.due,
            store_due,
            poll,
        ]
        .into_iter()
        .flatten()
        .min()
    }
}

fn interests(survey: &Survey, store: &Store) -> Vec<Interest> {
    let mut interests = survey.file_interests();
    interests.extend(store.interests());
    if survey.settings.pins_node_ip() || survey.asks_resolved() {
        interests.extend(node_ip::interests(&survey.settings.node_ip));
    }
    if survey.settings.is_system_file() {
        interests.extend(nm::files::interests().chain(resolved::interests()));
        interests.push(Interest::at(bus::SOCKET, Cause::Bus));
    }
    interests
}

fn events_lost() -> Finding {
    let evidence = "the inotify queue overflowed, so we looked at everything again";
    Finding::new(
        Code::EventsLost,
        evidence,
        "none is needed; a reload clears this warning",
    )
}
