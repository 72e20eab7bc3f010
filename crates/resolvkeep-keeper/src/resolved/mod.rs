//! Keeping systemd-resolved configured, with as few restarts as will do.

use std::{net::IpAddr, time::Instant};

use resolvkeep_core::{
    finding::{Code, Cure, Finding},
    forwarding::{self, ResolvedTransports},
    observed::ResolvedFiles,
    pacing::back_off,
    resolved::{FIND_THE_DROP_IN, Global, ResolvedChange},
    text::Server,
};

use crate::{
    Action,
    timing::{
        FIRST_RESOLVED_RESTART_GAP, LONGEST_RESOLVED_RESTART_GAP, RESOLVED_CHECK_INTERVAL,
        RESOLVED_RESTART_MEMORY, RESOLVED_START_INTERVAL, RESOLVED_START_TIMEOUT, RESTORE_WAIT,
    },
};

#[derive(Debug)]
enum Step {
    /// We do not know yet what it should have, and must not take that for "nothing".
    Undecided,
    Idle,
    AskAt(Instant),
    Asking,
    /// `None` if resolved is not running.
    Answered(Option<Global>),
    /// Someone has removed our drop-in, and may still be at work.
    Restoring {
        at: Instant,
        actual: Option<Global>,
    },
    Writing(Option<Global>),
    /// It is being made to read this text.
    Refreshing(Option<String>),
}

/// What resolved has last been made to read.
#[derive(Debug)]
enum Loaded {
    /// We have not seen the drop-in yet.
    Unknown,
    /// It has worked, or another process wrote it.
    Text(Option<String>),
    /// resolved has until then to come back with it.
    OnTrial {
        text: Option<String>,
        until: Instant,
    },
    /// resolved read it and still differs, so another restart would only begin a loop.
    Ineffective(Option<String>),
}

/// Restarts that brought resolved back to the pin, after it had moved on to another server.
#[derive(Clone, Copy, Debug)]
struct Restarts {
    count: u32,
    last: Instant,
}

/// An answer counts only for the servers that the host had when we asked.
#[derive(Debug)]
enum TransportQuery {
    Due,
    Asked,
    /// `None` if resolved is not running.
    Answered(Option<ResolvedTransports>),
}

#[derive(Debug)]
pub struct Resolved {
    wanted: Option<Global>,
    step: Step,
    loaded: Loaded,
    /// Something has happened since we last asked.
    is_outdated: bool,
    interfaces_have_servers: bool,
    /// resolved's files appear a moment before it is on the bus.
    absent_until: Option<Instant>,
    /// It was not on the bus at our last refresh, which may then have done nothing. Early in a boot
    /// it can have read its config, and have yet to join the bus.
    may_have_missed_refresh: bool,
    restarts: Option<Restarts>,
    /// The host's servers, without any held ones. `None` where lookups do not go to resolved.
    upstreams: Option<Vec<Server>>,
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
            absent_until: None,
            may_have_missed_refresh: false,
            restarts: None,
            upstreams: None,
            transports: TransportQuery::Due,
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

    /// It has to be asked how it reaches these servers, even if we have no settings for it.
    pub fn ask_about(&mut self, upstreams: Option<&[Server]>) {
        if upstreams != self.upstreams.as_deref() {
            self.upstreams = upstreams.map(<[Server]>::to_vec);
            self.transports = TransportQuery::Due;
            self.is_outdated = true;
        }
    }

    pub fn transports(&self) -> forwarding::Resolved<'_> {
        match &self.transports {
            _ if self.upstreams.is_none() => forwarding::Resolved::NotInUse,
            TransportQuery::Due | TransportQuery::Asked => forwarding::Resolved::Awaited,
            TransportQuery::Answered(None) => forwarding::Resolved::Silent,
            TransportQuery::Answered(Some(answer)) => forwarding::Resolved::Says(answer),
        }
    }

    pub fn invalidate(&mut self) {
        self.is_outdated = true;
    }

    pub fn forget_restarts(&mut self) {
        self.restarts = None;
    }

    /// Returns true if resolved has read a text of ours, or may have.
    pub fn has_our_settings(&self, files: &ResolvedFiles) -> bool {
        files.drop_in.is_some() || files.is_withdrawn || self.loaded_text().is_some()
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.step, Step::Undecided | Step::Idle | Step::AskAt(_))
    }

    pub fn next_action(&mut self, now: Instant, files: &ResolvedFiles) -> Option<Action> {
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
        if self.wanted.is_none() && self.upstreams.is_none() {
            // Taking our settings out needs no answer.
            return self.reconcile(now, files, None);
        }
        if let TransportQuery::Due = self.transports {
            self.transports = TransportQuery::Asked;
        }
        self.step = Step::Asking;
        Some(Action::AskResolved)
    }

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
        if text.as_ref() != self.loaded_text() || self.would_restart_help(now, actual.as_ref()) {
            self.may_have_missed_refresh = actual.is_none();
            self.step = Step::Refreshing(text);
            return Some(Action::RefreshResolved);
        }
        if files.is_withdrawn {
            self.step = Step::Writing(actual);
            return Some(Action::ChangeResolvedDropIn(ResolvedChange::Forget));
        }
        self.conclude(now, actual.as_ref());
        None
    }

    /// It never leaves resolved with only the pins to ask.
    fn drop_in_text(&self, files: &ResolvedFiles) -> Option<String> {
        let wanted = self.wanted.as_ref()?;
        let has_others = self.interfaces_have_servers || !files.admins_servers.is_empty();
        Some(wanted.drop_in(if has_others {
            &files.admins_servers
        } else {
            &wanted.files_upstreams
        }))
    }

    fn would_restart_help(&mut self, now: Instant, actual: Option<&Global>) -> bool {
        let (Some(wanted), Some(actual)) = (&self.wanted, actual) else {
            return false;
        };
        if wanted.is_met_by(actual) {
            return false;
        }
        if self.strayed_to(actual).is_none() {
            return matches!(self.loaded, Loaded::Text(_)) || self.may_have_missed_refresh;
        }
        // Straying is no fault of the text, so a restart helps each time, if not for long.
        let recent = self
            .restarts
            .filter(|restarts| now - restarts.last < RESOLVED_RESTART_MEMORY);
        let count = recent.map_or(0, |restarts| restarts.count);
        let gap = back_off(
            FIRST_RESOLVED_RESTART_GAP,
            LONGEST_RESOLVED_RESTART_GAP,
            count,
        );
        if recent.is_some_and(|restarts| now < restarts.last + gap) {
            return false;
        }
        self.restarts = Some(Restarts {
            count: count.saturating_add(1),
            last: now,
        });
        true
    }

    fn strayed_to(&self, actual: &Global) -> Option<IpAddr> {
        let pins = &self.wanted.as_ref()?.servers;
        actual.stuck_on.filter(|server| !pins.contains(server))
    }

    /// Nothing is left to do but to say how things stand, and when to look again.
    fn conclude(&mut self, now: Instant, actual: Option<&Global>) {
        let text = self.loaded_text().cloned();
        let Some(wanted) = &self.wanted else {
            self.loaded = Loaded::Text(text);
            self.step = Step::Idle;
            self.warnings.clear();
            return;
        };
        let is_met = actual.is_some_and(|actual| wanted.is_met_by(actual));
        let starts_until = match (&self.loaded, actual) {
            _ if is_met => None,
            (Loaded::OnTrial { until, .. }, _) => Some(*until),
            (_, None) => Some(
                *self
                    .absent_until
                    .get_or_insert(now + RESOLVED_START_TIMEOUT),
            ),
            (_, Some(_)) => None,
        };
        if starts_until.is_some_and(|until| now < until) {
            self.step = Step::AskAt(now + RESOLVED_START_INTERVAL);
            return;
        }
        self.absent_until = None;
        self.warnings = wanted.findings(actual);
        for warning in &mut self.warnings {
            // We are the daemon, so starting one cures nothing.
            if warning.cure == Cure::Repair {
                warning.cure = FIND_THE_DROP_IN.into();
            }
        }
        self.warnings.extend(self.straying_warning(actual));
        // It can get stuck only on a server behind the pins.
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
        self.restarts?;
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
        if !matches!(self.transports, TransportQuery::Due) {
            let transports = actual.as_ref().map(|actual| actual.transports.clone());
            self.transports = TransportQuery::Answered(transports);
        }
        self.step = Step::Answered(actual);
    }

    pub fn drop_in_changed(&mut self, now: Instant, outcome: Result<(), String>) {
        match (outcome, &self.step) {
            (Ok(()), Step::Writing(actual)) => {
                self.step = Step::Answered(actual.clone());
                // It may have started while the drop-in was gone.
                self.loaded = Loaded::Text(self.loaded_text().cloned());
            }
            (Ok(()), _) => {}
            (Err(why), _) => self.fail(now, &why),
        }
    }

    pub fn refreshed(&mut self, now: Instant, outcome: Result<(), String>) {
        match (outcome, &self.step) {
            (Ok(()), Step::Refreshing(None)) => {
                self.loaded = Loaded::Text(None);
                self.step = Step::Answered(None);
            }
            (Ok(()), Step::Refreshing(text)) => {
                self.loaded = Loaded::OnTrial {
                    text: text.clone(),
                    until: now + RESOLVED_START_TIMEOUT,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_while_we_await_an_answer_is_asked_about() {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        let files = ResolvedFiles::default();
        let asks = |resolved: &mut Resolved| {
            matches!(resolved.next_action(now, &files), Some(Action::AskResolved))
        };
        let mut resolved = Resolved::default();
        resolved.want(None);
        resolved.ask_about(Some(&[]));
        assert!(asks(&mut resolved));
        resolved.invalidate();
        resolved.answered(None);
        assert!(asks(&mut resolved));
        resolved.answered(None);
        assert!(!asks(&mut resolved));
    }

    #[test]
    fn one_that_joins_the_bus_late_with_its_old_config_is_restarted_once() {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        let with_pin = |pin: [u8; 4]| Global::wanted(&[pin.into()], &[], &[], || None);
        let (wanted, old) = (with_pin([127, 0, 0, 1]), with_pin([192, 0, 2, 1]));
        let mut resolved = Resolved::default();
        resolved.want(Some(wanted.clone()));
        resolved.loaded = Loaded::Text(None);
        let files = ResolvedFiles {
            drop_in: Some(wanted.drop_in(&[])),
            ..ResolvedFiles::default()
        };
        for (answer, is_refreshed) in [(None, true), (Some(old.clone()), true), (Some(old), false)]
        {
            resolved.answered(answer);
            let action = resolved.next_action(now, &files);
            assert_eq!(
                matches!(action, Some(Action::RefreshResolved)),
                is_refreshed
            );
            resolved.refreshed(now, Ok(()));
        }
    }
}
