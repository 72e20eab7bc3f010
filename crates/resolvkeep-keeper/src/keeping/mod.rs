//! The daemon's goal: keeping the pin first, for as long as it runs.

mod file;
mod status;
mod upstreams;
mod wrong_time;

use std::time::{Duration, Instant};

use resolvkeep_core::{
    finding::Finding,
    forwarding::NmDns,
    observed::{Observation, nm::Presence},
    role::{self, LinkPolicy},
    text,
};

use self::{upstreams::ParsedServers, wrong_time::Stopwatch};
use crate::{
    Action, Latest,
    claim::Stage,
    file::File,
    link::{Link, SavedLink},
    parts::Parts,
    store::Store,
    write::Wanted,
};

pub struct Keeping {
    store: Store,
    /// From the last text that could be relied on.
    servers: Option<ParsedServers>,
    /// Our latest write, until the upstreams have been tended.
    just_written: Option<Vec<u8>>,
    stopwatch: Stopwatch,
}

impl Keeping {
    pub fn new(now: Instant, clock: Duration, has_state_directory: bool) -> Self {
        let store = if has_state_directory {
            Store::Unsaved { warning: None }
        } else {
            Store::Off
        };
        Self {
            store,
            servers: None,
            just_written: None,
            stopwatch: Stopwatch::new(now, clock),
        }
    }

    pub fn observed(&mut self, now: Instant, observation: &Observation, parts: &mut Parts) {
        self.stopwatch.looked(now);
        self.store.observed(now, observation);
        parts.update_link(observation);
        parts.update_claim(now, observation);
        parts.address.observed(observation.causes, &parts.settings);
    }

    pub fn wanted(now: Instant, observation: &Observation, parts: &mut Parts) -> Wanted {
        file::wanted(now, observation, parts)
    }

    /// For when `wanted` has taken the place of the file in `observation`.
    pub fn wrote(
        &mut self,
        now: Instant,
        observation: &Observation,
        wanted: &Wanted,
        parts: &mut Parts,
    ) -> Option<Action> {
        self.just_written = wanted.text().map(<[u8]>::to_vec);
        match wanted {
            Wanted::Symlink(_) => parts.saved_link.link_is_back(now),
            Wanted::Composed(composed) => {
                let last_settled = parts.texts.last_settled;
                // Importing a source's text at our start repairs nothing.
                let is_repair = last_settled != Some(observation.stamp())
                    && (composed.latest == Latest::File || last_settled.is_some());
                parts.report.count_write(is_repair);
                self.stopwatch.wrote(now, is_repair);
                if has_nms_first_upstream(&composed.text, observation, parts) {
                    parts.reloads.wrote_nms_server();
                }
            }
            Wanted::AsItIs(_) | Wanted::Text(_) => {}
        }
        parts.log_of_write(observation, wanted)
    }

    /// The rest of a pass, up to its first blocking action.
    pub fn after_file(
        &mut self,
        now: Instant,
        observation: &Observation,
        parts: &mut Parts,
    ) -> Vec<Action> {
        self.stopwatch.did_not_write(observation, parts);
        let mut actions = Vec::from_iter(parts.address.choose_if_due(now));
        let blocking = save_link(now, observation, parts)
            .or_else(|| parts.unpin_former_target(now, observation))
            .or_else(|| self.advance_claim(now, observation, parts));
        if let Some(action) = blocking {
            actions.push(action);
            return actions;
        }
        request_reloads(observation, parts);
        if let Some(departure) = parts.nm.take_departure()
            && has_left_its_cache_behind(observation, parts)
        {
            actions.push(Action::BypassNmCache(departure));
        }

        let just_written = self.just_written.take();
        upstreams::update(now, observation, parts, just_written, &mut self.servers);
        actions.extend(
            parts
                .resolved
                .advance(now, &observation.surroundings.resolved),
        );
        if actions.iter().any(Action::is_blocking) {
            return actions;
        }

        // Save before NetworkManager is asked to reload, and before anyone is told that we are ready.
        let mut snapshot = status::snapshot(observation, parts, &self.store);
        snapshot.wrong_time = self.stopwatch.shown();
        if let Some(action) = self
            .store
            .save_if_due(now, status::to_save(parts), Some(&snapshot))
        {
            actions.push(action);
            return actions;
        }
        actions.extend(parts.nm.ask_if_due(now));
        actions.extend(status::announce(now, observation, parts, snapshot));
        actions
    }

    fn advance_claim(
        &mut self,
        now: Instant,
        observation: &Observation,
        parts: &mut Parts,
    ) -> Option<Action> {
        if is_carry_obsolete(parts) {
            parts.texts.carry = None;
        }
        pursue_or_abandon_claim(now, observation, parts);
        // Save first, or a crash would leave a claim and no record of which text we had imported.
        if *parts.claim.stage() == Stage::Wanted
            && let Some(action) = self.store.save_if_due(now, status::to_save(parts), None)
        {
            return Some(action);
        }
        parts.advance_claim(now, observation)
    }

    pub fn saved(&mut self, now: Instant, outcome: Result<Option<Finding>, Finding>) {
        self.store.saved(now, outcome);
    }

    pub fn deadline(&self, parts: &Parts) -> Option<Instant> {
        let has_settled = parts.writer.file.has_settled();
        let deadlines = [
            parts.writer.traffic.deadline(),
            parts.texts.deadline(),
            parts.address.deadline(),
            parts.saved_link.deadline(),
            parts.pinned_target.deadline().filter(|_| has_settled),
            parts.nm.deadline(),
            parts.claim.deadline(),
            parts.reloads.deadline(),
            parts.resolved.deadline(),
            parts.forwarders.deadline(),
            parts.report.deadline(),
            self.store.deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }
}

fn has_nms_first_upstream(text: &[u8], observation: &Observation, parts: &Parts) -> bool {
    let pins = parts.rules().pins;
    text::each_server(observation.nm().text())
        .find(|server| !server.is_one_of(&pins))
        .is_some_and(|upstream| text::each_server(text).any(|server| server == upstream))
}

/// As it stops, NetworkManager writes its real servers in place of its dnsmasq, but only if it has
/// written the file before. One that began under our claim has not. It leaves any other cache in.
fn has_left_its_cache_behind(observation: &Observation, parts: &Parts) -> bool {
    let files = observation.nm();
    let has_dnsmasq = files
        .config
        .dns
        .as_ref()
        .is_some_and(|dns| dns.value == "dnsmasq");
    has_dnsmasq
        && parts.claim.keeps_nm_off()
        && files.config.opt_out().is_none()
        && text::servers(files.text()) != text::servers(&files.no_stub)
}

/// Keeps the copy of the link for just as long as a stand-in needs it.
fn save_link(now: Instant, observation: &Observation, parts: &mut Parts) -> Option<Action> {
    if observation.file.is_err() {
        parts.saved_link = SavedLink::UpToDate;
        return None;
    }
    let link_stays = match parts.link {
        Link::Real => parts.assessment.link_policy == LinkPolicy::Leave,
        link => link == Link::PinnedThrough,
    };
    if link_stays && parts.saved_link.lingers(now) {
        return None;
    }
    let to_save = parts.link.current(observation).filter(|_| !link_stays);
    parts.saved_link.update(now, observation, to_save)
}

/// Returns true once NetworkManager can no longer be about to displace the file's text.
fn is_carry_obsolete(parts: &Parts) -> bool {
    // A NetworkManager that hangs writes the file once it wakes.
    let nm_hangs = matches!(parts.nm.presence(), Presence::Unresponsive { .. });
    let is_withdrawn = parts.claim.is_ours() && !parts.claim.keeps_nm_off();
    parts.writer.file.has_settled() && !is_withdrawn && !nm_hangs
}

fn pursue_or_abandon_claim(now: Instant, observation: &Observation, parts: &mut Parts) {
    let Some(facts) = &parts.assessment.facts else {
        return;
    };
    if role::wants_claim(facts) {
        let config = &observation.nm().config;
        let unclaimed = parts.assessment.unclaimed_rc_manager;
        let reload = parts.claim.pursue(now, config, &parts.nm, unclaimed);
        parts.nm.request_if_any(reload);
        return;
    }
    // Whether an opt-out counts can depend on the version that NetworkManager is about to tell us.
    let awaits_version = *parts.nm.presence() == Presence::Unasked;
    // The link may be all that keeps NetworkManager off a hand-kept file once our claim is over.
    let awaits_link = parts.link.is_stood_in_for()
        && parts.assessment.link_policy == LinkPolicy::Leave
        && !parts.writer.file.is_at_rest();
    let must_wait = parts.claim.is_ours() && (awaits_version || awaits_link);
    if !must_wait {
        parts.claim.abandon(now);
    }
}

/// We have claimed ahead of a NetworkManager that has had nothing to write. A reload would force an
/// empty text out of it, which would then replace a hand-kept file.
fn is_nm_idle(observation: &Observation, parts: &Parts) -> bool {
    parts.claim.is_ours()
        && observation.nm().first_write_is_due()
        && parts.texts.imported.nm.text().is_none()
        && parts.nm.dns().is_some_and(NmDns::is_empty)
}

fn request_reloads(observation: &Observation, parts: &mut Parts) {
    if parts.assessment.role.follows_networkmanager() && !is_nm_idle(observation, parts) {
        if parts.writer.file == File::Settled {
            parts.reloads.request_what_can_wait(&mut parts.nm);
        }
        parts
            .reloads
            .request_what_is_due(observation.nm(), &mut parts.nm);
    } else {
        parts.reloads.stop_following();
    }
    if parts.nm.is_reloading() {
        parts.texts.imported.forget_versions();
    }
}
