//! The simulator's stand-in for `daemon/`: it observes a model host, and performs actions on it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{
        self, AtPath, Cause, Causes, Content, DropIn, Force, LinkEnd, NewFile, NmFiles,
        Observation, ObservedLink, Outcome, RegularFile, ResolvedFiles, RetiredFile, RetiredId,
        Stamp, Surroundings, Writers,
        nm::{BusError, Reload, Sighup},
    },
    resolved::{
        ActualInterface, Answer, PinInterface, ResolvedChange, Scope as ResolvedScope, SetUpError,
    },
    settings::Settings,
    status::{Process, Snapshot},
    text::{self, Origin},
};

use super::host::{Entry, Host, Target};
use crate::{Action, DropInChange, Goal, Input, Machine, Replacement, Retirement, Scope, Start};

const BUS_TIMEOUT: Duration = Duration::from_secs(1);
const BUS_DELAY: Duration = Duration::from_millis(1);
const ADMINS_SERVER: &str = "192.0.2.253";

/// What is wrong around the daemon, apart from the host's own files.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    pub nm_is_stalled: bool,
    pub loses_next_call: bool,
    pub etc_is_full: bool,
    pub refuses_interface: bool,
    /// A text that another writer renames in just before our next write.
    pub ambush: Option<String>,
}

/// A question on the bus.
#[derive(Debug)]
pub enum Call {
    Nm(Option<Reload>),
    NmTimesOut,
    AskResolved,
    SetUpInterface(PinInterface),
    RestartResolved,
}

pub struct Shell {
    pub machine: Machine,
    pub goal: Goal,
    has_resolved: bool,
    pub causes: Causes,
    /// Inputs that are ready to be fed.
    pub inputs: VecDeque<Input>,
    pub calls: Vec<(Instant, Call)>,
    pub snapshot: Option<Snapshot>,
    pub exit: Option<Result<(), Finding>>,
    retired: BTreeMap<RetiredId, u64>,
    /// As the last look that read them found them.
    surroundings: Arc<Surroundings>,
}

impl Shell {
    pub fn start(
        now: Instant,
        goal: Goal,
        settings: Settings,
        host: &Host,
        has_resolved: bool,
    ) -> Self {
        let saved = Some(host.state.clone().unwrap_or_default());
        let process = Process { pid: 1, started: 0 };
        Self {
            machine: Machine::new(
                now,
                Start {
                    goal,
                    settings,
                    process,
                    clock: Duration::ZERO,
                    saved,
                    rescued: Vec::new(),
                },
            ),
            goal,
            has_resolved,
            causes: Cause::Start.into(),
            inputs: VecDeque::new(),
            calls: Vec::new(),
            snapshot: None,
            exit: None,
            retired: BTreeMap::new(),
            surroundings: Arc::default(),
        }
    }

    pub fn wake(&mut self, cause: Cause) {
        self.causes = self.causes.with(cause.into());
    }

    pub fn observe(&mut self, host: &Host) -> Observation {
        let is_watching = true;
        let scope = Scope::of(self.causes, is_watching);
        if scope.reads_surroundings {
            self.surroundings = Arc::new(self.read_surroundings(host));
        }
        let regular = |content: &Content| {
            AtPath::Regular(RegularFile {
                content: content.clone(),
                has_right_access: true,
                is_trusted: true,
                is_immutable: false,
                is_open_for_writing: host.open_inode == Some(content.stamp.inode),
            })
        };
        let pinned = self.pinned_target(host);
        let (file, target) = match (&host.resolv_conf, pinned) {
            (_, Some(_)) => (regular(host.readable().unwrap()), None),
            (Entry::Missing, _) => (AtPath::Missing, None),
            (&Entry::Link(target, stamp), _) => (
                AtPath::Symlink {
                    stamp,
                    changed_at: stamp.modified_at,
                },
                Some(target),
            ),
            (Entry::File(content), _) => {
                let path = Origin::read(&content.bytes)
                    .link
                    .or(host.saved_link.clone());
                (regular(content), path.as_deref().map(Target::of))
            }
        };
        let link = target.map(|target| ObservedLink {
            target: target.path(),
            end: host
                .target(target)
                .cloned()
                .map_or(LinkEnd::Missing, LinkEnd::Readable),
            is_resolveds: false,
            has_pinnable_target: self.is_pinnable(host, target),
            is_mounted_over: false,
        });
        Observation {
            causes: std::mem::take(&mut self.causes),
            file: Ok(file),
            target: pinned.map(|target| observed::Target {
                path: target.path(),
                linked_at: match host.resolv_conf {
                    Entry::Link(_, stamp) => stamp.modified_at,
                    _ => 0,
                },
                is_networkmanagers: target == Target::NmRuntime,
            }),
            link,
            saved_link: host.saved_link.clone(),
            surroundings: Arc::clone(&self.surroundings),
            own_addresses: Arc::default(),
            state_is_whole: scope.checks_state_directory.then(|| host.state.is_some()),
            cpu_time: Duration::ZERO,
            is_watching,
            shortcomings: Vec::new(),
        }
    }

    fn is_pinnable(&self, host: &Host, target: Target) -> bool {
        let is_allowed = match target {
            Target::HandKept => true,
            Target::NmRuntime => self.goal.may_write_networkmanagers_files(),
            Target::UsersFile | Target::Nowhere => false,
        };
        is_allowed && host.target(target).is_some()
    }

    fn pinned_target(&self, host: &Host) -> Option<Target> {
        host.link().filter(|&target| self.is_pinnable(host, target))
    }

    fn read_surroundings(&self, host: &Host) -> Surroundings {
        let runtime = host.nm.runtime.clone();
        let nm = NmFiles {
            is_installed: true,
            is_enabled: true,
            has_one_try_at_the_hostname: false,
            rc_manager_at_start: host.rc_manager_at_start(),
            no_stub: runtime
                .clone()
                .map(|runtime| runtime.bytes)
                .unwrap_or_default(),
            runtime,
            config: host.nm_config(),
            drop_in: host.drop_in,
            run_is_full: host.run_is_full,
        };
        let resolved = ResolvedFiles {
            config_obstacle: None,
            is_enabled: self.has_resolved,
            is_in_nsswitch: self.has_resolved,
            uplinks: Vec::new(),
            drop_in: host.resolved_drop_in.clone(),
            is_withdrawn: host.resolved_is_withdrawn,
            has_our_interface: host.pins_interface.is_some(),
            sets_servers_or_domains: true,
            pins_forwarding: Default::default(),
            admins_servers: vec![ADMINS_SERVER.into()],
            cluster_domain: Some("cluster.test".into()),
        };
        Surroundings {
            nm,
            resolved,
            skipped: Vec::new(),
        }
    }

    /// Returns the outcome of a blocking action.
    pub fn perform(
        &mut self,
        now: Instant,
        action: Action,
        host: &mut Host,
        faults: &mut Faults,
    ) -> Option<Input> {
        let full = |code| Finding::new(code, "no space is left", "free some");
        let in_run = if host.run_is_full {
            Err("no space is left".to_owned())
        } else {
            Ok(())
        };
        let has_no_room_for = |target| match target {
            Some(Target::NmRuntime) => host.run_is_full,
            _ => faults.etc_is_full,
        };
        match action {
            Action::UnpinFormerTarget(path) => {
                let target = Target::of(&path);
                let text = host.text_of(target).into_bytes();
                let bare = text::writers_text(&text);
                if bare != text && has_no_room_for(Some(target)) {
                    return Some(Input::FormerTargetUnpinned(Err(full(Code::DiskFull))));
                }
                if bare != text {
                    host.rename_onto(target, bare);
                }
                return Some(Input::FormerTargetUnpinned(Ok(())));
            }
            Action::Replace { .. } if has_no_room_for(self.pinned_target(host)) => {
                return Some(Input::Replaced(Err(full(Code::DiskFull))));
            }
            Action::Replace {
                expected,
                new,
                force,
            } => {
                return Some(Input::Replaced(
                    Ok(self.replace(host, expected, new, force)),
                ));
            }
            Action::ReadRetired(ids) => {
                return Some(Input::RetiredRead(
                    ids.into_iter()
                        .map(|id| self.read_retired(host, id))
                        .collect(),
                ));
            }
            Action::SaveLink(Some(_)) if faults.etc_is_full => {
                return Some(Input::LinkSaved(Err(full(Code::DiskFull))));
            }
            Action::SaveLink(target) => {
                host.saved_link = target;
                return Some(Input::LinkSaved(Ok(())));
            }
            Action::ChangeDropIn(change) => {
                return Some(Input::DropInChanged(change_drop_in(host, change, in_run)));
            }
            Action::SendNmSighup if host.nm.owner.is_none() => {
                return Some(Input::NmSentSighup(Sighup::NotRunning));
            }
            // A stalled process gets its signal later. The model lets that be now.
            Action::SendNmSighup => {
                host.nm_reloads_everything();
                return Some(Input::NmSentSighup(Sighup::Sent));
            }
            Action::ChangeResolved(change) => {
                match change {
                    ResolvedChange::WriteDropIn(_) if host.run_is_full => {
                        return Some(Input::ResolvedChanged(in_run));
                    }
                    ResolvedChange::WriteDropIn(text) => host.resolved_drop_in = Some(text),
                    ResolvedChange::WithdrawDropIn => {
                        host.resolved_is_withdrawn = host.resolved_drop_in.take().is_some()
                    }
                    ResolvedChange::ForgetDropIn => host.resolved_is_withdrawn = false,
                    ResolvedChange::RemoveInterface => host.pins_interface = None,
                }
                return Some(Input::ResolvedChanged(Ok(())));
            }
            Action::Save { saved, snapshot } => {
                self.snapshot = snapshot.map(|snapshot| *snapshot).or(self.snapshot.take());
                if host.run_is_full {
                    return Some(Input::Saved(Err(full(Code::StateUnwritable))));
                }
                host.state = saved.map(|saved| *saved).or(host.state.take());
                return Some(Input::Saved(Ok(None)));
            }
            Action::AskNm(reload) => {
                let is_lost = std::mem::take(&mut faults.loses_next_call) || faults.nm_is_stalled;
                self.calls.push(match host.nm.owner {
                    Some(_) if is_lost => (now + BUS_TIMEOUT, Call::NmTimesOut),
                    _ => (now + BUS_DELAY, Call::Nm(reload)),
                });
            }
            Action::AskResolved => self.calls.push((now + BUS_DELAY, Call::AskResolved)),
            Action::SetUpInterface(wanted) => self
                .calls
                .push((now + BUS_DELAY, Call::SetUpInterface(wanted))),
            Action::RestartResolved => self.calls.push((now + BUS_DELAY, Call::RestartResolved)),
            Action::Observe(cause) => self.wake(cause),
            Action::CloseRetired(id) => drop(self.retired.remove(&id)),
            Action::Exit(exit) => self.exit = Some(exit.map(drop)),
            Action::BypassNmCache(_)
            | Action::ChooseAddress
            | Action::KeepAddress(_)
            | Action::RemoveLeftovers => {
                panic!("{action:?} is out of place")
            }
            Action::ShowStatus(_) | Action::ConfirmReload(_) | Action::Ready | Action::Log(_) => {}
        }
        None
    }

    fn replace(
        &mut self,
        host: &mut Host,
        expected: Stamp,
        new: NewFile,
        force: Force,
    ) -> Replacement {
        let pinned = self.pinned_target(host);
        let (stamp, old) = match &host.resolv_conf {
            Entry::Link(..) if pinned.is_some() => {
                let content = host.readable().unwrap();
                (content.stamp, Some(content.clone()))
            }
            Entry::Missing => (Stamp::default(), None),
            Entry::File(content) => (content.stamp, Some(content.clone())),
            Entry::Link(_, stamp) => (*stamp, None),
        };
        if stamp != expected {
            return Replacement {
                outcome: Outcome::Raced,
                retired: None,
            };
        }
        if host.open_inode == Some(stamp.inode) && force.yields_to_open_writers() {
            return Replacement {
                outcome: Outcome::Busy,
                retired: None,
            };
        }
        let mut successor = Vec::new();
        match new {
            NewFile::Symlink(target) => host.link_to(Target::of(&target)),
            NewFile::Text(text) => {
                successor.clone_from(&text);
                match pinned {
                    Some(target) => host.rename_onto(target, text),
                    None => host.rename_in(text),
                }
            }
        }
        let stamp = match &host.resolv_conf {
            Entry::Link(..) if pinned.is_some() => host.readable().unwrap().stamp,
            Entry::File(content) => content.stamp,
            Entry::Link(_, stamp) => *stamp,
            Entry::Missing => unreachable!("we have just written it"),
        };
        self.wake(Cause::File);
        let retired = old.map(|old| {
            let (id, had) = (RetiredId(old.stamp.inode), old.bytes.clone());
            self.retired.insert(id, old.stamp.inode);
            host.unlinked.insert(old.stamp.inode, old);
            Retirement { id, had, successor }
        });
        Replacement {
            outcome: Outcome::Written(stamp),
            retired,
        }
    }

    fn read_retired(&self, host: &Host, id: RetiredId) -> RetiredFile {
        let inode = self.retired[&id];
        let writers = if host.open_inode == Some(inode) {
            Writers::Some
        } else {
            Writers::None
        };
        RetiredFile {
            id,
            bytes: Some(host.unlinked[&inode].bytes.clone()),
            is_trusted: true,
            writers,
        }
    }

    pub fn holds_a_retired_file(&self) -> bool {
        !self.retired.is_empty()
    }

    /// The other side takes up a call, and answers it.
    pub fn complete(&mut self, call: Call, host: &mut Host, faults: &Faults) {
        let answer = match call {
            Call::NmTimesOut => Input::NmAnswered(Err(BusError::TimedOut)),
            Call::Nm(reload) => {
                match reload {
                    Some(Reload::Config) if host.nm.owner.is_some() => host.nm_reloads_config(),
                    Some(Reload::Dns) => host.nm_writes_dns(),
                    _ => {}
                }
                self.hear_from_nm(host);
                Input::NmAnswered(Ok(host.nm_view()))
            }
            Call::AskResolved => Input::ResolvedAnswered(Some(Box::new(resolveds_answer(host)))),
            Call::SetUpInterface(_) if faults.refuses_interface => {
                Input::InterfaceSetUp(Err(SetUpError::Refused("not permitted".into())))
            }
            Call::SetUpInterface(wanted) => {
                host.pins_interface = Some(wanted);
                Input::InterfaceSetUp(Ok(()))
            }
            Call::RestartResolved => {
                host.resolved_has.clone_from(&host.resolved_drop_in);
                Input::ResolvedRestarted(Ok(()))
            }
        };
        self.inputs.push_back(answer);
    }

    /// Passes on what inotify and the bus would, after NetworkManager has written.
    pub fn hear_from_nm(&mut self, host: &mut Host) {
        if std::mem::take(&mut host.nm.has_signalled) {
            self.inputs
                .push_back(Input::NmSignalled(crate::NmSignal::DnsChanged));
            self.wake(Cause::File);
        }
    }
}

fn change_drop_in(
    host: &mut Host,
    change: DropInChange,
    in_run: Result<(), String>,
) -> Result<(), String> {
    match change {
        DropInChange::Write {
            nm_wrote_through_links,
        } => {
            let wanted = DropIn::InPlace {
                nm_wrote_through_links,
            };
            if host.drop_in != wanted {
                in_run?;
                host.drop_in = wanted;
            }
        }
        DropInChange::Withdraw if host.drop_in.is_in_place() => host.drop_in = DropIn::Withdrawn,
        DropInChange::Withdraw => {}
        DropInChange::Forget => {
            host.drop_in = DropIn::Missing;
            if let Some(state) = &mut host.state {
                state.claim = None;
            }
        }
    }
    Ok(())
}

fn resolveds_answer(host: &Host) -> Answer {
    let admins_config = format!("DNS={ADMINS_SERVER}");
    let text = host.resolved_has.as_ref().unwrap_or(&admins_config);
    let words = |key| {
        text.lines()
            .filter_map(move |line| line.strip_prefix(key))
            .flat_map(str::split_whitespace)
    };
    let as_resolved_has_it = |interface: PinInterface| ActualInterface {
        routing: interface.routing,
        is_default_route: Some(interface.is_default_route),
        is_usable: true,
        is_networkmanagers: false,
    };
    Answer {
        global: ResolvedScope {
            servers: words("DNS=").map(|word| word.parse().unwrap()).collect(),
            domains: words("Domains=").map(String::from).collect(),
            is_default_route: true,
            ..ResolvedScope::default()
        },
        our_interface: host.pins_interface.clone().map(as_resolved_has_it),
        ..Answer::default()
    }
}
