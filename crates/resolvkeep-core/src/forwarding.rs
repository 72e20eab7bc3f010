//! The upstreams, in the syntax of the local resolvers that cannot follow a resolv.conf.

use crate::text::Server;

const HEADER: &str = "# Written by resolvkeep: the servers to forward to.\n";
/// CoreDNS refuses a config with more.
const MOST_FOR_COREDNS: usize = 15;

/// For `import` inside a server block. With no server it holds no directive, since a bare
/// `forward` is an error. CoreDNS then refuses each query at once.
pub fn for_coredns(upstreams: &[Server]) -> String {
    let words: Vec<_> = words(upstreams).take(MOST_FOR_COREDNS).collect();
    if words.is_empty() {
        return HEADER.into();
    }
    format!("{HEADER}forward . {}\n", words.join(" "))
}

/// For `include:`. With no server the zone stays, so that unbound answers SERVFAIL at once and
/// does not try the root servers.
pub fn for_unbound(upstreams: &[Server]) -> String {
    let mut text = format!("{HEADER}forward-zone:\n    name: \".\"\n");
    for word in words(upstreams) {
        text += &format!("    forward-addr: {word}\n");
    }
    text
}

/// A zone comes from outside, and a brace or a quote in it would be syntax to the reader.
fn words(upstreams: &[Server]) -> impl Iterator<Item = String> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let usable = upstreams.iter().filter(move |server| {
        !server.is_loopback() && server.zone.len() < 16 && server.zone.iter().all(is_plain)
    });
    usable.map(|server| match server.address.to_canonical() {
        address if address.is_ipv4() => address.to_string(),
        _ => server.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::servers;

    #[test]
    fn only_plain_remote_servers_are_named() {
        let upstreams = servers(
            b"nameserver 127.0.0.53\nnameserver 0xc0.0.2.1\nnameserver fe80::1%eth0.7\n\
              nameserver fe80::2%{$HOME}\nnameserver ::ffff:192.0.2.2\n",
        );
        assert!(
            for_coredns(&upstreams).ends_with("\nforward . 192.0.2.1 fe80::1%eth0.7 192.0.2.2\n")
        );
        assert_eq!(for_unbound(&upstreams).matches("forward-addr: ").count(), 3);
    }
}
