//! Keeping systemd-resolved configured: ask it, make a plan, take one step, and ask again.

mod drop_in;
mod interface;
#[cfg(test)]
mod tests;
mod transports;

use std::time::Instant;

use resolvkeep_core::{
    finding::{Code, Cure, Finding},
    forwarding,
    observed::{OwnAddresses, ResolvedFiles},
    resolved::{
        Answer, DropIn, Network, Plan, Request, ResolvedChange, Routing, SetUpError, not_answering,
    },
    text::Server,
};

use self::{
    drop_in::{Loaded, Next},
    interface::{Interface, PinsReload},
    transports::TransportQuery,
};
use crate::{
    Action, Event,
    timing::{
        RESOLVED_RETRY, RESOLVED_SETTLING_TIME, RESOLVED_START_INTERVAL, RESOLVED_START_TIMEOUT,
    },
};

#[derive(Debug, Default)]
enum Step {
    /// We do not know yet which settings resolved should have, so we must not remove any.
    #[default]
    Undecided,
    Idle,
    AskAt(Instant),
    Asking,
    Answered,
    SettingUp,
    /// We are changing the drop-in, or removing the interface.
    Changing,
    /// resolved is to read this text of the drop-in.
    Restarting(Option<String>),
}

#[derive(Debug, Default)]
pub struct Resolved {
    request: Option<Request>,
    network: Network,
    step: Step,
    /// The latest. `None` if resolved is not running.
    answer: Option<Answer>,
    /// Nothing has happened since we last asked.
    is_current: bool,
    interface: Interface,
    pins_reload: PinsReload,
    loaded: Loaded,
    /// Since when the drop-in should have another text.
    drop_in_differs_since: Option<Instant>,
    /// Its files appear before it is on the bus, so we do not warn at once.
    absent_since: Option<Instant>,
    transports: TransportQuery,
    warnings: Vec<Finding>,
}

impl Resolved {
    /// `None` takes our settings out of resolved.
    pub fn want(&mut self, request: Option<&Request>, own_addresses: &OwnAddresses) {
        if let Step::Undecided = self.step {
            self.step = Step::Idle;
        }
        let network = request.map(|request| Network::of(own_addresses, &request.fixed_pins));
        let network = network.unwrap_or_default();
        if request != self.request.as_ref() || network != self.network {
            (self.request, self.network) = (request.cloned(), network);
            self.invalidate();
        }
    }

    /// Has resolved asked how it reaches these servers, even if we have no settings for it.
    pub fn ask_about(&mut self, upstreams: Option<&[Server]>) {
        if upstreams != self.transports.servers() {
            self.transports = TransportQuery::about(upstreams);
            self.invalidate();
        }
    }

    pub fn transports(&self) -> forwarding::Resolved<'_> {
        self.transports.result()
    }

    /// By its latest answer. `None` also where resolved is not ours to configure.
    pub fn routing(&self) -> Option<Routing> {
        Some(Routing::new(self.request.as_ref()?, self.answer.as_ref()?))
    }

    pub fn invalidate(&mut self) {
        self.is_current = false;
    }

    /// The admin may have removed what kept us from having an interface.
    pub fn forget_refusal(&mut self) {
        if let Interface::Refused = self.interface {
            self.interface = Interface::Untouched;
        }
    }

    /// Returns true if resolved has something of ours, or may have.
    pub fn has_our_settings(&self, files: &ResolvedFiles) -> bool {
        files.has_anything_of_ours() || files.is_withdrawn || self.loaded.text().is_some()
    }

    pub fn is_busy(&self) -> bool {
        !matches!(self.step, Step::Undecided | Step::Idle | Step::AskAt(_))
    }

    pub fn advance(&mut self, now: Instant, files: &ResolvedFiles) -> Option<Action> {
        self.loaded.observed(files);
        let action = match self.step {
            Step::Answered => self.reconcile(now, files),
            _ => None,
        };
        // The answer that we have just acted on may be older than the last change.
        match self.step {
            Step::Idle | Step::AskAt(_) if action.is_none() => self.ask_if_due(now, files),
            _ => action,
        }
    }

    fn ask_if_due(&mut self, now: Instant, files: &ResolvedFiles) -> Option<Action> {
        if self.is_current && self.deadline().is_none_or(|moment| now < moment) {
            return None;
        }
        self.is_current = true;
        if self.request.is_none() && self.transports.servers().is_none() {
            self.answer = None;
            return self.take_all_out(files);
        }
        self.transports.asked();
        self.step = Step::Asking;
        Some(Action::AskResolved)
    }

    fn reconcile(&mut self, now: Instant, files: &ResolvedFiles) -> Option<Action> {
        let Some(request) = &self.request else {
            return self.take_all_out(files);
        };
        let Some(answer) = self.answer.clone() else {
            self.await_its_start(now);
            return None;
        };
        self.absent_since = None;
        let plan = match self.interface {
            Interface::Refused => Plan::without_interface(request, files, &answer, self.network),
            _ => Plan::new(request, files, &answer, self.network),
        };
        let waits = [
            self.pins_reload.holds_until(now, &plan, &answer),
            self.drop_in_waits_until(now, &plan, files),
        ];
        if let Some(moment) = waits.into_iter().flatten().max() {
            self.step = Step::AskAt(moment);
            return None;
        }

        // What resolved is to have comes before what it is to lose, so that no lookup falls between.
        let (text, is_met) = (
            plan.drop_in.as_ref().map(DropIn::text),
            plan.is_drop_in_met_by(&answer),
        );
        let action = if text.is_some() {
            self.tend_drop_in(text, is_met, files)
                .or_else(|| self.tend_interface(now, &plan, &answer, files))
        } else {
            self.tend_interface(now, &plan, &answer, files)
                .or_else(|| self.tend_drop_in(text, is_met, files))
        };
        if action.is_none() {
            self.report_and_schedule(now, &plan, &answer);
        }
        action
    }

    /// This needs no answer.
    fn take_all_out(&mut self, files: &ResolvedFiles) -> Option<Action> {
        let action = self
            .remove_interface(files)
            .or_else(|| self.tend_drop_in(None, true, files));
        if action.is_none() {
            self.step = Step::Idle;
            self.warnings.clear();
        }
        action
    }

    /// A new text costs a restart, so we first see whether the need for it lasts. A link may only
    /// flap, DHCP may be about to bring servers, and someone's `rm -r` may still be at work.
    fn drop_in_waits_until(
        &mut self,
        now: Instant,
        plan: &Plan,
        files: &ResolvedFiles,
    ) -> Option<Instant> {
        let must_settle = plan.drop_in.as_ref().is_some_and(|wanted| {
            files.drop_in != Some(wanted.text())
                && (wanted.has_the_fallback() || self.has_our_settings(files))
        });
        if !must_settle {
            self.drop_in_differs_since = None;
            return None;
        }
        let since = *self.drop_in_differs_since.get_or_insert(now);
        Some(since + RESOLVED_SETTLING_TIME).filter(|&moment| now < moment)
    }

    fn tend_drop_in(
        &mut self,
        text: Option<String>,
        is_met: bool,
        files: &ResolvedFiles,
    ) -> Option<Action> {
        match self.loaded.next(text.as_ref(), is_met, files)? {
            Next::Change(change) => {
                self.step = Step::Changing;
                Some(Action::ChangeResolved(change))
            }
            Next::Restart => {
                self.step = Step::Restarting(text);
                Some(Action::RestartResolved)
            }
        }
    }

    fn tend_interface(
        &mut self,
        now: Instant,
        plan: &Plan,
        answer: &Answer,
        files: &ResolvedFiles,
    ) -> Option<Action> {
        if !plan.is_drop_in_met_by(answer) && self.loaded.is_on_trial(now) {
            // The resolved that has answered is about to end.
            return None;
        }
        let Some(wanted) = &plan.interface else {
            return self.remove_interface(files);
        };
        if !self.interface.needs_setting_up(now, wanted, answer) {
            return None;
        }
        self.step = Step::SettingUp;
        Some(Action::SetUpInterface(wanted.clone()))
    }

    fn remove_interface(&mut self, files: &ResolvedFiles) -> Option<Action> {
        if !matches!(self.interface, Interface::Refused) {
            self.interface = Interface::Untouched;
        }
        if !files.has_our_interface {
            return None;
        }
        self.step = Step::Changing;
        Some(Action::ChangeResolved(ResolvedChange::RemoveInterface))
    }

    /// What it has of ours stays, for its next start.
    fn await_its_start(&mut self, now: Instant) {
        let since = *self.absent_since.get_or_insert(now);
        if now < since + RESOLVED_START_TIMEOUT {
            self.step = Step::AskAt(now + RESOLVED_START_INTERVAL);
        } else {
            self.absent_since = None;
            self.warnings = vec![not_answering()];
            self.step = Step::Idle;
        }
    }

    /// Nothing is left to do but to say how things stand, and when to look again.
    fn report_and_schedule(&mut self, now: Instant, plan: &Plan, answer: &Answer) {
        let is_drop_in_met = plan.is_drop_in_met_by(answer);
        if !is_drop_in_met && self.loaded.is_on_trial(now) {
            self.step = Step::AskAt(now + RESOLVED_START_INTERVAL);
            return;
        }
        self.loaded.conclude(is_drop_in_met);
        self.step = self.interface.retry_at().map_or(Step::Idle, Step::AskAt);
        self.warnings = plan.findings(answer);
        for warning in &mut self.warnings {
            // We are the daemon, so starting one cures nothing.
            if warning.cure == Cure::Repair {
                warning.cure = plan.last_cure(answer);
            }
        }
    }

    pub fn answered(&mut self, answer: Option<Answer>) {
        self.transports.answered(answer.as_ref());
        self.answer = answer;
        self.step = Step::Answered;
    }

    pub fn interface_set_up(
        &mut self,
        now: Instant,
        outcome: Result<(), SetUpError>,
    ) -> Option<Event> {
        self.step = Step::AskAt(now);
        match (outcome, &self.interface) {
            (Ok(()), Interface::OnTrial { settings, .. }) => {
                Some(Event::InterfaceSetUp(settings.clone()))
            }
            (Ok(()), _) => None,
            (Err(SetUpError::Refused(why)), _) => {
                self.interface = Interface::Refused;
                Some(Event::InterfaceRefused(why))
            }
            (Err(SetUpError::Failed(why)), _) => {
                self.fail(now, &why);
                None
            }
        }
    }

    pub fn changed(&mut self, now: Instant, outcome: Result<(), String>) {
        match outcome {
            Ok(()) => {
                self.loaded.file_changed();
                self.step = Step::Answered;
            }
            Err(why) => self.fail(now, &why),
        }
    }

    pub fn restarted(&mut self, now: Instant, outcome: Result<(), String>) -> Option<Event> {
        let Step::Restarting(text) = std::mem::take(&mut self.step) else {
            self.step = Step::AskAt(now);
            return None;
        };
        if let Err(why) = outcome {
            self.fail(now, &why);
            return None;
        }
        let event = Event::ResolvedRestarted {
            has_drop_in: text.is_some(),
        };
        self.loaded.restarted(now, text);
        self.step = match self.request {
            Some(_) => Step::AskAt(now + RESOLVED_START_INTERVAL),
            None => Step::Answered,
        };
        Some(event)
    }

    fn fail(&mut self, now: Instant, why: &str) {
        let evidence = format!("cannot configure systemd-resolved: {why}");
        let cure = "check /run and the system bus, then restart systemd-resolved";
        self.warnings = vec![Finding::new(Code::ResolvedNotConfigured, evidence, cure)];
        self.step = Step::AskAt(now + RESOLVED_RETRY);
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.step {
            Step::AskAt(moment) => Some(moment),
            _ => None,
        }
    }

    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }
}
