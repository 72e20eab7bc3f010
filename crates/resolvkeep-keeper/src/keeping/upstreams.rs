//! Passing the host's servers on to the local resolver and to systemd-resolved.

use std::{sync::Arc, time::Instant};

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

pub fn update(
    now: Instant,
    observation: &Observation,
    parts: &mut Parts,
    last_parsed: &mut Option<ParsedServers>,
) {
    if !parts.writer.file.is_at_rest() || observation.is_unreadable() {
        return;
    }
    let rules = parts.rules();
    let lookups = Lookups {
        text: observation.resolvers_text(),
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
    // What is at the path then says nothing of the host's servers.
    if matches!(
        parts.writer.file,
        File::Unusable { .. } | File::Paused { .. }
    ) {
        return;
    }

    let listed = parsed.forwarders.as_slice();
    parts
        .resolved
        .ask_about(lookups.go_to_resolved().then_some(listed));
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
