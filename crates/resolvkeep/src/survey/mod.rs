//! One look at the host: everything that a decision or a finding rests on.

mod findings;

use std::path::Path;

pub use findings::claim_beaten;
use resolvkeep_core::{
    finding::Finding,
    resolved::Global,
    role::{self, RcManager},
    settings::{Mode, Settings, parse_fragment},
    status::Snapshot,
    text::{self, Origin, Rules, Server},
};

use crate::host::{
    bus,
    config::Sources,
    file::{self, Found, Regular},
    link::{End, Link},
    nm::{self, files::Files},
    node_ip::{self, Chooser},
    resolved::{self, Presence},
    skipped::Skipped,
    wake::Cause,
    watcher::Interest,
    writer::unusable,
};

pub struct Survey<'a> {
    pub settings: &'a Settings,
    pub rules: Rules,
    /// An error if what is at the path is nothing that we may replace.
    pub found: Result<Found, Finding>,
    pub origin: Origin,
    /// The link that the file is, or stands in for.
    pub link: Option<Link>,
    pub nm: Files,
    pub resolved: Presence,
    pub skipped: Skipped,
    pub belongs_to_resolved: bool,
    /// Where lookups go to resolved and it has been asked: what it should have, and what it has.
    resolved_answer: Option<(Global, Option<Global>)>,
}

/// The part of a survey that a change to the file itself cannot alter.
pub type Surroundings = (Files, Presence, Skipped);

pub fn surroundings(settings: &Settings) -> Surroundings {
    if !settings.is_system_file() {
        return Surroundings::default();
    }
    let mut skipped = Skipped::default();
    (
        Files::read(&mut skipped),
        Presence::read(&mut skipped),
        skipped,
    )
}

impl<'a> Survey<'a> {
    /// For a command, which has no standing knowledge to draw on. It changes nothing.
    pub fn inspect(sources: &Sources, settings: &'a Settings) -> Self {
        let choose = || {
            Chooser::new(&settings.node_ip, sources.state(settings))
                .ok()?
                .choose()
                .ok()?
                .primary
        };
        let rules = settings.rules(settings.pins_node_ip().then(choose).flatten());
        let mut survey = Self::with(settings, rules, surroundings(settings));
        let ask = || bus::ask_once(resolved::ask).flatten();
        survey.resolved_answer = survey.wanted_of_resolved().map(|wanted| (wanted, ask()));
        survey
    }

    pub fn with(
        settings: &'a Settings,
        rules: Rules,
        (nm, resolved, skipped): Surroundings,
    ) -> Self {
        let path = &settings.resolv_conf;
        let mut found = Found::kept_at(path).map_err(|error| unusable(path, &error));
        let origin = Origin::read(&found.as_ref().map(Found::trusted_text).unwrap_or_default());
        let link = found.as_ref().ok().and_then(|found| {
            let target = if let Found::Link { target, .. } = found {
                Some(target)
            } else {
                None
            };
            Some(Link::follow(
                path,
                found,
                target.or(origin.link.as_ref())?.clone(),
            ))
        });
        if let (
            Ok(Found::Link { .. }),
            Some(Link {
                end: End::Unusable(error),
                ..
            }),
        ) = (&found, &link)
        {
            found = Err(unusable(path, error));
        }
        let belongs_to_resolved = link.as_ref().is_some_and(|link| resolved.owns(link));
        Self {
            settings,
            rules,
            found,
            origin,
            link,
            nm,
            resolved,
            skipped,
            belongs_to_resolved,
            resolved_answer: None,
        }
    }

    /// If NetworkManager has written over the stand-in for this link, goes on as if the mark were
    /// still there. Says whether it has.
    pub fn recall_link(&mut self, target: &Path) -> bool {
        let is_overwritten =
            |found: &&Found| self.link.is_none() && text::has_networkmanager_header(found.bytes());
        let Some(found) = self.found.as_ref().ok().filter(is_overwritten) else {
            return false;
        };
        self.link = Some(Link::follow(
            &self.settings.resolv_conf,
            found,
            target.into(),
        ));
        self.origin.link = Some(target.into());
        true
    }

    /// If the file has a `link` mark that cannot be trusted, goes on with the target that we know.
    pub fn restore_link(&mut self, known_target: &Path) {
        let Ok(found) = &self.found else { return };
        if self.link.is_none() && Origin::read(found.bytes()).link.is_some() {
            self.link = Some(Link::follow(
                &self.settings.resolv_conf,
                found,
                known_target.into(),
            ));
            self.origin.link = Some(known_target.into());
            self.belongs_to_resolved = self
                .link
                .as_ref()
                .is_some_and(|link| self.resolved.owns(link));
        }
    }

    pub fn asks_resolved(&self) -> bool {
        self.belongs_to_resolved || self.resolved.is_in_nsswitch
    }

    /// `None` where resolved is not ours to configure, or there is no pin to give it.
    pub fn wanted_of_resolved(&self) -> Option<Global> {
        let Settings {
            mode,
            search,
            route_domains,
            node_ip,
            ..
        } = self.settings;
        let is_ours =
            self.belongs_to_resolved || (self.resolved.is_in_nsswitch && *mode != Mode::Repair);
        let wanted = || {
            Global::wanted(&self.rules.pins, search, route_domains, || {
                node_ip::cluster_domain(node_ip)
            })
        };
        let mut wanted = (is_ours && !self.rules.pins.is_empty()).then(wanted)?;
        if !self.belongs_to_resolved {
            let upstreams = text::upstreams(self.text(), &self.rules)
                .into_iter()
                .filter(|it| !it.is_loopback());
            wanted.files_upstreams = upstreams
                .map(|it| it.to_string())
                .filter(|it| !it.contains('\\'))
                .take(8)
                .collect();
        }
        Some(wanted)
    }

    pub fn is_link(&self) -> bool {
        matches!(self.found, Ok(Found::Link { .. }))
    }

    /// The file that a resolver would open.
    pub fn file(&self) -> Option<&Regular> {
        let behind_link = || self.link.as_ref()?.file();
        if self.is_link() {
            behind_link()
        } else {
            self.found.as_ref().ok()?.regular()
        }
    }

    /// The text that a resolver would read.
    pub fn text(&self) -> &[u8] {
        self.file().map_or(&[], |file| &file.bytes)
    }

    pub fn is_in_order(&self) -> bool {
        let rotates = text::options(self.text())
            .iter()
            .any(|it| it.starts_with("rotate"));
        let in_the_file =
            text::is_in_order(self.text(), &self.rules) && (self.rules.keep_rotate || !rotates);
        let in_resolved = |(wanted, actual): &(Global, Option<Global>)| {
            actual.as_ref().is_some_and(|it| wanted.is_met_by(it))
        };
        self.lacks_node_ip().is_none()
            && (in_the_file || self.belongs_to_resolved)
            && self.resolved_answer.as_ref().is_none_or(in_resolved)
    }

    /// The servers that are asked, and those of them that are not pins.
    pub fn servers_and_upstreams(&self) -> (Vec<Server>, Vec<Server>) {
        let uplinks = self
            .belongs_to_resolved
            .then(|| file::read(Path::new(resolved::UPLINKS)).unwrap_or_default());
        let text = uplinks.as_deref().unwrap_or(self.text());
        (text::servers(text), text::upstreams(text, &self.rules))
    }

    pub fn nm_upstream(&self) -> Option<Server> {
        text::each_server(self.nm.runtime.as_deref()?).find(|it| !it.is_one_of(&self.rules.pins))
    }

    /// The servers for the local resolver to forward to, given the file's text. `None` while
    /// their source has none, so that the last ones stay.
    pub fn forwarders(&self, text: &[u8]) -> Option<Vec<Server>> {
        let remote = |text: &[u8]| {
            let mut upstreams = text::upstreams(text, &self.rules);
            upstreams.retain(|server| !server.is_loopback());
            Some(upstreams).filter(|upstreams| !upstreams.is_empty())
        };
        let nm_has_a_cache = || {
            let servers = text::servers(self.nm.runtime.as_deref().unwrap_or_default());
            !servers.is_empty() && servers.iter().all(Server::is_loopback)
        };
        let remote_in = |path| remote(&file::read(Path::new(path)).ok()?);
        match remote(text) {
            None if self.asks_resolved() => {
                remote_in(resolved::UPLINKS).or_else(|| remote_in(nm::files::NO_STUB))
            }
            None if nm_has_a_cache() => remote_in(nm::files::NO_STUB),
            None if text::has_own_server(text) => Some(Vec::new()),
            upstreams => upstreams,
        }
    }

    pub fn role_facts(&self, rc_manager: Option<RcManager>) -> role::Facts {
        let config = &self.nm.config;
        let configured = config
            .rc_manager
            .as_ref()
            .map(|it| it.value.as_str())
            .filter(|&it| it != "auto");
        let is_nms_copy = self
            .link
            .as_ref()
            .and_then(Link::text)
            .is_some_and(text::has_networkmanager_header);
        let spares_links = match (rc_manager, configured) {
            (Some(rc_manager), _) => rc_manager == RcManager::Symlink,
            _ if !self.nm.is_installed => false,
            (None, Some(name)) => RcManager::parse(name) == RcManager::Symlink,
            // Its built-in choice is a helper program if there is one, and on RHEL 7 it is `file`.
            (None, None) => !self.nm.has_helper && !is_nms_copy,
        };
        let is_bare = |found: &Found| text::has_only_comments(found.bytes()) && self.link.is_none();
        role::Facts {
            mode: self.settings.mode,
            is_system_file: self.settings.is_system_file(),
            belongs_to_resolved: self.belongs_to_resolved,
            is_nobodys_text: self.origin.following || self.found.as_ref().is_ok_and(is_bare),
            link_keeps_nm_off: spares_links && self.link.is_some() && self.found.is_ok(),
            rc_manager,
            nm_has_upstream: self.nm_upstream().is_some(),
            opted_out: self.nm.config.opt_out().is_some(),
            claim_is_ours: self.nm.drop_in.claim_is_ours(),
            claim_was_refused: false,
            claim_would_lose: config.beats_drop_in(Path::new(nm::drop_in::PATH)).is_some(),
        }
    }

    /// What to watch, to learn of any change to the text that a resolver would read.
    pub fn file_interests(&self) -> Vec<Interest> {
        let path = &self.settings.resolv_conf;
        let inside = self
            .file()
            .is_some_and(|file| !self.is_link() && file.is_mount_point(path));
        let steps = self.link.iter().flat_map(|link| &link.steps);
        let own = Interest {
            path: path.clone(),
            cause: Cause::File,
            inside,
        };
        [own]
            .into_iter()
            .chain(steps.map(|step| Interest::at(step, Cause::LinkTarget)))
            .collect()
    }
}

/// A running daemon may have been given flags. Where our own settings are silent, its stand.
pub fn settings_and_daemon(sources: &Sources) -> anyhow::Result<(Settings, Option<Snapshot>)> {
    let own = sources.load()?;
    let is_about_our_file =
        |it: &Snapshot| it.resolv_conf == own.resolv_conf || own.is_default("resolv_conf");
    let Some(daemon) = sources
        .state(&own)
        .and_then(|it| it.running_daemon())
        .filter(is_about_our_file)
    else {
        return Ok((own, None));
    };
    let both = [&daemon.settings, &own.to_toml()]
        .map(|it| parse_fragment(Path::new("status.json"), it.as_bytes()));
    let merged = both
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .and_then(|it| Settings::merge(it.concat()));
    let mut settings = merged.unwrap_or(own);
    settings.resolv_conf.clone_from(&daemon.resolv_conf);
    Ok((settings, Some(daemon)))
}
