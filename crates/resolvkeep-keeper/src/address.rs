//! Following the node's address, for `nameservers = ["node-ip"]`.

use std::{
    net::IpAddr,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, Causes},
    pacing::{ADDRESS_REST_FACTOR, FAILURE_RETRY, LONGEST_ADDRESS_REST, Throttle, back_off},
    settings::Settings,
};
use resolvkeep_openshift::node_ip::Remembered;

use crate::{
    Action, AddressChoice,
    timing::{LONGEST_ADDRESS_RETRY, MOVING_ADDRESS_TIMEOUT, TENTATIVE_ADDRESS_TIMEOUT},
};

/// Bounds `Address::recent`, since a DHCP server can hand out new addresses without end.
const MOST_RECENT_ADDRESSES: usize = 256;

/// Whether another choice is due, from the least urgent to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    #[default]
    None,
    /// The host has changed. Repairs go on meanwhile, with the address that we have.
    Refresh,
    /// We have none for these settings, so the file waits.
    First,
}

#[derive(Debug, Default)]
enum Progress {
    #[default]
    Chosen,
    AwaitingTentative {
        until: Instant,
    },
    /// kubelet's address may be on its way to a bridge, so another interface's does not replace it yet.
    AwaitingReturn {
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
    need: Need,
    /// The need that the question in flight will meet. `Need::None` if its answer no longer counts.
    in_flight: Option<Need>,
    throttle: Throttle,
    pub current: NodeAddress,
    /// The latest addresses that the node has had. The local resolver must not forward to them.
    pub recent: Vec<IpAddr>,
}

/// What stands for "node-ip" among the pins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeAddress {
    /// None has been chosen in this boot.
    #[default]
    Unknown,
    Present(IpAddr),
    /// It stays pinned until another replaces it. An address vanishes for some seconds when it moves
    /// to a bridge, and Go programs would keep a file without it for five seconds after its return.
    Gone(IpAddr),
}

/// Returns true if the pin would move out of kubelet's subnet. kubelet's address may only be on its
/// way to a bridge, so the daemon gives it some time to come back.
pub fn should_await_return(
    pinned: Option<IpAddr>,
    chosen: Option<IpAddr>,
    is_far_from_kubelets: bool,
) -> bool {
    is_far_from_kubelets && pinned.is_some() && pinned != chosen
}

impl NodeAddress {
    /// `pinned` is the address that was pinned until this choice.
    pub fn after(pinned: Option<IpAddr>, chosen: Option<IpAddr>) -> Self {
        match (chosen, pinned) {
            (Some(chosen), _) => Self::Present(chosen),
            (None, Some(pinned)) => Self::Gone(pinned),
            (None, None) => Self::Unknown,
        }
    }

    pub fn pin(self) -> Option<IpAddr> {
        match self {
            Self::Unknown => None,
            Self::Present(address) | Self::Gone(address) => Some(address),
        }
    }

    /// The finding for a pin that is the node's address, while the node has none.
    pub fn finding_if_missing(self, settings: &Settings) -> Option<Finding> {
        let evidence = match self {
            _ if !settings.pins_node_ip() => return None,
            Self::Present(_) => return None,
            Self::Unknown => "this host has no address to put first yet".into(),
            Self::Gone(address) => {
                format!(
                    "this host has no address to put first now, so {address} stays until it has"
                )
            }
        };
        let cure = "see `resolvkeep node-ip --explain`";
        Some(Finding::new(Code::NoNodeIp, evidence, cure))
    }
}

impl Address {
    /// `pinned` is what an earlier daemon of this boot had.
    pub fn unchosen(pinned: Option<IpAddr>) -> Self {
        Self {
            need: Need::First,
            current: NodeAddress::after(pinned, None),
            ..Self::default()
        }
    }

    pub fn observed(&mut self, causes: Causes, settings: &Settings) {
        if !settings.pins_node_ip() {
            self.forget();
        } else if causes.has(Cause::Reload) {
            self.start_over();
        } else if causes.has_any(&[Cause::LostEvents, Cause::Addresses]) {
            self.invalidate();
        }
    }

    fn invalidate(&mut self) {
        self.need = self.need.max(Need::Refresh);
    }

    /// For when the settings may have changed.
    fn start_over(&mut self) {
        self.need = Need::First;
        self.in_flight = self.in_flight.and(Some(Need::None));
    }

    /// For when no pin is the node's address.
    pub fn forget(&mut self) {
        *self = Self {
            in_flight: self.in_flight.and(Some(Need::None)),
            recent: std::mem::take(&mut self.recent),
            ..Self::default()
        };
    }

    pub fn is_awaited(&self) -> bool {
        self.need == Need::First || self.in_flight == Some(Need::First)
    }

    pub fn choose_if_due(&mut self, now: Instant) -> Option<Action> {
        let is_due = match (self.need, self.deadline()) {
            _ if self.in_flight.is_some() => false,
            (Need::First, _) | (Need::Refresh, None) => true,
            (_, deadline) => deadline.is_some_and(|moment| moment <= now),
        };
        if !is_due {
            return None;
        }
        self.in_flight = Some(self.need.max(Need::Refresh));
        self.need = Need::None;
        Some(Action::ChooseAddress)
    }

    /// Returns what to record, if the choice stands.
    pub fn chosen(
        &mut self,
        now: Instant,
        choice: Result<AddressChoice, String>,
        cpu_time: Duration,
    ) -> Option<Remembered> {
        if self.in_flight.take()? == Need::None {
            return None;
        }
        let pause = cpu_time.saturating_mul(ADDRESS_REST_FACTOR);
        self.throttle.charge(now, pause.min(LONGEST_ADDRESS_REST));
        let choice = match choice {
            Ok(choice) => choice,
            Err(why) => {
                self.fail(now, why);
                return None;
            }
        };
        let until = match self.progress {
            Progress::AwaitingTentative { until } => until,
            _ => now + TENTATIVE_ADDRESS_TIMEOUT,
        };
        if choice.awaits_tentative && now < until {
            self.progress = Progress::AwaitingTentative { until };
            return None;
        }
        let until = match self.progress {
            Progress::AwaitingReturn { until } => until,
            _ => now + MOVING_ADDRESS_TIMEOUT,
        };
        let pinned = self.current.pin();
        if should_await_return(pinned, choice.primary, choice.is_far_from_kubelets) && now < until {
            self.progress = Progress::AwaitingReturn { until };
            self.current = NodeAddress::after(self.current.pin(), None);
            return None;
        }
        self.progress = Progress::Chosen;
        self.current = NodeAddress::after(self.current.pin(), choice.primary);
        for address in [choice.primary, choice.secondary].into_iter().flatten() {
            self.recent.retain(|earlier| *earlier != address);
            self.recent.push(address);
        }
        let excess = self.recent.len().saturating_sub(MOST_RECENT_ADDRESSES);
        self.recent.drain(..excess);
        Some(choice.remembered)
    }

    /// For a goal that ends, which cannot wait for a better address and records no choice.
    pub fn chosen_without_waiting(
        &mut self,
        now: Instant,
        choice: Result<AddressChoice, String>,
        cpu_time: Duration,
    ) {
        let choice = choice.map(|choice| AddressChoice {
            awaits_tentative: false,
            is_far_from_kubelets: false,
            ..choice
        });
        self.chosen(now, choice, cpu_time);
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
            _ if self.in_flight.is_some() => None,
            _ if self.need != Need::None => self.throttle.rests_until(),
            Progress::Chosen => None,
            Progress::AwaitingTentative { until } | Progress::AwaitingReturn { until } => {
                Some(until)
            }
            Progress::Failed { retry_at, .. } => Some(retry_at),
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        let Progress::Failed { why, .. } = &self.progress else {
            return None;
        };
        let evidence = format!("cannot choose this host's address: {why}");
        Some(Finding::new(Code::NoNodeIp, evidence, "mend that input"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUICK: Duration = Duration::from_millis(1);

    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    fn asked() -> (Address, Instant) {
        let (mut address, now) = (Address::unchosen(None), Instant::now());
        assert!(address.choose_if_due(now).is_some());
        (address, now)
    }

    fn answer(address: &mut Address, now: Instant, last_byte: u8, cpu_time: Duration) {
        let choice = AddressChoice {
            primary: Some([192, 0, 2, last_byte].into()),
            secondary: None,
            awaits_tentative: false,
            is_far_from_kubelets: last_byte > 100,
            remembered: Remembered::default(),
        };
        address.chosen(now, Ok(choice), cpu_time);
    }

    #[test]
    fn the_file_waits_only_for_the_first_choice() {
        let (mut address, now) = asked();
        address.invalidate();
        assert!(address.is_awaited() && address.choose_if_due(now).is_none());
        answer(&mut address, now, 1, QUICK);
        assert!(address.choose_if_due(now).is_some() && !address.is_awaited());
        answer(&mut address, now, 2, QUICK);
        assert_eq!(address.current.pin(), Some([192, 0, 2, 2].into()));
        assert_eq!(address.deadline(), None);
    }

    #[test]
    fn an_answer_for_the_old_settings_does_not_count() {
        let (mut address, now) = asked();
        address.start_over();
        answer(&mut address, now, 1, QUICK);
        assert!(address.current.pin().is_none() && address.is_awaited());
        assert!(address.choose_if_due(now).is_some());
        address.forget();
        answer(&mut address, now, 1, QUICK);
        assert!(address.current.pin().is_none() && !address.is_awaited());
    }

    #[test]
    fn another_interfaces_address_replaces_kubelets_only_after_a_wait() {
        let (mut address, now) = asked();
        answer(&mut address, now, 1, QUICK);
        address.invalidate();
        assert!(address.choose_if_due(now).is_some());
        answer(&mut address, now, 101, QUICK);
        assert_eq!(address.current, NodeAddress::Gone([192, 0, 2, 1].into()));

        let later = address.deadline().unwrap();
        assert!(address.choose_if_due(later).is_some());
        answer(&mut address, later, 101, QUICK);
        assert_eq!(
            address.current,
            NodeAddress::Present([192, 0, 2, 101].into())
        );
        assert_eq!(address.deadline(), None);
    }

    #[test]
    fn a_costly_choice_puts_off_the_next_but_not_for_ever() {
        let (mut address, now) = asked();
        answer(&mut address, now, 1, Duration::from_secs(60));
        address.invalidate();
        assert!(address.choose_if_due(now).is_none());
        let deadline = address.deadline().unwrap();
        assert!(deadline <= now + LONGEST_ADDRESS_REST);
        assert!(address.choose_if_due(deadline).is_some());
    }
}
