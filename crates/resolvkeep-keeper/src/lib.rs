//! Everything that involves time or memory, as one pure state machine.
//!
//! The shell feeds it [`Input`]s and performs its [`Action`]s. `ARCHITECTURE.md` has the overview.
//! Each part has a state enum in a module of its own, and `pass` goes through the parts in turn.
#![forbid(unsafe_code)]

pub mod address;
pub mod claim;
mod ending;
pub mod file;
pub mod link;
pub mod nm;
mod pass;
mod protocol;
pub mod reloads;
mod report;
mod resolved;
pub mod role;
mod scope;
#[cfg(test)]
mod sim;
pub mod store;
pub mod texts;
pub mod timing;
mod traffic;
pub mod unit;
pub mod upstreams;
mod write;

use std::{rc::Rc, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, LateWrite, Observation},
    saved::Saved,
    settings::Settings,
    status::Process,
    text::Rules,
};

use self::{
    address::Address,
    claim::Claim,
    ending::Progress,
    file::File,
    link::{Link, PinnedTarget, SavedLink},
    nm::Nm,
    reloads::PendingReloads,
    report::Report,
    resolved::Resolved,
    role::Assessment,
    store::Store,
    texts::{compose::Texts, late::Late},
    traffic::Traffic,
    upstreams::Forwarders,
    write::PendingWrite,
};

pub use protocol::{
    Action, AddressChoice, Decision, DropInChange, Effect, Event, Goal, Input, Latest, Replacement,
    Retirement,
};
pub use scope::Scope;

/// What the shell knows before its first look.
pub struct Start {
    pub goal: Goal,
    pub settings: Settings,
    pub process: Process,
    /// `None` if there is no state directory.
    pub saved: Option<Saved>,
    /// Other writers' texts that a crash left under our temporary names.
    pub rescued: Vec<LateWrite>,
}

/// How far we have got with the latest observation.
enum Pass {
    Finished,
    /// An action is fetching something that the file's text depends on.
    BeforeFile(Rc<Observation>),
    Replacing(Rc<Observation>, Box<PendingWrite>),
    AfterFile(Rc<Observation>),
}

pub struct Machine {
    goal: Goal,
    settings: Settings,
    pass: Pass,
    /// Without inotify, when to look next.
    poll_at: Option<Instant>,

    file: File,
    traffic: Traffic,
    late: Late,
    link: Link,
    saved_link: SavedLink,
    pinned_target: PinnedTarget,
    texts: Texts,
    address: Address,

    nm: Nm,
    /// `None` until the first look.
    assessment: Option<Assessment>,
    claim: Claim,
    reloads: PendingReloads,

    resolved: Resolved,
    forwarders: Forwarders,
    store: Store,
    report: Report,
    progress: Progress,
}

impl Machine {
    pub fn new(now: Instant, start: Start) -> Self {
        let Start {
            goal,
            settings,
            process,
            saved,
            rescued,
        } = start;
        let saves = goal == Goal::Keep && saved.is_some();
        let saved = saved.unwrap_or_default();
        let involves_nm = settings.is_system_file() && matches!(goal, Goal::Keep | Goal::Release);
        let (nm, claim) = if involves_nm {
            (Nm::unasked(), Claim::unexamined(saved.claim))
        } else {
            (Nm::ignored(), Claim::none())
        };
        Self {
            goal,
            settings,
            pass: Pass::Finished,
            poll_at: None,
            file: File::Unexamined,
            traffic: Traffic::new(now),
            late: Late::with(rescued),
            link: Link::Unexamined,
            saved_link: SavedLink::InOrder,
            pinned_target: PinnedTarget::new(saved.pinned_target),
            texts: Texts::new(saved.imported, saved.last_seen),
            address: Address::unchosen(saved.node_address),
            nm,
            assessment: None,
            claim,
            reloads: PendingReloads::default(),
            resolved: Resolved::default(),
            forwarders: Forwarders::new(saved.upstreams),
            store: if saves {
                Store::Unsaved { warning: None }
            } else {
                Store::Off
            },
            report: Report::new(process),
            progress: Progress::default(),
        }
    }

    /// At most one of the actions is [blocking](Action::is_blocking).
    pub fn step(&mut self, now: Instant, input: Input) -> Vec<Action> {
        let look_again = |cause| vec![Action::Observe(cause)];
        match input {
            Input::Observed(observation) => self.begin_pass(now, observation),
            Input::Replaced(outcome) => self.replaced(now, outcome),
            Input::SettingsReloaded(settings) => self.reload(now, settings),
            Input::Stop(goal) => self.stop(now, goal),

            // These leave the host as we observed it, so the pass goes on.
            Input::RetiredRead(files) => {
                for file in files {
                    let id = file.id;
                    self.late.read(now, file);
                    if self.goal != Goal::Keep {
                        self.late.stop_watching(id);
                    }
                }
                self.continue_pass(now)
            }
            Input::Saved(outcome) => {
                self.store.saved(now, outcome);
                self.continue_pass(now)
            }
            Input::NmSentSighup(outcome) => {
                if let Pass::AfterFile(observation) = &self.pass {
                    self.nm.cancel_requests();
                    self.claim.sighup_sent(now, outcome, observation.stamp());
                }
                look_again(Cause::NetworkManager)
            }

            // After these, the observation is out of date.
            Input::LinkSaved(outcome) => {
                self.saved_link.saved(now, outcome);
                look_again(Cause::OwnWrite)
            }
            Input::FormerTargetUnpinned(outcome) => {
                self.pinned_target.unpinned(now, outcome);
                // That file may be a stand-in's source now, and our own write to it is no news.
                self.texts.imported.forget_versions();
                look_again(Cause::OwnWrite)
            }
            Input::DropInChanged(outcome) => {
                self.nm
                    .request_if_any(self.claim.drop_in_changed(now, outcome));
                look_again(Cause::NetworkManager)
            }
            Input::NmSignalled { about_dns } => {
                if about_dns {
                    self.reloads.dns_changed(&self.nm);
                }
                self.nm.ask_again();
                look_again(Cause::NetworkManager)
            }
            Input::NmAnswered(answer) => {
                self.nm.answered(now, answer);
                look_again(Cause::NetworkManager)
            }
            Input::AddressChosen {
                mut choice,
                cpu_time,
            } => {
                if let Ok(choice) = &mut choice {
                    // A command cannot come back later.
                    choice.awaits_tentative &= self.goal == Goal::Keep;
                    choice.is_far_from_kubelets &= self.goal == Goal::Keep;
                }
                let mut actions = look_again(Cause::OwnWrite);
                if let Some(remembered) = self.address.chosen(now, choice, cpu_time)
                    && self.goal == Goal::Keep
                {
                    actions.push(Action::KeepAddress(remembered));
                }
                actions
            }
            Input::ResolvedDropInChanged(outcome) => {
                self.resolved.drop_in_changed(now, outcome);
                look_again(Cause::Timer)
            }
            Input::ResolvedAnswered(answer) => {
                self.resolved.answered(answer);
                look_again(Cause::Timer)
            }
            Input::ResolvedRefreshed(outcome) => {
                let mut actions = look_again(Cause::Timer);
                if outcome.is_ok() {
                    let wanted = self.resolved.wanted().cloned();
                    actions.push(Action::Log(Event::ResolvedRefreshed(wanted)));
                }
                self.resolved.refreshed(now, outcome);
                actions
            }
        }
    }

    /// When to look again, if nothing else happens first. `None` on a quiet host.
    pub fn next_deadline(&self) -> Option<Instant> {
        if self.address.is_awaited() {
            return None;
        }
        let mut deadlines = vec![self.poll_at, self.file.deadline(), self.late.deadline()];
        if matches!(self.goal, Goal::Keep | Goal::Release) {
            deadlines.extend([self.nm.deadline(), self.resolved.deadline()]);
        }
        // A release ends the claim only once the file is as it should be.
        if self.goal == Goal::Keep || (self.goal == Goal::Release && self.file.is_at_rest()) {
            deadlines.push(self.claim.deadline());
        }
        if self.goal == Goal::Keep && self.has_settled() {
            deadlines.push(self.pinned_target.deadline());
        }
        if self.goal == Goal::Keep {
            deadlines.extend([
                self.address.deadline(),
                self.traffic.deadline(),
                self.saved_link.deadline(),
                self.texts.deadline(),
                self.reloads.deadline(),
                self.forwarders.deadline(),
                self.store.deadline(),
            ]);
        }
        deadlines.into_iter().flatten().min()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// In a pause, even reading the other side's events could cost too much.
    pub fn wants_events_of_the_file(&self) -> bool {
        self.traffic.pause().is_none()
    }

    /// Returns true if the path holds what we want, so that what we saw there can be relied on.
    fn has_settled(&self) -> bool {
        matches!(self.file, File::Settled | File::LeftAlone(_))
    }

    fn rules(&self) -> Rules {
        self.settings.rules(self.address.current.pin())
    }

    fn reload(&mut self, now: Instant, settings: Result<Settings, String>) -> Vec<Action> {
        let rejected = |why: &str, cure| {
            Finding::new(
                Code::ConfigRejected,
                format!("we keep the old settings: {why}"),
                cure,
            )
        };
        let mut actions = vec![Action::Observe(Cause::Reload)];
        let rejection = match settings {
            Ok(settings) if settings.resolv_conf == self.settings.resolv_conf => {
                self.settings = settings;
                actions.push(Action::Log(Event::SettingsReloaded));
                None
            }
            Ok(_) => Some(rejected(
                "`resolv_conf` has changed",
                "stop, then start again",
            )),
            Err(why) => Some(rejected(&why, "mend the config, then reload")),
        };
        self.report.reloaded(rejection);
        self.claim.forget_refusal();
        self.traffic.start_afresh(now);
        self.resolved.forget_restarts();
        actions
    }
}
