//! One look at the host: everything that a decision or a finding rests on.

use std::path::Path;

use resolvkeep_core::{
    checkup,
    finding::{Code, Finding},
    role::{self, RcManager},
    settings::{Mode, Settings},
    text::{self, Origin, Rules, Server},
};

use crate::host::{
    config::Sources,
    file::{self, Found, Regular},
    link::Link,
    nm::{self, files::Files},
    node_ip::Chooser,
    resolved,
    writer::{self, unusable},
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
    pub belongs_to_resolved: bool,
}

impl<'a> Survey<'a> {
    pub fn take(settings: &'a Settings, rules: Rules) -> Self {
        let nm = if settings.is_system_file() { Files::read() } else { Files::default() };
        Self::with(settings, rules, nm)
    }

    /// For a command, which has no standing knowledge to draw on. It changes nothing.
    pub fn inspect(sources: &Sources, settings: &'a Settings) -> Self {
        let choose = || {
            Chooser::new(&settings.node_ip, sources.state(settings)).ok()?.choose().ok()?.primary
        };
        Self::take(settings, settings.rules(settings.pins_node_ip().then(choose).flatten()))
    }

    pub fn with(settings: &'a Settings, rules: Rules, nm: Files) -> Self {
        let path = &settings.resolv_conf;
        let mut found = Found::at(path).map_err(|error| unusable(path, &error));
        let origin = Origin::read(found.as_ref().map_or(&[], Found::bytes));
        let link = found.as_ref().ok().and_then(|found| {
            let target = if let Found::Link { target, .. } = found { Some(target) } else { None };
            Some(Link::follow(path, found, target.or(origin.link.as_ref())?.clone()))
        });
        if let (Ok(Found::Link { .. }), Some(Link { end: Err(error), .. })) = (&found, &link) {
            found = Err(unusable(path, error));
        }
        let belongs_to_resolved =
            settings.is_system_file() && link.as_ref().is_some_and(resolved::owns);
        Self { settings, rules, found, origin, link, nm, belongs_to_resolved }
    }

    pub fn is_link(&self) -> bool {
        matches!(self.found, Ok(Found::Link { .. }))
    }

    /// The file that a resolver would open.
    pub fn file(&self) -> Option<&Regular> {
        let behind_link = || self.link.as_ref()?.end.as_ref().ok()?.regular();
        if self.is_link() { behind_link() } else { self.found.as_ref().ok()?.regular() }
    }

    /// The text that a resolver would read.
    pub fn text(&self) -> &[u8] {
        self.file().map_or(&[], |file| &file.bytes)
    }

    pub fn is_in_order(&self) -> bool {
        let rotates = text::options(self.text()).iter().any(|it| it.starts_with("rotate"));
        self.lacks_node_ip().is_none()
            && text::is_in_order(self.text(), &self.rules)
            && (self.rules.keep_rotate || !rotates)
    }

    pub fn lacks_node_ip(&self) -> Option<Finding> {
        let is_unpinned = self.settings.pins_node_ip() && self.rules == self.settings.rules(None);
        let evidence = "the node has no address to pin yet";
        let finding =
            || Finding::new(Code::NoNodeIp, evidence, "see `resolvkeep node-ip --explain`");
        (is_unpinned || self.rules.pins.is_empty()).then(finding)
    }

    pub fn nm_upstreams(&self) -> Vec<Server> {
        text::upstreams(self.nm.runtime.as_deref().unwrap_or_default(), &self.rules)
    }

    /// The servers for the local resolver to forward to, given the file's text. `None` while
    /// their source has none, so that the last ones stay.
    pub fn forwarders(&self, text: &[u8]) -> Option<Vec<Server>> {
        let remote = |text: &[u8]| {
            let mut upstreams = text::upstreams(text, &self.rules);
            upstreams.retain(|server| !server.is_loopback());
            Some(upstreams).filter(|upstreams| !upstreams.is_empty())
        };
        let nm_servers = text::servers(self.nm.runtime.as_deref().unwrap_or_default());
        let nm_has_a_cache = !nm_servers.is_empty() && nm_servers.iter().all(Server::is_loopback);
        match remote(text) {
            None if nm_has_a_cache => remote(&file::read(Path::new(nm::files::NO_STUB)).ok()?),
            None if text::has_own_server(text) => Some(Vec::new()),
            upstreams => upstreams,
        }
    }

    pub fn role_facts(&self, rc_manager: Option<RcManager>) -> role::Facts {
        let configured = self.nm.config.rc_manager.as_ref().map(|it| RcManager::parse(&it.value));
        let spares_links = match rc_manager {
            Some(rc_manager) => rc_manager == RcManager::Symlink,
            None => self.nm.is_installed && configured != Some(RcManager::File),
        };
        let is_bare = |found: &Found| text::has_only_comments(found.bytes()) && self.link.is_none();
        role::Facts {
            mode: self.settings.mode,
            is_system_file: self.settings.is_system_file(),
            belongs_to_resolved: self.belongs_to_resolved,
            is_nobodys_text: self.origin.following || self.found.as_ref().is_ok_and(is_bare),
            link_keeps_nm_off: spares_links && self.link.is_some() && self.found.is_ok(),
            rc_manager,
            nm_has_upstream: !self.nm_upstreams().is_empty(),
            opted_out: self.nm.config.opt_out().is_some(),
            claim_is_ours: self.nm.drop_in.claim_is_ours(),
            claim_was_refused: false,
        }
    }

    /// What is amiss with the file. It is right exactly when none of these is a failure.
    pub fn findings(&self) -> Vec<Finding> {
        let path = &self.settings.resolv_conf;
        let shown = path.display();
        let create = "start the daemon, or run `resolvkeep apply`";
        let file = match (&self.found, self.file(), &self.link) {
            (Err(unusable), ..) => return vec![unusable.clone()],
            (_, Some(file), _) => file,
            (_, None, Some(link)) => {
                let evidence =
                    format!("{shown} links to {}, which is missing", link.target.display());
                let cure = "restore the target, or remove the link";
                return vec![Finding::new(Code::DanglingLink, evidence, cure)];
            }
            (_, None, None) => {
                return vec![Finding::new(
                    Code::FileMissing,
                    format!("{shown} is missing"),
                    create,
                )];
            }
        };
        let mut findings = checkup::of_text(&file.bytes, &self.rules);
        findings.extend(self.lacks_node_ip());
        let is_system_file = self.settings.is_system_file() && !self.is_link();
        findings.extend(checkup::of_access(&file.access, is_system_file));
        if file.is_immutable() {
            findings.push(writer::immutable(path));
        }
        if self.is_link() {
            findings.extend(self.link_left_alone().filter(|_| !self.is_in_order()));
        } else if file.is_mount_point(path) {
            let evidence = format!("{shown} is a mount point, so it cannot be replaced atomically");
            findings.push(Finding::new(Code::MountPoint, evidence, "unmount it, if you can"));
        }
        findings
    }

    pub fn link_left_alone(&self) -> Option<Finding> {
        let (path, target) =
            (self.settings.resolv_conf.display(), self.link.as_ref()?.target.display());
        let evidence = format!("{path} is a link to {target}, and we never write through a link");
        let cure = match self.settings.mode {
            Mode::Repair => "set `mode = \"auto\"`, or point `resolv_conf` at the target",
            _ => "let the daemon stand in for it, or point `resolv_conf` at the target",
        };
        Some(Finding::new(Code::LinkLeftAlone, evidence, cure))
    }
}

pub fn claim_beaten(config: &resolvkeep_core::nm_config::NmConfig) -> Finding {
    let effect = "NetworkManager keeps writing the file, so we can only repair it";
    match config.beats_drop_in(Path::new(nm::drop_in::PATH)) {
        Some(setting) => {
            let (file, value) = (setting.file.display(), &setting.value);
            let evidence = format!("rc-manager={value} in {file} beats our claim: {effect}");
            Finding::new(Code::ClaimFailed, evidence, format!("remove that line from {file}"))
        }
        None => {
            let cure = "look for a config error in NetworkManager's log, then reload resolvkeep";
            Finding::new(Code::ClaimFailed, format!("our claim did not take: {effect}"), cure)
        }
    }
}
