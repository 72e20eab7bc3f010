//! Mounting something over the file raises no inotify event, so the mount table is watched too.

use std::{convert::Infallible, fs::File, io, time::Instant};

use resolvkeep_core::{
    observed::Cause,
    pacing::{STORM_INTERVAL, Throttle},
};
use tokio::io::{Interest, unix::AsyncFd};

use super::alarm::{Alarm, sleep_until};

/// From now on, rings `alarm` after each mount and unmount. It runs as a task of the caller's loop.
pub fn watch(alarm: Alarm) {
    match File::open("/proc/self/mountinfo").and_then(register) {
        Ok(table) => {
            tokio::spawn(async move {
                let Err(error) = listen(table, &alarm).await;
                warn(&error);
            });
        }
        Err(error) => warn(&error),
    }
}

async fn listen(mut table: AsyncFd<File>, alarm: &Alarm) -> io::Result<Infallible> {
    let mut throttle = Throttle::default();
    loop {
        table.ready(Interest::PRIORITY).await?.clear_ready();
        let now = Instant::now();
        throttle.charge(now, STORM_INTERVAL);
        if let Some(end_of_rest) = throttle.rests_until().filter(|&moment| moment > now) {
            // While the table is registered, each mount of a storm wakes the loop.
            let file = table.into_inner();
            sleep_until(Some(end_of_rest)).await;
            table = register(file)?;
        }
        alarm.ring(Cause::Mounts);
    }
}

/// The kernel announces a change of the table as urgent data.
fn register(table: File) -> io::Result<AsyncFd<File>> {
    #[allow(
        deprecated,
        reason = "that is for borrowed descriptors, and its successor is unsafe"
    )]
    AsyncFd::with_interest(table, Interest::PRIORITY)
}

fn warn(error: &io::Error) {
    tracing::warn!(
        "a mount over the file will go unnoticed: cannot watch the mount table: {error}"
    );
}
