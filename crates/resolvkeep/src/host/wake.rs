//! Waking the loop. An event carries no data: it only means "look again".

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
};

use tokio::sync::Notify;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Start,
    File,
    LinkTarget,
    NetworkManager,
    Resolved,
    Addresses,
    Bus,
    State,
    Mounts,
    LostEvents,
    Reload,
    Timer,
}

const NAMES: [(Cause, &str); 12] = [
    (Cause::Start, "the start"),
    (Cause::File, "a change to the file"),
    (Cause::LinkTarget, "a change to the link's target"),
    (Cause::NetworkManager, "a change in NetworkManager"),
    (Cause::Resolved, "a change in systemd-resolved"),
    (Cause::Addresses, "a change of address"),
    (Cause::Bus, "a change of bus"),
    (Cause::State, "a change to the state folder"),
    (Cause::Mounts, "a mount"),
    (Cause::LostEvents, "lost events"),
    (Cause::Reload, "a reload"),
    (Cause::Timer, "a timer"),
];

/// Everything that happened since the last pass. A burst costs one pass.
#[derive(Clone, Copy, Debug)]
pub struct Causes(u16);

impl From<Cause> for Causes {
    fn from(cause: Cause) -> Self {
        Self(1 << cause as u16)
    }
}

impl Causes {
    pub fn is_only(self, cause: Cause) -> bool {
        self.0 == 1 << cause as u16
    }
    pub fn has(self, cause: Cause) -> bool {
        self.0 & 1 << cause as u16 != 0
    }
}

impl fmt::Display for Causes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = NAMES
            .iter()
            .filter(|it| self.has(it.0))
            .map(|it| it.1)
            .collect();
        formatter.write_str(&names.join(" and "))
    }
}

#[derive(Clone, Default)]
pub struct Waker(Arc<(AtomicU16, Notify)>);

impl Waker {
    pub fn wake(&self, cause: Cause) {
        if self.0.0.fetch_or(1 << cause as u16, Ordering::SeqCst) == 0 {
            self.0.1.notify_one();
        }
    }

    pub async fn woken(&self) -> Causes {
        loop {
            match self.0.0.swap(0, Ordering::SeqCst) {
                0 => self.0.1.notified().await,
                causes => return Causes(causes),
            }
        }
    }
}
