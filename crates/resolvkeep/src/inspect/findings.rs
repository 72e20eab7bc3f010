//! What a survey shows to be amiss. `check`, `status`, `wait` and `doctor` all ask here.

use std::io;

use resolvkeep_core::{
    checkup,
    escape::escape_path,
    finding::{Code, Cure, Finding},
    observed::{DropIn, LinkEnd},
    remedy::Remedy,
    settings::Mode,
    status::Snapshot,
};
use resolvkeep_host::file::writer;
use resolvkeep_keeper::{claim, link, reloads};

use super::{Survey, look::shown};

impl Survey<'_> {
    /// What is amiss with the file and with the daemon, each thing once.
    pub fn findings_with(&self, daemon: Option<&Snapshot>) -> Vec<Finding> {
        let mut findings = self.findings();
        for finding in self.daemon_findings(daemon) {
            // Only the daemon knows whether a fault has cost it a write, so its severity counts.
            let is_same =
                |told: &&mut Finding| told.code == finding.code && told.message == finding.message;
            match findings.iter_mut().find(is_same) {
                Some(told) => *told = finding,
                None => findings.push(finding),
            }
        }
        findings
    }

    /// The daemon's own warnings, or what follows from there being no daemon.
    pub fn daemon_findings(&self, daemon: Option<&Snapshot>) -> Vec<Finding> {
        self.settings
            .without_ignored(self.all_daemon_findings(daemon))
    }

    fn all_daemon_findings(&self, daemon: Option<&Snapshot>) -> Vec<Finding> {
        if let Some(daemon) = daemon {
            // resolved's state has just been read afresh, and the daemon's may be a moment older.
            let is_news = |warning: &Finding| {
                let afresh = self.findings();
                let is_told = afresh.iter().any(|told| told.message == warning.message);
                !is_told && !self.is_in_order()
            };
            let is_current = |warning: &&Finding| {
                warning.code != Code::ResolvedNotConfigured || is_news(warning)
            };
            return daemon.warnings.iter().filter(is_current).cloned().collect();
        }
        if let Some(unheard) = self.unheard_daemon() {
            return vec![unheard.why];
        }
        let nm = self.observation.nm();
        let evidence = if nm.drop_in == DropIn::Missing {
            "no daemon keeps the file, so the next writer's order will stay"
        } else {
            "no daemon keeps the file, and we have told NetworkManager to stop writing it, so nobody updates it"
        };
        let start = "run `systemctl start resolvkeep`, or `resolvkeep install`";
        let mut findings = vec![Finding::new(Code::DaemonNotRunning, evidence, start)];
        let would_claim = self.settings.mode != Mode::Repair
            && nm.config.opt_out().is_none()
            && !self.belongs_to_resolved();
        if would_claim && claim::would_lose(&nm.config) {
            findings.push(claim::claim_beaten(&nm.config));
        }
        findings
    }

    /// What is amiss with the file, or with resolved. All is right when none is a failure.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = if self.belongs_to_resolved() {
            Vec::new()
        } else {
            self.file_findings()
        };
        findings.extend(self.link().and_then(link::unread_target));
        findings.extend_from_slice(&self.observation.surroundings.skipped);
        // The daemon cannot tell us of this: its status is in /run too.
        let nm = self.observation.nm();
        if nm.run_is_full && nm.drop_in.is_in_place() {
            findings.push(reloads::run_is_full());
        }
        findings.extend(self.node_address.finding_if_missing(self.settings));
        if let Some(resolved) = &self.resolved {
            findings.extend(resolved.findings(&self.observation.surroundings.resolved));
        }
        self.settings.without_ignored(findings)
    }

    fn file_findings(&self) -> Vec<Finding> {
        let target = self.handles.target();
        let path = target.unwrap_or(&self.settings.resolv_conf);
        let Some(file) = self.handles.file() else {
            return vec![self.why_there_is_no_file()];
        };
        let is_symlink = self.observation.is_symlink();
        let mut findings = checkup::of_text(&file.bytes, &self.rules);
        // The pin may be NetworkManager's own cache, which has the upstreams.
        if !self.lookups().forwarders().is_empty() {
            findings.retain(|finding| finding.code != Code::NoUpstream);
        }
        let is_system_file = self.settings.is_system_file() && !is_symlink && target.is_none();
        let wanted = writer::wanted_access(&file.access, is_system_file);
        findings.extend(checkup::of_access(&file.access, &wanted));
        if file.is_immutable() {
            findings.push(writer::immutable(path));
        }
        if is_symlink && !self.is_in_order() {
            findings.extend(self.link_left_alone());
        }
        if self.is_read_only_mount() {
            let path = escape_path(path);
            let evidence = format!("{path} is a read-only mount, so nobody can change it");
            findings.push(Finding::new(
                Code::MountPoint,
                evidence,
                Remedy::Unmount { path },
            ));
        } else if !is_symlink && file.is_mount_point(path) {
            let evidence = format!(
                "{} is a mount point, so it cannot be replaced atomically",
                path.display()
            );
            findings.push(Finding::new(
                Code::MountPoint,
                evidence,
                "unmount it, if you can",
            ));
        }
        findings
    }

    fn why_there_is_no_file(&self) -> Finding {
        let path = &self.settings.resolv_conf;
        let name = path.display();
        match (&self.observation.file, self.link()) {
            (Err(unusable), _) => unusable.clone(),
            (_, Some(link)) if matches!(link.end, LinkEnd::Unread(_)) => writer::unusable(
                path,
                &io::Error::other("we do not read the symlink's target"),
            ),
            (_, Some(link)) => {
                let evidence = format!(
                    "{name} is a symlink to {}, which is missing",
                    shown(&link.target)
                );
                Finding::new(
                    Code::FileUnusable,
                    evidence,
                    "restore the target, or remove the symlink",
                )
            }
            (_, None) => Finding::new(
                Code::RepairPending,
                format!("{name} is missing"),
                Cure::Repair,
            ),
        }
    }

    /// `None` unless the file is a real link.
    pub fn link_left_alone(&self) -> Option<Finding> {
        let link = self.link().filter(|_| self.observation.is_symlink())?;
        Some(link::left_alone(self.settings, link))
    }
}
