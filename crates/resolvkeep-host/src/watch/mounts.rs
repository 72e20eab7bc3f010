//! Mounting something over the file raises no inotify event, so the mount table is watched too.

use std::{fs::File, io, os::fd::AsFd};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use resolvkeep_core::{observed::Cause, pacing::Throttle};

use super::alarm::{Alarm, rest_in_a_storm};

pub fn watch(alarm: Alarm) {
    let started = File::open("/proc/self/mountinfo").and_then(|table| {
        let thread = std::thread::Builder::new().name("mounts".into());
        thread.spawn(move || warn(&listen(&table, &alarm)))
    });
    if let Err(error) = started {
        warn(&error);
    }
}

fn listen(table: &File, alarm: &Alarm) -> io::Error {
    let mut throttle = Throttle::default();
    loop {
        match poll(
            &mut [PollFd::new(table.as_fd(), PollFlags::POLLPRI)],
            PollTimeout::NONE,
        ) {
            Ok(_) => {
                alarm.ring(Cause::Mounts);
                rest_in_a_storm(&mut throttle);
            }
            Err(Errno::EINTR) => {}
            Err(error) => return error.into(),
        }
    }
}

fn warn(error: &io::Error) {
    tracing::warn!(
        "a mount over the file will go unnoticed: cannot watch the mount table: {error}"
    );
}
