//! What passes between the machine and its shell.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use resolvkeep_core::{
    finding::Finding,
    forwarding::Routes,
    observed::{
        Cause, Causes, Force, NewFile, Observation, Outcome, RetiredFile, RetiredId, Stamp,
        nm::{BusError, Reload, Sighup, View},
    },
    resolved::{Answer, PinInterface, ResolvedChange, SetUpError},
    role::{Facts, LinkPolicy, Role},
    saved::Saved,
    settings::Settings,
    status::Snapshot,
};
use resolvkeep_openshift::node_ip::Remembered;

/// What the machine works towards. Every goal but the first ends in [`Action::Exit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Keep the pin first, for as long as we run.
    Keep,
    /// Pin the file once, and touch nothing else.
    Apply,
    /// Leave the pin and the claim for the next daemon.
    HandOver,
    /// The claim ends with this boot, and NetworkManager may start before us in the next.
    /// So a link goes back, and all else stays.
    ShutDown,
    /// Take our edits out, and give the file back.
    Release,
    /// After a release, take out the marks that it leaves.
    Disown { keep_pins: bool },
}

#[derive(Debug)]
pub enum Input {
    Observed(Observation),
    SettingsReloaded(Result<Settings, String>),
    Stop(Goal),
    /// A signal from NetworkManager, a change of its owner, or the end of the bus.
    NmSignalled(NmSignal),

    // The outcomes of actions, in the order of `Action`.
    Replaced(Result<Replacement, Finding>),
    RetiredRead(Vec<RetiredFile>),
    LinkSaved(Result<(), Finding>),
    FormerTargetUnpinned(Result<(), Finding>),
    DropInChanged(Result<(), String>),
    NmSentSighup(Sighup),
    ResolvedChanged(Result<(), String>),
    /// `Ok` may hold a warning about labels.
    Saved(Result<Option<Finding>, Finding>),
    /// `Ok(None)` if NetworkManager is not on the bus.
    NmAnswered(Result<Option<View>, BusError>),
    /// `None` if resolved is not on the bus, or cannot be asked.
    ResolvedAnswered(Option<Box<Answer>>),
    InterfaceSetUp(Result<(), SetUpError>),
    ResolvedRestarted(Result<(), String>),
    AddressChosen {
        choice: Result<AddressChoice, String>,
        cpu_time: Duration,
    },
}

#[derive(Debug)]
pub enum Action {
    // The shell performs each of these at once, and its outcome is the very next input.
    /// Put `new` in place of the file that was last observed, and of nothing newer.
    Replace {
        expected: Stamp,
        new: NewFile,
        force: Force,
    },
    ReadRetired(Vec<RetiredId>),
    /// Keep a copy of the link beside the file. `None` removes it.
    SaveLink(Option<PathBuf>),
    /// Take our lines out of a file that the link no longer leads to.
    UnpinFormerTarget(PathBuf),
    ChangeDropIn(DropInChange),
    SendNmSighup,
    ChangeResolved(ResolvedChange),
    /// `None` leaves that part of the state directory as it is.
    Save {
        saved: Option<Box<Saved>>,
        snapshot: Option<Box<Snapshot>>,
    },

    // The outcomes of these come later. The machine goes on meanwhile.
    /// Have NetworkManager reload, if that is asked, and then read its state.
    AskNm(Option<Reload>),
    AskResolved,
    /// Make the pins' own interface, and give resolved its settings.
    SetUpInterface(PinInterface),
    RestartResolved,
    ChooseAddress,
    Observe(Cause),

    // These have no outcome.
    CloseRetired(RetiredId),
    /// Remove the temporary files whose text was handed to the machine at its start.
    RemoveLeftovers,
    /// Put NetworkManager's real servers in its runtime file, in place of its cache.
    BypassNmCache(Departure),
    /// Record a choice of address, so that it stands until the next boot.
    KeepAddress(Remembered),
    ShowStatus(String),
    Ready,
    /// The last reload has had its effect, or was rejected for this reason.
    ConfirmReload(Option<Finding>),
    Log(Event),
    Exit(Result<Effect, Finding>),
}

#[derive(Debug)]
pub struct Replacement {
    pub outcome: Outcome,
    /// A file that has left the path, and that a writer may still reach.
    pub retired: Option<Retirement>,
}

/// What the bus has told us of NetworkManager, unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NmSignal {
    DnsChanged,
    /// It has joined the bus, or changed its state.
    Present,
    Absent,
    BusIsGone,
}

/// How we know that NetworkManager has left the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    /// It has left this bus, so it is stopping.
    Seen,
    /// It may have lost an earlier bus, and run on. So this counts only if its process is gone.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropInChange {
    Write {
        nm_wrote_through_links: bool,
    },
    /// Rename it, so that a crash from here on leaves a sign that NetworkManager must be told.
    Withdraw,
    /// Remove that sign, and the state directory's note of the claim.
    Forget,
}

#[derive(Debug)]
pub enum Event {
    Started {
        role: Role,
        reason: &'static str,
    },
    RoleChanged {
        role: Role,
        reason: &'static str,
    },
    Wrote {
        causes: Causes,
        before: Vec<u8>,
        after: Vec<u8>,
    },
    UpstreamsChanged(Routes),
    Warning(Finding),
    /// A finding that the network is expected to end soon.
    Awaiting(Finding),
    SettingsReloaded,
    InterfaceSetUp(PinInterface),
    /// With the reason.
    InterfaceRefused(String),
    ResolvedRestarted {
        has_drop_in: bool,
    },
    Decided(Box<Decision>),
}

/// A file that we have replaced, and that the shell holds open.
#[derive(Debug)]
pub struct Retirement {
    pub id: RetiredId,
    /// What the file held as it left the path.
    pub had: Vec<u8>,
    /// What took its place.
    pub successor: Vec<u8>,
}

#[derive(Debug)]
pub struct AddressChoice {
    pub primary: Option<IpAddr>,
    pub secondary: Option<IpAddr>,
    /// A better address may come out of duplicate address detection.
    pub awaits_tentative: bool,
    /// kubelet's address is gone, and this one is in another subnet.
    pub is_far_from_kubelets: bool,
    /// What to record if this choice stands.
    pub remembered: Remembered,
}

/// What one look led to, with its evidence.
#[derive(Clone, Debug)]
pub struct Decision {
    pub role: Role,
    pub reason: &'static str,
    pub facts: Facts,
    pub claim: &'static str,
    pub link: &'static str,
    pub link_policy: LinkPolicy,
    /// `None` if no text was made.
    pub latest: Option<Latest>,
    pub file: &'static str,
}

/// Whose text is the latest, and so goes into the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Latest {
    File,
    NetworkManager,
    Target,
}

/// The most that a goal changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    Unchanged,
    EditedFile,
    LeftResolved,
    EndedClaim,
}

impl Goal {
    /// NetworkManager rewrites its runtime files whatever it is told, so a pin there would go missing
    /// each time. A link to one gets a stand-in, and only a release hands the stand-in's text on.
    pub fn may_write_networkmanagers_files(self) -> bool {
        self == Self::Release
    }
}

impl Action {
    /// Returns true if nothing else may happen until the machine has this action's outcome.
    pub fn is_blocking(&self) -> bool {
        matches!(
            self,
            Self::Replace { .. }
                | Self::ReadRetired(_)
                | Self::SaveLink(_)
                | Self::UnpinFormerTarget(_)
                | Self::ChangeDropIn(_)
                | Self::SendNmSighup
                | Self::ChangeResolved(_)
                | Self::Save { .. }
        )
    }
}
