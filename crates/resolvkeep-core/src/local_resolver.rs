//! The local resolvers that we know by name, and what their configs say of us.

use std::path::Path;

use serde::{Deserialize, Serialize};

const OUR_DIRECTORY: &str = "/run/resolvkeep/";
const FILES_WITH_DOMAINS: [&str; 3] = [".dnsmasq", ".coredns-zones", ".unbound"];
/// A `resolv-file` at or below these has the servers that we would give it anyway.
const HOSTS_OWN_LISTS: [&str; 3] = ["/etc/resolv.conf", "/run/", "/var/run/"];
/// openresolv writes the host's servers here. unbound keeps the last zone of a name, which is ours.
pub const UNBOUND_FROM_OPENRESOLV: &str = "/etc/unbound/unbound.conf.d/resolvconf_resolvers.conf";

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

    /// Returns false for a file in those places that is a copy such as `Corefile.bak`, or no config
    /// at all. dnsmasq does read such copies.
    pub fn is_config(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match self {
            Self::Dnsmasq => true,
            Self::CoreDns => name == "Corefile" || !name.starts_with("Corefile"),
            Self::Unbound => name.ends_with(".conf"),
        }
    }

    /// The zones that this file of its config serves, or sends to servers of the admin's choosing.
    /// They are in lower case and have no final dot. The root is not among them.
    pub fn own_zones(self, path: &Path, config: &[u8]) -> Vec<String> {
        if !self.is_config(path) || path == Path::new(UNBOUND_FROM_OPENRESOLV) {
            return Vec::new();
        }
        let zones = match self {
            Self::Dnsmasq => zones_of_dnsmasq(config),
            Self::CoreDns => zones_of_a_corefile(config),
            Self::Unbound => zones_of_unbound(config),
        };
        let zones = zones
            .iter()
            .map(|zone| zone.trim_matches('.').to_ascii_lowercase());
        zones.filter(|zone| !zone.is_empty()).collect()
    }

    /// What these files of its config have it do.
    pub fn forwarding<'a>(self, configs: impl Iterator<Item = &'a [u8]>) -> Forwarding {
        let lines: Vec<_> = configs.flat_map(directives).collect();
        let ours = || lines.iter().filter(|line| line.contains(OUR_DIRECTORY));
        let has_domains = |line: &String| {
            FILES_WITH_DOMAINS
                .iter()
                .any(|ending| line.contains(ending))
        };
        let has_own_upstreams = match self {
            Self::Dnsmasq => lines
                .iter()
                .any(|line| gives_dnsmasq_upstreams(line) || line.starts_with("resolv-file")),
            Self::CoreDns => has_forward_for_the_root(&lines),
            // It recurses unless it is told to forward, or has the root as a zone of its own.
            Self::Unbound => !lines.iter().any(|line| keeps_unbound_to_itself(line)),
        };
        if ours().any(has_domains) {
            Forwarding::ByDomain
        } else if ours().next().is_some() {
            Forwarding::ToOneList
        } else if has_own_upstreams {
            Forwarding::Elsewhere
        } else {
            Forwarding::Unknown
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

/// Where a local resolver sends the names that are not its own. Of two resolvers, the one with the
/// later value is more likely the pin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Forwarding {
    /// Nowhere, or its config does not show where.
    #[default]
    Unknown,
    /// To servers of its own, or to the Internet's root servers.
    Elsewhere,
    /// By our lists, each name to its domain's servers.
    ByDomain,
    /// To one list of ours, as the configs of release 0.2.0 have dnsmasq and CoreDNS do.
    ToOneList,
}

/// Splits a directive of dnsmasq's. One with no `=` has an empty value.
pub fn key_and_value(directive: &str) -> (&str, &str) {
    let (key, value) = directive.split_once('=').unwrap_or((directive, ""));
    (key.trim(), value.trim())
}

/// Returns true for a directive that gives dnsmasq upstreams for all names.
pub fn gives_dnsmasq_upstreams(directive: &str) -> bool {
    match key_and_value(directive) {
        // `/#/` stands for every name, and looks like the start of a comment.
        ("server", value) => !value.starts_with('/') || value == "/",
        ("resolv-file", path) => !HOSTS_OWN_LISTS.iter().any(|start| path.starts_with(start)),
        (key, _) => key == "servers-file",
    }
}

fn has_forward_for_the_root(corefile: &[String]) -> bool {
    let mut depth = 0_usize;
    let mut is_for_the_root = false;
    for line in corefile {
        if depth == 0 {
            is_for_the_root = line
                .split_whitespace()
                .any(|key| matches!(key, "." | ".:53" | ":53"));
        } else if is_for_the_root && line.starts_with("forward .") {
            return true;
        }
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
    }
    false
}

fn keeps_unbound_to_itself(directive: &str) -> bool {
    let bare = directive.replace([' ', '\t', '"', '\''], "");
    let kind = bare.strip_prefix("local-zone:.");
    matches!(kind, Some("refuse" | "static" | "deny"))
}

/// From lines such as `server=/a.test/b.test/192.0.2.1` and `local=/c.test/`.
fn zones_of_dnsmasq(config: &[u8]) -> Vec<String> {
    let mut zones = Vec::new();
    for line in directives(config) {
        if let Some(("server" | "local" | "address", value)) = line.split_once('=')
            && let Some((between_slashes, _server)) = value.rsplit_once('/')
        {
            zones.extend(between_slashes.split('/').map(String::from));
        }
    }
    zones
}

/// Each forward, stub or authoritative zone has a `name:`, as do only views and policy zones.
fn zones_of_unbound(config: &[u8]) -> Vec<String> {
    let code = directives(config).collect::<Vec<_>>().join(" ");
    let code = code.replace(':', ": ").replace(['"', '\''], "");
    let words: Vec<_> = code.split_whitespace().collect();
    let names = words.windows(2).filter(|pair| pair[0] == "name:");
    names.map(|pair| pair[1].to_owned()).collect()
}

/// Those on port 53 that have a server block.
fn zones_of_a_corefile(corefile: &[u8]) -> Vec<String> {
    let mut zones = Vec::new();
    let mut depth = 0_usize;
    for line in directives(corefile) {
        for word in line.split_whitespace() {
            match word {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                key if depth == 0 && line.ends_with(['{', ',']) => {
                    let key = key.trim_start_matches("dns://").trim_end_matches(',');
                    zones.push(key.trim_end_matches(":53").to_owned());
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
    use super::Resolver::{CoreDns, Dnsmasq, Unbound};

    #[test]
    fn a_corefiles_zones_are_the_keys_of_its_outermost_blocks() {
        let corefile =
            b"import x\nA.test.:53, dns://b.test {\n hosts c.test {\n }\n}\nd.test:54 {\n}";
        assert_eq!(
            CoreDns.own_zones("Corefile".as_ref(), corefile),
            ["a.test", "b.test", "d.test:54"]
        );
    }

    #[test]
    fn a_config_shows_where_other_names_go() {
        use super::Forwarding::*;
        for (resolver, config, expected) in [
            (Dnsmasq, "no-resolv\nserver=/a.test/192.0.2.1", Unknown),
            (Dnsmasq, "server=192.0.2.1", Elsewhere),
            (
                Dnsmasq,
                "resolv-file=/run/resolvkeep/upstream.conf",
                ToOneList,
            ),
            (
                Dnsmasq,
                "servers-file=/run/resolvkeep/upstream.dnsmasq",
                ByDomain,
            ),
            (CoreDns, ". {\n  hosts\n}", Unknown),
            (CoreDns, ". {\n  forward . 192.0.2.1\n}", Elsewhere),
            (
                Dnsmasq,
                "resolv-file=/run/systemd/resolve/resolv.conf",
                Elsewhere,
            ),
            (CoreDns, "consul {\n  forward . 127.0.0.1:8600\n}", Unknown),
            (
                CoreDns,
                "a.test {\n}\n.:53 {\n  hosts {\n  }\n  forward . ::1\n}",
                Elsewhere,
            ),
            (Unbound, "server:\n  local-zone: \".\" refuse", Unknown),
            (
                Unbound,
                "server:\n  local-zone: \"a.test.\" static",
                Elsewhere,
            ),
            (Unbound, "server:", Elsewhere),
            (
                Unbound,
                "include: /run/resolvkeep/upstream.unbound",
                ByDomain,
            ),
        ] {
            let found = resolver.forwarding([config.as_bytes()].into_iter());
            assert_eq!(found, expected, "{config}");
        }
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
