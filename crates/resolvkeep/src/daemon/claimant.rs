//! Carrying out the steps of a claim on NetworkManager's file.

use std::time::{Duration, Instant};

use resolvkeep_core::{
    claim::{self, Step},
    finding::{Code, Finding},
    nm_config::NmConfig,
    role::{self, RcManager, Role},
    text,
};

use crate::{
    host::{
        nm::{self, Client, Reload, drop_in},
        wake::{Cause, Waker},
    },
    survey::Survey,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Long enough for an `rm -r` of the drop-in's folder to finish.
const RESTORE_AFTER: Duration = Duration::from_millis(250);

/// We try again only when NetworkManager or its config is no longer the one that refused.
struct Refusal {
    owner: String,
    config: NmConfig,
}

#[derive(Default)]
pub struct Claimant {
    /// Outlasts the drop-in, should someone remove that.
    holds_claim: bool,
    wrote_through_links: bool,
    asked: bool,
    refusal: Option<Refusal>,
    failure: Option<Finding>,
    /// The drop-in could not be written or labelled. Until it can, we act as if refused.
    write_failure: Option<Finding>,
    /// This process has written the drop-in, and so knows that its label is right.
    has_written: bool,
    /// The role would be `claimed`, were it not for `write_failure`.
    wants_claim: bool,
    resume_at: Option<Instant>,
    owes_dns_redo: bool,
    dns_redone_by: Option<String>,
    asked_for_runtime_file: bool,
}

impl Claimant {
    pub fn is_confirmed(&self) -> bool {
        self.holds_claim
    }

    pub fn forget_refusal(&mut self) {
        self.refusal = None;
    }

    /// Adds what only we know to the facts that decide the role.
    pub fn amend(&mut self, facts: role::Facts, survey: &Survey, nm: &Client) -> role::Facts {
        self.refusal.take_if(|refusal| {
            let restarted = nm.view().is_some_and(|view| view.owner != refusal.owner);
            restarted || refusal.config != survey.nm.config
        });
        let has_yet_to_look = nm.is_awaiting_answer() && facts.rc_manager.is_none();
        let facts = role::Facts {
            claim_is_ours: facts.claim_is_ours || self.holds_claim,
            claim_was_refused: self.refusal.is_some(),
            link_keeps_nm_off: facts.link_keeps_nm_off
                && (facts.claim_would_lose || !has_yet_to_look),
            ..facts
        };
        self.wants_claim = role::decide(&facts).0 == Role::Claimed;
        if !self.wants_claim {
            self.write_failure = None;
        }
        role::Facts {
            claim_was_refused: facts.claim_was_refused || self.cannot_write(),
            ..facts
        }
    }

    pub fn cannot_write(&self) -> bool {
        self.write_failure.is_some()
    }

    pub fn note_write(&mut self, survey: &Survey, text: &[u8]) {
        let is_written = |upstream| text::each_server(text).any(|it| it == upstream);
        self.owes_dns_redo |= survey.nm_upstream().is_some_and(is_written);
    }

    pub fn advance(&mut self, survey: &Survey, role: Role, nm: &Client, waker: &Waker) {
        let view = nm.view();
        let drop_in = survey.nm.drop_in;
        if drop_in.exists {
            self.wrote_through_links = drop_in.nm_wrote_through_links;
        } else if self.holds_claim && !drop_in.is_withdrawn && role == Role::Claimed {
            self.resume_at.get_or_insert(Instant::now() + RESTORE_AFTER);
        }
        if self.resume_at.is_some_and(|moment| Instant::now() < moment) {
            return;
        }
        if view.is_none() && role == Role::Claimed && !nm.is_awaiting_answer() {
            self.asked = false;
        }
        let rc_manager = view.as_ref().map(|view| view.rc_manager);
        let step = claim::next_step(&claim::Facts {
            role,
            drop_in_exists: drop_in.exists,
            claim_is_ours: drop_in.claim_is_ours() || self.holds_claim,
            asked: self.asked,
            awaiting_answer: nm.is_awaiting_answer(),
            rc_manager,
        });
        let step = match step {
            Step::Nothing if self.cannot_write() => Step::Claim,
            // An earlier release may have left it with a label that NetworkManager cannot read.
            Step::Nothing | Step::Confirm if role == Role::Claimed && !self.has_written => {
                self.write_drop_in(waker);
                step
            }
            step => step,
        };
        let done = match step {
            Step::Nothing => Ok(()),
            Step::Claim => {
                if rc_manager.is_some_and(RcManager::writes) {
                    self.wrote_through_links = rc_manager == Some(RcManager::File);
                }
                self.write_drop_in(waker);
                if !self.cannot_write() {
                    self.ask(nm);
                }
                Ok(())
            }
            Step::Confirm => {
                (self.holds_claim, self.asked) = (true, false);
                Ok(())
            }
            Step::AcceptRefusal => {
                let owner = view
                    .as_ref()
                    .map(|view| view.owner.clone())
                    .unwrap_or_default();
                self.refusal = Some(Refusal {
                    owner,
                    config: survey.nm.config.clone(),
                });
                waker.wake(Cause::NetworkManager);
                Ok(())
            }
            Step::Withdraw => drop_in::withdraw().map(|()| self.ask(nm)),
            Step::Forget => {
                if view.is_none() {
                    nm::send_sighup();
                }
                (self.holds_claim, self.asked) = (false, false);
                drop_in::forget()
            }
        };
        self.failure = done.err().map(|error| cannot_change_drop_in(&error));
        let must_retry = self.failure.is_some() || self.cannot_write();
        self.resume_at = must_retry.then(|| Instant::now() + RETRY_AFTER);
        if let Some(view) = view.filter(|view| view.rc_manager == RcManager::Unmanaged)
            && role.follows_networkmanager()
            && !nm.is_awaiting_answer()
        {
            self.ask_for_dns_redo(survey, view.owner, nm);
        }
    }

    fn write_drop_in(&mut self, waker: &Waker) {
        let could_not_write = self.cannot_write();
        match drop_in::write(self.wrote_through_links) {
            Ok(()) => {
                self.write_failure = None;
                self.has_written = true;
            }
            Err(error) => self.write_failure = Some(cannot_change_drop_in(&error)),
        }
        // The role follows from this.
        if self.cannot_write() != could_not_write {
            waker.wake(Cause::NetworkManager);
        }
    }

    fn ask(&mut self, nm: &Client) {
        nm.request(Reload::Config);
        self.asked = true;
    }

    /// A NetworkManager that does not write the file never learns that DNS has begun to work, and
    /// a nameless host would stay `localhost`. Each reload wakes us, so it is asked only once.
    /// The same request also brings a missing runtime file into being.
    fn ask_for_dns_redo(&mut self, survey: &Survey, owner: String, nm: &Client) {
        let is_missing = survey.nm.runtime.is_none();
        let first_time = std::mem::take(&mut self.owes_dns_redo)
            && self.dns_redone_by.replace(owner.clone()) != Some(owner);
        if first_time || (is_missing && !self.asked_for_runtime_file) {
            nm.request(Reload::Dns);
        }
        self.asked_for_runtime_file = is_missing;
    }

    /// Holds only right after `advance`.
    pub fn due(&self) -> Option<Instant> {
        self.resume_at
    }

    pub fn warning(&self) -> Option<Finding> {
        let refused = || Some(crate::survey::claim_beaten(&self.refusal.as_ref()?.config));
        self.write_failure
            .clone()
            .or(self.failure.clone())
            .or_else(refused)
    }
}

fn cannot_change_drop_in(error: &std::io::Error) -> Finding {
    let evidence = format!("cannot change {}: {error}", drop_in::PATH);
    let cure = "make /run/NetworkManager writable, and look for a denial in the audit log";
    Finding::new(Code::ClaimFailed, evidence, cure)
}
