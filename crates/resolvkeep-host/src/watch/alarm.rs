//! Waking the loop, from any thread.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    time::Instant,
};

use resolvkeep_core::observed::{Cause, Causes};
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

    /// Waits for a ring, and gives every cause since the last call. Cancelling it loses nothing.
    pub async fn next_causes(&self) -> Causes {
        loop {
            match self.shared.pending.swap(0, Ordering::SeqCst) {
                0 => self.shared.bell.notified().await,
                bits => return Causes { bits },
            }
        }
    }
}

/// With no `moment`, it sleeps for ever.
pub async fn sleep_until(moment: Option<Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment.into()).await,
        None => std::future::pending().await,
    }
}
