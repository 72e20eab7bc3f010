//! The texts that can go into the file, and what we remember of those that have been in it.
//!
//! Besides the file's own text there are two *sources*: NetworkManager's runtime file, and the
//! target of a link that we stand in for. A source *has news* until its text is in the file.

pub(crate) mod carry;
pub(crate) mod compose;
pub mod hold;
pub(crate) mod late;
mod source;

use std::time::Instant;

use resolvkeep_core::{
    observed::{Content, LinkEnd, Observation, ObservedLink, Stamp, nm::Presence},
    role::{RcManager, Role},
    saved::{Imported, ImportedTexts},
    text::{self, Memory, Rules},
};

use self::{carry::Carry, hold::Hold};
use crate::{Latest, link::Link, nm::Nm, role::claim_cannot_protect_target};

/// What the other parts know that bears on whose text counts.
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub observation: &'a Observation,
    pub link: Link,
    pub role: Role,
    pub unclaimed_rc_manager: Option<RcManager>,
    pub claim_is_ours: bool,
    pub claim_keeps_nm_off: bool,
}

impl<'a> Situation<'a> {
    /// The link that the file is, or stands in for.
    fn current_link(self) -> Option<&'a ObservedLink> {
        self.link.current(self.observation)
    }

    fn links_target(self) -> Option<&'a Content> {
        self.current_link()?.content()
    }

    fn nm_would_write_through_links(self) -> bool {
        self.unclaimed_rc_manager == Some(RcManager::File)
    }
}

#[derive(Debug)]
pub(crate) struct Texts {
    pub imported: ImportedTexts,
    pub hold: Hold,
    /// The file when it was last as we want it.
    pub last_settled: Option<Stamp>,
    /// Our stand-in as it last was, for when NetworkManager overwrites it.
    stand_in: Option<Vec<u8>>,
    pub carry: Option<Carry>,
    /// The text that we last settled on. Most looks find it again, and need not parse it.
    last_pinned: Option<Pinned>,
}

/// A text that needs no edit under these settings.
#[derive(Debug)]
struct Pinned {
    text: Vec<u8>,
    under: PinSettings,
}

#[derive(Debug, PartialEq, Eq)]
struct PinSettings {
    rules: Rules,
    hold_upstreams: bool,
}

/// A text for the file, and what to remember once it is there.
pub(crate) struct Composed {
    pub text: Vec<u8>,
    pub latest: Latest,
    stands_in: bool,
    imported: ImportedTexts,
    hold: Hold,
    /// `None` if the text also depends on held servers, or has been changed since.
    pinned_under: Option<PinSettings>,
}

impl Composed {
    pub fn with_text(self, text: Vec<u8>) -> Self {
        Self {
            text,
            pinned_under: None,
            ..self
        }
    }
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
            last_pinned: None,
        }
    }

    /// For when `composed` is in the file, under this stamp.
    pub fn accept(&mut self, composed: Composed, stamp: Stamp, nm: &Nm) {
        self.imported = composed.imported;
        if nm.is_reloading() {
            self.imported.forget_versions();
        }
        self.hold = composed.hold;
        self.last_settled = Some(stamp);
        let text = composed.text;
        self.stand_in = composed.stands_in.then(|| text.clone());
        self.last_pinned = composed.pinned_under.map(|under| Pinned { text, under });
    }

    /// Finds out which sources have news. That is done at each look, also if we cannot write yet.
    pub fn note_source_changes(
        &mut self,
        situation: Situation,
        nm: &Nm,
        nm_had_no_room_to_write: bool,
    ) {
        match situation.links_target() {
            Some(target) if self.is_frozen_copy(situation.observation, target) => {
                self.imported.target = Imported::all_of(Some(target));
            }
            Some(target) => self.imported.target.compare_with(target),
            None => self.imported.target = Imported::Nothing,
        }
        self.note_runtime_file(situation, nm.presence(), nm_had_no_room_to_write);
        if nm.is_reloading() {
            self.imported.forget_versions();
        }
    }

    fn note_runtime_file(
        &mut self,
        situation: Situation,
        presence: &Presence,
        nm_had_no_room_to_write: bool,
    ) {
        let writes_for_nm = situation.claim_is_ours || situation.role == Role::Following;
        let is_wanted = writes_for_nm && self.nms_text_counts(situation);
        let imported = &mut self.imported.nm;
        match &situation.observation.nm().runtime {
            Some(_) if is_wanted && nm_had_no_room_to_write && situation.claim_is_ours => {
                *imported = Imported::Nothing;
            }
            Some(runtime) if is_wanted => {
                // An identical rewrite counts only under a claim, where NetworkManager would have
                // replaced the file.
                if !situation.claim_is_ours {
                    imported.forget_version();
                }
                imported.compare_with(runtime);
            }
            // The next runtime file comes from a new NetworkManager, and so is news whatever it holds.
            None if is_wanted && *presence == Presence::Absent => *imported = Imported::Nothing,
            None if is_wanted => {}
            // NetworkManager's first answer may change the role, so decide nothing before it.
            _ if *presence == Presence::Unasked => {}
            // NetworkManager writes the file itself, or would not have, so there is nothing to import.
            runtime => *imported = Imported::all_of(runtime.as_ref()),
        }
    }

    /// Under `rc-manager=file`, NetworkManager wrote the link's target until our claim began. A power
    /// cut loses our record of having imported that text, which must not replace the newer stand-in.
    fn is_frozen_copy(&self, observation: &Observation, target: &Content) -> bool {
        let Some(file) = observation.regular_file().map(|file| &file.content) else {
            return false;
        };
        self.last_settled.is_none()
            && self.imported.target.has_news()
            && text::has_networkmanager_header(&target.bytes)
            && text::has_networkmanager_header(&file.bytes)
            && text::has_our_pin(&file.bytes)
            && target.changed_at < file.changed_at
            && target.bytes != observation.nm().text()
    }

    /// Returns true if it is up to us to bring NetworkManager's text to the file.
    fn nms_text_counts(&self, situation: Situation) -> bool {
        let observation = situation.observation;
        // Until the claim has ended, NetworkManager's changes reach the file only through us.
        let is_kept_off_by_us =
            situation.claim_keeps_nm_off && observation.nm().config.opt_out().is_none();
        if !situation.role.follows_networkmanager() && !is_kept_off_by_us {
            return false;
        }
        if claim_cannot_protect_target(observation, situation.unclaimed_rc_manager) {
            return false;
        }
        match situation.current_link().map(|link| &link.end) {
            None | Some(LinkEnd::Missing) => true,
            // We may not read the target, so NetworkManager's text serves only if we know no servers.
            Some(LinkEnd::Unread(_)) => self.hold.last_seen.as_bytes().is_empty(),
            Some(LinkEnd::Readable(_)) => situation.nm_would_write_through_links(),
        }
    }

    /// The text to put back, if a step of ours has displaced it.
    pub fn carried_text(&self, observation: &Observation) -> Option<&[u8]> {
        self.carry.as_ref()?.due_text(observation)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.hold.timer.deadline()
    }
}
