//! The settings of resolved's own that can keep it from using the pin.

use std::net::IpAddr;

use super::{Plan, domain};
use crate::finding::{Code, Finding};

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
    /// The server of `DNS=` that it has moved on to, although a pin is listening.
    pub strayed_to: Option<IpAddr>,
}

impl Policy {
    /// `place_of` names the config file that sets a key.
    pub fn findings(&self, plan: &Plan, place_of: impl Fn(&str) -> String) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(server) = self.strayed_to.filter(|_| plan.interface.is_none()) {
            findings.push(Finding::new(
                Code::ResolvedStrays,
                format!("systemd-resolved moved on to {server} when the local resolver failed or refused, and stays there"),
                "have the local resolver forward the names that it lacks, then run `systemctl restart systemd-resolved`",
            ));
        }
        if self.insists_on_tls && plan.interface.is_none() {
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
        let mut domains = plan.routing().domains.iter().map(|own| domain::bare(own));
        findings.extend(domains.find_map(|domain| self.validation(domain, &place_of)));
        findings
    }

    /// Returns true if no lookup can reach the pin.
    pub fn cuts_off_the_pin(&self, plan: &Plan) -> bool {
        let spoils_the_global_scope = self.insists_on_tls || self.strayed_to.is_some();
        self.stub_is_deaf || (spoils_the_global_scope && plan.interface.is_none())
    }

    /// A finding if resolved demands signatures for `domain`.
    pub fn validation(&self, domain: &str, place_of: impl Fn(&str) -> String) -> Option<Finding> {
        let mut anchors = self.negative_trust_anchors.iter();
        if !self.insists_on_dnssec
            || domain == "."
            || anchors.any(|anchor| anchor == "." || domain::covers(anchor, domain))
        {
            return None;
        }
        Some(Finding::new(
            Code::ResolvedValidates,
            format!(
                "systemd-resolved has DNSSEC=yes, so it rejects the local resolver's answers for {domain} unless it can validate them"
            ),
            format!(
                "write {domain} in /etc/dnssec-trust-anchors.d/local.negative, or set DNSSEC=no in {}, {RESTART}",
                place_of("DNSSEC")
            ),
        ))
    }
}
