//! Saving the state directory, as much of it as can be written.

use resolvkeep_core::{
    finding::{Code, Finding},
    saved::Saved,
    status::Snapshot,
};
use resolvkeep_host::{
    reloader::Reloader,
    state::{LockError, State, lock::Lock},
};

pub struct Saving {
    /// The gravest failure, or else any warning about labels.
    pub outcome: Result<Option<Finding>, Finding>,
    pub is_status_saved: bool,
}

/// No part waits on another's success: the local resolver needs its lists, and `status` needs to
/// hear of it if they fail.
pub fn save(
    state: &State,
    lock: &mut Lock,
    reloader: &mut Reloader,
    saved: Option<&Saved>,
    snapshot: Option<&Snapshot>,
) -> Saving {
    let locked = state.acquire(lock);
    if let Err(held @ LockError::HeldBy(_)) = locked {
        return Saving {
            outcome: Err(unwritable(state, held)),
            is_status_saved: false,
        };
    }
    let (mut lists, mut rest) = (Ok(()), Ok(()));
    if let Some(saved) = saved {
        lists = state.store_lists(saved);
        rest = state.store(saved);
        reloader.catch_up(state);
    }
    let status = state.store_status(snapshot);
    let is_status_saved = status.is_ok();
    let outcome = lists
        .and(locked.map_err(|error| unwritable(state, error)))
        .and(rest.and(status).map_err(|error| unwritable(state, error)))
        .map(|()| saved.and_then(|_| correct_labels(state)));
    Saving {
        outcome,
        is_status_saved,
    }
}

fn unwritable(state: &State, why: impl std::fmt::Display) -> Finding {
    let evidence = format!("cannot keep state in {}: {why}", state.directory.display());
    let cure = "make it writable, or use --state-dir";
    Finding::new(Code::StateUnwritable, evidence, cure)
}

fn correct_labels(state: &State) -> Option<Finding> {
    let why = state.correct_labels().err()?;
    let directory = state.directory.display();
    let evidence = format!("a confined resolver may be denied {directory}/upstream.conf: {why}");
    let cure = "look for the denial in the audit log";
    Some(Finding::new(Code::LabelFailed, evidence, cure))
}
