//! The servers that go to others: to the local resolver, and to systemd-resolved.

use std::{net::IpAddr, time::Instant};

use resolvkeep_core::{
    resolved::Global,
    settings::{Mode, Settings},
    text::{self, Rules, Server},
};

use super::{ObservedLink, Surroundings, hold::Lack};

/// More than any reader of the file uses.
const MOST_FOR_RESOLVED: usize = 8;

/// The host as a resolver meets it.
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    pub text: &'a [u8],
    pub link: Option<&'a ObservedLink>,
    pub rules: &'a Rules,
    pub surroundings: &'a Surroundings,
}

impl Lookups<'_> {
    pub fn file_is_resolveds(self) -> bool {
        self.link.is_some_and(|link| link.is_resolveds)
    }

    pub fn go_to_resolved(self) -> bool {
        self.file_is_resolveds() || self.surroundings.resolved.is_in_nsswitch
    }

    /// The servers for the local resolver to forward to. Behind a cache, they are the cache's.
    pub fn forwarders(self) -> Vec<Server> {
        let Surroundings { nm, resolved, .. } = self.surroundings;
        let mut nms_servers = text::each_server(nm.text()).peekable();
        let nm_has_a_cache =
            nms_servers.peek().is_some() && nms_servers.all(|server| server.is_loopback());
        let hidden_in: &[&[u8]] = if self.go_to_resolved() {
            &[&resolved.uplinks, &nm.no_stub]
        } else if nm_has_a_cache {
            &[&nm.no_stub]
        } else {
            &[]
        };
        let texts = [self.text].into_iter().chain(hidden_in.iter().copied());
        texts
            .map(|text| self.remote_servers(text))
            .find(|servers| !servers.is_empty())
            .unwrap_or_default()
    }

    /// Returns true if NetworkManager's files name a server on another host.
    pub fn nm_has_upstream(self) -> bool {
        let nm = &self.surroundings.nm;
        [nm.text(), &nm.no_stub]
            .into_iter()
            .any(|text| !self.remote_servers(text).is_empty())
    }

    /// `None` where resolved is not ours to configure, or there is no pin to give it.
    pub fn wanted_of_resolved(self, settings: &Settings) -> Option<Global> {
        let files = &self.surroundings.resolved;
        let is_ours =
            self.file_is_resolveds() || (files.is_in_nsswitch && settings.mode != Mode::Repair);
        if !is_ours || self.rules.pins.is_empty() {
            return None;
        }
        let cluster_domain = || files.cluster_domain.clone();
        let mut wanted = Global::wanted(
            &self.rules.pins,
            &settings.search,
            &settings.route_domains,
            cluster_domain,
        );
        if !self.file_is_resolveds() && !settings.has_pins_alone() {
            let words = self
                .remote_servers(self.text)
                .into_iter()
                .map(|server| server.to_string());
            // In resolved's config, a backslash would join the next line to this one.
            let plain_words = words.filter(|word| !word.contains('\\'));
            wanted.files_upstreams = plain_words.take(MOST_FOR_RESOLVED).collect();
        }
        Some(wanted)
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
    /// NetworkManager is connected and has no server, which may be meant.
    ForAWhile,
    UntilThereAreOthers,
}

/// What the local resolver is told to forward to.
#[derive(Debug)]
pub struct Forwarders {
    upstream_conf: Vec<u8>,
    /// Those in `upstream_conf`, if we made it. Most looks find the same ones.
    servers: Option<Vec<Server>>,
    lack: Lack,
}

impl Forwarders {
    /// Takes the file as an earlier daemon left it, which may be empty.
    pub fn new(upstream_conf: Vec<u8>) -> Self {
        let upstream_conf = if upstream_conf.is_empty() {
            text::upstream_conf(&[])
        } else {
            upstream_conf
        };
        Self {
            upstream_conf,
            servers: None,
            lack: Lack::None,
        }
    }

    /// With no `servers` the last ones stay, for as long as `holding` allows.
    pub fn update(
        &mut self,
        now: Instant,
        mut servers: Vec<Server>,
        own_addresses: &[IpAddr],
        holding: Holding,
    ) {
        let is_lacking = holding == Holding::ForAWhile && text::has_own_server(&self.upstream_conf);
        self.lack = self.lack.after(now, is_lacking);
        if !servers.is_empty() || holding == Holding::Never || self.lack == Lack::Lasting {
            servers.retain(|server| !server.is_one_of(own_addresses));
            if self.servers.as_ref() != Some(&servers) {
                self.upstream_conf = text::upstream_conf(&servers);
                self.servers = Some(servers);
            }
        }
    }

    /// For while a writer is halfway through the file.
    pub fn keep_as_they_are(&mut self) {
        self.lack = Lack::None;
    }

    pub fn text(&self) -> &[u8] {
        &self.upstream_conf
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.lack.deadline()
    }
}
