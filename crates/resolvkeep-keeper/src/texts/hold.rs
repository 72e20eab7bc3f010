//! What a text gets while it names no server, and for how long.
//!
//! It gets NetworkManager's present servers. If there are none, it gets the last ones that the file
//! had, but only for a minute: they may be a VPN's, which nobody should ask once it is gone.

use std::time::Instant;

use resolvkeep_core::{
    observed::NmFiles,
    role::Role,
    settings::Settings,
    text::{self, Memory, Rules},
};

use crate::timing::HELD_SERVERS_TIMEOUT;

/// Runs while we hand out servers that their source has dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HoldTimer {
    #[default]
    Idle,
    Running {
        until: Instant,
    },
    Expired,
}

impl HoldTimer {
    /// Only new servers end a hold. A writer that repeats its empty text does not prolong it.
    pub fn after(self, now: Instant, is_holding: bool) -> Self {
        match self {
            _ if !is_holding => Self::Idle,
            Self::Idle => Self::Running {
                until: now + HELD_SERVERS_TIMEOUT,
            },
            Self::Running { .. } | Self::Expired => self.at(now),
        }
    }

    /// For when only time has passed.
    pub fn at(self, now: Instant) -> Self {
        match self {
            Self::Running { until } if until <= now => Self::Expired,
            Self::Idle | Self::Running { .. } | Self::Expired => self,
        }
    }

    pub fn deadline(self) -> Option<Instant> {
        match self {
            Self::Running { until } => Some(until),
            Self::Idle | Self::Expired => None,
        }
    }
}

/// The upstreams that a text with no server would get.
#[derive(Clone, Debug, Default)]
pub struct Hold {
    pub last_seen: Memory,
    pub timer: HoldTimer,
}

/// The texts that upstreams can come from, the best first.
pub struct UpstreamSources<'a> {
    /// The text that is to go into the file.
    pub latest: &'a [u8],
    /// See [`networkmanagers_offer`].
    pub networkmanager: &'a [u8],
    /// The text that is in the file now, with any lines that it holds already.
    pub file: &'a [u8],
}

/// Empty where the admin has turned NetworkManager's servers down, by keeping it off the file.
pub fn networkmanagers_offer(files: &NmFiles, role: Role) -> &[u8] {
    if files.config.opt_out().is_some() && !role.follows_networkmanager() {
        &[]
    } else {
        files.text()
    }
}

impl Hold {
    /// Returns the latest text without any outdated held lines, and the next hold. If that text has
    /// no server, pinning gives it those of the next hold's `last_seen`.
    pub fn update(
        &self,
        now: Instant,
        from: &UpstreamSources,
        settings: &Settings,
        rules: &Rules,
    ) -> (Vec<u8>, Self) {
        if !settings.hold_upstreams {
            return (text::without_held(from.latest), Self::default());
        }
        let current = |last_seen| Self {
            last_seen,
            timer: HoldTimer::Idle,
        };
        if text::has_own_server(from.latest)
            && let Some(own) = Memory::learn(from.latest, rules)
        {
            return (from.latest.to_vec(), current(own));
        }
        if text::has_own_server(from.networkmanager) {
            // NetworkManager's only server may be its cache on the pin's address. Then we add none.
            let networkmanagers = Memory::learn(from.networkmanager, rules).unwrap_or_default();
            return (text::without_held(from.latest), current(networkmanagers));
        }

        let earlier = [from.latest, from.file, self.last_seen.as_bytes()]
            .into_iter()
            .find_map(|text| Memory::learn(text, rules));
        let timer = match earlier {
            Some(_) => self.timer.after(now, true),
            None => self.timer,
        };
        if timer == HoldTimer::Expired {
            let last_seen = Memory::default();
            return (text::without_held(from.latest), Self { last_seen, timer });
        }
        let last_seen = earlier.unwrap_or_default();
        (from.latest.to_vec(), Self { last_seen, timer })
    }
}
