//! What systemd-resolved has, beside what the daemon would give it.

use std::net::IpAddr;

use resolvkeep_core::{
    finding::{Cure, Finding},
    forwarding::ResolvedTransports,
    observed::ResolvedFiles,
    resolved::{Answer, Network, Plan, Policy, Request, Routing, not_answering},
};
use resolvkeep_host::{bus, net::netlink, resolved};

use super::look::shown;

pub enum ResolvedState {
    Silent,
    Running(Box<Running>),
}

pub struct Running {
    answer: Answer,
    routing: Routing,
    plan: Plan,
    policy: Policy,
}

impl ResolvedState {
    pub fn ask(request: &Request, files: &ResolvedFiles, depends_on_the_stub: bool) -> Self {
        let ask = async |bus: &bus::Bus| {
            tokio::join!(
                resolved::ask(bus),
                resolved::ask_policy(bus, &request.pins.servers)
            )
        };
        let Some((Some(answer), policy)) = bus::ask_once(ask) else {
            return Self::Silent;
        };
        let mut policy = policy.unwrap_or_else(|error| {
            tracing::debug!("systemd-resolved does not tell its policy: {error}");
            Policy::default()
        });
        policy.stub_is_deaf &= depends_on_the_stub;
        Self::Running(Box::new(Running {
            routing: Routing::new(request, &answer),
            plan: plan_in_force(request, files, &answer),
            answer,
            policy,
        }))
    }

    pub fn running(&self) -> Option<&Running> {
        match self {
            Self::Silent => None,
            Self::Running(running) => Some(running),
        }
    }

    pub fn is_in_order(&self) -> bool {
        self.running().is_some_and(|running| {
            running.plan.is_met_by(&running.answer)
                && !running.policy.cuts_off_the_pin(&running.plan)
        })
    }

    pub fn findings(&self, files: &ResolvedFiles) -> Vec<Finding> {
        let Some(Running {
            answer,
            plan,
            policy,
            ..
        }) = self.running()
        else {
            return vec![not_answering()];
        };
        let obstacle = files.config_obstacle.clone();
        let mut findings = Vec::from_iter(obstacle.filter(|_| plan.drop_in.is_some()));
        findings.extend(plan.findings(answer));
        findings.extend(policy.findings(plan, place_in_its_config));
        findings
    }
}

impl Running {
    pub fn transports(&self) -> ResolvedTransports {
        self.answer.transports()
    }

    /// Returns true if one of the domains that the pins are asked about covers `name`.
    pub fn routes_to_the_pins(&self, name: &str) -> bool {
        self.plan.routing().routes(name)
    }

    /// Those that it has on our interface.
    pub fn pins(&self) -> &[IpAddr] {
        match &self.answer.our_interface {
            Some(actual) if actual.is_usable => &actual.routing.servers,
            _ => &[],
        }
    }

    /// Returns true if it has servers, and each is one of `pins`.
    pub fn has_no_server_but(&self, pins: &[IpAddr]) -> bool {
        let scopes = self.answer.links.iter().chain([&self.answer.global]);
        let servers: Vec<_> = scopes
            .flat_map(|scope| &scope.servers)
            .chain(self.pins())
            .collect();
        !servers.is_empty() && servers.iter().all(|server| pins.contains(server))
    }

    /// The settings that may keep the pin's answer for `name` from programs.
    pub fn obstacles(&self, name: &str) -> Vec<Finding> {
        match self.policy.validation(name, place_in_its_config) {
            // `findings` has said so.
            Some(_) if self.routes_to_the_pins(name) => Vec::new(),
            validation => {
                let diversion = self.plan.diversion(&self.routing, name);
                diversion.into_iter().chain(validation).collect()
            }
        }
    }

    /// What makes it take the settings that a daemon has given it.
    pub fn cure(&self, files: &ResolvedFiles) -> Cure {
        let obstacle = if self.plan.is_drop_in_met_by(&self.answer) {
            None
        } else {
            let of_the_config = files.config_obstacle.clone();
            of_the_config.or_else(resolved::any_file_for_root_alone)
        };
        obstacle.map_or_else(|| self.plan.last_cure(&self.answer), |finding| finding.cure)
    }
}

/// A daemon that may not make the interface puts the pins in its drop-in.
fn plan_in_force(request: &Request, files: &ResolvedFiles, answer: &Answer) -> Plan {
    let own_addresses = netlink::own_addresses().unwrap_or_else(|error| {
        tracing::debug!("cannot list the host's addresses: {error}");
        Default::default()
    });
    let network = Network::of(&own_addresses, &request.fixed_pins);
    let plan = Plan::new(request, files, answer, network);
    let other = Plan::without_interface(request, files, answer, network);
    let has_the_other = other
        .drop_in
        .as_ref()
        .is_some_and(|drop_in| files.drop_in == Some(drop_in.text()));
    if has_the_other && other.drop_in != plan.drop_in && !files.has_our_interface {
        other
    } else {
        plan
    }
}

fn place_in_its_config(key: &str) -> String {
    let file = resolved::file_that_sets(key);
    file.map_or("/etc/systemd/resolved.conf".into(), |path| shown(&path))
}
