//! The host's addresses and routes, and the choice of the node's address among them.

pub mod leases;
pub mod netlink;
pub mod node_ip;
pub mod reach;
pub mod traffic;
