//! Mounting something over the file raises no inotify event, so the mount table is watched too.

use std::{fs::File, os::fd::AsFd};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::wake::{Cause, Waker};

pub fn watch(waker: Waker) {
    let Ok(table) = File::open("/proc/self/mountinfo") else {
        return;
    };
    let _ = std::thread::Builder::new()
        .name("mounts".into())
        .spawn(move || {
            loop {
                match poll(
                    &mut [PollFd::new(table.as_fd(), PollFlags::POLLPRI)],
                    PollTimeout::NONE,
                ) {
                    Ok(_) => waker.wake(Cause::Mounts),
                    Err(nix::errno::Errno::EINTR) => {}
                    Err(_) => return,
                }
            }
        });
}
