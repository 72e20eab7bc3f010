//! The host's addresses and routes, from the kernel. No privilege is needed.

mod convert;
mod links;
mod listing;
mod notices;
mod own_addresses;
mod request;

pub use self::{
    links::WatchedLinks, listing::read, notices::watch, own_addresses::OwnAddressWatch,
};
