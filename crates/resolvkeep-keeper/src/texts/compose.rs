//! Making the text that we want, from the latest one that anybody wrote.

use std::time::Instant;

use resolvkeep_core::{
    forwarding::{NmDns, Transport, Upstreams},
    observed::AtPath,
    role::Role,
    saved::{Imported, ImportedTexts},
    settings::Settings,
    text::{self, Origin, Rules, Server},
};

use super::{
    Composed, PinSettings, Situation, Texts,
    carry::Carry,
    hold::{Hold, HoldTimer, UpstreamSources, networkmanagers_offer},
    late::Late,
    source::Candidates,
};
use crate::Latest;

/// All that the file's text depends on. Composing changes none of it.
pub struct Composer<'a> {
    pub now: Instant,
    pub situation: Situation<'a>,
    pub settings: &'a Settings,
    pub rules: Rules,
    pub texts: &'a Texts,
    pub late: &'a Late,
    pub nm_dns: Option<&'a NmDns>,
    pub published: &'a Upstreams,
}

impl<'a> Composer<'a> {
    pub fn compose(&self) -> Composed {
        let own_text = self.own_text();
        let candidates = self.candidates(&own_text);
        let latest = candidates.latest(&self.texts.imported);
        let latest_text = match (latest, candidates.nm, candidates.target) {
            (Latest::NetworkManager, Some(source), _) | (Latest::Target, _, Some(source)) => {
                &source.bytes
            }
            _ => &own_text,
        };
        let is_followed = self.situation.role == Role::Following
            || (latest == Latest::File && Origin::read(&own_text).following);
        let origin = Origin {
            // That mark outlasts a release, so it has no place in a link's target.
            following: is_followed && self.situation.observation.target.is_none(),
            link: self
                .situation
                .current_link()
                .map(|link| link.target.clone()),
        };
        let imported = ImportedTexts {
            nm: match candidates.nm {
                Some(runtime) => Imported::all_of(Some(runtime)),
                None => self.texts.imported.nm.clone(),
            },
            target: Imported::all_of(candidates.target),
        };

        let marked = origin.mark(latest_text);
        let settings = PinSettings {
            rules: self.rules.clone(),
            hold_upstreams: self.settings.hold_upstreams,
        };
        let (text, hold) = match &self.texts.last_pinned {
            // Pinning a text twice changes nothing.
            Some(last) if last.text == marked && last.under == settings => {
                (marked, self.texts.hold.clone())
            }
            _ => self.pin_and_hold(&marked, &own_text),
        };
        Composed {
            pinned_under: self.has_own_upstream(&text).then_some(settings),
            text,
            latest,
            stands_in: origin.link.is_some(),
            imported,
            hold,
        }
    }

    /// Gives the `latest` text its pins, and held servers if it has none. `file` is the text that
    /// it takes the place of.
    pub fn pin_and_hold(&self, latest: &[u8], file: &[u8]) -> (Vec<u8>, Hold) {
        let Situation {
            observation, role, ..
        } = self.situation;
        let from = UpstreamSources {
            latest,
            networkmanager: networkmanagers_offer(observation.nm(), role),
            file,
        };
        let update = |hold: &Hold| hold.update(self.now, &from, self.settings, &self.rules);
        let (mut text, mut hold) = update(&self.texts.hold);
        // Programs would ask a held server in plain text, so one that needs TLS ends the hold.
        if hold.timer.deadline().is_some()
            && text::each_server(hold.last_seen.as_bytes()).any(|server| self.is_tls_only(&server))
        {
            hold.timer = HoldTimer::Expired;
            (text, hold) = update(&hold);
        }
        (text::pin(&text, &self.rules, &hold.last_seen), hold)
    }

    /// For when the link is about to take its stand-in's place. What was written to the stand-in
    /// would have gone to the target, so it is carried there, unless the target is newer.
    pub fn carry_to_the_target(&self) -> Option<Carry> {
        let target = self.situation.links_target()?;
        let composed = self.compose();
        if composed.latest == Latest::Target {
            return None;
        }
        let unmarked = Origin::default().mark(&composed.text);
        Some(Carry::new(&unmarked, &target.bytes))
    }

    /// Such a text holds no servers, so neither time nor NetworkManager bears on its edits.
    fn has_own_upstream(&self, pinned: &[u8]) -> bool {
        let is_upstream =
            |server: Server| server.can_be_asked() && !server.is_one_of(&self.rules.pins);
        text::has_own_server(pinned) && text::each_server(pinned).any(is_upstream)
    }

    fn is_tls_only(&self, server: &Server) -> bool {
        let nm_says = self.nm_dns.and_then(|dns| dns.transport_of(server));
        nm_says == Some(Transport::TlsOnly) || self.published.is_tls_only(server)
    }

    /// The text of the file itself, as its writers would have left it without us.
    fn own_text(&self) -> Vec<u8> {
        let situation = self.situation;
        // NetworkManager has overwritten our stand-in, and would have left the link alone.
        if situation.link.is_overwritten()
            && situation.links_target().is_some()
            && !situation.nm_would_write_through_links()
        {
            return self.texts.stand_in.clone().unwrap_or_default();
        }
        let carried = self.texts.carried_text(situation.observation);
        self.late
            .merged_into(carried.unwrap_or(situation.observation.bytes()))
    }

    fn candidates(&self, own_text: &[u8]) -> Candidates<'a> {
        let (observation, texts) = (self.situation.observation, self.texts);
        let target = self.situation.links_target();
        let runtime = observation.nm().runtime.as_ref();
        let nm = runtime.filter(|_| texts.nms_text_counts(self.situation));
        let a_source_has_news = (nm.is_some() && texts.imported.nm.has_news())
            || (target.is_some() && texts.imported.target.has_news());
        // A text that still has our pin is an edit of ours, which lacks the source's news however
        // late it was made.
        let has_foreign_text = a_source_has_news
            && self.situation.role != Role::Following
            && texts.last_settled != Some(observation.stamp())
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
