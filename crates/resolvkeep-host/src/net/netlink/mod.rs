//! The host's addresses and routes, from the kernel. No privilege is needed.

mod convert;
mod default_routes;
mod interfaces;
mod listing;
mod monitor;
mod notices;
mod own_addresses;
mod request;

pub(crate) use self::{default_routes::interfaces_with_a_default_route, listing::read};
pub use self::{interfaces::WatchedInterfaces, monitor::Monitor};
