//! One look at the host, for a command that has no standing knowledge to draw on.

use super::{
    look::{Handles, look, surroundings},
    resolved::{ResolvedState, Running},
};
use resolvkeep_core::{
    finding::Finding,
    forwarding::{ResolvedTransports, Routes, Transport},
    nm_config::NmBuild,
    observed::{Observation, ObservedLink},
    resolved::{Answer, STUB},
    settings::Settings,
    text::{self, Rules, Server},
};
use resolvkeep_host::{
    bus,
    config::ConfigSources,
    file::{self, reader::Reader, writer::Writer},
    net::{netlink::WatchedInterfaces, node_ip::Chooser},
    resolved,
    state::{State, UnheardDaemon},
    watch::Interest,
};
use resolvkeep_keeper::{
    Goal,
    address::{NodeAddress, should_await_return},
    link,
    upstreams::Lookups,
};
use std::sync::Arc;

pub struct Survey<'a> {
    pub settings: &'a Settings,
    pub rules: Rules,
    pub node_address: NodeAddress,
    pub observation: Observation,
    pub(super) handles: Handles,
    daemons_state: State,
    /// `None` where lookups do not go to resolved.
    pub(super) resolved: Option<ResolvedState>,
    /// Also from a resolved that is not ours to configure.
    transports: Option<ResolvedTransports>,
}

impl<'a> Survey<'a> {
    /// It changes nothing.
    pub fn inspect(sources: &ConfigSources, settings: &'a Settings) -> Self {
        Self::inspect_with(sources, settings, &NmBuild::default())
    }

    /// For a caller that has asked NetworkManager, whose config can depend on its version.
    pub fn inspect_with(
        sources: &ConfigSources,
        settings: &'a Settings,
        nm_build: &NmBuild,
    ) -> Self {
        let node_address = if settings.pins_node_ip() {
            node_address(sources, settings)
        } else {
            NodeAddress::Unknown
        };
        let surroundings = Arc::new(surroundings(settings, nm_build, &mut Reader::default()));
        let (observation, handles) = look(
            settings,
            Goal::Keep,
            surroundings,
            &mut Writer::new(settings),
            sources.state(settings).as_ref(),
            &mut Reader::default(),
        );
        let mut survey = Self {
            settings,
            rules: settings.rules(node_address.pin()),
            node_address,
            observation,
            handles,
            daemons_state: sources.state_of_any_daemon(),
            resolved: None,
            transports: None,
        };
        if let Some(request) = survey.lookups().wanted_of_resolved(settings) {
            let files = &survey.observation.surroundings.resolved;
            let state = ResolvedState::ask(&request, files, survey.depends_on_resolveds_stub());
            survey.transports = state.running().map(Running::transports);
            survey.resolved = Some(state);
        } else if survey.lookups().would_reach_resolved() {
            let answer = bus::ask_once(resolved::ask).flatten();
            survey.transports = answer.as_ref().map(Answer::transports);
        }
        survey
    }

    /// For a caller that has found no daemon.
    pub fn unheard_daemon(&self) -> Option<UnheardDaemon> {
        // A daemon whose status we do have keeps another file.
        let state = &self.daemons_state;
        state
            .unheard_daemon()
            .filter(|_| state.running_daemon().is_none())
    }

    /// Where a running daemon has the local resolver send each name. All of it takes plain text.
    pub(super) fn published_routes(&self) -> Option<Routes> {
        let daemon = self.daemons_state.running_daemon()?.snapshot;
        if daemon.resolv_conf != self.settings.resolv_conf {
            return None;
        }
        let saved = self.daemons_state.load(&self.rules).ok()?;
        Some(Routes::of(&saved.upstreams))
    }

    /// The link that the file is, or stands in for by its mark.
    pub fn link(&self) -> Option<&ObservedLink> {
        link::by_appearance(&self.observation)
    }

    /// Returns true if systemd-resolved sends this server nothing in plain text.
    pub fn is_tls_only(&self, server: &Server) -> bool {
        let transports = self.transports.as_ref();
        transports.and_then(|known| known.transport_of(server)) == Some(Transport::TlsOnly)
    }

    /// Returns true if all that systemd-resolved can say is what the pins have told it.
    pub fn resolved_has_only_the_pins(&self) -> bool {
        self.running_resolved()
            .is_some_and(|resolved| resolved.has_no_server_but(&self.rules.pins))
    }

    pub(super) fn running_resolved(&self) -> Option<&Running> {
        self.resolved.as_ref()?.running()
    }

    pub fn lookups(&self) -> Lookups<'_> {
        Lookups {
            text: self.text(),
            link: self.link(),
            rules: &self.rules,
            surroundings: &self.observation.surroundings,
            own_addresses: &self.observation.own_addresses,
        }
    }

    pub fn belongs_to_resolved(&self) -> bool {
        self.lookups().file_is_resolveds()
    }

    pub fn asks_resolved(&self) -> bool {
        self.lookups().go_to_resolved()
    }

    /// Returns false if no domain of resolved's takes `name` to the pin.
    pub fn routes_to_the_pin(&self, name: &str) -> bool {
        self.running_resolved()
            .is_none_or(|resolved| resolved.routes_to_the_pins(name))
    }

    /// nss-resolve has its own way to resolved.
    fn depends_on_resolveds_stub(&self) -> bool {
        let servers = text::glibc_servers(self.text());
        servers == [Server::from(STUB)] && !self.observation.surroundings.resolved.is_in_nsswitch
    }

    /// The settings of resolved's that may keep the pin's answer for `name` from programs.
    pub fn obstacles_in_resolved(&self, name: &str) -> Vec<Finding> {
        self.running_resolved()
            .map_or_else(Vec::new, |resolved| resolved.obstacles(name))
    }

    /// The text that a resolver would read.
    pub fn text(&self) -> &[u8] {
        self.observation.resolvers_text()
    }

    pub fn is_immutable(&self) -> bool {
        self.handles.file().is_some_and(|file| file.is_immutable())
    }

    pub fn has_a_file(&self) -> bool {
        self.handles.file().is_some()
    }

    /// As wg-quick makes it.
    pub fn is_read_only_mount(&self) -> bool {
        let path = self.handles.target().unwrap_or(&self.settings.resolv_conf);
        let is_mount_point = self
            .handles
            .file()
            .is_some_and(|file| file.is_mount_point(path));
        !self.observation.is_symlink() && is_mount_point && file::is_read_only(path)
    }

    pub fn is_in_order(&self) -> bool {
        let rotates = text::options(self.text())
            .iter()
            .any(|option| option.starts_with("rotate"));
        let in_the_file =
            text::is_in_order(self.text(), &self.rules) && (self.rules.keep_rotate || !rotates);
        let in_resolved = self
            .resolved
            .as_ref()
            .is_none_or(ResolvedState::is_in_order);
        self.node_address
            .finding_if_missing(self.settings)
            .is_none()
            && (in_the_file || self.belongs_to_resolved())
            && in_resolved
    }

    /// The servers that are asked, and those of them that are not pins.
    pub fn servers_and_upstreams(&self) -> (Vec<Server>, Vec<Server>) {
        if !self.belongs_to_resolved() {
            let text = self.text();
            return (text::servers(text), text::upstreams(text, &self.rules));
        }
        let uplinks = &self.observation.surroundings.resolved.uplinks;
        let pins = self.running_resolved().map_or(&[][..], Running::pins);
        let mut servers: Vec<_> = pins.iter().copied().map(Server::from).collect();
        servers.extend(text::each_server(uplinks).filter(|server| !server.is_one_of(pins)));
        (servers, text::upstreams(uplinks, &self.rules))
    }

    pub fn file_interests(&self) -> Vec<Interest> {
        self.handles.interests(&self.settings.resolv_conf)
    }
}

fn node_address(sources: &ConfigSources, settings: &Settings) -> NodeAddress {
    let state = sources.state(settings);
    let pinned = state.as_ref().and_then(State::pinned_node_address);
    let choose = || {
        Chooser::new(&settings.node_ip, state.clone())?
            .decide_unexplained(&mut WatchedInterfaces::default())
    };
    let decision = choose().unwrap_or_else(|error| {
        tracing::debug!("cannot choose the node's address: {error:#}");
        Default::default()
    });
    // Only a running daemon knows when its wait is up, and it has then pinned the new address.
    let is_awaiting_return = should_await_return(
        pinned,
        decision.choice.primary,
        decision.is_far_from_kubelets,
    ) && state.is_some_and(|state| state.running_daemon().is_some());
    NodeAddress::after(
        pinned,
        decision.choice.primary.filter(|_| !is_awaiting_return),
    )
}
