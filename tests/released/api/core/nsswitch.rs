//! `resolvkeep_core::nsswitch`.

use std::fmt::Debug;

use resolvkeep_core::{finding::Finding, nsswitch::HostsOrder};

implements!(HostsOrder: Clone, Debug, Eq, PartialEq);

const _: fn(&[u8]) -> HostsOrder = HostsOrder::parse;
const _: fn(&HostsOrder) -> bool = HostsOrder::asks_resolved_first;
const _: fn(&HostsOrder) -> Option<Finding> = HostsOrder::finding;
const _: fn(&HostsOrder, &[u8], &str) -> Option<Finding> = HostsOrder::hosts_finding;
