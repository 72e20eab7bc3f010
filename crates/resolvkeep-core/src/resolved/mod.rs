//! What systemd-resolved should be told, and whether it has listened.

mod answer;
mod config;
mod domain;
mod drop_in;
mod global;
mod interface;
mod plan;
mod policy;
mod report;
mod routing;
mod sharing;

use std::net::{IpAddr, Ipv4Addr};

pub use answer::{Answer, Scope, ServerWord};
pub use config::{configured_servers, fatal_flaw, sets};
pub use drop_in::DropIn;
pub use global::Global;
pub use interface::{
    ActualInterface, INTERFACE, IPV4_ADDRESS, IPV6_ADDRESS, Network, PEER, PinInterface, SetUpError,
};
pub use plan::{Plan, Request};
pub use policy::Policy;
pub use report::not_answering;
pub use routing::Routing;

/// Where resolved itself takes queries.
pub const STUB: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53));

/// A change that needs no word with resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResolvedChange {
    WriteDropIn(String),
    WithdrawDropIn,
    ForgetDropIn,
    RemoveInterface,
}
