//! Making NetworkManager stop writing the file, and start again.
//!
//! The claim is a drop-in that sets `rc-manager=unmanaged`. A transition that needs NetworkManager
//! to read it returns that [`Reload`], for the caller to request.

mod obstacle;
#[cfg(test)]
mod tests;
mod withdrawal;

use std::time::Instant;

use resolvkeep_core::{
    finding::Finding,
    nm_config::NmConfig,
    observed::{
        DropIn, Observation, Stamp,
        nm::{Presence, Reload, Sighup},
    },
    pacing::FAILURE_RETRY,
    role::RcManager,
};

use self::{obstacle::Obstacle, withdrawal::Withdrawal};
use crate::{
    Action, DropInChange,
    nm::Nm,
    timing::{ADMINS_RELOAD_WAIT, RESTORE_WAIT},
};

pub use obstacle::{claim_beaten, would_lose};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// We have yet to check whether an earlier process has left a claim.
    Unexamined {
        /// The state directory records one, though someone may have removed its drop-in.
        was_saved: bool,
    },
    None,
    /// The drop-in is to be written.
    Wanted,
    /// The claim is ours, and its drop-in is missing or was written by another process.
    Restoring {
        at: Instant,
    },
    /// The drop-in is in place, and NetworkManager has yet to show that it has read it.
    Written,
    /// NetworkManager has been asked to read this config again.
    Requested {
        config: NmConfig,
    },
    /// NetworkManager says that it keeps off the file.
    Held,
    Withdrawing(Withdrawal),
}

impl Stage {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unexamined { .. } => "unexamined",
            Self::None => "none",
            Self::Wanted => "wanted",
            Self::Restoring { .. } => "restoring",
            Self::Written => "written",
            Self::Requested { .. } => "requested",
            Self::Held => "held",
            Self::Withdrawing(withdrawal) => withdrawal.name(),
        }
    }
}

#[derive(Debug)]
pub struct Claim {
    stage: Stage,
    obstacle: Obstacle,
    /// Until our claim, NetworkManager had `rc-manager=file`.
    nm_wrote_through_links: bool,
    /// NetworkManager could not be asked when we looked for an earlier claim, so we must look again.
    is_unverified: bool,
    /// At the last look, the config had a line that beats our drop-in.
    would_have_lost: bool,
    /// The admin has just edited a config that stood in our way, and is about to reload it. No new
    /// claim begins before this moment, or we would take their reload for ours.
    admins_turn_until: Option<Instant>,
}

impl Claim {
    pub fn none() -> Self {
        Self {
            stage: Stage::None,
            obstacle: Obstacle::None,
            nm_wrote_through_links: false,
            is_unverified: false,
            would_have_lost: false,
            admins_turn_until: None,
        }
    }

    /// `saved` is what the state directory says of an earlier process's claim.
    pub fn unexamined(saved: Option<RcManager>) -> Self {
        Self {
            stage: Stage::Unexamined {
                was_saved: saved.is_some(),
            },
            nm_wrote_through_links: saved == Some(RcManager::File),
            ..Self::none()
        }
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Returns true if NetworkManager may be keeping off the file on our account.
    pub fn is_ours(&self) -> bool {
        !matches!(
            self.stage,
            Stage::None | Stage::Wanted | Stage::Unexamined { was_saved: false }
        )
    }

    /// Returns true until NetworkManager is told that the claim is over.
    pub fn keeps_nm_off(&self) -> bool {
        match self.stage {
            Stage::Withdrawing(withdrawal) => matches!(withdrawal, Withdrawal::Renaming { .. }),
            _ => self.is_ours(),
        }
    }

    /// How NetworkManager wrote the file until our claim. `None` without a claim.
    pub fn rc_manager_before(&self) -> Option<RcManager> {
        let rc_manager = if self.nm_wrote_through_links {
            RcManager::File
        } else {
            RcManager::Symlink
        };
        self.is_ours().then_some(rc_manager)
    }

    pub fn was_refused(&self) -> bool {
        matches!(self.obstacle, Obstacle::Refused { .. })
    }

    /// Returns true if the config has changed since a refusal, so that we are about to try again.
    pub fn is_refusal_ending(&self) -> bool {
        self.was_refused() && self.admins_turn_until.is_some()
    }

    pub fn is_unwritable(&self) -> bool {
        matches!(self.obstacle, Obstacle::Unwritable { .. })
    }

    /// The admin reloads our settings to have us try again.
    pub fn forget_refusal(&mut self) {
        if self.was_refused() {
            self.obstacle = Obstacle::None;
            self.admins_turn_until = None;
        }
    }

    /// Ends a refusal after NetworkManager has restarted or its config has changed. Returns true
    /// if it has ended just now.
    pub fn expire_refusal(&mut self, now: Instant, config_now: &NmConfig, nm: &Nm) -> bool {
        let Obstacle::Refused { owner, config } = &self.obstacle else {
            return false;
        };
        let has_restarted = nm.view().is_some_and(|view| view.owner != *owner);
        if config != config_now {
            self.give_the_admin_a_turn(now);
        }
        let has_ended = has_restarted || self.admins_turn_until.is_some_and(|until| until <= now);
        if has_ended {
            self.forget_refusal();
        }
        has_ended
    }

    fn give_the_admin_a_turn(&mut self, now: Instant) {
        self.admins_turn_until
            .get_or_insert(now + ADMINS_RELOAD_WAIT);
    }

    /// The transitions that follow from what others have done.
    #[must_use]
    pub fn observed(&mut self, now: Instant, observation: &Observation, nm: &Nm) -> Option<Reload> {
        let files = observation.nm();
        self.notice_admins_edit(now, &files.config);
        let nm_keeps_off = nm
            .rc_manager()
            .is_none_or(|rc_manager| rc_manager == RcManager::Unmanaged);
        match &self.stage {
            &Stage::Unexamined { was_saved } => {
                return self.examine(now, observation, nm, was_saved);
            }
            Stage::None if self.is_unverified && nm.view().is_some() => {
                return self.examine(now, observation, nm, false);
            }
            Stage::Written | Stage::Requested { .. } | Stage::Held
                if !files.drop_in.is_in_place() =>
            {
                self.stage = Stage::Restoring {
                    at: now + RESTORE_WAIT,
                };
            }
            Stage::Requested { config } if !nm.is_reloading() => {
                // `Reload` reports success whatever it read, so only the state read back counts.
                if let Some(view) = nm.view()
                    && !nm_keeps_off
                    && *config == files.config
                {
                    self.obstacle = Obstacle::Refused {
                        owner: view.owner.clone(),
                        config: config.clone(),
                    };
                }
                self.stage = Stage::Written;
            }
            Stage::Held if !nm_keeps_off => self.stage = Stage::Written,
            Stage::Withdrawing(withdrawal) => {
                self.stage =
                    Stage::Withdrawing(withdrawal.after_look(now, observation.stamp(), nm));
            }
            _ => {}
        }
        None
    }

    /// Delays a new claim after the admin removes an `rc-manager` line that would have overridden it.
    /// After a refusal, `expire_refusal` does this.
    fn notice_admins_edit(&mut self, now: Instant, config: &NmConfig) {
        let line_was_removed = self.would_have_lost && !would_lose(config);
        self.would_have_lost = would_lose(config);
        if self.was_refused() {
            return;
        }
        self.admins_turn_until.take_if(|until| *until <= now);
        if line_was_removed && self.stage == Stage::None {
            self.give_the_admin_a_turn(now);
        }
    }

    /// Finds out whether an earlier process left a claim.
    fn examine(
        &mut self,
        now: Instant,
        observation: &Observation,
        nm: &Nm,
        was_saved: bool,
    ) -> Option<Reload> {
        let mut reload = None;
        let is_inherited = match (observation.nm().drop_in, nm.presence()) {
            (
                DropIn::InPlace {
                    nm_wrote_through_links,
                },
                _,
            ) => {
                self.nm_wrote_through_links = nm_wrote_through_links;
                true
            }
            (DropIn::Withdrawn, _) => true,
            (DropIn::Missing, Presence::Unasked) => return None,
            (DropIn::Missing, Presence::Absent | Presence::Unresponsive { .. }) => was_saved,
            (DropIn::Missing, Presence::Present(view)) => {
                let keeps_off_for_no_reason = view.rc_manager == RcManager::Unmanaged
                    && observation.nm().config.opt_out().is_none();
                // Either it has a reason that we cannot see, or it still goes by a drop-in that
                // is gone. In the second case a reload makes it write again.
                if keeps_off_for_no_reason && !was_saved {
                    reload = Some(Reload::Config);
                }
                keeps_off_for_no_reason && was_saved
            }
        };
        self.is_unverified = !is_inherited && nm.view().is_none();
        // An inherited drop-in is written again, since an earlier release gave it no SELinux label.
        self.stage = if is_inherited {
            Stage::Restoring { at: now }
        } else {
            Stage::None
        };
        reload
    }

    /// Moves towards a claim. `unclaimed` is how NetworkManager would write the file without one.
    #[must_use]
    pub fn pursue(
        &mut self,
        now: Instant,
        config: &NmConfig,
        nm: &Nm,
        unclaimed: Option<RcManager>,
    ) -> Option<Reload> {
        if let Some(rc_manager) = unclaimed {
            // Ignore an `rc-manager` that beats our drop-in: the claim holds only once that line is gone.
            self.nm_wrote_through_links = rc_manager == RcManager::File && !would_lose(config);
        }
        match self.stage {
            // The role is not decided again while a writer is halfway through the file, so it may
            // still ask for a claim that has been refused.
            _ if self.was_refused() => {}
            Stage::None if self.obstacle.delays_claim(now) || self.admins_turn_until.is_some() => {}
            Stage::None => {
                self.stage = Stage::Wanted;
                self.is_unverified = false;
            }
            // Without its drop-in the claim would end at NetworkManager's next reload, so end it now.
            _ if self.is_unwritable() && self.is_ours() => self.withdraw(now),
            Stage::Written => match nm.rc_manager() {
                // NetworkManager is not running, and reads the drop-in when it starts.
                None => {}
                Some(RcManager::Unmanaged) => self.stage = Stage::Held,
                Some(_) => {
                    self.stage = Stage::Requested {
                        config: config.clone(),
                    };
                    return Some(Reload::Config);
                }
            },
            // A withdrawal that has begun runs to its end, and the next claim starts afresh.
            _ => {}
        }
        None
    }

    /// Moves towards having no claim.
    pub fn abandon(&mut self, now: Instant) {
        self.withdraw(now);
        if self.stage == Stage::None && self.is_unwritable() {
            self.obstacle = Obstacle::None;
        }
    }

    fn withdraw(&mut self, now: Instant) {
        match self.stage {
            Stage::Wanted => self.stage = Stage::None,
            Stage::Restoring { .. } | Stage::Written | Stage::Requested { .. } | Stage::Held => {
                self.stage = Stage::Withdrawing(Withdrawal::Renaming { at: now });
            }
            _ => {}
        }
    }

    pub fn next_action(&self, now: Instant) -> Option<Action> {
        let write = Action::ChangeDropIn(DropInChange::Write {
            nm_wrote_through_links: self.nm_wrote_through_links,
        });
        match self.stage {
            Stage::Wanted => Some(write),
            Stage::Restoring { at } if at <= now => Some(write),
            Stage::Withdrawing(withdrawal) => withdrawal.next_action(now),
            _ => None,
        }
    }

    #[must_use]
    pub fn drop_in_changed(&mut self, now: Instant, outcome: Result<(), String>) -> Option<Reload> {
        if let Err(why) = outcome {
            let retry_at = now + FAILURE_RETRY;
            self.obstacle = Obstacle::Unwritable { why, retry_at };
            match &mut self.stage {
                Stage::Withdrawing(withdrawal) => *withdrawal = withdrawal.after_failure(retry_at),
                _ => self.withdraw(now),
            }
            return None;
        }
        match self.stage {
            Stage::Wanted | Stage::Restoring { .. } => {
                self.stage = Stage::Written;
                self.obstacle = Obstacle::None;
                None
            }
            Stage::Withdrawing(Withdrawal::Renaming { .. }) => {
                self.stage = Stage::Withdrawing(Withdrawal::Reloading);
                Some(Reload::Config)
            }
            // The last step of a withdrawal, `Forgetting`, is done.
            _ => {
                self.stage = Stage::None;
                None
            }
        }
    }

    /// `file` is the stamp that resolv.conf had before the signal.
    pub fn sighup_sent(&mut self, now: Instant, outcome: Sighup, file: Stamp) {
        if let Stage::Withdrawing(withdrawal) = &mut self.stage {
            *withdrawal = withdrawal.after_sighup(now, outcome, file);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let of_the_stage = match self.stage {
            Stage::Restoring { at } => Some(at),
            Stage::Withdrawing(withdrawal) => withdrawal.deadline(),
            _ => None,
        };
        of_the_stage.or(match self.obstacle {
            Obstacle::Unwritable { retry_at, .. } if self.stage == Stage::None => {
                Some(retry_at).max(self.admins_turn_until)
            }
            _ => self.admins_turn_until,
        })
    }

    /// The error, if the last steps of a withdrawal have failed.
    pub fn failed_withdrawal(&self, now: Instant) -> Option<Finding> {
        match self.stage {
            Stage::Withdrawing(withdrawal) if withdrawal.awaits_retry(now) => self.warning(),
            _ => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        self.obstacle.warning()
    }
}
