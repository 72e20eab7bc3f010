//! Keeping systemd-resolved configured, with as few restarts as will do.

mod restarts;
#[cfg(test)]
mod tests;
mod transports;

use std::{net::IpAddr, time::Instant};

use resolvkeep_core::{
    finding::{Code, Cure, Finding},
    forwarding,
    observed::ResolvedFiles,
    resolved::{FIND_THE_DROP_IN, Global, ResolvedChange},
    text::Server,
};

use self::{restarts::Restarts, transports::TransportQuery};
use crate::{
    Action,
    timing::{
        RESOLVED_CHECK_INTERVAL, RESOLVED_START_INTERVAL, RESOLVED_START_TIMEOUT, RESTORE_WAIT,
    },
};

#[derive(Debug)]
enum Step {
    /// We do not know yet which settings resolved should have, so we must not remove any.
    Undecided,
    Idle,
    AskAt(Instant),
    Asking,
    /// `None` if resolved is not running.
    Answered(Option<Global>),
    /// Someone has removed our drop-in. We wait before we put it back, in case of an `rm -r`.
    Restoring {
        at: Instant,
        actual: Option<Global>,
    },
    Writing(Option<Global>),
    /// resolved is being reloaded or restarted, to read this text of the drop-in.
    Refreshing {
        text: Option<String>,
        is_on_the_bus: bool,
    },
}

/// What resolved has last been made to read.
#[derive(Debug)]
enum Loaded {
    /// We have not seen the drop-in yet.
    Unknown,
    /// This text has had its effect, or an earlier process wrote it. `None` is no drop-in.
    Text(Option<String>),
    /// resolved has until then to come back on the bus with these settings.
    OnTrial {
        text: Option<String>,
        until: Instant,
        /// If it was not, the refresh may have done nothing: early in a boot, resolved can have read
        /// its config and have yet to join the bus.
        was_on_the_bus: bool,
    },
    /// resolved read it and still differs, so another restart would only begin a loop.
    Ineffective(Option<String>),
}

#[derive(Debug)]
pub struct Resolved {
    wanted: Option<Global>,
    step: Step,
    loaded: Loaded,
    /// Something has happened since we last asked.
    is_outdated: bool,
    interfaces_have_servers: bool,
    /// How long we wait before we warn that resolved is absent. Its files appear before it is on the bus.
    start_deadline_while_absent: Option<Instant>,
    restarts: Restarts,
    transports: TransportQuery,
    warnings: Vec<Finding>,
}

impl Default for Resolved {
    fn default() -> Self {
        Self {
            wanted: None,
            step: Step::Undecided,
            loaded: Loaded::Unknown,
            is_outdated: true,
            interfaces_have_servers: true,
            start_deadline_while_absent: None,
            restarts: Restarts::default(),
            transports: TransportQuery::default(),
            warnings: Vec::new(),
        }
    }
}

impl Resolved {
    /// `None` takes our settings out of resolved.
    pub fn want(&mut self, wanted: Option<Global>) {
        if let Step::Undecided = self.step {
            self.step = Step::Idle;
        }
        if wanted != self.wanted {
            self.wanted = wanted;
            self.is_outdated = true;
        }
    }

    /// Has resolved asked how it reaches these servers, even if we have no settings for it.
    pub fn ask_about(&mut self, upstreams: Option<&[Server]>) {
        if upstreams != self.transports.servers() {
            self.transports = TransportQuery::about(upstreams);
            self.is_outdated = true;
        }
    }

    pub fn transports(&self) -> forwarding::Resolved<'_> {
        self.transports.result()
    }

    pub fn invalidate(&mut self) {
        self.is_outdated = true;
    }

    pub fn forget_restarts(&mut self) {
        self.restarts = Restarts::default();
    }

    /// Returns true if resolved has read a text of ours, or may have.
    pub fn has_our_settings(&self, files: &ResolvedFiles) -> bool {
        files.drop_in.is_some() || files.is_withdrawn || self.loaded_text().is_some()
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.step, Step::Undecided | Step::Idle | Step::AskAt(_))
    }

    pub fn advance(&mut self, now: Instant, files: &ResolvedFiles) -> Option<Action> {
        if let Loaded::Unknown = self.loaded {
            let withdrawn_text = if files.is_withdrawn {
                Some(String::new())
            } else {
                None
            };
            self.loaded = Loaded::Text(files.drop_in.clone().or(withdrawn_text));
        }
        let action = match &self.step {
            Step::Answered(actual) => self.reconcile(now, files, actual.clone()),
            Step::Restoring { at, actual } if *at <= now => {
                self.reconcile(now, files, actual.clone())
            }
            _ => None,
        };
        // The answer that we have just acted on may be older than the last change.
        match self.step {
            Step::Idle | Step::AskAt(_) if action.is_none() => self.ask_if_due(now, files),
            _ => action,
        }
    }

    fn ask_if_due(&mut self, now: Instant, files: &ResolvedFiles) -> Option<Action> {
        if !self.is_outdated && self.deadline().is_none_or(|moment| now < moment) {
            return None;
        }
        self.is_outdated = false;
        if self.wanted.is_none() && self.transports.servers().is_none() {
            // Taking our settings out needs no answer.
            return self.reconcile(now, files, None);
        }
        self.transports.asked();
        self.step = Step::Asking;
        Some(Action::AskResolved)
    }

    /// The next step that brings the drop-in, and then resolved itself, to what we want.
    fn reconcile(
        &mut self,
        now: Instant,
        files: &ResolvedFiles,
        actual: Option<Global>,
    ) -> Option<Action> {
        let text = self.drop_in_text(files);
        if files.drop_in != text {
            let was_removed = files.drop_in.is_none() && self.loaded_text().is_some();
            if was_removed && !matches!(self.step, Step::Restoring { .. }) {
                self.step = Step::Restoring {
                    at: now + RESTORE_WAIT,
                    actual,
                };
                return None;
            }
            self.step = Step::Writing(actual);
            let change = text.map_or(ResolvedChange::Withdraw, ResolvedChange::Write);
            return Some(Action::ChangeResolvedDropIn(change));
        }
        if text.as_ref() != self.loaded_text() {
            return Some(self.refresh(text, actual.is_some()));
        }
        if let Some(actual) = &actual
            && self.would_restart_help(now, actual)
        {
            if self.strayed_to(actual).is_some() {
                self.restarts.record(now);
            }
            return Some(self.refresh(text, true));
        }
        if files.is_withdrawn {
            self.step = Step::Writing(actual);
            return Some(Action::ChangeResolvedDropIn(ResolvedChange::Forget));
        }
        self.report_and_schedule(now, actual.as_ref());
        None
    }

    /// If resolved has no other servers, the file's upstreams follow the pins, so that it never has
    /// only the pins to ask.
    fn drop_in_text(&self, files: &ResolvedFiles) -> Option<String> {
        let wanted = self.wanted.as_ref()?;
        let has_others = self.interfaces_have_servers || !files.admins_servers.is_empty();
        Some(wanted.drop_in(if has_others {
            &files.admins_servers
        } else {
            &wanted.files_upstreams
        }))
    }

    fn refresh(&mut self, text: Option<String>, is_on_the_bus: bool) -> Action {
        self.step = Step::Refreshing {
            text,
            is_on_the_bus,
        };
        Action::RefreshResolved
    }

    /// For a resolved that has already been made to read the drop-in.
    fn would_restart_help(&self, now: Instant, actual: &Global) -> bool {
        if self
            .wanted
            .as_ref()
            .is_none_or(|wanted| wanted.is_met_by(actual))
        {
            return false;
        }
        if self.strayed_to(actual).is_some() {
            // A restart always brings it back to the first server, if not for long.
            return self.restarts.allows_another(now);
        }
        match self.loaded {
            Loaded::Text(_) => true,
            Loaded::OnTrial { was_on_the_bus, .. } => !was_on_the_bus,
            Loaded::Unknown | Loaded::Ineffective(_) => false,
        }
    }

    /// The server that resolved has moved on to after the pin failed, and now stays with.
    fn strayed_to(&self, actual: &Global) -> Option<IpAddr> {
        let pins = &self.wanted.as_ref()?.servers;
        actual.stuck_on.filter(|server| !pins.contains(server))
    }

    /// Nothing is left to do but to say how things stand, and when to look again.
    fn report_and_schedule(&mut self, now: Instant, actual: Option<&Global>) {
        let text = self.loaded_text().cloned();
        let Some(wanted) = &self.wanted else {
            self.loaded = Loaded::Text(text);
            self.step = Step::Idle;
            self.warnings.clear();
            return;
        };
        let is_met = actual.is_some_and(|actual| wanted.is_met_by(actual));
        let start_deadline = match (&self.loaded, actual) {
            _ if is_met => None,
            (Loaded::OnTrial { until, .. }, _) => Some(*until),
            (_, None) => Some(
                *self
                    .start_deadline_while_absent
                    .get_or_insert(now + RESOLVED_START_TIMEOUT),
            ),
            (_, Some(_)) => None,
        };
        if start_deadline.is_some_and(|until| now < until) {
            self.step = Step::AskAt(now + RESOLVED_START_INTERVAL);
            return;
        }
        self.start_deadline_while_absent = None;
        self.warnings = wanted.findings(actual);
        for warning in &mut self.warnings {
            // We are the daemon, so starting one cures nothing.
            if warning.cure == Cure::Repair {
                warning.cure = FIND_THE_DROP_IN.into();
            }
        }
        self.warnings.extend(self.straying_warning(actual));
        // resolved sends no signal when it strays, so poll it if it has servers besides the pins.
        let can_stray = actual.is_some_and(|actual| actual.servers.len() > wanted.servers.len());
        self.step = if can_stray {
            Step::AskAt(now + RESOLVED_CHECK_INTERVAL)
        } else {
            Step::Idle
        };
        self.loaded = if is_met || actual.is_none() {
            Loaded::Text(text)
        } else {
            Loaded::Ineffective(text)
        };
    }

    fn straying_warning(&self, actual: Option<&Global>) -> Option<Finding> {
        if !self.restarts.has_any() {
            return None;
        }
        let server = self.strayed_to(actual?)?;
        let evidence = format!(
            "systemd-resolved has left the local resolver for {server} again, so we restart it ever more rarely"
        );
        let cure = "something has the local resolver's port and does not answer: mend that, then reload resolvkeep";
        Some(Finding::new(Code::ResolvedStrays, evidence, cure))
    }

    /// Without an answer the drop-in is written all the same, for resolved's next start.
    pub fn answered(&mut self, actual: Option<Global>) {
        if let Some(actual) = &actual {
            self.interfaces_have_servers = actual.links_have_servers;
        }
        self.transports.answered(actual.as_ref());
        self.step = Step::Answered(actual);
    }

    pub fn drop_in_changed(&mut self, now: Instant, outcome: Result<(), String>) {
        match (outcome, &self.step) {
            (Ok(()), Step::Writing(actual)) => {
                self.step = Step::Answered(actual.clone());
                // resolved may have started while the drop-in was gone, so a restart may help again.
                self.loaded = Loaded::Text(self.loaded_text().cloned());
            }
            (Ok(()), _) => {}
            (Err(why), _) => self.fail(now, &why),
        }
    }

    pub fn refreshed(&mut self, now: Instant, outcome: Result<(), String>) {
        match (outcome, &self.step) {
            (Ok(()), Step::Refreshing { text: None, .. }) => {
                self.loaded = Loaded::Text(None);
                self.step = Step::Answered(None);
            }
            (
                Ok(()),
                Step::Refreshing {
                    text,
                    is_on_the_bus,
                },
            ) => {
                self.loaded = Loaded::OnTrial {
                    text: text.clone(),
                    until: now + RESOLVED_START_TIMEOUT,
                    was_on_the_bus: *is_on_the_bus,
                };
                self.step = Step::AskAt(now + RESOLVED_START_INTERVAL);
            }
            (Ok(()), _) => {}
            (Err(why), _) => self.fail(now, &why),
        }
    }

    fn fail(&mut self, now: Instant, why: &str) {
        let evidence = format!("cannot configure systemd-resolved: {why}");
        let cure = "check /run and the system bus, then restart systemd-resolved";
        self.warnings = vec![Finding::new(Code::ResolvedNotConfigured, evidence, cure)];
        self.step = Step::AskAt(now + RESOLVED_CHECK_INTERVAL);
    }

    fn loaded_text(&self) -> Option<&String> {
        match &self.loaded {
            Loaded::Unknown => None,
            Loaded::Text(text) | Loaded::OnTrial { text, .. } | Loaded::Ineffective(text) => {
                text.as_ref()
            }
        }
    }

    pub fn wanted(&self) -> Option<&Global> {
        self.wanted.as_ref()
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.step {
            Step::AskAt(moment) | Step::Restoring { at: moment, .. } => Some(moment),
            _ => None,
        }
    }

    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }
}
