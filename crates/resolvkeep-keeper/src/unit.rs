//! Whether another daemon will come after this one, and what to do if none does.

use std::time::Instant;

use resolvkeep_core::{observed::Standing, status::Process};

use crate::{Goal, timing::COMEBACK_TIMEOUT};

/// The goal of a daemon that is set to leave the file to the next one.
/// `standing` is `None` outside the unit.
pub fn goal_on_stop(standing: Option<Standing>, is_final_shutdown: bool) -> Goal {
    match (standing, is_final_shutdown) {
        (Some(Standing::MaskedOrGone), _) | (Some(Standing::Disabled), true) => Goal::Release,
        (_, true) => Goal::ShutDown,
        (_, false) => Goal::HandOver,
    }
}

/// One look at the unit, after its daemon has ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct UnitStatus {
    pub is_up: bool,
    pub has_failed: bool,
    /// Nothing is to start it again. Only an admin's stop leaves it so.
    pub is_inactive: bool,
    /// The last daemon that got as far as writing its status, dead or alive.
    pub last_daemon: Option<Process>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comeback {
    Awaited {
        until: Instant,
        last_daemon: Option<Process>,
        had_failed: bool,
    },
    Done,
    Failed,
    Stopped,
    Overdue,
}

impl Comeback {
    pub fn awaited(now: Instant, last_daemon: Option<Process>) -> Self {
        Self::Awaited {
            until: now + COMEBACK_TIMEOUT,
            last_daemon,
            had_failed: false,
        }
    }

    pub fn after(self, now: Instant, seen: UnitStatus) -> Self {
        let Self::Awaited {
            until,
            last_daemon,
            had_failed,
        } = self
        else {
            return self;
        };
        if seen.is_up {
            Self::Done
        } else if seen.last_daemon.is_some() && seen.last_daemon != last_daemon {
            // A daemon came and went between two looks, and kept the file meanwhile.
            Self::awaited(now, seen.last_daemon)
        } else if seen.has_failed && had_failed {
            // A unit can pass through that state in a restart, so one look is not enough.
            Self::Failed
        } else if now >= until && seen.is_inactive {
            Self::Stopped
        } else if now >= until {
            Self::Overdue
        } else {
            Self::Awaited {
                until,
                last_daemon,
                had_failed: seen.has_failed,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The state after these statuses, one a second.
    fn after(statuses: impl IntoIterator<Item = UnitStatus>) -> Comeback {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let mut now = Instant::now();
        let mut comeback = Comeback::awaited(now, None);
        for seen in statuses {
            now += Duration::from_secs(1);
            comeback = comeback.after(now, seen);
        }
        comeback
    }

    #[test]
    fn each_new_daemon_renews_the_wait() {
        let dead = |pid| UnitStatus {
            last_daemon: Some(Process { pid, started: 0 }),
            ..UnitStatus::default()
        };
        assert!(matches!(after((1..60).map(dead)), Comeback::Awaited { .. }));
        assert_eq!(after([dead(1); 6]), Comeback::Overdue);
    }

    #[test]
    fn a_failure_counts_once_it_has_lasted() {
        let failed = UnitStatus {
            has_failed: true,
            ..UnitStatus::default()
        };
        let up = UnitStatus {
            is_up: true,
            ..UnitStatus::default()
        };
        assert_eq!(after([failed, up]), Comeback::Done);
        assert_eq!(after([failed, failed]), Comeback::Failed);
    }
}
