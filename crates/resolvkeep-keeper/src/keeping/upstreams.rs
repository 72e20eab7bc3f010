//! Passing the host's servers on to the local resolver and to systemd-resolved.

use std::{borrow::Cow, sync::Arc, time::Instant};

use resolvkeep_core::{
    forwarding::Evidence,
    observed::{Observation, Surroundings},
    resolved::{Request, Routing},
    settings::Settings,
    text::{self, Rules, Server},
};

use crate::{
    file::File,
    parts::Parts,
    upstreams::{Holding, Lookups},
};

/// What the files say of the host's servers. Most looks find the same files, and reuse it.
pub struct ParsedServers {
    // What was parsed.
    text: Vec<u8>,
    file_is_resolveds: bool,
    surroundings: Arc<Surroundings>,
    rules: Rules,
    settings: Settings,

    // What came of it.
    forwarders: Vec<Server>,
    would_reach_resolved: bool,
    wanted_of_resolved: Option<Request>,
}

impl ParsedServers {
    fn new(lookups: Lookups, observation: &Observation, settings: &Settings) -> Self {
        Self {
            text: lookups.text.to_vec(),
            file_is_resolveds: lookups.file_is_resolveds(),
            surroundings: Arc::clone(&observation.surroundings),
            rules: lookups.rules.clone(),
            settings: settings.clone(),
            forwarders: lookups.forwarders(),
            would_reach_resolved: lookups.would_reach_resolved(),
            wanted_of_resolved: lookups.wanted_of_resolved(settings),
        }
    }

    fn is_current(&self, lookups: Lookups, settings: &Settings) -> bool {
        self.text == lookups.text
            && self.file_is_resolveds == lookups.file_is_resolveds()
            && *self.surroundings == *lookups.surroundings
            && self.rules == *lookups.rules
            && self.settings == *settings
    }
}

/// The text that says which servers the host is to use. `None` while none can be relied on.
fn text_to_go_by<'a>(
    now: Instant,
    observation: &'a Observation,
    parts: &Parts,
    just_written: Option<Vec<u8>>,
) -> Option<Cow<'a, [u8]>> {
    match parts.writer.file {
        _ if observation.is_unreadable() => None,
        File::Settled | File::LeftAlone(_) => Some(observation.resolvers_text().into()),
        // The local resolver need not be as stale as the file. Only a write would time a hold in
        // that text, so the forwarders' own takes its place.
        File::Failed { .. } | File::Unusable { .. } => {
            let wanted = parts.composer(now, observation).compose();
            Some(text::without_held(&wanted.text).into())
        }
        // Another writer may be halfway. A fast one never lets us find the file settled.
        File::Paused { .. } | File::Blocked(_) | File::AwaitingText { .. } => {
            just_written.map(Cow::from)
        }
        File::Unexamined | File::AwaitingNm | File::AwaitingSavedLink => None,
    }
}

/// `just_written` is the text that we have put in the file since the last call, if any.
pub fn update(
    now: Instant,
    observation: &Observation,
    parts: &mut Parts,
    just_written: Option<Vec<u8>>,
    last_parsed: &mut Option<ParsedServers>,
) {
    let Some(text) = text_to_go_by(now, observation, parts, just_written) else {
        return;
    };
    let rules = parts.rules();
    let lookups = Lookups {
        text: &text,
        link: parts.link.current(observation),
        rules: &rules,
        surroundings: &observation.surroundings,
        own_addresses: &observation.own_addresses,
    };
    let has_nm_written = last_parsed
        .as_ref()
        .is_some_and(|parsed| parsed.surroundings.nm.no_stub != lookups.surroundings.nm.no_stub);
    // Its files are a moment ahead of its signal, and only its answer has the domains.
    if has_nm_written && parts.nm.view().is_some() {
        parts.nm.ask_again();
    }
    let parsed = match last_parsed {
        Some(parsed) if parsed.is_current(lookups, &parts.settings) => parsed,
        _ => {
            parts.forwarders.evidence_changed();
            last_parsed.insert(ParsedServers::new(lookups, observation, &parts.settings))
        }
    };
    let request = parsed.wanted_of_resolved.as_ref();
    parts.resolved.want(request, &observation.own_addresses);

    let listed = parsed.forwarders.as_slice();
    parts
        .resolved
        .ask_about(parsed.would_reach_resolved.then_some(listed));
    // The pin forwards each name as resolved would send it.
    let routing = parts.resolved.routing();
    let servers = routing.as_ref().map_or(listed, |routing| &routing.servers);
    // The forwarders' timer runs while the file holds servers too, so that both holds end together.
    let has_only_held = servers.is_empty() || !text::has_own_server(lookups.text);
    let holding = if !parts.settings.hold_upstreams {
        Holding::Never
    } else if has_only_held {
        Holding::ForAWhile
    } else {
        Holding::NotNeeded
    };
    parts.forwarders.update(now, servers, holding);

    let is_this_host = |server: &Server| {
        observation.own_addresses.has(server)
            || server.is_one_of(&parts.address.recent)
            || server.is_one_of(&rules.pins)
    };
    let evidence = || Evidence {
        resolveds_scopes: routing.as_ref().map(Routing::interfaces),
        ..lookups.evidence(parts.nm.dns(), parts.resolved.transports())
    };
    parts.forwarders.publish(lookups, is_this_host, evidence);
}
