//! Waking the loop, from any thread.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering},
};

use tokio::sync::Notify;

use crate::machine::{Cause, Causes};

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

    pub async fn rung(&self) -> Causes {
        loop {
            match self.shared.pending.swap(0, Ordering::SeqCst) {
                0 => self.shared.bell.notified().await,
                bits => return Causes { bits },
            }
        }
    }
}

/// With no `moment`, it sleeps for ever.
pub async fn sleep_until(moment: Option<std::time::Instant>) {
    match moment {
        Some(moment) => tokio::time::sleep_until(moment.into()).await,
        None => std::future::pending().await,
    }
}
