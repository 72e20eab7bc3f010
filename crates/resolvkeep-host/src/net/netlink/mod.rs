//! The host's addresses and routes, from the kernel. Only `veth` needs any privilege.

mod convert;
mod default_routes;
mod interfaces;
mod listing;
mod monitor;
mod notices;
mod own_addresses;
mod request;
mod route_to;
pub(crate) mod veth;

pub(crate) use self::{
    default_routes::interfaces_with_a_default_route, listing::read, route_to::route_to,
};
pub use self::{
    interfaces::WatchedInterfaces, monitor::Monitor, own_addresses::list as own_addresses,
};
