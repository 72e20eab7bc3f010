//! Making the text that we want, from the latest one that anybody wrote.

use std::time::Instant;

use resolvkeep_core::{
    forwarding::Transport,
    observed::{AtPath, Content, LinkEnd, Observation, ObservedLink, Stamp, nm::Presence},
    role::{RcManager, Role},
    saved::{Imported, ImportedTexts},
    text::{self, Memory, Origin, Server},
};

use super::{
    carry::Carry,
    hold::{Hold, HoldTimer, UpstreamSources, networkmanagers_offer},
    source::Candidates,
};
use crate::{Action, DropInChange, Latest, Machine, nm::Nm, role::is_beyond_a_claim};

/// What we know of the texts that have been in the file.
#[derive(Debug)]
pub struct Texts {
    pub imported: ImportedTexts,
    pub hold: Hold,
    /// The file when it was last as we want it.
    pub last_settled: Option<Stamp>,
    /// Our stand-in as it last was, for when NetworkManager overwrites it.
    stand_in: Option<Vec<u8>>,
    pub carry: Option<Carry>,
}

pub struct Composed {
    pub text: Vec<u8>,
    pub latest: Latest,
    stands_in: bool,
    /// What to carry on, once `text` is in the file.
    imported: ImportedTexts,
    hold: Hold,
}

impl Texts {
    pub fn new(imported: ImportedTexts, last_seen: Memory) -> Self {
        Self {
            imported,
            hold: Hold {
                last_seen,
                ..Hold::default()
            },
            last_settled: None,
            stand_in: None,
            carry: None,
        }
    }

    pub fn accept(&mut self, composed: Composed, stamp: Stamp, nm: &Nm) {
        self.imported = composed.imported;
        if nm.is_reloading() {
            self.imported.forget_versions();
        }
        self.hold = composed.hold;
        self.last_settled = Some(stamp);
        self.stand_in = if composed.stands_in {
            Some(composed.text)
        } else {
            None
        };
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.hold.timer.deadline()
    }
}

impl Machine {
    /// Finds out which sources have news. That is done at each look, also if we cannot write yet.
    pub(crate) fn note_sources(&mut self, now: Instant, observation: &Observation) {
        let target = self
            .link
            .current(observation)
            .and_then(ObservedLink::content);
        match target {
            Some(target) if self.is_frozen_copy(observation, target) => {
                self.texts.imported.target = Imported::all_of(Some(target));
            }
            Some(target) => self.texts.imported.target.compare_with(target),
            None => self.texts.imported.target = Imported::Nothing,
        }

        let missed_a_rewrite = self.reloads.has_missed_a_rewrite(observation.nm());
        self.reloads.observed(now, observation.nm());
        let writes_for_nm = self.claim.is_ours() || self.role() == Role::Following;
        let is_wanted = writes_for_nm && self.nms_text_counts(observation);
        let nm = &mut self.texts.imported.nm;
        match &observation.nm().runtime {
            Some(_) if is_wanted && missed_a_rewrite && self.claim.is_ours() => {
                *nm = Imported::Nothing
            }
            Some(runtime) if is_wanted => {
                // Only a claim puts us in debt for a rewrite that changes nothing.
                if !self.claim.is_ours() {
                    nm.forget_version();
                }
                nm.compare_with(runtime);
            }
            // The next file will be that of a new NetworkManager, and none that we asked for.
            None if is_wanted && *self.nm.presence() == Presence::Absent => *nm = Imported::Nothing,
            None if is_wanted => {}
            // The role may still change, and with it what is news.
            _ if *self.nm.presence() == Presence::Unasked => {}
            // NetworkManager writes the file itself, or would not have.
            runtime => *nm = Imported::all_of(runtime.as_ref()),
        }
        if self.nm.is_reloading() {
            self.texts.imported.forget_versions();
        }
    }

    /// Under `rc-manager=file` a link's target is NetworkManager's copy, which our claim has frozen.
    /// After a power cut we no longer know that we have seen it, and the stand-in is newer.
    fn is_frozen_copy(&self, observation: &Observation, target: &Content) -> bool {
        let Some(file) = observation.regular_file().map(|file| &file.content) else {
            return false;
        };
        self.texts.last_settled.is_none()
            && self.texts.imported.target.has_news()
            && text::has_networkmanager_header(&target.bytes)
            && text::has_networkmanager_header(&file.bytes)
            && text::has_our_pin(&file.bytes)
            && target.changed_at < file.changed_at
            && target.bytes != observation.nm().text()
    }

    fn nms_text_counts(&self, observation: &Observation) -> bool {
        // A claim that is about to end still owes the file NetworkManager's changes.
        let is_owed = self.claim.keeps_nm_off() && observation.nm().config.opt_out().is_none();
        if !self.role().follows_networkmanager() && !is_owed {
            return false;
        }
        if is_beyond_a_claim(observation, self.unclaimed_rc_manager()) {
            return false;
        }
        match self.link.current(observation).map(|link| &link.end) {
            None | Some(LinkEnd::Missing) => true,
            Some(LinkEnd::Unread(_)) => self.texts.hold.last_seen.as_bytes().is_empty(),
            Some(LinkEnd::Readable(_)) => self.unclaimed_rc_manager() == Some(RcManager::File),
        }
    }

    pub(crate) fn compose(&self, now: Instant, observation: &Observation) -> Composed {
        let link = self.link.current(observation);
        let own_text = self.own_text(observation);
        let candidates = self.candidates(observation, &own_text);
        let latest = candidates.latest(&self.texts.imported);
        let latest_text = match (latest, candidates.nm, candidates.target) {
            (Latest::NetworkManager, Some(source), _) | (Latest::Target, _, Some(source)) => {
                &source.bytes
            }
            _ => &own_text,
        };
        let is_followed = self.role() == Role::Following
            || (latest == Latest::File && Origin::read(&own_text).following);
        let origin = Origin {
            // That mark outlasts a release, so it has no place in a link's target.
            following: is_followed && observation.target.is_none(),
            link: link.map(|link| link.target.clone()),
        };

        let mut imported = self.texts.imported.clone();
        imported.target = Imported::all_of(candidates.target);
        if candidates.nm.is_some() {
            imported.nm = Imported::all_of(candidates.nm);
        }

        let (text, hold) =
            self.pin_and_hold(now, observation, &origin.mark(latest_text), &own_text);
        Composed {
            text,
            latest,
            stands_in: origin.link.is_some(),
            imported,
            hold,
        }
    }

    /// Gives the `latest` text its pins, and held servers if it has none. `file` is the text that
    /// it takes the place of.
    pub(crate) fn pin_and_hold(
        &self,
        now: Instant,
        observation: &Observation,
        latest: &[u8],
        file: &[u8],
    ) -> (Vec<u8>, Hold) {
        let rules = self.rules();
        let from = UpstreamSources {
            latest,
            networkmanager: networkmanagers_offer(observation.nm(), self.role()),
            file,
        };
        let (mut text, mut hold) = self.texts.hold.update(now, &from, &self.settings, &rules);
        // Programs would ask a held server in plain text.
        let held = text::servers(hold.last_seen.as_bytes());
        if hold.timer.deadline().is_some() && held.iter().any(|server| self.is_tls_only(server)) {
            hold.timer = HoldTimer::Expired;
            (text, hold) = hold.update(now, &from, &self.settings, &rules);
        }
        (text::pin(&text, &rules, &hold.last_seen), hold)
    }

    fn is_tls_only(&self, server: &Server) -> bool {
        let nm_says = self.nm.dns().and_then(|dns| dns.transport_of(server));
        nm_says == Some(Transport::TlsOnly) || self.forwarders.published().is_tls_only(server)
    }

    /// The text of the file itself, as its writers would have left it without us.
    fn own_text(&self, observation: &Observation) -> Vec<u8> {
        let has_target = self
            .link
            .current(observation)
            .and_then(ObservedLink::content)
            .is_some();
        // Unless it writes through links, NetworkManager would have left this one alone.
        if self.link.is_overwritten()
            && has_target
            && self.unclaimed_rc_manager() != Some(RcManager::File)
        {
            return self.texts.stand_in.clone().unwrap_or_default();
        }
        let carried = self.carried_text(observation);
        self.late
            .merged_into(carried.unwrap_or(observation.bytes()))
    }

    pub(crate) fn carried_text(&self, observation: &Observation) -> Option<&[u8]> {
        self.texts.carry.as_ref()?.due_text(observation)
    }

    /// For when the link is about to take its stand-in's place. What was written to the stand-in
    /// would have gone to the target.
    pub(crate) fn carry_to_the_target(&mut self, now: Instant, observation: &Observation) {
        let composed = self.compose(now, observation);
        let target = self
            .link
            .current(observation)
            .and_then(ObservedLink::content);
        self.texts.carry = target
            .filter(|_| composed.latest != Latest::Target)
            .map(|target| Carry::new(&Origin::default().mark(&composed.text), &target.bytes));
    }

    /// The claim's next step. Before the one that makes NetworkManager write, the file's text is
    /// picked up, unless NetworkManager has a change for it.
    pub(crate) fn next_action_of_claim(
        &mut self,
        now: Instant,
        observation: &Observation,
    ) -> Option<Action> {
        let action = self.claim.next_action(now)?;
        if matches!(action, Action::ChangeDropIn(DropInChange::Withdraw))
            && self.texts.carry.is_none()
            && self.link.current(observation).is_none()
            && observation.nm().config.opt_out().is_none()
            && let Some(taken) = self.texts.imported.nm.text()
        {
            self.texts.carry = Some(Carry::new(observation.bytes(), taken));
        }
        Some(action)
    }

    fn candidates<'a>(&self, observation: &'a Observation, own_text: &[u8]) -> Candidates<'a> {
        let target = self
            .link
            .current(observation)
            .and_then(ObservedLink::content);
        let nm = observation
            .nm()
            .runtime
            .as_ref()
            .filter(|_| self.nms_text_counts(observation));
        let has_rival = (nm.is_some() && self.texts.imported.nm.has_news())
            || (target.is_some() && self.texts.imported.target.has_news());
        // An edit of our text has none of the source's news in it, however late it was made.
        let has_foreign_text = has_rival
            && self.role() != Role::Following
            && self.texts.last_settled != Some(observation.stamp())
            && !text::has_our_pin(own_text);
        Candidates {
            file: observation.file.as_ref().unwrap_or(&AtPath::Missing),
            linked_at: observation.target.as_ref().map(|target| target.linked_at),
            file_is_blank: own_text.trim_ascii().is_empty(),
            has_foreign_text,
            nm,
            target,
        }
    }
}
