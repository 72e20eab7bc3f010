//! Waking the loop, from any thread.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    time::Instant,
};

use resolvkeep_core::observed::Causes;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Alarm {
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The bits of the [`Causes`] that nobody has taken yet.
    pending: AtomicU16,
    bell: Notify,
}

impl Alarm {
    pub fn ring(&self, causes: impl Into<Causes>) {
        let bits = causes.into().bits;
        let were_pending = self.shared.pending.fetch_or(bits, Ordering::SeqCst);
        if were_pending == 0 {
            self.shared.bell.notify_one();
        }
    }

    /// Returns true if there are causes to take.
    pub fn has_rung(&self) -> bool {
        self.shared.pending.load(Ordering::SeqCst) != 0
    }

    /// Waits until there are causes to take. Cancelling it loses nothing.
    pub async fn rung(&self) {
        while !self.has_rung() {
            self.shared.bell.notified().await;
        }
    }

    /// Every cause since the last call.
    pub fn take(&self) -> Causes {
        Causes {
            bits: self.shared.pending.swap(0, Ordering::SeqCst),
        }
    }

    pub async fn next_causes(&self) -> Causes {
        self.rung().await;
        self.take()
    }
}

/// With no `moment`, it sleeps for ever.
pub async fn sleep_until(moment: Option<Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment.into()).await,
        None => std::future::pending().await,
    }
}
