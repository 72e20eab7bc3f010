//! `resolvkeep_core::access`.

use std::fmt::Debug;

use resolvkeep_core::access::{self, Access};

const _: &str = access::SELINUX_TYPE;

implements!(Access: Clone, Debug, Eq, PartialEq);

fn access_fields(value: Access) {
    let Access { mode, owner, label } = value;
    let _: u32 = mode;
    let _: Option<(u32, u32)> = owner;
    let _: Option<String> = label;
}

const _: Access = Access::PUBLIC;
const _: fn(&Access, bool) -> Access = Access::corrected;
