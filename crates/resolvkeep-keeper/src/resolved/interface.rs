//! Keeping the pins' own interface as the plan has it.

use std::{net::IpAddr, time::Instant};

use resolvkeep_core::resolved::{Answer, PinInterface, Plan};

use crate::timing::{RESOLVED_RETRY, RESOLVED_SETTLING_TIME};

#[derive(Debug, Default)]
pub enum Interface {
    /// This process has not set it up. An earlier one may have.
    #[default]
    Untouched,
    /// If resolved lacks these settings again, someone undoes them, and we do not race them.
    OnTrial {
        settings: PinInterface,
        until: Instant,
    },
    /// resolved has been seen with these settings.
    Working(PinInterface),
    /// This host does not let us have one.
    Refused,
}

impl Interface {
    /// Returns true if it must be set up now, which then begins a trial.
    pub fn needs_setting_up(
        &mut self,
        now: Instant,
        wanted: &PinInterface,
        answer: &Answer,
    ) -> bool {
        let actual = answer.our_interface.as_ref();
        let is_met =
            actual.is_some_and(|actual| wanted.is_met_by(actual) && !actual.is_networkmanagers);
        match self {
            // Only our own record shows which address it has.
            Self::OnTrial { settings, .. } | Self::Working(settings)
                if settings == wanted && is_met =>
            {
                *self = Self::Working(wanted.clone());
                false
            }
            Self::OnTrial { settings, until } if settings == wanted && now < *until => false,
            _ => {
                *self = Self::OnTrial {
                    settings: wanted.clone(),
                    until: now + RESOLVED_RETRY,
                };
                true
            }
        }
    }

    pub fn retry_at(&self) -> Option<Instant> {
        match self {
            Self::OnTrial { until, .. } => Some(*until),
            _ => None,
        }
    }
}

/// The pins take a moment to read of other servers. Until then, a new VPN's names would go to the old.
#[derive(Debug, Default)]
pub struct PinsReload {
    forwarders: Vec<IpAddr>,
    ends_at: Option<Instant>,
}

impl PinsReload {
    /// The moment until which the interface must not be given this plan.
    pub fn holds_until(&mut self, now: Instant, plan: &Plan, answer: &Answer) -> Option<Instant> {
        if self.forwarders != plan.forwarders {
            if !self.forwarders.is_empty() {
                self.ends_at = Some(now + RESOLVED_SETTLING_TIME);
            }
            self.forwarders.clone_from(&plan.forwarders);
        }
        let (wanted, actual) = (plan.interface.as_ref()?, answer.our_interface.as_ref()?);
        self.ends_at
            .filter(|&moment| now < moment && wanted.is_wider_than(actual))
    }
}
