//! The servers that go to others: to the local resolver, and to systemd-resolved.

use std::{collections::HashSet, sync::Arc, time::Instant};

use resolvkeep_core::{
    forwarding::{Evidence, NmDns, Resolved, Routes, Upstream, Upstreams},
    observed::{ObservedLink, OwnAddresses, Surroundings},
    resolved::{Global, Request, STUB},
    settings::{Mode, Settings, parse_domain},
    text::{self, Rules, Server},
};

use crate::{Action, Event, texts::hold::HoldTimer};

/// More than any reader of the file uses.
const MOST_SERVERS_FOR_RESOLVED: usize = 8;

/// The files that decide where the host's lookups go.
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    pub text: &'a [u8],
    pub link: Option<&'a ObservedLink>,
    pub rules: &'a Rules,
    pub surroundings: &'a Surroundings,
    pub own_addresses: &'a OwnAddresses,
}

impl<'a> Lookups<'a> {
    pub fn file_is_resolveds(self) -> bool {
        self.link.is_some_and(|link| link.is_resolveds)
    }

    pub fn go_to_resolved(self) -> bool {
        self.file_is_resolveds() || self.surroundings.resolved.is_in_nsswitch
    }

    /// Returns true also where programs ask the pin first, and would have asked resolved's stub.
    pub fn would_reach_resolved(self) -> bool {
        let names_the_stub = || {
            let upstreams = text::upstreams(self.text, self.rules);
            upstreams.first().is_some_and(|first| first.address == STUB)
        };
        self.go_to_resolved() || (self.surroundings.resolved.is_enabled && names_the_stub())
    }

    /// The servers for the local resolver to forward to: those in the file, if it names another host.
    /// Otherwise they are resolved's or NetworkManager's. An admin's opt-out rules NetworkManager's
    /// out, unless it runs a cache.
    pub fn forwarders(self) -> Vec<Server> {
        let Surroundings { nm, resolved, .. } = self.surroundings;
        let mut nms_servers = text::each_server(nm.text()).peekable();
        let nm_has_a_cache =
            nms_servers.peek().is_some() && nms_servers.all(|server| server.is_loopback());
        let fallbacks: &[&[u8]] = if self.go_to_resolved() {
            &[&resolved.uplinks, &nm.no_stub]
        } else if nm_has_a_cache || nm.config.opt_out().is_none() {
            &[&nm.no_stub]
        } else {
            &[]
        };
        let texts = [self.text].into_iter().chain(fallbacks.iter().copied());
        texts
            .map(|text| self.remote_servers(text))
            .find(|servers| !servers.is_empty())
            .unwrap_or_default()
    }

    /// Adds what the files show to what NetworkManager and resolved have said.
    pub fn evidence(self, nm: Option<&'a NmDns>, resolved: Resolved<'a>) -> Evidence<'a> {
        let mut in_the_file = HashSet::new();
        if text::has_own_server(self.text) && !self.file_is_resolveds() {
            in_the_file.extend(text::each_server(self.text));
        }
        Evidence {
            in_the_file,
            in_nms_files: text::each_server(&self.surroundings.nm.no_stub).collect(),
            nm,
            resolved,
            own_addresses: self.own_addresses,
            resolveds_scopes: None,
        }
    }

    /// Returns true if NetworkManager's files name a server on another host.
    pub fn nm_has_upstream(self) -> bool {
        let nm = &self.surroundings.nm;
        [nm.text(), &nm.no_stub]
            .into_iter()
            .any(|text| !self.remote_servers(text).is_empty())
    }

    /// `None` where resolved is not ours to configure, or there is no pin to give it.
    pub fn wanted_of_resolved(self, settings: &Settings) -> Option<Request> {
        let files = &self.surroundings.resolved;
        let is_ours =
            self.file_is_resolveds() || (files.is_in_nsswitch && settings.mode != Mode::Repair);
        if !is_ours || self.rules.pins.is_empty() {
            return None;
        }
        let cluster_domain = || files.cluster_domain.clone();
        let pins = Global::wanted(
            &self.rules.pins,
            &settings.search,
            &settings.route_domains,
            cluster_domain,
        );
        let lacks_the_stub = !text::each_server(self.text).any(|server| server.address == STUB);
        Some(Request {
            pins,
            names_every_domain: !settings.route_domains.is_empty()
                || files.cluster_domain.is_some(),
            fixed_pins: settings.rules(None).pins,
            forwarders: self.forwarders(),
            pins_forwarding: files.pins_forwarding,
            file_names_upstreams: !self.remote_servers(self.text).is_empty(),
            file_is_the_server_list: self.file_is_resolveds()
                && !self.text.is_empty()
                && lacks_the_stub,
            is_the_file_read: !self.file_is_resolveds() && !files.sets_servers_or_domains,
            from_the_file: self.taken_by_resolved(),
        })
    }

    /// What resolved would take from the file without us. It does not read one of its own.
    fn taken_by_resolved(self) -> Global {
        if self.file_is_resolveds() {
            return Global::default();
        }
        let text = text::unpin(self.text);
        let servers = self.remote_servers(&text).into_iter();
        let parse = |word| parse_domain(str::from_utf8(word).ok()?).ok();
        Global {
            // `DNS=` would need the zone of a link-local one, which its interface has anyway.
            servers: servers
                .filter(|server| server.zone.is_empty())
                .map(|server| server.address)
                .take(MOST_SERVERS_FOR_RESOLVED)
                .collect(),
            domains: text::glibc_domains(&text).filter_map(parse).collect(),
        }
    }

    fn remote_servers(self, text: &[u8]) -> Vec<Server> {
        let mut servers = text::upstreams(text, self.rules);
        servers.retain(|server| server.can_be_asked() && !server.is_loopback());
        servers
    }
}

/// How long the last servers stay once there are no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Never,
    /// The host has no server of its own, or only held ones.
    ForAWhile,
    NotNeeded,
}

/// What the local resolver is told to forward to.
#[derive(Debug)]
pub struct Forwarders {
    /// The latest servers that the host was given. Unlike `published`, they may include the host itself.
    given: Vec<Server>,
    published: Arc<Upstreams>,
    for_containers: Vec<u8>,
    has_new_evidence: bool,
    timer: HoldTimer,
    logged: Routes,
    may_differ_from_the_log: bool,
}

impl Forwarders {
    /// Takes what an earlier daemon published, which may be nothing.
    pub fn new(published: Arc<Upstreams>, for_containers: Vec<u8>) -> Self {
        Self {
            given: published.listed().cloned().collect(),
            logged: Routes::of(&published),
            may_differ_from_the_log: false,
            published,
            for_containers,
            has_new_evidence: true,
            timer: HoldTimer::Idle,
        }
    }

    /// With no `servers` the last ones stay, for as long as `holding` allows.
    pub fn update(&mut self, now: Instant, servers: &[Server], holding: Holding) {
        let is_holding = holding == Holding::ForAWhile && !self.given.is_empty();
        let was_holding = self.timer != HoldTimer::Idle;
        if was_holding && holding == Holding::NotNeeded && self.given == servers {
            self.published = Arc::new(self.published.after_a_gap());
        }
        self.timer = self.timer.after(now, is_holding);
        let keeps_the_last =
            servers.is_empty() && holding != Holding::Never && self.timer != HoldTimer::Expired;
        if !keeps_the_last && self.given != servers {
            self.given = servers.to_vec();
        }
    }

    /// For when the files, NetworkManager or resolved may say something new about the servers.
    pub fn evidence_changed(&mut self) {
        self.has_new_evidence = true;
    }

    /// It gathers the `evidence` only if that or the servers have changed.
    pub fn publish<'a>(
        &mut self,
        lookups: Lookups,
        is_this_host: impl Fn(&Server) -> bool,
        evidence: impl FnOnce() -> Evidence<'a>,
    ) {
        let remote = self.given.iter().filter(|server| !is_this_host(server));
        let is_as_published = |upstream: &Upstream| {
            !is_this_host(&upstream.server)
                && upstream.interface_number
                    == lookups.own_addresses.interface_number_of(&upstream.server)
        };
        let is_current = !self.has_new_evidence
            && remote.clone().eq(self.published.listed())
            && self.published.all().all(is_as_published);
        if is_current {
            return;
        }
        self.has_new_evidence = false;
        let listed = remote.cloned().collect();
        let next = self
            .published
            .followed_by(listed, &evidence(), &is_this_host);
        // While the saved state shares this copy, comparing the two costs nothing.
        if next != *self.published {
            self.published = Arc::new(next);
            self.may_differ_from_the_log = true;
        }
        let servers = Routes::of(&self.published).default.servers;
        self.for_containers = text::for_containers(lookups.text, &servers, lookups.rules);
    }

    pub fn log_if_changed(&mut self) -> Option<Action> {
        if !std::mem::take(&mut self.may_differ_from_the_log) {
            return None;
        }
        let routes = Routes::of(&self.published);
        let has_changed = !routes.go_the_same_way_as(&self.logged);
        self.logged = routes;
        has_changed.then(|| Action::Log(Event::UpstreamsChanged(self.logged.clone())))
    }

    pub fn note_time(&mut self, now: Instant) {
        self.timer = self.timer.at(now);
    }

    pub fn published(&self) -> &Arc<Upstreams> {
        &self.published
    }

    pub fn for_containers(&self) -> &[u8] {
        &self.for_containers
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.timer.deadline()
    }
}
