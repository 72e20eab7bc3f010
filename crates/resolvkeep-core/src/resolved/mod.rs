//! What systemd-resolved should be told, and whether it has listened.

mod config;
mod policy;

use std::{collections::HashSet, net::IpAddr};

use crate::{
    escape::excerpt,
    finding::{Code, Cure, Finding},
    forwarding::ResolvedTransports,
    text::Server,
};

pub use config::{configured_servers, fatal_flaw, sets};
pub use policy::Policy;

/// A step in the life of our drop-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResolvedChange {
    Write(String),
    Withdraw,
    Forget,
}

/// The cure for a resolved that lacks our settings, although a daemon has given them to it.
pub const FIND_THE_DROP_IN: &str = "look for a later drop-in in /etc/systemd/resolved.conf.d that clears \
    DNS= or Domains=, remove that line, and run `systemctl restart systemd-resolved`";

/// resolved's global servers and domains. A domain that only routes begins with `~`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Global {
    /// As in `DNS=`, in order.
    pub servers: Vec<IpAddr>,
    /// As in `Domains=`.
    pub domains: Vec<String>,
    /// What resolved took from a regular resolv.conf, and stops taking once `DNS=` is set.
    pub files_upstreams: Vec<String>,
    /// Some network interface has servers of its own.
    pub links_have_servers: bool,
    /// resolved stays with a later server once the first has failed, also when that is back.
    pub stuck_on: Option<IpAddr>,
    /// Which of its servers it reaches only over TLS, those of the interfaces included.
    pub transports: ResolvedTransports,
}

impl Global {
    /// Without a domain, resolved asks the links' servers too, and their NXDOMAIN can win.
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
            ..Self::default()
        }
    }

    /// `DNS=` lines add up, so ours clears the list and then gives back the admin's own servers.
    pub fn drop_in(&self, admins_servers: &[String]) -> String {
        let pins: Vec<_> = self.servers.iter().map(IpAddr::to_string).collect();
        let is_pin = |word: &&String| {
            Server::parse(word.as_bytes()).is_some_and(|server| server.is_one_of(&self.servers))
        };
        let servers: Vec<_> = pins
            .iter()
            .chain(admins_servers.iter().filter(|word| !is_pin(word)))
            .cloned()
            .collect();
        let mut text = format!(
            "# Written by resolvkeep. `resolvkeep release` removes it.\n[Resolve]\nDNS=\nDNS={}\n",
            servers.join(" ")
        );
        if !self.domains.is_empty() {
            text += &format!("Domains={}\n", self.domains.join(" "));
        }
        text
    }

    /// Returns true if `actual` has these servers first and all these domains, and is not stuck on
    /// another server.
    pub fn is_met_by(&self, actual: &Self) -> bool {
        let domains: HashSet<_> = actual.domains.iter().map(String::as_str).collect();
        let has = |wanted: &String| {
            // A search domain routes as well.
            let as_search = wanted.strip_prefix('~').unwrap_or(wanted);
            domains.contains(wanted.as_str()) || domains.contains(as_search)
        };
        actual
            .stuck_on
            .is_none_or(|server| self.servers.contains(&server))
            && actual.servers.starts_with(&self.servers)
            && self.domains.iter().all(has)
    }

    /// `actual` is `None` when resolved does not answer.
    pub fn findings(&self, actual: Option<&Self>) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut add =
            |code, evidence: &str, cure: Cure| findings.push(Finding::new(code, evidence, cure));
        match actual {
            None => add(
                Code::ResolvedNotConfigured,
                "lookups go to systemd-resolved, and it does not answer on the bus",
                "run `systemctl start systemd-resolved`".into(),
            ),
            Some(Self {
                stuck_on: Some(server),
                ..
            }) if !self.servers.contains(server) => add(
                Code::ResolvedNotConfigured,
                &format!(
                    "systemd-resolved moved on to {server} while the local resolver was down, and stays there"
                ),
                "run `systemctl restart systemd-resolved`, as a running daemon soon does".into(),
            ),
            Some(actual) if !self.is_met_by(actual) => add(
                Code::ResolvedNotConfigured,
                &format!(
                    "lookups go to systemd-resolved, which has {actual} and should have {self}"
                ),
                Cure::Repair,
            ),
            Some(_) => {}
        }
        if self.domains.is_empty() {
            add(
                Code::ResolvedNoDomain,
                "no domain is routed to the local resolver, so systemd-resolved also asks the network \
                 about its names",
                "set `route_domains = [\"CLUSTER.BASE-DOMAIN\"]`".into(),
            );
        }
        findings
    }
}

impl std::fmt::Display for Global {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let servers: Vec<_> = self.servers.iter().map(IpAddr::to_string).collect();
        let servers = excerpt(servers.join(" ").as_bytes());
        let domains = excerpt(self.domains.join(" ").as_bytes());
        write!(formatter, "`DNS={servers}` and `Domains={domains}`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ..Global::default()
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

    #[test]
    fn resolved_may_stay_on_a_pin_but_on_no_other_server() {
        for (server, is_met) in [("::2", true), ("::3", false)] {
            let actual = Global {
                stuck_on: server.parse().ok(),
                ..global("::1 ::2 ::3", "")
            };
            assert_eq!(global("::1 ::2", "").is_met_by(&actual), is_met, "{server}");
        }
    }
}
