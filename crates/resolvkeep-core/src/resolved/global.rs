//! resolved's `DNS=` and `Domains=`, and the drop-in that sets them.

use std::{collections::HashSet, fmt, net::IpAddr};

use super::domain;
use crate::{escape::excerpt, text::Server};

pub(super) const HEADER: &str = "# Written by resolvkeep, and removed by `resolvkeep release`.";

/// Servers, and the domains that go to them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Global {
    /// As in `DNS=`, in order.
    pub servers: Vec<IpAddr>,
    /// As in `Domains=`.
    pub domains: Vec<String>,
}

impl Global {
    /// The pins, with the domains that are known to be theirs.
    pub fn wanted(
        pins: &[IpAddr],
        search: &[String],
        route_domains: &[String],
        cluster_domain: impl FnOnce() -> Option<String>,
    ) -> Self {
        let searched: HashSet<_> = search.iter().collect();
        let routes = route_domains
            .iter()
            .filter(|domain| !searched.contains(domain));
        let mut domains: Vec<_> = search
            .iter()
            .cloned()
            .chain(routes.map(|domain| format!("~{domain}")))
            .collect();
        if domains.is_empty() {
            domains.extend(cluster_domain().map(|domain| format!("~{domain}")));
        }
        Self {
            servers: pins.to_vec(),
            domains,
        }
    }

    /// `DNS=` lines add up, so ours clears the list and then gives back the host's own servers.
    pub fn drop_in(&self, hosts_servers: &[String]) -> String {
        let pins: Vec<_> = self.servers.iter().map(IpAddr::to_string).collect();
        let is_pin = |word: &&String| {
            Server::parse(word.as_bytes()).is_some_and(|server| server.is_one_of(&self.servers))
        };
        let servers: Vec<_> = pins
            .iter()
            .chain(hosts_servers.iter().filter(|word| !is_pin(word)))
            .cloned()
            .collect();
        let mut text = format!("{HEADER}\n[Resolve]\nDNS=\nDNS={}\n", servers.join(" "));
        if !self.domains.is_empty() {
            text += &format!("Domains={}\n", self.domains.join(" "));
        }
        text
    }

    /// Returns true if `actual` has these servers first, and all these domains.
    pub fn is_met_by(&self, actual: &Self) -> bool {
        let domains: HashSet<_> = actual.domains.iter().map(String::as_str).collect();
        // A search domain routes as well.
        let has = |wanted: &String| {
            domains.contains(wanted.as_str()) || domains.contains(domain::bare(wanted))
        };
        actual.servers.starts_with(&self.servers) && self.domains.iter().all(has)
    }

    /// Returns true if one of its domains covers `name`.
    pub fn routes(&self, name: &str) -> bool {
        self.domains.iter().any(|own| domain::covers(own, name))
    }
}

impl fmt::Display for Global {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let servers: Vec<_> = self.servers.iter().map(IpAddr::to_string).collect();
        let servers = excerpt(servers.join(" ").as_bytes());
        let domains = excerpt(self.domains.join(" ").as_bytes());
        write!(formatter, "`DNS={servers}` and `Domains={domains}`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resolved::configured_servers;

    #[test]
    fn the_pin_goes_before_the_admins_own_servers() {
        let files = [
            "[Resolve]\nDNS=::2\n",
            "[Resolve]\r\n#DNS=::3\r\nDNS=\r\nDNS = 127.0.0.1 ::4#name\r\n",
        ];
        let theirs = configured_servers(files.into_iter().map(Vec::from));
        let wanted = Global::wanted(
            &[[127, 0, 0, 1].into()],
            &["a".into()],
            &["a".into(), "b".into()],
            || None,
        );
        assert!(
            wanted
                .drop_in(&theirs)
                .ends_with("\nDNS=\nDNS=127.0.0.1 ::4#name\nDomains=a ~b\n")
        );
    }

    fn global(servers: &str, domains: &str) -> Global {
        Global {
            servers: servers
                .split_whitespace()
                .map(|word| word.parse().unwrap())
                .collect(),
            domains: domains.split_whitespace().map(String::from).collect(),
        }
    }

    #[test]
    fn resolved_needs_the_pins_first_and_every_domain() {
        let wanted = global("::1 ::2", "searched ~routed");
        for (servers, domains, is_met) in [
            ("::1 ::2", "searched ~routed", true),
            ("::1 ::2 ::3", "other ~routed searched", true),
            ("::1 ::2", "searched routed", true),
            ("::1 ::2", "~searched ~routed", false),
            ("::1 ::2", "searched", false),
            ("::2 ::1", "searched ~routed", false),
            ("::3 ::1 ::2", "searched ~routed", false),
            ("::1", "searched ~routed", false),
        ] {
            let actual = global(servers, domains);
            assert_eq!(wanted.is_met_by(&actual), is_met, "{actual}");
        }
    }
}
