//! Read leases. No crate wraps these `fcntl` commands, so this is the project's only `unsafe`.
#![allow(unsafe_code)]

use std::{fs::File, os::fd::AsRawFd};

use nix::{errno::Errno, libc, sys::statfs::fstatfs};

/// The same on every architecture that Linux has, and missing from the `libc` crate.
const F_SETSIG: i32 = 10;
/// The magic numbers of NFS, CIFS and SMB2. They grant a lease only while their server has handed the
/// file over to this host, and otherwise refuse it as if the file were open for writing.
const NETWORK_FILE_SYSTEMS: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];

/// While it is held, anyone who opens the file for writing waits, and the lease breaks.
pub struct Lease<'a>(&'a File);

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    OpenForWriting,
    Unsupported,
}

impl Refusal {
    fn of(error: Errno, file_system: Option<u32>) -> Self {
        let is_remote = file_system.is_some_and(|magic| NETWORK_FILE_SYSTEMS.contains(&magic));
        if error == Errno::EAGAIN && !is_remote {
            Self::OpenForWriting
        } else {
            Self::Unsupported
        }
    }
}

impl<'a> Lease<'a> {
    pub fn take(file: &'a File) -> Result<Self, Refusal> {
        // A broken lease sends SIGIO, which would kill us. SIGURG is ignored by default.
        fcntl(file, F_SETSIG, libc::SIGURG).map_err(|_| Refusal::Unsupported)?;
        match fcntl(file, libc::F_SETLEASE, libc::F_RDLCK) {
            Ok(_) => Ok(Self(file)),
            Err(error) => Err(Refusal::of(error, file_system_of(file))),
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

fn file_system_of(file: &File) -> Option<u32> {
    // The field's width and sign differ between architectures.
    Some(fstatfs(file).ok()?.filesystem_type().0 as u32)
}

fn fcntl(file: &File, command: i32, argument: i32) -> nix::Result<i32> {
    // SAFETY: the descriptor is open while `file` is borrowed, and each command used in this
    // module takes a plain integer and touches none of our memory.
    Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, argument) })
}

#[cfg(test)]
mod tests {
    use nix::sys::statfs::NFS_SUPER_MAGIC;

    use super::*;

    #[test]
    fn a_refusal_shows_a_writer_only_on_a_local_file_system() -> std::io::Result<()> {
        let being_written = tempfile::NamedTempFile::new()?;
        let reader = File::open(being_written.path())?;
        assert_eq!(Lease::take(&reader).err(), Some(Refusal::OpenForWriting));

        let nfs = Some(NFS_SUPER_MAGIC.0 as u32);
        assert_eq!(Refusal::of(Errno::EAGAIN, nfs), Refusal::Unsupported);
        Ok(())
    }
}
