//! What is amiss between a plan and resolved's answer.

use super::{Answer, Global, INTERFACE, Plan, Routing, domain};
use crate::{
    escape::excerpt,
    finding::{Code, Cure, Finding},
};

const FIND_THE_DROP_IN: &str = "look for a later drop-in in /etc/systemd/resolved.conf.d that clears \
    DNS= or Domains=, or for nameserver= or domain= on the kernel's command line, remove that, and \
    restart systemd-resolved or the host";
const FIND_THE_MANAGER: &str = "look for a program that changes the interface resolvkeep, and have \
    it leave that alone, then run `systemctl restart resolvkeep`";

pub fn not_answering() -> Finding {
    Finding::new(
        Code::ResolvedNotConfigured,
        "lookups go to systemd-resolved, and it does not answer on the bus",
        "run `systemctl start systemd-resolved`",
    )
}

impl Plan {
    pub fn findings(&self, answer: &Answer) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(difference) = self.difference(answer) {
            findings.push(Finding::new(
                Code::ResolvedNotConfigured,
                format!("lookups go to systemd-resolved, which has {difference}"),
                Cure::Repair,
            ));
        }
        if self.pins.domains.is_empty() && !self.gets_other_names {
            findings.push(Finding::new(
                Code::ResolvedNoDomain,
                "no domain is routed to the local resolver, so systemd-resolved may ask only the \
                 network about its names",
                "set `route_domains` to the local resolver's domains",
            ));
        }
        findings
    }

    fn difference(&self, answer: &Answer) -> Option<String> {
        if let Some(wanted) = &self.interface
            && !self.is_interface_met_by(answer)
        {
            let actual = match &answer.our_interface {
                Some(actual) if actual.is_usable => actual.routing.to_string(),
                _ => "no usable server".into(),
            };
            return Some(format!(
                "{actual} on the interface {INTERFACE}, and should have {wanted}"
            ));
        }
        let drop_in = self.drop_in.as_ref()?;
        if self.is_drop_in_met_by(answer) {
            return None;
        }
        let actual = answer.global_settings();
        Some(if drop_in.first.is_met_by(&actual) {
            format!("{actual} and should have its fallback servers there")
        } else {
            format!("{actual} and should have {}", drop_in.first)
        })
    }

    /// For a resolved that still differs after a daemon has done its part.
    pub fn last_cure(&self, answer: &Answer) -> Cure {
        if self.is_interface_met_by(answer) {
            FIND_THE_DROP_IN.into()
        } else {
            FIND_THE_MANAGER.into()
        }
    }

    /// The pins, with every domain that they are asked about.
    pub fn routing(&self) -> &Global {
        match &self.interface {
            Some(interface) => &interface.routing,
            None => &self.pins,
        }
    }

    /// A finding if one of the host's own domains takes `name` from the pins, or shares it with them.
    pub fn diversion(&self, routing: &Routing, name: &str) -> Option<Finding> {
        let mut theirs = Vec::new();
        for scope in &routing.scopes {
            // Without the interface, the global scope is the pins'.
            if self.interface.is_some() || !scope.name.is_empty() {
                let covering = scope.domains.iter().filter(|it| domain::covers(it, name));
                theirs.extend(covering.map(|domain| (domain, scope)));
            }
        }
        let (domain, scope) = theirs
            .into_iter()
            .max_by_key(|(domain, _)| domain::labels(domain))?;
        let covering = self
            .routing()
            .domains
            .iter()
            .filter(|it| domain::covers(it, name));
        let ours = covering.map(|domain| domain::labels(domain)).max();
        if ours > Some(domain::labels(domain)) {
            return None;
        }

        let owner = match scope.name.as_str() {
            "" => "DNS=".into(),
            link => excerpt(link.as_bytes()),
        };
        let shown = excerpt(domain::bare(domain).as_bytes());
        let is_shared = ours == Some(domain::labels(domain));
        let evidence = if is_shared {
            format!(
                "systemd-resolved also sends {name} to the servers of {owner}, which have the domain {shown}, and takes the first answer"
            )
        } else {
            format!(
                "systemd-resolved sends {name} to the servers of {owner} and not to the local resolver, since those have the domain {shown}"
            )
        };
        let closer = if is_shared || domain == domain::ROOT {
            name
        } else {
            &shown
        };
        let cure = format!(
            "put \"{closer}\" in `route_domains`, with all other domains of the local resolver, then run `resolvkeep reload`"
        );
        Some(Finding::new(Code::ResolvedBypassesPin, evidence, cure))
    }
}
