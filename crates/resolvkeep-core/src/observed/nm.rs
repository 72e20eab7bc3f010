//! What NetworkManager says on the bus, and what we can ask of it.

use crate::{forwarding::NmDns, role::RcManager};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// Its name on the bus, which is new after each restart.
    pub owner: String,
    pub version: String,
    pub rc_manager: RcManager,
    pub dns: NmDns,
    pub is_connecting: bool,
    /// It has a connection with a default route.
    pub is_connected: bool,
}

/// The values are the flags of NetworkManager's `Reload`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reload {
    Config = 1,
    Dns = 2,
}

/// Why a question got no answer. None of these says anything about our claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusError {
    NoBus,
    BusHangs,
    /// As when NetworkManager has its name, and not yet its objects.
    CallFailed,
    TimedOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighup {
    Sent,
    NotRunning,
    /// It has only just started, and the signal would kill it; or we cannot look for it just now.
    TryAgain,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Unasked,
    Absent,
    /// It is on the bus but does not answer. It may have told us its `rc-manager` earlier.
    Unresponsive {
        last_rc_manager: Option<RcManager>,
    },
    Present(View),
}
