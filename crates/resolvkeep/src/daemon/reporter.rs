//! Telling the log and systemd what has changed, and nothing else.

use resolvkeep_core::{
    checkup,
    escape::escape_path,
    finding::{Code, Finding},
    role::Role,
    status::{Process, Snapshot},
    text::Rules,
};
use sd_notify::NotifyState;

use super::repairer::Write;
use crate::{
    host::{process, wake::Causes},
    log::{self, id},
    survey::Survey,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Reporter {
    process: Process,
    writes: u64,
    repairs: u64,
    announced_role: Option<Role>,
    status_line: String,
    warnings: Vec<Finding>,
    text_warnings: Vec<Finding>,
    examined: Option<(u32, Rules)>,
}

impl Default for Reporter {
    fn default() -> Self {
        let pid = std::process::id();
        Self {
            process: process::identify(pid).unwrap_or(Process { pid, started: 0 }),
            writes: 0,
            repairs: 0,
            announced_role: None,
            status_line: String::new(),
            warnings: Vec::new(),
            text_warnings: Vec::new(),
            examined: None,
        }
    }
}

impl Reporter {
    pub fn wrote(&mut self, survey: &Survey, write: &Write, causes: Causes) {
        self.writes += 1;
        self.repairs += u64::from(write.is_repair);
        if !write.in_a_fight {
            log::wrote(
                &survey.settings.resolv_conf,
                causes,
                survey.text(),
                &write.text,
            );
        }
    }

    pub fn snapshot(
        &self,
        survey: &Survey,
        (role, reason): (Role, &str),
        warnings: Vec<Finding>,
    ) -> Snapshot {
        Snapshot {
            version: VERSION.into(),
            process: self.process,
            resolv_conf: survey.settings.resolv_conf.clone(),
            settings: survey.settings.to_toml(),
            role,
            reason: reason.into(),
            writes: self.writes,
            repairs: self.repairs,
            warnings,
        }
    }

    /// The first call also tells systemd that we are ready.
    pub fn announce(&mut self, snapshot: &Snapshot) {
        let Snapshot { role, reason, .. } = snapshot;
        let codes = snapshot
            .warnings
            .iter()
            .map(|warning| format!("; {}", warning.code.name()));
        let status_line = format!("{role}: {reason}{}", codes.collect::<String>());
        if status_line != self.status_line {
            let _ = sd_notify::notify(&[NotifyState::Status(&status_line), NotifyState::Ready]);
            self.status_line = status_line;
        }
        match self.announced_role.replace(*role) {
            None => tracing::info!(
                message_id = id::STARTED,
                version = VERSION,
                role = %role,
                "resolvkeep {VERSION} started on {}, in the role {role}: {reason}",
                escape_path(&snapshot.resolv_conf),
            ),
            Some(before) if before != *role => {
                tracing::info!(message_id = id::ROLE, role = %role, "the role is now {role}: {reason}");
            }
            Some(_) => {}
        }
    }

    /// Logs each warning when it begins. `text` is the file's, unless a writer is still at it.
    pub fn warn(&mut self, snapshot: &Snapshot, text: Option<&[u8]>, rules: &Rules) {
        log_new(&mut self.warnings, snapshot.warnings.clone());
        let in_a_fight = snapshot
            .warnings
            .iter()
            .any(|warning| warning.code == Code::Fight);
        if let Some(text) = text.filter(|_| !in_a_fight) {
            // Most passes find the same text, which may be long.
            let examined = Some((crc32fast::hash(text), rules.clone()));
            if std::mem::replace(&mut self.examined, examined) == self.examined {
                return;
            }
            let mut findings = checkup::of_text(text, rules);
            // Every boot begins without an upstream.
            findings.retain(|finding| !finding.is_failure() && finding.code != Code::NoUpstream);
            log_new(&mut self.text_warnings, findings);
        }
    }
}

fn log_new(logged: &mut Vec<Finding>, current: Vec<Finding>) {
    current
        .iter()
        .filter(|finding| !logged.contains(finding))
        .for_each(log::warning);
    *logged = current;
}
