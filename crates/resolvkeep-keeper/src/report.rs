//! Telling the log and systemd what has changed, and nothing else.

use std::time::Instant;

use resolvkeep_core::{
    checkup,
    finding::{Code, Finding},
    observed::{Cause, Causes},
    role::Role,
    settings::Settings,
    status::{Process, Snapshot},
    text::Rules,
};

use crate::{Action, Event, warnings::Warnings};

/// What the files show of why we had to write, since the file was last right.
#[derive(Clone, Copy, Debug)]
pub struct WriteEvidence {
    /// Someone else has written, replaced or removed it, or changed who may use it.
    pub file_was_changed: bool,
    /// We took the new text from NetworkManager's runtime file.
    pub text_is_networkmanagers: bool,
}

#[derive(Debug)]
enum Readiness {
    Starting,
    Ready { role: Role, status_line: String },
}

#[derive(Debug)]
pub struct Report {
    process: Process,
    readiness: Readiness,
    writes: u64,
    repairs: u64,
    /// What has happened since the file was last right. The log gives it as the cause of a write.
    causes: Causes,
    /// Warnings that last until the next reload.
    until_reload: Vec<Finding>,
    must_confirm_reload: bool,
    log: Warnings,
    about_text: Vec<Finding>,
    /// The checksum of the text that we last checked for warnings, and the rules that applied.
    last_checked: Option<(u32, Rules)>,
}

impl Report {
    pub fn new(process: Process) -> Self {
        Self {
            process,
            readiness: Readiness::Starting,
            writes: 0,
            repairs: 0,
            causes: Causes::default(),
            until_reload: Vec::new(),
            must_confirm_reload: false,
            log: Warnings::default(),
            about_text: Vec::new(),
            last_checked: None,
        }
    }

    pub fn observed(&mut self, causes: Causes) {
        self.causes = self.causes.with(causes.without(&[
            Cause::Timer,
            Cause::OwnWrite,
            Cause::State,
            Cause::OwnAddresses,
        ]));
        if causes.has(Cause::LostEvents) {
            self.note_lost_events();
        }
    }

    pub fn reloaded(&mut self, rejection: Option<Finding>) {
        self.until_reload = Vec::from_iter(rejection);
        self.must_confirm_reload = true;
    }

    pub fn confirm_reload(&mut self) -> Option<Action> {
        if !std::mem::take(&mut self.must_confirm_reload) {
            return None;
        }
        let mut warnings = self.until_reload.iter();
        let rejection = warnings.find(|warning| warning.code == Code::ConfigRejected);
        Some(Action::ConfirmReload(rejection.cloned()))
    }

    pub fn warnings(&self) -> &[Finding] {
        &self.until_reload
    }

    /// Events arrive late and in bunches, and our own writes raise them too. So wherever the files
    /// themselves show who has written, they overrule the events.
    pub fn causes_of_write(&self, evidence: Option<WriteEvidence>) -> Causes {
        let mut causes = self.causes;
        if let Some(evidence) = evidence {
            causes = causes.without(&[Cause::File, Cause::NetworkManager]);
            if evidence.file_was_changed {
                causes = causes.with(Cause::File.into());
            }
            if evidence.text_is_networkmanagers {
                causes = causes.with(Cause::NetworkManager.into());
            }
        }
        if !causes.is_empty() {
            causes
        } else if self.causes.has(Cause::NetworkManager) {
            Cause::NetworkManager.into()
        } else {
            Cause::Timer.into()
        }
    }

    pub fn forget_causes(&mut self) {
        self.causes = Causes::default();
    }

    pub fn count_write(&mut self, is_repair: bool) {
        self.writes += 1;
        self.repairs += u64::from(is_repair);
    }

    pub fn snapshot(
        &self,
        settings: &Settings,
        role: Role,
        reason: &str,
        warnings: Vec<Finding>,
    ) -> Snapshot {
        Snapshot {
            version: env!("CARGO_PKG_VERSION").into(),
            process: self.process,
            resolv_conf: settings.resolv_conf.clone(),
            settings: settings.to_toml(),
            role,
            reason: reason.into(),
            writes: self.writes,
            repairs: self.repairs,
            warnings,
            wrong_time: None,
        }
    }

    fn note_lost_events(&mut self) {
        let evidence = "the inotify queue overflowed, so we looked at everything again";
        let cure = "none is needed; a reload clears this warning";
        let finding = Finding::new(Code::EventsLost, evidence, cure);
        if !self.until_reload.contains(&finding) {
            self.until_reload.push(finding);
        }
    }

    /// The first call also says that we are ready.
    pub fn announce(&mut self, snapshot: &Snapshot, reason: &'static str) -> Vec<Action> {
        let role = snapshot.role;
        let mut status_line = format!("{role}: {reason}");
        for warning in &snapshot.warnings {
            status_line += &format!("; {}", warning.code.name());
        }
        let mut actions = Vec::new();
        match &self.readiness {
            Readiness::Starting => actions.extend([
                Action::ShowStatus(status_line.clone()),
                Action::Ready,
                Action::Log(Event::Started { role, reason }),
            ]),
            Readiness::Ready {
                role: old_role,
                status_line: old_line,
            } => {
                if *old_line != status_line {
                    actions.push(Action::ShowStatus(status_line.clone()));
                }
                if *old_role != role {
                    actions.push(Action::Log(Event::RoleChanged { role, reason }));
                }
            }
        }
        self.readiness = Readiness::Ready { role, status_line };
        actions
    }

    /// Logs these and the text's findings as they begin. `no_address` is the finding for a host
    /// that merely has no address to pin, which is expected of one that is still connecting.
    pub fn warn(
        &mut self,
        now: Instant,
        findings: Vec<Finding>,
        no_address: Option<Finding>,
    ) -> Vec<Action> {
        let is_expected = |finding: &Finding| {
            finding.code == Code::UpstreamsHeld || Some(finding) == no_address.as_ref()
        };
        let all = findings.into_iter().chain(self.about_text.iter().cloned());
        let (expected, others) = all.partition(is_expected);
        self.log.update(now, others, expected)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.log.deadline()
    }

    pub fn update_text_findings(&mut self, text: &[u8], rules: &Rules, settings: &Settings) {
        let last_checked = Some((crc32fast::hash(text), rules.clone()));
        if self.last_checked == last_checked {
            return;
        }
        self.last_checked = last_checked;
        self.about_text = settings.without_ignored(checkup::of_text(text, rules));
        // The text alone cannot tell whether a cache on the pin's address has upstreams.
        self.about_text
            .retain(|finding| !finding.is_failure() && finding.code != Code::NoUpstream);
    }
}
