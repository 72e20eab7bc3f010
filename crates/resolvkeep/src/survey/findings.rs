//! What a survey shows to be amiss. `check`, `status`, `wait` and `doctor` all ask here.

use std::path::Path;

use resolvkeep_core::{
    checkup,
    escape::excerpt,
    finding::{Code, Finding},
    nm_config::NmConfig,
    settings::Mode,
    status::Snapshot,
};

use super::Survey;
use crate::host::{link::End, nm, writer};

impl Survey<'_> {
    pub fn lacks_node_ip(&self) -> Option<Finding> {
        let is_unpinned = self.settings.pins_node_ip() && self.rules == self.settings.rules(None);
        let evidence = "the node has no address to pin yet";
        let finding = || {
            Finding::new(
                Code::NoNodeIp,
                evidence,
                "see `resolvkeep node-ip --explain`",
            )
        };
        is_unpinned.then(finding)
    }

    /// The daemon's own warnings, or what follows from there being no daemon.
    pub fn daemon_findings(&self, daemon: Option<&Snapshot>) -> Vec<Finding> {
        if let Some(daemon) = daemon {
            // resolved's state has just been read afresh, and the daemon's may be a moment older.
            let is_current =
                |it: &&Finding| it.code != Code::ResolvedNotConfigured || !self.is_in_order();
            return daemon.warnings.iter().filter(is_current).cloned().collect();
        }
        let start = "run `systemctl start resolvkeep`, or `resolvkeep install`";
        let evidence = "no daemon keeps the file, so the next writer's order will stay";
        let mut findings = vec![Finding::new(Code::DaemonNotRunning, evidence, start)];
        if self.nm.drop_in.claim_is_ours() {
            let evidence =
                "our claim keeps NetworkManager off the file, and nobody else updates it";
            let cure = "start the daemon, or run `resolvkeep release`";
            findings.push(Finding::new(Code::ClaimOrphaned, evidence, cure));
        }
        let config = &self.nm.config;
        let would_claim = self.settings.mode != Mode::Repair
            && config.opt_out().is_none()
            && !self.belongs_to_resolved;
        if would_claim && config.beats_drop_in(Path::new(nm::drop_in::PATH)).is_some() {
            findings.push(claim_beaten(config));
        }
        findings
    }

    /// What is amiss with the file, or with resolved. All is right when none is a failure.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = if self.belongs_to_resolved {
            Vec::new()
        } else {
            self.file_findings()
        };
        findings.extend(self.private_target());
        findings.extend(self.skipped.findings.iter().cloned());
        findings.extend(self.lacks_node_ip());
        findings.extend(
            self.resolved_answer
                .iter()
                .flat_map(|(wanted, actual)| wanted.findings(actual.as_ref())),
        );
        findings
    }

    fn file_findings(&self) -> Vec<Finding> {
        let path = &self.settings.resolv_conf;
        let name = path.display();
        let create = "start the daemon, or run `resolvkeep apply`";
        let file = match (&self.found, self.file(), &self.link) {
            (Err(unusable), ..) => return vec![unusable.clone()],
            (_, Some(file), _) => file,
            (_, None, Some(_)) if self.private_target().is_some() => {
                let denied = std::io::Error::other("not everyone can read what it links to");
                return vec![writer::unusable(path, &denied)];
            }
            (_, None, Some(link)) => {
                let evidence = format!("{name} links to {}, which is missing", shown(&link.target));
                let cure = "restore the target, or remove the link";
                return vec![Finding::new(Code::DanglingLink, evidence, cure)];
            }
            (_, None, None) => {
                return vec![Finding::new(
                    Code::FileMissing,
                    format!("{name} is missing"),
                    create,
                )];
            }
        };
        let mut findings = checkup::of_text(&file.bytes, &self.rules);
        let is_system_file = self.settings.is_system_file() && !self.is_link();
        findings.extend(checkup::of_access(&file.access, is_system_file));
        if file.is_immutable() {
            findings.push(writer::immutable(path));
        }
        if self.is_link() {
            findings.extend(self.link_left_alone().filter(|_| !self.is_in_order()));
        } else if file.is_mount_point(path) {
            let evidence = format!("{name} is a mount point, so it cannot be replaced atomically");
            findings.push(Finding::new(
                Code::MountPoint,
                evidence,
                "unmount it, if you can",
            ));
        }
        findings
    }

    pub fn private_target(&self) -> Option<Finding> {
        let link = self.link.as_ref().filter(|_| !self.belongs_to_resolved)?;
        let End::Private(part) = &link.end else {
            return None;
        };
        let (target, part) = (shown(&link.target), shown(part));
        let evidence = format!(
            "the link to {target} leads by {part}, which is not open to every user, \
             so we do not read it"
        );
        let cure = "link to a file that everyone can read, in directories that everyone can enter";
        Some(Finding::new(Code::PrivateTarget, evidence, cure))
    }

    pub fn link_left_alone(&self) -> Option<Finding> {
        let (path, target) = (
            self.settings.resolv_conf.display(),
            shown(&self.link.as_ref()?.target),
        );
        let evidence = format!("{path} is a link to {target}, and we never write through a link");
        let cure = match self.settings.mode {
            Mode::Repair => "set `mode = \"auto\"`, or point `resolv_conf` at the target",
            _ => "let the daemon stand in for it, or point `resolv_conf` at the target",
        };
        Some(Finding::new(Code::LinkLeftAlone, evidence, cure))
    }
}

pub fn claim_beaten(config: &NmConfig) -> Finding {
    let effect = "NetworkManager keeps writing the file, so we can only repair it";
    match config.beats_drop_in(Path::new(nm::drop_in::PATH)) {
        Some(setting) => {
            let (file, value) = (setting.file.display(), &setting.value);
            let evidence = format!("rc-manager={value} in {file} beats our claim: {effect}");
            Finding::new(
                Code::ClaimFailed,
                evidence,
                format!("remove that line from {file}"),
            )
        }
        None => {
            let cure = "look for a config error in NetworkManager's log, then reload resolvkeep";
            Finding::new(
                Code::ClaimFailed,
                format!("our claim did not take: {effect}"),
                cure,
            )
        }
    }
}

/// Whoever controls a link's target chooses its length too.
fn shown(path: &Path) -> String {
    excerpt(path.as_os_str().as_encoded_bytes())
}
