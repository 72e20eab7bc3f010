//! `resolvkeep_core::nsswitch`.

use std::fmt::Debug;

use resolvkeep_core::{
    finding::Finding,
    nsswitch::{Dialect, HostsOrder},
};

implements!(HostsOrder: Clone, Debug, Eq, PartialEq);

const _: fn(&[u8]) -> HostsOrder = HostsOrder::parse;
const _: fn(&HostsOrder) -> bool = HostsOrder::asks_resolved_first;
const _: fn(&HostsOrder) -> Option<Finding> = HostsOrder::finding;
const _: fn(&HostsOrder, &[u8], &str) -> Option<Finding> = HostsOrder::hosts_finding;

fn hosts_order_on_host(
    text: &[u8],
    dialect: Dialect,
    is_available: impl Fn(&str) -> bool,
) -> HostsOrder {
    HostsOrder::on_host(text, dialect, is_available)
}

fn hosts_order_services(value: &HostsOrder) -> impl Iterator<Item = &str> + Send + Sync {
    HostsOrder::services(value)
}

implements!(Dialect: Clone, Copy, Debug, Default, Eq, PartialEq);

fn dialect_variants(value: Dialect) {
    match value {
        Dialect::Old => {}
        Dialect::New => {}
    }
}
