//! Telling an error that is a fact, such as a missing file, from one that tells us nothing.

use std::io;

use nix::libc;

/// Returns true if the error says nothing of what is at the path, so that a later try may succeed.
/// Our own refusals, such as of a FIFO, are facts.
pub fn is_failure(error: &io::Error) -> bool {
    match error.raw_os_error() {
        None | Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP | libc::ENAMETOOLONG) => false,
        // An ordinary user is meant to be kept out of some files.
        Some(libc::EACCES | libc::EPERM) => nix::unistd::geteuid().is_root(),
        Some(_) => true,
    }
}

/// `None` for what is missing, or is nothing that we read, such as a FIFO. Only a
/// [failure](is_failure) stays an error.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_failure(&error) => Err(error),
        result => Ok(result.ok()),
    }
}

/// Returns true if this process or the host has run out of descriptors or memory.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::ENOBUFS)
    )
}
