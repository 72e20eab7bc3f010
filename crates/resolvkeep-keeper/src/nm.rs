//! What NetworkManager has told us on the bus, and when to ask it again.

use std::time::Instant;

use resolvkeep_core::{
    finding::{Code, Finding},
    forwarding::NmDns,
    observed::{
        Cause, Observation,
        nm::{BusError, Presence, Reload, View},
    },
    pacing::back_off,
    role::RcManager,
};

use crate::{
    Action, Departure, NmSignal,
    timing::{FIRST_BUS_RETRY, LONGEST_BUS_RETRY},
};

#[derive(Debug)]
enum Query {
    /// NetworkManager plays no part.
    Never,
    /// Nothing is due until a signal comes, or the bus's socket changes.
    Idle,
    DueNow,
    RetryAt(Instant),
    InFlight {
        reload: Option<Reload>,
        /// Something has happened since we asked, which the answer may not show.
        is_outdated: bool,
    },
}

#[derive(Debug)]
pub struct Nm {
    presence: Presence,
    query: Query,
    failures: u32,
    /// How many more answers it takes until one is known to be fresh.
    answers_until_fresh: u8,
    /// A reload stays wanted until NetworkManager has answered it, or is gone.
    wanted: Vec<Reload>,
    can_watch_for_the_bus: bool,
    /// What its absence from the bus will mean. `None` once we have acted on that.
    departure: Option<Departure>,
}

impl Nm {
    pub fn unasked() -> Self {
        Self {
            presence: Presence::Unasked,
            query: Query::DueNow,
            departure: Some(Departure::Unseen),
            ..Self::ignored()
        }
    }

    /// For a file or a goal in which NetworkManager plays no part.
    pub fn ignored() -> Self {
        Self {
            presence: Presence::Absent,
            query: Query::Never,
            failures: 0,
            answers_until_fresh: 0,
            wanted: Vec::new(),
            can_watch_for_the_bus: true,
            departure: None,
        }
    }

    pub fn presence(&self) -> &Presence {
        &self.presence
    }

    pub fn view(&self) -> Option<&View> {
        match &self.presence {
            Presence::Present(view) => Some(view),
            _ => None,
        }
    }

    pub fn dns(&self) -> Option<&NmDns> {
        self.view().map(|view| &view.dns)
    }

    pub fn rc_manager(&self) -> Option<RcManager> {
        self.view().map(|view| view.rc_manager)
    }

    pub fn is_connected(&self) -> bool {
        self.view().is_some_and(|view| view.is_connected)
    }

    /// `Some` once for each time that the bus says that it has gone.
    pub fn take_departure(&mut self) -> Option<Departure> {
        let is_certain = self.failures == 0 && matches!(self.query, Query::Idle);
        let is_gone = is_certain && self.presence == Presence::Absent;
        self.departure.take_if(|_| is_gone)
    }

    /// Returns true while a reload of ours is pending, which may rewrite the runtime file.
    pub fn is_reloading(&self) -> bool {
        !self.wanted.is_empty()
            || matches!(
                self.query,
                Query::InFlight {
                    reload: Some(_),
                    ..
                }
            )
    }

    /// Returns true if a fresh answer or the result of a reload is expected in a moment.
    pub fn is_about_to_answer(&self) -> bool {
        self.awaits_fresh_answer() || (self.is_reloading() && self.failures == 0)
    }

    /// Returns true if it has answered before, and a newer answer is due.
    pub fn is_view_outdated(&self) -> bool {
        self.view().is_some() && matches!(self.query, Query::DueNow | Query::InFlight { .. })
    }

    pub fn observed(&mut self, observation: &Observation) {
        self.can_watch_for_the_bus = observation.is_watching;
        if observation.causes.has_any(&[Cause::Bus, Cause::LostEvents]) {
            self.failures = 0;
            self.ask_again();
        }
    }

    pub fn signalled(&mut self, signal: NmSignal) {
        self.departure = match signal {
            // It may be gone again before it has answered any question.
            NmSignal::DnsChanged | NmSignal::Present => Some(Departure::Seen),
            NmSignal::Absent => self.departure,
            NmSignal::BusIsGone => Some(Departure::Unseen),
        };
        self.ask_again();
    }

    pub fn ask_again(&mut self) {
        match &mut self.query {
            Query::Never => {}
            Query::InFlight { is_outdated, .. } => *is_outdated = true,
            query => *query = Query::DueNow,
        }
    }

    /// Before a decision that cannot be undone. The last answer may be stale although no signal has
    /// come yet, and so may the answer to a question that is already in flight.
    pub fn ask_for_fresh_answer(&mut self) {
        self.answers_until_fresh = match self.query {
            Query::Never => 0,
            _ if self.failures > 0 => 0,
            Query::InFlight { .. } => 2,
            _ => 1,
        };
        self.ask_again();
    }

    pub fn awaits_fresh_answer(&self) -> bool {
        self.presence == Presence::Unasked || self.answers_until_fresh > 0
    }

    pub fn request(&mut self, reload: Reload) {
        if !self.wanted.contains(&reload) {
            self.wanted.push(reload);
        }
        if matches!(self.query, Query::Idle) {
            self.query = Query::DueNow;
        }
    }

    pub fn request_if_any(&mut self, reload: Option<Reload>) {
        if let Some(reload) = reload {
            self.request(reload);
        }
    }

    /// For when SIGHUP takes the place of a call.
    pub fn cancel_requests(&mut self) {
        self.wanted.clear();
        if let Query::InFlight { reload, .. } = &mut self.query {
            *reload = None;
        }
    }

    pub fn ask_if_due(&mut self, now: Instant) -> Option<Action> {
        match self.query {
            Query::DueNow => {}
            Query::RetryAt(moment) if moment <= now => {}
            _ => return None,
        }
        let reload = if self.wanted.is_empty() {
            None
        } else {
            Some(self.wanted.remove(0))
        };
        self.query = Query::InFlight {
            reload,
            is_outdated: false,
        };
        Some(Action::AskNm(reload))
    }

    pub fn answered(&mut self, now: Instant, answer: Result<Option<View>, BusError>) {
        let Query::InFlight {
            reload,
            is_outdated,
        } = self.query
        else {
            return;
        };
        match answer {
            Ok(Some(view)) => {
                self.departure = Some(Departure::Seen);
                self.learn(Presence::Present(view), is_outdated);
            }
            Ok(None) => {
                // The next NetworkManager reads its config, and writes its files, as it starts.
                self.wanted.clear();
                self.learn(Presence::Absent, is_outdated);
            }
            Err(error) => {
                self.request_if_any(reload);
                self.fail(now, error, is_outdated);
            }
        }
    }

    fn learn(&mut self, presence: Presence, is_outdated: bool) {
        self.presence = presence;
        self.failures = 0;
        self.answers_until_fresh = self.answers_until_fresh.saturating_sub(1);
        let has_more_to_ask = is_outdated || !self.wanted.is_empty();
        self.query = if has_more_to_ask {
            Query::DueNow
        } else {
            Query::Idle
        };
    }

    fn fail(&mut self, now: Instant, error: BusError, is_outdated: bool) {
        self.failures = self.failures.saturating_add(1);
        self.answers_until_fresh = 0;
        let delay = back_off(FIRST_BUS_RETRY, LONGEST_BUS_RETRY, self.failures);
        self.query = Query::RetryAt(now + delay);
        let last_rc_manager = match &self.presence {
            Presence::Present(view) => Some(view.rc_manager),
            Presence::Unresponsive { last_rc_manager } => *last_rc_manager,
            Presence::Unasked | Presence::Absent => None,
        };
        self.presence = match error {
            BusError::TimedOut => Presence::Unresponsive { last_rc_manager },
            BusError::CallFailed if delay == LONGEST_BUS_RETRY => {
                Presence::Unresponsive { last_rc_manager }
            }
            BusError::NoBus | BusError::BusHangs | BusError::CallFailed => Presence::Absent,
        };
        if error == BusError::NoBus {
            // NetworkManager never rejoins a bus that has restarted, so no reload can reach it.
            self.wanted.clear();
            if delay == LONGEST_BUS_RETRY && self.can_watch_for_the_bus && !is_outdated {
                self.query = Query::Idle;
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.query {
            Query::RetryAt(moment) => Some(moment),
            _ => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        if !matches!(self.presence, Presence::Unresponsive { .. }) {
            return None;
        }
        let evidence = "NetworkManager is on the bus but does not answer";
        Some(Finding::new(
            Code::NmUnresponsive,
            evidence,
            "restart NetworkManager",
        ))
    }
}
