//! `resolvkeep_core::claim`.

use std::fmt::Debug;

use resolvkeep_core::{
    claim::{self, Facts, Step},
    role::{RcManager, Role},
};

const _: fn(&Facts) -> Step = claim::next_step;

implements!(Facts: Clone, Copy, Debug);

fn facts_fields(value: Facts) {
    let Facts {
        role,
        drop_in_exists,
        claim_is_ours,
        asked,
        awaiting_answer,
        rc_manager,
    } = value;
    let _: Role = role;
    let _: bool = drop_in_exists;
    let _: bool = claim_is_ours;
    let _: bool = asked;
    let _: bool = awaiting_answer;
    let _: Option<RcManager> = rc_manager;
}

implements!(Step: Clone, Copy, Debug, Eq, PartialEq);

fn step_variants(value: Step) {
    match value {
        Step::Nothing => {}
        Step::Claim => {}
        Step::Confirm => {}
        Step::AcceptRefusal => {}
        Step::Withdraw => {}
        Step::Forget => {}
    }
}
