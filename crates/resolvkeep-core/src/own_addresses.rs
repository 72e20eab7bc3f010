//! The addresses that this host has.

use std::net::IpAddr;

use crate::text::Server;

/// This host's addresses. A query to one would come back to the local resolver.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct OwnAddresses {
    /// In order, for a binary search.
    addresses: Vec<IpAddr>,
    /// Another host may have the same address on another link.
    link_local: Vec<OwnAddress>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct OwnAddress {
    pub address: IpAddr,
    pub interface_name: String,
    pub interface_number: u32,
}

impl OwnAddress {
    /// A `nameserver` line may give an interface by its name or by its number.
    fn is_on_the_link_of(&self, server: &Server) -> bool {
        server.zone == self.interface_name.as_bytes()
            || server.zone == self.interface_number.to_string().as_bytes()
    }
}

impl OwnAddresses {
    pub fn new(all: Vec<OwnAddress>) -> Self {
        let mut sorted = Self::default();
        for own in all {
            match own.address {
                IpAddr::V6(address) if address.is_unicast_link_local() => {
                    sorted.link_local.push(own)
                }
                address => sorted.addresses.push(address),
            }
        }
        sorted.addresses.sort_unstable();
        sorted
    }

    /// All but the link-local ones of IPv6.
    pub fn iter(&self) -> impl Iterator<Item = IpAddr> {
        self.addresses.iter().copied()
    }

    pub fn has(&self, server: &Server) -> bool {
        let address = server.address.to_canonical();
        self.addresses.binary_search(&address).is_ok()
            || self
                .on_the_link_of(server)
                .any(|own| own.address == address)
    }

    /// For a link-local server whose interface is up.
    pub fn interface_number_of(&self, server: &Server) -> Option<u32> {
        Some(self.on_the_link_of(server).next()?.interface_number)
    }

    fn on_the_link_of(&self, server: &Server) -> impl Iterator<Item = &OwnAddress> {
        let candidates = if server.zone.is_empty() {
            &[]
        } else {
            self.link_local.as_slice()
        };
        candidates
            .iter()
            .filter(|own| own.is_on_the_link_of(server))
    }
}
