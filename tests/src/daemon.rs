//! `resolvkeep run`, as a scenario sees it.

use std::ops::{Deref, DerefMut};

use serde_json::Value;

use crate::{Process, eventually, file, process::Signal, run};

const STARTED: &str = " started on ";

pub struct Daemon(Process);

impl Daemon {
    pub fn start() -> Self {
        let mut process = Process::start("resolvkeep run");
        eventually("the daemon has started", || {
            let (ended, log) = (process.exit_status(), process.log());
            let has_started = log.contains(STARTED);
            if let Some(status) = ended.filter(|_| !has_started) {
                panic!("the daemon ended as it started, with {status}. {log}");
            }
            has_started
        });
        Self(process)
    }

    pub fn start_as(command_line: &str) -> Self {
        let daemon = Self(Process::start(command_line));
        daemon.logs(STARTED);
        daemon
    }

    /// Starts it, and waits until NetworkManager has accepted its claim.
    pub fn claiming() -> Self {
        let daemon = Self::start();
        daemon.takes_role("claimed");
        crate::sh("resolvkeep wait --timeout 30");
        daemon
    }

    pub fn status(&self) -> Value {
        run("resolvkeep status --format json").json()
    }

    #[track_caller]
    pub fn takes_role(&self, role: &str) {
        eventually(&format!("the role is {role}"), || {
            self.status()["role"] == role
        });
    }

    pub fn warning(&self, code: &str) -> Option<String> {
        let status = self.status();
        let warning = status["warnings"]
            .as_array()?
            .iter()
            .find(|warning| warning["code"] == code)?;
        Some(format!(
            "{}. {}",
            warning["message"].as_str()?,
            warning["cure"].as_str()?
        ))
    }

    /// Waits for a warning in both the status and the log, and gives its message and cure.
    #[track_caller]
    pub fn warns(&self, code: &str) -> String {
        self.shows(code);
        self.logs(&format!(": {code}: "));
        self.warning(code).unwrap_or_default()
    }

    /// [`Self::warns`], for a finding that the log has only once it has lasted.
    #[track_caller]
    pub fn shows(&self, code: &str) -> String {
        eventually(&format!("the status warns of {code}"), || {
            self.warning(code).is_some()
        });
        self.warning(code).unwrap_or_default()
    }

    #[track_caller]
    pub fn stops_warning(&self, code: &str) {
        eventually(&format!("a live daemon ends the warning {code}"), || {
            let status = self.status();
            let warnings = status["warnings"].as_array().unwrap();
            status["running"] == true && !warnings.iter().any(|warning| warning["code"] == code)
        });
    }

    #[track_caller]
    pub fn has_no_finding(&self) {
        eventually("the status has no finding", || {
            self.status()["warnings"] == serde_json::json!([])
        });
    }

    /// Also ends any fight, so that a scenario can rewrite the file faster than a peace allows.
    #[track_caller]
    pub fn reload_with(&self, config: &str) {
        file::put("/etc/resolvkeep/config.toml", config);
        self.signal(Signal::SIGHUP);
    }

    #[track_caller]
    pub fn stop(mut self) {
        assert_eq!(self.end_with(Signal::SIGTERM), Some(0));
    }

    pub fn crash(mut self) {
        self.end_with(Signal::SIGKILL);
    }
}

impl Deref for Daemon {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.0
    }
}

impl DerefMut for Daemon {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.0
    }
}
