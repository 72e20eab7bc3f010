//! Following the node's address, for `nameservers = ["node-ip"]`.

use std::{net::IpAddr, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    settings::Settings,
    text::Rules,
};

use super::{
    Action,
    timing::{FAILURE_RETRY, LONGEST_ADDRESS_RETRY, TENTATIVE_ADDRESS_TIMEOUT, back_off},
};

/// A DHCP server can hand out new addresses without end.
const MOST_REMEMBERED: usize = 256;

#[derive(Debug)]
pub struct AddressChoice {
    pub primary: Option<IpAddr>,
    pub secondary: Option<IpAddr>,
    /// A better address may come out of duplicate address detection.
    pub awaits_tentative: bool,
}

#[derive(Debug, Default)]
enum Progress {
    #[default]
    Chosen,
    AwaitingTentative {
        until: Instant,
    },
    Failed {
        why: String,
        failures: u32,
        retry_at: Instant,
    },
}

#[derive(Debug, Default)]
pub struct Address {
    progress: Progress,
    is_outdated: bool,
    pub current: Option<IpAddr>,
    /// The latest addresses that the node has had. The local resolver must not forward to them.
    pub recent: Vec<IpAddr>,
}

/// The finding for a pin that is the node's address, while the node has none.
pub fn lack(settings: &Settings, rules: &Rules) -> Option<Finding> {
    if !settings.pins_node_ip() || *rules != settings.rules(None) {
        return None;
    }
    let evidence = "the node has no address to pin yet";
    Some(Finding::new(
        Code::NoNodeIp,
        evidence,
        "see `resolvkeep node-ip --explain`",
    ))
}

impl Address {
    pub fn unchosen() -> Self {
        Self {
            is_outdated: true,
            ..Self::default()
        }
    }

    pub fn outdate(&mut self) {
        self.is_outdated = true;
    }

    /// For when no pin is the node's address.
    pub fn forget(&mut self) {
        *self = Self {
            recent: std::mem::take(&mut self.recent),
            ..Self::default()
        };
    }

    pub fn next_action(&self, now: Instant) -> Option<Action> {
        let is_due = self.is_outdated || self.deadline().is_some_and(|moment| moment <= now);
        if is_due {
            Some(Action::ChooseAddress)
        } else {
            None
        }
    }

    /// Returns true if the choice stands.
    pub fn chosen(&mut self, now: Instant, choice: Result<AddressChoice, String>) -> bool {
        self.is_outdated = false;
        let choice = match choice {
            Ok(choice) => choice,
            Err(why) => {
                self.fail(now, why);
                return false;
            }
        };
        let until = match self.progress {
            Progress::AwaitingTentative { until } => until,
            _ => now + TENTATIVE_ADDRESS_TIMEOUT,
        };
        if choice.awaits_tentative && now < until {
            self.progress = Progress::AwaitingTentative { until };
            return false;
        }
        self.progress = Progress::Chosen;
        self.current = choice.primary;
        for address in [choice.primary, choice.secondary].into_iter().flatten() {
            self.recent.retain(|earlier| *earlier != address);
            self.recent.push(address);
        }
        let excess = self.recent.len().saturating_sub(MOST_REMEMBERED);
        self.recent.drain(..excess);
        true
    }

    fn fail(&mut self, now: Instant, why: String) {
        let failures = match self.progress {
            Progress::Failed { failures, .. } => failures.saturating_add(1),
            _ => 1,
        };
        let retry_at = now + back_off(FAILURE_RETRY, LONGEST_ADDRESS_RETRY, failures);
        self.progress = Progress::Failed {
            why,
            failures,
            retry_at,
        };
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.progress {
            Progress::Chosen => None,
            Progress::AwaitingTentative { until } => Some(until),
            Progress::Failed { retry_at, .. } => Some(retry_at),
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        let Progress::Failed { why, .. } = &self.progress else {
            return None;
        };
        let evidence = format!("cannot choose the node's address: {why}");
        Some(Finding::new(Code::NoNodeIp, evidence, "mend that input"))
    }
}
