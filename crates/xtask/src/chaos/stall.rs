//! Making NetworkManager hang while a step happens.

use std::{
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::anyhow;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use resolvkeep_lab::file;

/// Longer than the daemon waits for an answer from NetworkManager.
const LENGTH: Duration = Duration::from_millis(1500);
/// On the twin, and wherever the daemon does not claim, no drop-in ever appears.
const CLAIM_TIMEOUT: Duration = Duration::from_millis(500);

/// NetworkManager hangs until the step is over, and for at least [`LENGTH`].
pub struct Stall {
    nm: Pid,
    timer: JoinHandle<nix::Result<()>>,
}

impl Stall {
    pub fn now(nm: Pid) -> nix::Result<Self> {
        kill(nm, Signal::SIGSTOP)?;
        let timer = thread::spawn(|| {
            thread::sleep(LENGTH);
            Ok(())
        });
        Ok(Self { nm, timer })
    }

    /// Aims between the daemon's writing the drop-in and its call to reload. A miss does no harm,
    /// since the laws hold whenever NetworkManager hangs.
    pub fn at_the_claim(nm: Pid) -> Self {
        let timer = thread::spawn(move || {
            let started = Instant::now();
            while !file::exists(file::DROP_IN) && started.elapsed() < CLAIM_TIMEOUT {
                thread::sleep(Duration::from_micros(100));
            }
            kill(nm, Signal::SIGSTOP)?;
            thread::sleep(LENGTH);
            Ok(())
        });
        Self { nm, timer }
    }

    pub fn end(self) -> anyhow::Result<()> {
        let joined = self.timer.join();
        joined.map_err(|_| anyhow!("the stall's thread panicked"))??;
        Ok(kill(self.nm, Signal::SIGCONT)?)
    }
}
