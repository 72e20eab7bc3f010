//! What listens on this host, from the kernel's tables. The daemon's sandbox has no network.

use std::net::IpAddr;

pub fn serves_dns(address: IpAddr) -> bool {
    is_bound(address, 53, ["/proc/net/udp", "/proc/net/udp6"])
}

pub fn serves_dns_over_tls(address: IpAddr) -> bool {
    is_bound(address, 853, ["/proc/net/tcp", "/proc/net/tcp6"])
}

fn is_bound(address: IpAddr, port: u16, tables: [&str; 2]) -> bool {
    let port = format!(":{port:04X}");
    let octets = match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    // The kernel prints an address as 32-bit words in the host's byte order.
    let (words, _) = octets.as_chunks();
    let wanted: String = words
        .iter()
        .map(|&word| format!("{:08X}", u32::from_ne_bytes(word)))
        .collect();
    for path in tables {
        let table = match std::fs::read_to_string(path) {
            Ok(table) => table,
            Err(error) => {
                tracing::debug!("cannot read {path}: {error}");
                continue;
            }
        };
        let mut bound = table
            .lines()
            .filter_map(|row| row.split_whitespace().nth(1)?.strip_suffix(&port));
        if bound.any(|local| local == wanted || local.bytes().all(|digit| digit == b'0')) {
            return true;
        }
    }
    false
}
