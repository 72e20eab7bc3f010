//! Keeping the state folder whole, also when someone removes it.

use std::time::{Duration, Instant};

use resolvkeep_core::{
    compose::History,
    finding::{Code, Finding},
    status::Snapshot,
    text::{self, Rules, Server},
};

use crate::host::{
    state::{self, Lock, LockError, State},
    wake::Cause,
    watcher::Interest,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Long enough for an `rm -r` to finish, and for `apply` or `release` to let go of the lock.
const PATIENCE: Duration = Duration::from_millis(250);

pub struct Store {
    state: Option<State>,
    lock: Option<Lock>,
    upstream_conf: Vec<u8>,
    has_saved: bool,
    resume_at: Option<Instant>,
    failure: Option<String>,
    label_failure: Option<String>,
}

impl Store {
    /// Only another daemon is an error. The file matters more than a folder that cannot be made.
    pub fn open(state: Option<State>) -> Result<Self, LockError> {
        let mut lock = None;
        if let Some(state) = &state {
            let started = Instant::now();
            lock = loop {
                match state.lock() {
                    Err(LockError::HeldBy(_)) if started.elapsed() < PATIENCE * 2 => {
                        std::thread::sleep(PATIENCE / 10);
                    }
                    Err(held @ LockError::HeldBy(_)) => return Err(held),
                    lock => break lock.ok(),
                }
            };
            state.clear_leftovers();
        }
        let last = state
            .as_ref()
            .and_then(|state| state.read(state::UPSTREAMS));
        let upstream_conf = last.unwrap_or_else(|| text::upstream_conf(&[]));
        Ok(Self {
            state,
            lock,
            upstream_conf,
            has_saved: false,
            resume_at: None,
            failure: None,
            label_failure: None,
        })
    }

    pub fn history(&self, rules: &Rules) -> History {
        self.state
            .as_ref()
            .map(|state| state.history(rules))
            .unwrap_or_default()
    }

    /// Returns when to try again, if it has to be tried again.
    pub fn save(
        &mut self,
        history: &History,
        forwarders: Option<Vec<Server>>,
        snapshot: &Snapshot,
    ) -> Option<Instant> {
        if let Some(forwarders) = forwarders {
            self.upstream_conf = text::upstream_conf(&forwarders);
        }
        let state = self.state.clone()?;
        let now = Instant::now();
        let files = [state::UPSTREAMS, state::STATUS];
        let is_whole =
            |lock: &Lock| state.still_has(lock) && files.iter().all(|it| state.path(it).exists());
        if self.resume_at.is_none() && self.has_saved && !self.lock.as_ref().is_some_and(is_whole) {
            self.resume_at = Some(now + PATIENCE);
        }
        if self.resume_at.is_some_and(|moment| now < moment) {
            return self.resume_at;
        }
        let warnings_before = self.warning();
        let failure = self
            .write(&state, history, snapshot)
            .err()
            .map(|it| it.to_string());
        self.has_saved = true;
        self.resume_at = failure.as_ref().map(|_| now + RETRY_AFTER);
        // The warning is part of the next snapshot.
        self.failure = failure;
        let is_news = self.warning() != warnings_before;
        if is_news { Some(now) } else { self.resume_at }
    }

    fn write(
        &mut self,
        state: &State,
        history: &History,
        snapshot: &Snapshot,
    ) -> anyhow::Result<()> {
        if !self.lock.as_ref().is_some_and(|lock| state.still_has(lock)) {
            self.lock = Some(state.lock()?);
        }
        state.save_upstreams(&self.upstream_conf)?;
        self.label_failure = state.mend_labels().err().map(|error| error.to_string());
        state.save_history(history)?;
        Ok(state.save(state::STATUS, Some(&serde_json::to_vec_pretty(snapshot)?))?)
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let names = [state::LOCK, state::UPSTREAMS, state::STATUS];
        self.state
            .iter()
            .flat_map(move |it| names.map(|name| Interest::at(it.path(name), Cause::State)))
    }

    pub fn warning(&self) -> Option<Finding> {
        let folder = self.state.as_ref()?.folder.display();
        if let Some(why) = &self.failure {
            let evidence = format!("cannot keep state in {folder}: {why}");
            let cure = "make it writable, or use --state-dir";
            return Some(Finding::new(Code::StateUnwritable, evidence, cure));
        }
        let why = self.label_failure.as_ref()?;
        let evidence = format!("a confined resolver may be denied {folder}/upstream.conf: {why}");
        Some(Finding::new(
            Code::LabelFailed,
            evidence,
            "look for the denial in the audit log",
        ))
    }
}
