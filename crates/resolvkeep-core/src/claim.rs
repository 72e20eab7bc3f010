//! The next step in making NetworkManager stop writing the file, or start again.

use crate::role::{RcManager, Role};

/// What [`next_step`] decides by.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The role that we have now.
    pub role: Role,
    /// Our drop-in is in NetworkManager's config directory.
    pub drop_in_exists: bool,
    /// We hold a claim, or have not finished giving one up.
    pub claim_is_ours: bool,
    /// NetworkManager has been asked to reload since the drop-in was written.
    pub asked: bool,
    /// A question to NetworkManager is still open, so `rc_manager` may be out of date.
    pub awaiting_answer: bool,
    /// What NetworkManager last said. `None` while it cannot be asked.
    pub rc_manager: Option<RcManager>,
}

/// What to do about the claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// There is nothing to do until the facts change.
    Nothing,
    /// Write the drop-in, and ask NetworkManager to read it.
    Claim,
    /// NetworkManager has accepted.
    Confirm,
    /// NetworkManager has read its config and still writes.
    AcceptRefusal,
    /// Take the drop-in away, and ask NetworkManager to notice.
    Withdraw,
    /// It has been asked, and the claim is over.
    Forget,
}

/// The step that brings the claim closer to what the role needs.
pub fn next_step(facts: &Facts) -> Step {
    if facts.role != Role::Claimed {
        return next_step_to_withdraw(facts);
    }
    match facts.rc_manager {
        _ if !facts.drop_in_exists => Step::Claim,
        _ if facts.awaiting_answer => Step::Nothing,
        // NetworkManager is not running, and reads the drop-in when it starts.
        None => Step::Nothing,
        Some(RcManager::Unmanaged) => Step::Confirm,
        // `Reload` reports success whatever it read, so only the answer read back counts.
        Some(_) if facts.asked => Step::AcceptRefusal,
        Some(_) => Step::Claim,
    }
}

fn next_step_to_withdraw(facts: &Facts) -> Step {
    if !facts.claim_is_ours {
        Step::Nothing
    } else if facts.drop_in_exists || !facts.asked {
        Step::Withdraw
    } else if facts.awaiting_answer {
        Step::Nothing
    } else {
        Step::Forget
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_asked_for_once_and_read_back() {
        let held = Facts {
            role: Role::Claimed,
            drop_in_exists: true,
            claim_is_ours: true,
            asked: false,
            awaiting_answer: false,
            rc_manager: Some(RcManager::Unmanaged),
        };
        let writing = Facts {
            rc_manager: Some(RcManager::File),
            ..held
        };
        let table = [
            (held, Step::Confirm),
            (
                Facts {
                    drop_in_exists: false,
                    ..held
                },
                Step::Claim,
            ),
            (
                Facts {
                    rc_manager: None,
                    ..held
                },
                Step::Nothing,
            ),
            (writing, Step::Claim),
            (
                Facts {
                    asked: true,
                    awaiting_answer: true,
                    ..writing
                },
                Step::Nothing,
            ),
            (
                Facts {
                    asked: true,
                    ..writing
                },
                Step::AcceptRefusal,
            ),
            (
                Facts {
                    role: Role::Repairing,
                    ..held
                },
                Step::Withdraw,
            ),
            (
                Facts {
                    role: Role::Repairing,
                    drop_in_exists: false,
                    ..held
                },
                Step::Withdraw,
            ),
            (
                Facts {
                    role: Role::Repairing,
                    drop_in_exists: false,
                    asked: true,
                    ..held
                },
                Step::Forget,
            ),
            (
                Facts {
                    role: Role::Following,
                    claim_is_ours: false,
                    ..held
                },
                Step::Nothing,
            ),
        ];
        for (facts, step) in table {
            assert_eq!(next_step(&facts), step, "{facts:?}");
        }
    }
}
