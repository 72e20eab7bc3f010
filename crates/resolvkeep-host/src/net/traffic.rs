//! How many packets this network namespace has sent.

use std::fs;

/// Of IPv4 and IPv6, to any address, the host's own too. These counters are exact, unlike those of
/// an interface, which some drivers update only now and then.
pub fn packets_sent() -> Option<u64> {
    let ipv4 = of_ipv4(&fs::read_to_string("/proc/net/snmp").ok()?)?;
    // A kernel without IPv6 has no such file.
    let ipv6 = fs::read_to_string("/proc/net/snmp6").unwrap_or_default();
    Some(ipv4.wrapping_add(of_ipv6(&ipv6).unwrap_or(0)))
}

/// A line of names comes before a line of values.
fn of_ipv4(table: &str) -> Option<u64> {
    let mut lines = table.lines().filter(|line| line.starts_with("Ip:"));
    let (names, values) = (lines.next()?.split(' '), lines.next()?.split(' '));
    let (_, value) = names.zip(values).find(|(name, _)| *name == "OutRequests")?;
    value.parse().ok()
}

fn of_ipv6(table: &str) -> Option<u64> {
    let mut lines = table.lines();
    let value = lines.find_map(|line| line.strip_prefix("Ip6OutRequests"))?;
    value.trim().parse().ok()
}
