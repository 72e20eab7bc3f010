//! The addresses that this host has.

use std::net::IpAddr;

use crate::text::Server;

/// This host's addresses. A query to one would come back to the local resolver.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct OwnAddresses {
    /// In order, for a binary search.
    addresses: Vec<IpAddr>,
    /// Another host may have the same address on another link.
    link_local: Vec<Server>,
}

impl OwnAddresses {
    /// Each has the name of its interface as its zone.
    pub fn new(all: Vec<Server>) -> Self {
        let mut own = Self::default();
        for server in all {
            match server.address {
                IpAddr::V6(address) if address.is_unicast_link_local() => {
                    own.link_local.push(server)
                }
                address => own.addresses.push(address),
            }
        }
        own.addresses.sort_unstable();
        own
    }

    pub fn has(&self, server: &Server) -> bool {
        self.addresses
            .binary_search(&server.address.to_canonical())
            .is_ok()
            || (!server.zone.is_empty() && self.link_local.contains(server))
    }
}
