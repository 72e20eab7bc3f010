//! The local resolvers that we know by name, and what their configs say of us.

use serde::{Deserialize, Serialize};

const OUR_DIRECTORY: &str = "/run/resolvkeep/";

/// A local resolver for which we ship a config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolver {
    /// dnsmasq.
    Dnsmasq,
    /// CoreDNS.
    CoreDns,
    /// unbound.
    Unbound,
}

impl Resolver {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Dnsmasq, Self::CoreDns, Self::Unbound];

    /// The name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dnsmasq => "dnsmasq",
            Self::CoreDns => "coredns",
            Self::Unbound => "unbound",
        }
    }

    /// The name of its unit.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Dnsmasq => "dnsmasq.service",
            Self::CoreDns => "coredns.service",
            Self::Unbound => "unbound.service",
        }
    }

    /// The files and directories in which its config usually is. The standby has the same list.
    pub fn config_places(self) -> &'static [&'static str] {
        match self {
            Self::Dnsmasq => &["/etc/dnsmasq.conf", "/etc/dnsmasq.d"],
            Self::CoreDns => &["/etc/coredns", "/etc/Corefile", "/usr/local/etc/coredns"],
            Self::Unbound => &["/etc/unbound", "/usr/local/etc/unbound"],
        }
    }

    /// Returns true if this file of its config has it read our upstreams, and it must be told of
    /// a change. CoreDNS's `reload` plugin needs no telling, and a signal would put it out of action.
    pub fn needs_a_signal(self, config: &[u8]) -> bool {
        let is_reload = |line: &str| line.split_whitespace().next() == Some("reload");
        let reloads_by_itself =
            self == Self::CoreDns && directives(config).any(|line| is_reload(&line));
        uses_our_upstreams(config) && !reloads_by_itself
    }
}

/// Returns true if a resolver's config names a file of ours.
pub fn uses_our_upstreams(config: &[u8]) -> bool {
    directives(config).any(|line| line.contains(OUR_DIRECTORY))
}

/// The zones on port 53 that have a server block in a Corefile, in lower case and without a final dot.
pub fn zones_of_a_corefile(corefile: &[u8]) -> Vec<String> {
    let mut zones = Vec::new();
    let mut depth = 0_usize;
    for line in directives(corefile) {
        for word in line.split_whitespace() {
            match word {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                key if depth == 0 && line.ends_with(['{', ',']) => {
                    let key = key.trim_start_matches("dns://").trim_end_matches(',');
                    let zone = key.trim_end_matches(":53").trim_end_matches('.');
                    zones.push(zone.to_ascii_lowercase());
                }
                _ => {}
            }
        }
    }
    zones
}

/// Each line of a resolver's config, without its comment and indentation.
pub fn directives(config: &[u8]) -> impl Iterator<Item = String> {
    config.split(|&byte| byte == b'\n').map(|line| {
        let code = line.split(|&byte| byte == b'#').next().unwrap_or_default();
        String::from_utf8_lossy(code).trim().to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::Resolver::{CoreDns, Dnsmasq};

    #[test]
    fn a_corefiles_zones_are_the_keys_of_its_outermost_blocks() {
        let corefile =
            b"import x\nA.test.:53, dns://b.test {\n hosts c.test {\n }\n}\nd.test:54 {\n}";
        assert_eq!(
            super::zones_of_a_corefile(corefile),
            ["a.test", "b.test", "d.test:54"]
        );
    }

    #[test]
    fn only_a_resolver_that_reads_our_files_and_does_not_watch_them_is_signalled() {
        let import = "import /run/resolvkeep/upstream.coredns\n";
        assert!(CoreDns.needs_a_signal(import.as_bytes()));
        assert!(CoreDns.needs_a_signal(format!("# reload\n{import}").as_bytes()));
        assert!(!CoreDns.needs_a_signal(format!("  reload 2s\n{import}").as_bytes()));
        assert!(Dnsmasq.needs_a_signal(b"resolv-file=/run/resolvkeep/upstream.conf"));
        assert!(!Dnsmasq.needs_a_signal(b"#resolv-file=/run/resolvkeep/upstream.conf"));
        assert!(!Dnsmasq.needs_a_signal(b"server=192.0.2.1 # \xff"));
    }
}
