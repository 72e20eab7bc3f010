//! The settings of resolved's own that can keep it from using the pin.

use super::Global;
use crate::{
    escape::excerpt,
    finding::{Code, Finding},
};

const RESTART: &str = "then run `systemctl restart systemd-resolved`";

/// As the running resolved has them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// `DNSOverTLS=yes`, and nothing listens on the pin's port 853.
    pub insists_on_tls: bool,
    /// Programs ask its stub, and `DNSStubListener` is `no` or `tcp`.
    pub stub_is_deaf: bool,
    /// `DNSSEC=yes`.
    pub insists_on_dnssec: bool,
    /// The domains that it does not validate.
    pub negative_trust_anchors: Vec<String>,
    /// Each search or routing domain of an interface that has servers, with that interface's name.
    pub link_domains: Vec<(String, String)>,
}

impl Policy {
    /// `place_of` names the config file that sets a key.
    pub fn findings(&self, wanted: &Global, place_of: impl Fn(&str) -> String) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.insists_on_tls {
            findings.push(Finding::new(
                Code::ResolvedBypassesPin,
                "systemd-resolved has DNSOverTLS=yes, so it cannot use the local resolver, which does not speak TLS",
                format!("set DNSOverTLS=opportunistic in {}, {RESTART}", place_of("DNSOverTLS")),
            ));
        }
        if self.stub_is_deaf {
            findings.push(Finding::new(
                Code::ResolvedBypassesPin,
                "programs ask systemd-resolved on 127.0.0.53, but its DNSStubListener keeps it from answering there over UDP",
                format!("set DNSStubListener=yes in {}, {RESTART}", place_of("DNSStubListener")),
            ));
        }
        let mut domains = bare_domains(wanted);
        findings.extend(domains.find_map(|domain| self.validation(domain, &place_of)));
        findings
    }

    /// Returns true if no lookup can reach the pin.
    pub fn cuts_off_the_pin(&self) -> bool {
        self.insists_on_tls || self.stub_is_deaf
    }

    /// A finding if resolved demands signatures for `domain`.
    pub fn validation(&self, domain: &str, place_of: impl Fn(&str) -> String) -> Option<Finding> {
        let mut anchors = self.negative_trust_anchors.iter();
        if !self.insists_on_dnssec
            || domain == "."
            || anchors.any(|anchor| is_under(domain, anchor))
        {
            return None;
        }
        Some(Finding::new(
            Code::ResolvedValidates,
            format!(
                "systemd-resolved has DNSSEC=yes, so it rejects the local resolver's answers for {domain} unless it can validate them"
            ),
            format!(
                "write {domain} in /etc/dnssec-trust-anchors.d/cluster.negative, or set DNSSEC=no in {}, {RESTART}",
                place_of("DNSSEC")
            ),
        ))
    }

    /// A finding if resolved sends `name` to an interface's servers, and not to the pin.
    pub fn diversion(&self, wanted: &Global, name: &str) -> Option<Finding> {
        let labels = |domain: &str| domain.split('.').filter(|label| !label.is_empty()).count();
        let ours = bare_domains(wanted)
            .filter(|domain| is_under(name, domain))
            .map(labels)
            .max();
        let (domain, link) = self
            .link_domains
            .iter()
            .filter(|(domain, _)| is_under(name, domain))
            .max_by_key(|(domain, _)| labels(domain))?;
        if Some(labels(domain)) <= ours {
            return None;
        }
        let (domain, link) = (excerpt(domain.as_bytes()), excerpt(link.as_bytes()));
        let closer = if domain == "." { name } else { &domain };
        Some(Finding::new(
            Code::ResolvedBypassesPin,
            format!(
                "systemd-resolved sends {name} to the servers of {link} and not to the local resolver, since that link has the domain {domain}"
            ),
            format!("add \"{closer}\" to `route_domains`, then run `resolvkeep reload`"),
        ))
    }
}

impl Global {
    /// Returns true if one of its domains holds `name`.
    pub fn routes(&self, name: &str) -> bool {
        bare_domains(self).any(|domain| is_under(name, domain))
    }
}

fn bare_domains(global: &Global) -> impl Iterator<Item = &str> {
    global
        .domains
        .iter()
        .map(|domain| domain.trim_start_matches('~'))
}

fn is_under(name: &str, domain: &str) -> bool {
    let dotted = |text: &str| format!(".{}", text.trim_matches('.').to_ascii_lowercase());
    domain == "." || dotted(name).ends_with(&dotted(domain))
}
