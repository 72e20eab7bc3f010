//! `resolvkeep_core::role`.

use std::fmt::{Debug, Display};

use resolvkeep_core::{
    role::{self, Facts, LinkPolicy, RcManager, Role},
    settings::Mode,
};
use serde::{Serialize, de::DeserializeOwned};

const _: fn(&Facts, Role, bool, bool) -> LinkPolicy = role::link_policy;
const _: fn(&Facts) -> (Role, &'static str) = role::decide;

implements!(Role: Clone, Copy, Debug, DeserializeOwned, Display, Eq, PartialEq, Serialize);

fn role_variants(value: Role) {
    match value {
        Role::Resolved => {}
        Role::Claimed => {}
        Role::Following => {}
        Role::Repairing => {}
    }
}

const _: [Role; 4] = Role::ALL;
const _: fn(Role) -> bool = Role::follows_networkmanager;

implements!(RcManager: Clone, Copy, Debug, Eq, PartialEq);

fn rc_manager_variants(value: RcManager) {
    match value {
        RcManager::File => {}
        RcManager::Symlink => {}
        RcManager::Unmanaged => {}
        RcManager::Other => {}
    }
}

const _: fn(&str) -> RcManager = RcManager::parse;
const _: fn(RcManager) -> bool = RcManager::writes;

implements!(Facts: Clone, Copy, Debug, Default);

fn facts_fields(value: Facts) {
    let Facts {
        mode,
        is_system_file,
        belongs_to_resolved,
        is_nobodys_text,
        link_keeps_nm_off,
        rc_manager,
        nm_has_upstream,
        opted_out,
        claim_is_ours,
        claim_was_refused,
        claim_would_lose,
    } = value;
    let _: Mode = mode;
    let _: bool = is_system_file;
    let _: bool = belongs_to_resolved;
    let _: bool = is_nobodys_text;
    let _: bool = link_keeps_nm_off;
    let _: Option<RcManager> = rc_manager;
    let _: bool = nm_has_upstream;
    let _: bool = opted_out;
    let _: bool = claim_is_ours;
    let _: bool = claim_was_refused;
    let _: bool = claim_would_lose;
}

implements!(LinkPolicy: Clone, Copy, Debug, Eq, PartialEq);

fn link_policy_variants(value: LinkPolicy) {
    match value {
        LinkPolicy::StandIn => {}
        LinkPolicy::Wait => {}
        LinkPolicy::Leave => {}
    }
}
