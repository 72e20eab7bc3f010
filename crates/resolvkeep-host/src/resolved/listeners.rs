//! What listens on this host, from the kernel's tables. The daemon's sandbox has no network.

use std::net::{IpAddr, SocketAddr};

use procfs::{ProcResult, net};

pub fn serves_dns(address: IpAddr) -> bool {
    let mut sockets = [net::udp(), net::udp6()].into_iter().flat_map(rows);
    sockets.any(|socket| receives(socket.local_address, address, 53))
}

pub fn serves_dns_over_tls(address: IpAddr) -> bool {
    let mut sockets = [net::tcp(), net::tcp6()].into_iter().flat_map(rows);
    sockets.any(|socket| receives(socket.local_address, address, 853))
}

/// A kernel without IPv6 has no table for it.
fn rows<Row>(table: ProcResult<Vec<Row>>) -> Vec<Row> {
    table.unwrap_or_else(|error| {
        tracing::debug!("cannot read a table of sockets: {error}");
        Vec::new()
    })
}

fn receives(bound_to: SocketAddr, address: IpAddr, port: u16) -> bool {
    bound_to.port() == port && (bound_to.ip() == address || bound_to.ip().is_unspecified())
}
