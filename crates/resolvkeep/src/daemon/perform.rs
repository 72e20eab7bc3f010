//! Carrying out the machine's actions.

use std::{collections::BTreeMap, fs::File, io, time::Duration};

use resolvkeep_core::{
    finding::Finding,
    observed::{Force, NewFile, Outcome, RetiredId, Stamp, nm::Reload},
    saved::Saved,
    settings::Settings,
    status::Snapshot,
};
use resolvkeep_host::{
    file::{
        Found,
        writer::{self, Writer},
    },
    nm::{self, drop_in},
    reloader::Reloader,
    resolved,
    state::{STATUS, State, lock::Lock, receipt::Receipt, unsaved::Unsaved},
    systemd::notify,
    watch::alarm::Alarm,
};
use resolvkeep_keeper::{Action, Departure, DropInChange, Effect, Input, Replacement, Retirement};
use sd_notify::NotifyState;
use serde::Serialize;
use tokio::sync::mpsc::UnboundedSender;

use super::{addresses::Addresses, leftovers::Leftovers, log_lines, resolved_client, saving};

pub enum Performed {
    Done,
    Outcome(Box<Input>),
    Exit(Result<Effect, Finding>),
}

pub struct Performer {
    pub writer: Writer,
    /// What the latest pass found at the path.
    found: Option<Found>,
    /// When the config was last read for a reload, by the receipt's clock.
    pub reloaded_at: Duration,
    retired: BTreeMap<RetiredId, File>,
    retirements: u64,
    leftovers: Leftovers,
    state: Option<State>,
    lock: Option<Lock>,
    unsaved: Unsaved,
    reloader: Reloader,
    pub addresses: Addresses,
    alarm: Alarm,
    nm_questions: UnboundedSender<Option<Reload>>,
    resolved_requests: UnboundedSender<resolved_client::Request>,
}

impl Performer {
    pub fn new(
        writer: Writer,
        state: Option<State>,
        alarm: Alarm,
        nm_questions: UnboundedSender<Option<Reload>>,
        resolved_requests: UnboundedSender<resolved_client::Request>,
        addresses: Addresses,
        leftovers: Leftovers,
    ) -> Self {
        writer.report_to(alarm.clone());
        Self {
            writer,
            found: None,
            reloaded_at: Duration::ZERO,
            retired: BTreeMap::new(),
            retirements: 0,
            leftovers,
            state,
            lock: None,
            unsaved: Unsaved::default(),
            reloader: Reloader::default(),
            addresses,
            alarm,
            nm_questions,
            resolved_requests,
        }
    }

    pub fn hold_lock(&mut self, lock: Option<Lock>) {
        self.lock = lock;
    }

    /// `found` is what a `Replace` will expect at the path.
    pub fn set_found(&mut self, found: Option<Found>) {
        if let Some(Found::Regular(earlier)) = std::mem::replace(&mut self.found, found)
            && earlier.is_unlinked()
        {
            self.writer.close_in_background(earlier.file);
        }
    }

    pub fn recover_from_a_power_cut(&mut self) {
        self.leftovers.recover_from_a_power_cut(&mut self.writer);
    }

    pub fn is_state_whole(&self) -> bool {
        self.state
            .as_ref()
            .zip(self.lock.as_ref())
            .is_some_and(|(state, lock)| state.is_whole(lock))
    }

    pub fn perform(&mut self, action: Action, settings: &Settings) -> Performed {
        let described = |outcome: io::Result<()>| outcome.map_err(|error| error.to_string());
        let outcome = match action {
            Action::Replace {
                expected,
                new,
                force,
            } => Input::Replaced(self.replace(expected, &new, force)),
            Action::ReadRetired(ids) => {
                let read = |id| writer::read_retired(id, self.retired.get(&id));
                Input::RetiredRead(ids.into_iter().map(read).collect())
            }
            Action::SaveLink(target) => Input::LinkSaved(self.writer.save_link(target.as_deref())),
            Action::UnpinFormerTarget(path) => {
                Input::FormerTargetUnpinned(self.writer.unpin_former_target(&path))
            }
            Action::ChangeDropIn(change) => {
                Input::DropInChanged(described(self.change_drop_in(change)))
            }
            Action::SendNmSighup => Input::NmSentSighup(nm::send_sighup()),
            Action::ChangeResolved(change) => {
                Input::ResolvedChanged(described(resolved::change(&change)))
            }
            Action::Save { saved, snapshot } => {
                Input::Saved(self.save(saved.as_deref(), snapshot.as_deref()))
            }
            Action::Exit(exit) => {
                self.writer.leave_shelter();
                return Performed::Exit(exit);
            }
            action => {
                self.perform_without_waiting(action, settings);
                return Performed::Done;
            }
        };
        Performed::Outcome(Box::new(outcome))
    }

    fn perform_without_waiting(&mut self, action: Action, settings: &Settings) {
        match action {
            Action::AskNm(reload) => send(&self.nm_questions, reload),
            Action::AskResolved => send(&self.resolved_requests, resolved_client::Request::Ask),
            Action::SetUpInterface(wanted) => send(
                &self.resolved_requests,
                resolved_client::Request::SetUpInterface(wanted),
            ),
            Action::RestartResolved => {
                send(&self.resolved_requests, resolved_client::Request::Restart)
            }
            Action::Observe(cause) => self.alarm.ring(cause),
            Action::CloseRetired(id) => {
                if let Some(file) = self.retired.remove(&id) {
                    self.writer.close_in_background(file);
                }
            }
            Action::RemoveLeftovers => self.leftovers.discard_rescued(&mut self.writer),
            Action::BypassNmCache(departure) => {
                if let Err(error) = bypass_nm_cache(departure) {
                    tracing::warn!("cannot bring back NetworkManager's real servers: {error}");
                }
            }
            Action::ChooseAddress => self.addresses.ask(&settings.node_ip),
            Action::KeepAddress(remembered) => self.addresses.keep(remembered),
            Action::ShowStatus(line) => notify::send(NotifyState::Status(&line)),
            Action::Ready => notify::send(NotifyState::Ready),
            Action::ConfirmReload(rejection) => self.confirm_reload(rejection),
            Action::Log(event) => log_lines::event(&event, &settings.resolv_conf),
            blocking => tracing::error!("no outcome was given for {blocking:?}"),
        }
    }

    fn confirm_reload(&mut self, rejection: Option<Finding>) {
        let receipt = Receipt {
            read_at: self.reloaded_at,
            rejection,
        };
        let is_saved = self
            .state
            .as_ref()
            .is_some_and(|state| receipt.save(state).is_ok());
        if let Err(error) = self.keep_in_memory_unless_saved(Receipt::FILE, &receipt, is_saved) {
            tracing::warn!("cannot confirm the reload to whoever asked for it: {error}");
        }
    }

    /// While the state directory is full, commands read such a file from our memory.
    fn keep_in_memory_unless_saved(
        &mut self,
        name: &'static str,
        content: &impl Serialize,
        is_saved: bool,
    ) -> io::Result<()> {
        let Some(lock) = &self.lock else {
            return Ok(());
        };
        let bytes = (!is_saved)
            .then(|| serde_json::to_vec(content))
            .transpose()?;
        self.unsaved.set(lock, name, bytes.as_deref())
    }

    fn replace(
        &mut self,
        expected: Stamp,
        new: &NewFile,
        force: Force,
    ) -> Result<Replacement, Finding> {
        if let Some(restore_failure) = &self.leftovers.restore_failure {
            return Err(restore_failure.clone());
        }
        let Some(found) = self
            .found
            .as_ref()
            .filter(|found| found.stamp() == expected)
        else {
            return Ok(Replacement {
                outcome: Outcome::Raced,
                retired: None,
            });
        };
        let (outcome, swapped_out) = self.writer.replace(found, new, force)?;
        let Some(swapped_out) = swapped_out else {
            return Ok(Replacement {
                outcome,
                retired: None,
            });
        };
        self.retirements += 1;
        let id = RetiredId(self.retirements);
        self.retired.insert(id, swapped_out.file);
        let retired = Retirement {
            id,
            had: swapped_out.text,
            successor: swapped_out.successor,
        };
        Ok(Replacement {
            outcome,
            retired: Some(retired),
        })
    }

    fn change_drop_in(&mut self, change: DropInChange) -> io::Result<()> {
        self.writer.leave_shelter();
        match change {
            DropInChange::Write {
                nm_wrote_through_links,
            } => drop_in::write(nm_wrote_through_links),
            DropInChange::Withdraw => drop_in::withdraw().inspect(|()| self.writer.enter_shelter()),
            DropInChange::Forget => {
                if let Some(Err(error)) = self.state.as_ref().map(State::forget_claim) {
                    tracing::warn!(
                        "cannot remove the file `claimed` from the state directory: {error}"
                    );
                }
                drop_in::forget()
            }
        }
    }

    fn save(
        &mut self,
        saved: Option<&Saved>,
        snapshot: Option<&Snapshot>,
    ) -> Result<Option<Finding>, Finding> {
        let (Some(state), Some(lock)) = (&self.state, &mut self.lock) else {
            return Ok(None);
        };
        let saving = saving::save(state, lock, &mut self.reloader, saved, snapshot);
        self.unsaved.has_stale_lists =
            matches!(&saving.outcome, Err(failure) if failure.is_failure());
        if let Some(snapshot) = snapshot
            && let Err(error) =
                self.keep_in_memory_unless_saved(STATUS, snapshot, saving.is_status_saved)
        {
            tracing::debug!("cannot keep our status in memory either: {error}");
        }
        saving.outcome
    }
}

fn bypass_nm_cache(departure: Departure) -> io::Result<()> {
    if departure == Departure::Unseen && nm::is_running()? {
        return Ok(());
    }
    nm::files::bypass_cache()
}

fn send<T>(client: &UnboundedSender<T>, request: T) {
    if client.send(request).is_err() {
        tracing::error!("a client of the bus has ended before the daemon");
    }
}
