//! Waking the loop, from any thread.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    time::Instant,
};

use resolvkeep_core::{
    observed::{Cause, Causes},
    pacing::{STORM_INTERVAL, Throttle},
};
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Alarm {
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The bits of every [`Cause`] since the loop last woke.
    pending: AtomicU16,
    bell: Notify,
}

impl Alarm {
    pub fn ring(&self, cause: Cause) {
        let were_pending = self.shared.pending.fetch_or(cause.bit(), Ordering::SeqCst);
        if were_pending == 0 {
            self.shared.bell.notify_one();
        }
    }

    /// Has [`Self::bell`] return, though there is nothing to take.
    pub fn wake(&self) {
        self.shared.bell.notify_one();
    }

    /// Everything that it was rung for since the last call.
    pub fn take(&self) -> Option<Causes> {
        match self.shared.pending.swap(0, Ordering::SeqCst) {
            0 => None,
            bits => Some(Causes { bits }),
        }
    }

    /// Returns if there may be something to take.
    pub async fn bell(&self) {
        self.shared.bell.notified().await;
    }
}

/// For a thread that has just woken to news. Its source collects more news meanwhile.
pub fn rest_in_a_storm(throttle: &mut Throttle) {
    let now = Instant::now();
    throttle.charge(now, STORM_INTERVAL);
    if let Some(moment) = throttle.rests_until() {
        std::thread::sleep(moment.saturating_duration_since(now));
    }
}

/// With no `moment`, it sleeps for ever.
pub async fn sleep_until(moment: Option<Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment.into()).await,
        None => std::future::pending().await,
    }
}
