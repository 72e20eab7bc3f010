//! Making NetworkManager stop writing the file, and start again.

use std::{path::Path, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    nm_config::NmConfig,
    observed::{
        DropIn, Observation, Stamp,
        nm::{Presence, Reload, Sighup},
    },
    pacing::FAILURE_RETRY,
    role::RcManager,
};

use crate::{
    Action, DropInChange,
    nm::Nm,
    timing::{ADMINS_RELOAD_WAIT, NM_START_INTERVAL, NM_START_TIMEOUT, RESTORE_WAIT, SIGHUP_WAIT},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// An earlier process may have left a claim, whose drop-in someone has since removed.
    Unexamined {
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
    Held,
    /// The drop-in is to be renamed out of the way.
    Withdrawing {
        at: Instant,
    },
    /// NetworkManager has been asked to notice that.
    Withdrawn,
    /// It could not be asked, and is to get SIGHUP.
    Unreachable {
        at: Instant,
        until: Instant,
    },
    /// It got SIGHUP while the file had this stamp.
    Signalled {
        until: Instant,
        file: Stamp,
    },
    /// Only the signs of the claim are left to remove.
    Forgetting {
        at: Instant,
    },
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
            Self::Withdrawing { .. } => "withdrawing",
            Self::Withdrawn => "withdrawn",
            Self::Unreachable { .. } => "unreachable",
            Self::Signalled { .. } => "signalled",
            Self::Forgetting { .. } => "forgetting",
        }
    }
}

/// Why there is no claim, although the role would have one.
#[derive(Debug)]
enum Obstacle {
    None,
    /// This NetworkManager read this config, and went on writing.
    Refused {
        owner: String,
        config: NmConfig,
        /// Set once the config has changed.
        ends_at: Option<Instant>,
    },
    /// The admin has just taken out a line that would have beaten our claim, and is about to reload.
    AdminAtWork {
        until: Instant,
    },
    Unwritable {
        why: String,
        retry_at: Instant,
    },
}

#[derive(Debug)]
pub struct Claim {
    stage: Stage,
    obstacle: Obstacle,
    /// Until our claim, NetworkManager had `rc-manager=file`.
    nm_wrote_through_links: bool,
    /// NetworkManager was not there to be asked when we looked for an earlier claim.
    is_unverified: bool,
    /// At the last look, the config had a line that beats our drop-in.
    would_have_lost: bool,
}

impl Claim {
    pub fn none() -> Self {
        Self {
            stage: Stage::None,
            obstacle: Obstacle::None,
            nm_wrote_through_links: false,
            is_unverified: false,
            would_have_lost: false,
        }
    }

    /// `noted` is what the state directory says of an earlier process's claim.
    pub fn unexamined(noted: Option<RcManager>) -> Self {
        Self {
            stage: Stage::Unexamined {
                was_saved: noted.is_some(),
            },
            obstacle: Obstacle::None,
            nm_wrote_through_links: noted == Some(RcManager::File),
            is_unverified: false,
            would_have_lost: false,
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
        self.is_ours()
            && !matches!(
                self.stage,
                Stage::Withdrawn
                    | Stage::Unreachable { .. }
                    | Stage::Signalled { .. }
                    | Stage::Forgetting { .. }
            )
    }

    /// How NetworkManager wrote the file until our claim. `None` without a claim.
    pub fn rc_manager_before(&self) -> Option<RcManager> {
        let way = if self.nm_wrote_through_links {
            RcManager::File
        } else {
            RcManager::Symlink
        };
        if self.is_ours() { Some(way) } else { None }
    }

    pub fn was_refused(&self) -> bool {
        matches!(self.obstacle, Obstacle::Refused { .. })
    }

    /// Returns true if the config has changed since a refusal, so that we are about to try again.
    pub fn is_refusal_ending(&self) -> bool {
        matches!(
            self.obstacle,
            Obstacle::Refused {
                ends_at: Some(_),
                ..
            }
        )
    }

    pub fn is_unwritable(&self) -> bool {
        matches!(self.obstacle, Obstacle::Unwritable { .. })
    }

    /// A reload of our settings is the admin's way to have us try again.
    pub fn forget_refusal(&mut self) {
        if self.was_refused() {
            self.obstacle = Obstacle::None;
        }
    }

    /// The transitions that follow from what others have done.
    pub fn observed(&mut self, now: Instant, observation: &Observation, nm: &mut Nm) {
        let files = observation.nm();
        self.reconsider_refusal(now, &files.config, nm);
        self.wait_for_the_admin(now, &files.config);
        let nm_keeps_off = nm
            .rc_manager()
            .is_none_or(|way| way == RcManager::Unmanaged);
        match &self.stage {
            &Stage::Unexamined { was_saved } => self.examine(now, observation, nm, was_saved),
            Stage::None if self.is_unverified && nm.view().is_some() => {
                self.examine(now, observation, nm, false)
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
                if let Some(view) = nm
                    .view()
                    .filter(|_| !nm_keeps_off && *config == files.config)
                {
                    self.obstacle = Obstacle::Refused {
                        owner: view.owner.clone(),
                        config: config.clone(),
                        ends_at: None,
                    };
                }
                self.stage = Stage::Written;
            }
            Stage::Held if !nm_keeps_off => self.stage = Stage::Written,
            Stage::Withdrawn if !nm.is_about_to_answer() => {
                let has_reloaded = nm.view().is_some() && !nm.is_reloading();
                self.stage = if has_reloaded {
                    Stage::Forgetting { at: now }
                } else {
                    Stage::Unreachable {
                        at: now,
                        until: now + NM_START_TIMEOUT,
                    }
                };
            }
            &Stage::Signalled { until, file } if now >= until || file != observation.stamp() => {
                self.stage = Stage::Forgetting { at: now };
            }
            _ => {}
        }
    }

    fn reconsider_refusal(&mut self, now: Instant, config_now: &NmConfig, nm: &mut Nm) {
        let Obstacle::Refused {
            owner,
            config,
            ends_at,
        } = &mut self.obstacle
        else {
            return;
        };
        if config != config_now {
            ends_at.get_or_insert(now + ADMINS_RELOAD_WAIT);
        }
        let has_restarted = nm.view().is_some_and(|view| view.owner != *owner);
        if has_restarted || ends_at.is_some_and(|moment| moment <= now) {
            self.obstacle = Obstacle::None;
            // Once we claim, we can no longer see how it would write under the new config.
            nm.ask_afresh();
        }
    }

    /// A refusal has this wait too, but we do not try a claim for a link's sake that is sure to lose.
    fn wait_for_the_admin(&mut self, now: Instant, config: &NmConfig) {
        let has_made_way = self.would_have_lost && !would_lose(config);
        self.would_have_lost = would_lose(config);
        match self.obstacle {
            Obstacle::None if has_made_way && self.stage == Stage::None => {
                self.obstacle = Obstacle::AdminAtWork {
                    until: now + ADMINS_RELOAD_WAIT,
                };
            }
            Obstacle::AdminAtWork { until } if until <= now => self.obstacle = Obstacle::None,
            _ => {}
        }
    }

    /// Finds out whether an earlier process left a claim.
    fn examine(&mut self, now: Instant, observation: &Observation, nm: &mut Nm, was_saved: bool) {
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
            (DropIn::Missing, Presence::Unasked) => return,
            (DropIn::Missing, Presence::Absent | Presence::Unresponsive { .. }) => was_saved,
            (DropIn::Missing, Presence::Present(view)) => {
                let keeps_off_for_no_reason = view.rc_manager == RcManager::Unmanaged
                    && observation.nm().config.opt_out().is_none();
                // It may have a reason that we cannot see. If not, this makes it write again.
                if keeps_off_for_no_reason && !was_saved {
                    nm.request(Reload::Config);
                }
                keeps_off_for_no_reason && was_saved
            }
        };
        self.is_unverified = !is_inherited && nm.view().is_none();
        // An inherited drop-in is written again, since an earlier release gave it no label.
        self.stage = if is_inherited {
            Stage::Restoring { at: now }
        } else {
            Stage::None
        };
    }

    /// Moves towards a claim. `unclaimed_rc_manager` is how NetworkManager would write the file without one.
    pub fn pursue(
        &mut self,
        now: Instant,
        observation: &Observation,
        nm: &mut Nm,
        unclaimed_rc_manager: Option<RcManager>,
    ) {
        if let Some(way) = unclaimed_rc_manager {
            // A way that the admin's config dictates says nothing of the time when our claim holds.
            self.nm_wrote_through_links =
                way == RcManager::File && !would_lose(&observation.nm().config);
        }
        match self.stage {
            // The role stands still while a writer is halfway through the file.
            _ if self.was_refused() => {}
            Stage::None if self.is_waiting_to_retry(now) => {}
            Stage::None => {
                self.stage = Stage::Wanted;
                self.is_unverified = false;
            }
            // NetworkManager may be keeping off for us, and we cannot make that last.
            _ if self.is_unwritable() && self.is_ours() => self.withdraw(now),
            Stage::Written => match nm.rc_manager() {
                // It reads the drop-in when it starts.
                None => {}
                Some(RcManager::Unmanaged) => self.stage = Stage::Held,
                Some(_) => {
                    nm.request(Reload::Config);
                    self.stage = Stage::Requested {
                        config: observation.nm().config.clone(),
                    };
                }
            },
            // A withdrawal that has begun runs to its end, and the next claim starts afresh.
            _ => {}
        }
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
                self.stage = Stage::Withdrawing { at: now };
            }
            _ => {}
        }
    }

    fn is_waiting_to_retry(&self, now: Instant) -> bool {
        match self.obstacle {
            Obstacle::Unwritable {
                retry_at: until, ..
            }
            | Obstacle::AdminAtWork { until } => now < until,
            Obstacle::None | Obstacle::Refused { .. } => false,
        }
    }

    pub fn next_action(&self, now: Instant) -> Option<Action> {
        let write = DropInChange::Write {
            nm_wrote_through_links: self.nm_wrote_through_links,
        };
        let change = match self.stage {
            Stage::Wanted => write,
            Stage::Restoring { at } if at <= now => write,
            Stage::Withdrawing { at } if at <= now => DropInChange::Withdraw,
            Stage::Forgetting { at } if at <= now => DropInChange::Forget,
            Stage::Unreachable { at, .. } if at <= now => return Some(Action::SendNmSighup),
            _ => return None,
        };
        Some(Action::ChangeDropIn(change))
    }

    pub fn drop_in_changed(&mut self, now: Instant, outcome: Result<(), String>, nm: &mut Nm) {
        if let Err(why) = outcome {
            let retry_at = now + FAILURE_RETRY;
            self.obstacle = Obstacle::Unwritable { why, retry_at };
            match &mut self.stage {
                Stage::Withdrawing { at } | Stage::Forgetting { at } => *at = retry_at,
                _ => self.withdraw(now),
            }
            return;
        }
        match self.stage {
            Stage::Wanted | Stage::Restoring { .. } => {
                self.stage = Stage::Written;
                self.obstacle = Obstacle::None;
            }
            Stage::Withdrawing { .. } => {
                self.stage = Stage::Withdrawn;
                nm.request(Reload::Config);
            }
            _ => self.stage = Stage::None,
        }
    }

    pub fn sighup_sent(&mut self, now: Instant, outcome: Sighup, file: Stamp, nm: &mut Nm) {
        nm.cancel_requests();
        self.stage = match (outcome, &self.stage) {
            (Sighup::Sent, _) => Stage::Signalled {
                until: now + SIGHUP_WAIT,
                file,
            },
            // It may already have read the drop-in.
            (Sighup::TooEarly, &Stage::Unreachable { until, .. }) if now < until => {
                Stage::Unreachable {
                    at: now + NM_START_INTERVAL,
                    until,
                }
            }
            _ => Stage::Forgetting { at: now },
        };
    }

    pub fn deadline(&self) -> Option<Instant> {
        match (&self.stage, &self.obstacle) {
            (
                Stage::Restoring { at }
                | Stage::Withdrawing { at }
                | Stage::Unreachable { at, .. }
                | Stage::Forgetting { at },
                _,
            ) => Some(*at),
            (Stage::Signalled { until, .. }, _) => Some(*until),
            (Stage::None, Obstacle::Unwritable { retry_at, .. }) => Some(*retry_at),
            (_, Obstacle::Refused { ends_at, .. }) => *ends_at,
            (_, Obstacle::AdminAtWork { until }) => Some(*until),
            _ => None,
        }
    }

    /// The error, if the last steps of a withdrawal have failed.
    pub fn failed_withdrawal(&self, now: Instant) -> Option<Finding> {
        match self.stage {
            Stage::Withdrawing { at } | Stage::Forgetting { at } if now < at => self.warning(),
            _ => None,
        }
    }

    pub fn warning(&self) -> Option<Finding> {
        match &self.obstacle {
            Obstacle::None | Obstacle::AdminAtWork { .. } => None,
            Obstacle::Refused { config, .. } => Some(claim_beaten(config)),
            Obstacle::Unwritable { why, .. } => {
                let evidence = format!("cannot change {}: {why}", DropIn::PATH);
                let cure =
                    "make /run/NetworkManager writable, and look for a denial in the audit log";
                Some(Finding::new(Code::ClaimFailed, evidence, cure))
            }
        }
    }
}

/// Returns true if a config file sets `rc-manager` where it beats our drop-in.
pub fn would_lose(config: &NmConfig) -> bool {
    config.beats_drop_in(Path::new(DropIn::PATH)).is_some()
}

pub fn claim_beaten(config: &NmConfig) -> Finding {
    let effect = "NetworkManager keeps writing the file, so we can only repair it";
    match config.beats_drop_in(Path::new(DropIn::PATH)) {
        Some(setting) => {
            let (file, value) = (setting.file.display(), &setting.value);
            let evidence = format!(
                "rc-manager={value} in {file} overrides our request to stop writing the file: {effect}"
            );
            Finding::new(
                Code::ClaimFailed,
                evidence,
                format!("remove that line from {file}"),
            )
        }
        None => {
            let cure = "look for a config error in NetworkManager's log, then reload resolvkeep";
            Finding::new(
                Code::ClaimFailed,
                format!("NetworkManager ignored our request to stop writing the file: {effect}"),
                cure,
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use resolvkeep_core::observed::{AtPath, Causes, Surroundings, nm::View};

    fn with_admins_config(text: &str) -> Observation {
        let mut surroundings = Surroundings::default();
        let file = Path::new("/etc/NetworkManager/conf.d/admin.conf");
        surroundings.nm.config.read_main(file, text);
        Observation {
            own_addresses: Arc::default(),
            causes: Causes::default(),
            file: Ok(AtPath::Missing),
            target: None,
            link: None,
            saved_link: None,
            surroundings: Arc::new(surroundings),
            state_is_whole: None,
            cpu_time: std::time::Duration::ZERO,
            is_watching: true,
            shortcomings: Vec::new(),
        }
    }

    fn with_our_drop_in() -> Observation {
        let mut surroundings = Surroundings::default();
        surroundings.nm.drop_in = DropIn::InPlace {
            nm_wrote_through_links: false,
        };
        Observation {
            surroundings: Arc::new(surroundings),
            ..with_admins_config("")
        }
    }

    /// Has NetworkManager answer our next question, and gives the reload that came with it.
    fn answer(nm: &mut Nm, now: Instant, rc_manager: RcManager) -> Option<Reload> {
        let question = nm.next_question(now);
        let view = View {
            owner: ":1.1".into(),
            version: "1.42.4".into(),
            rc_manager,
            is_connecting: false,
            is_connected: true,
            dns: Default::default(),
        };
        nm.answered(now, Ok(Some(view)));
        match question {
            Some(Action::AskNm(reload)) => reload,
            _ => None,
        }
    }

    /// A claim whose drop-in is written, and that NetworkManager has answered in this way.
    fn claim_answered_with(rc_manager: RcManager, now: Instant) -> (Claim, Nm) {
        let (mut claim, mut nm) = (Claim::none(), Nm::unasked());
        let observation = with_our_drop_in();
        claim.pursue(now, &with_admins_config(""), &mut nm, None);
        assert_eq!(*claim.stage(), Stage::Wanted);
        claim.drop_in_changed(now, Ok(()), &mut nm);

        // A NetworkManager that is not running reads the drop-in when it starts.
        claim.pursue(now, &observation, &mut nm, None);
        assert_eq!(*claim.stage(), Stage::Written);

        assert_eq!(answer(&mut nm, now, RcManager::File), None);
        for _ in 0..2 {
            claim.observed(now, &observation, &mut nm);
            claim.pursue(now, &observation, &mut nm, None);
            assert!(!claim.was_refused());
        }
        assert_eq!(answer(&mut nm, now, rc_manager), Some(Reload::Config));
        claim.observed(now, &observation, &mut nm);
        claim.pursue(now, &observation, &mut nm, None);
        assert!(!nm.is_reloading());
        (claim, nm)
    }

    #[test]
    fn a_claim_is_asked_for_once_and_read_back() {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        let (refused, _) = claim_answered_with(RcManager::File, now);
        assert!(refused.was_refused());

        let (mut claim, mut nm) = claim_answered_with(RcManager::Unmanaged, now);
        assert_eq!(*claim.stage(), Stage::Held);
        claim.observed(now, &with_admins_config(""), &mut nm);
        assert!(matches!(claim.stage(), Stage::Restoring { .. }));
    }

    #[test]
    fn a_claim_is_forgotten_only_once_networkmanager_has_reloaded() {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        let (mut claim, mut nm) = claim_answered_with(RcManager::Unmanaged, now);
        claim.abandon(now);
        assert_eq!(*claim.stage(), Stage::Withdrawing { at: now });
        claim.drop_in_changed(now, Ok(()), &mut nm);

        let without_the_drop_in = with_admins_config("");
        claim.observed(now, &without_the_drop_in, &mut nm);
        assert_eq!(*claim.stage(), Stage::Withdrawn);
        assert_eq!(answer(&mut nm, now, RcManager::File), Some(Reload::Config));
        claim.observed(now, &without_the_drop_in, &mut nm);
        assert_eq!(*claim.stage(), Stage::Forgetting { at: now });
    }

    #[test]
    fn an_admin_who_makes_way_for_a_claim_gets_to_reload_first() {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        let (mut claim, mut nm) = (Claim::none(), Nm::ignored());
        claim.observed(
            now,
            &with_admins_config("[main]\nrc-manager=symlink"),
            &mut nm,
        );

        let edited = with_admins_config("");
        for (moment, stage) in [
            (now, Stage::None),
            (now + ADMINS_RELOAD_WAIT, Stage::Wanted),
        ] {
            claim.observed(moment, &edited, &mut nm);
            claim.pursue(moment, &edited, &mut nm, None);
            assert_eq!(*claim.stage(), stage);
            assert_eq!(claim.deadline().is_some(), stage == Stage::None);
        }
    }
}
