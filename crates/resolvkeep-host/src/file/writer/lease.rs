//! Read leases. No crate wraps these `fcntl` commands, so this is the project's only `unsafe`.
#![allow(unsafe_code)]

use std::{fs::File, os::fd::AsRawFd};

use nix::{errno::Errno, libc};

/// The same on every architecture that Linux has, and missing from the `libc` crate.
const F_SETSIG: i32 = 10;

/// While it is held, anyone who opens the file for writing waits, and the lease breaks.
pub struct Lease<'a>(&'a File);

pub enum Refusal {
    OpenForWriting,
    Unsupported,
}

impl<'a> Lease<'a> {
    pub fn take(file: &'a File) -> Result<Self, Refusal> {
        // A broken lease sends SIGIO, which would kill us. SIGURG is ignored by default.
        fcntl(file, F_SETSIG, libc::SIGURG).map_err(|_| Refusal::Unsupported)?;
        match fcntl(file, libc::F_SETLEASE, libc::F_RDLCK) {
            Ok(_) => Ok(Self(file)),
            Err(Errno::EAGAIN) => Err(Refusal::OpenForWriting),
            Err(_) => Err(Refusal::Unsupported),
        }
    }

    pub fn is_broken(&self) -> bool {
        fcntl(self.0, libc::F_GETLEASE, 0) != Ok(libc::F_RDLCK)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // The kernel has already ended a lease whose break has timed out.
        if let Err(error) = fcntl(self.0, libc::F_SETLEASE, libc::F_UNLCK) {
            tracing::debug!("cannot end a lease: {error}");
        }
    }
}

fn fcntl(file: &File, command: i32, argument: i32) -> nix::Result<i32> {
    // SAFETY: the descriptor is open while `file` is borrowed, and each command used in this
    // module takes a plain integer and touches none of our memory.
    Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, argument) })
}
