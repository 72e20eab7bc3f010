//! Writing secrets to a path that the user named on the command line.
//!
//! The path is resolved once, and the write goes through the handles from that. So another user
//! who swaps something on the way cannot choose the file.

use std::{
    ffi::{OsStr, OsString},
    fs::{File, Permissions},
    io::{self, Write},
    os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt},
    path::Path,
    time::{Duration, Instant},
};

use resolvkeep_host::file::{
    trail::{Entry, Trail},
    trust,
};
use rustix::{
    fs::{AtFlags, Mode, OFlags},
    io::Errno,
};

const PRIVATE: u32 = 0o600;
/// A FIFO with a name may be a mistake, and have no reader.
const FIFO_TIMEOUT: Duration = Duration::from_secs(2);
const FIFO_INTERVAL: Duration = Duration::from_millis(20);

/// A file is replaced atomically. A pipe, a device or a descriptor is written as it is.
pub fn write_secret(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let trail = Trail::follow(path);
    for link in trust::links_made_by_users(&trail) {
        refuse_a_strangers(link, "symlink")?;
    }
    match trail.end {
        Ok(end) => match &end.place {
            Some((directory, name)) if end.metadata.is_file() && !end.has_unknown_path => {
                replace(directory, name, bytes)
            }
            _ => write_into(&end, bytes),
        },
        Err(error) => match (trail.directories.last(), &trail.missing_name) {
            (Some(directory), Some(name)) => replace(directory, name, bytes),
            _ => Err(error),
        },
    }
}

fn refuse_a_strangers(entry: &Entry, kind: &str) -> io::Result<()> {
    if trust::is_root_or_caller(entry.metadata.uid()) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "the {kind} {} belongs to another user",
        entry.path.display()
    )))
}

fn write_into(entry: &Entry, bytes: &[u8]) -> io::Result<()> {
    // A pipe that we were handed as a descriptor is the caller's choice, whoever made it.
    if entry.metadata.file_type().is_fifo() && !entry.has_unknown_path {
        refuse_a_strangers(entry, "FIFO")?;
    }
    let mut file = open_when_it_has_a_reader(entry)?;
    // From here on the reader may take its time.
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    if entry.metadata.is_file() {
        file.set_permissions(Permissions::from_mode(PRIVATE))?;
        file.set_len(0)?;
    }
    file.write_all(bytes)
}

fn open_when_it_has_a_reader(entry: &Entry) -> io::Result<File> {
    let deadline = Instant::now() + FIFO_TIMEOUT;
    let lacks_a_reader = |error: &io::Error| {
        entry.metadata.file_type().is_fifo() && Errno::from_io_error(error) == Some(Errno::NXIO)
    };
    while Instant::now() < deadline {
        match entry.open(OFlags::WRONLY) {
            Err(error) if lacks_a_reader(&error) => std::thread::sleep(FIFO_INTERVAL),
            opened => return opened,
        }
    }
    Err(io::Error::other(
        "it is a FIFO, and has had no reader for 2 s",
    ))
}

fn replace(directory: &Entry, name: &OsStr, bytes: &[u8]) -> io::Result<()> {
    let handle = &directory.handle;
    let mut temporary = OsString::from(".");
    temporary.push(name);
    temporary.push(format!(".resolvkeep-{:x}", std::process::id()));
    let remove_temporary = || rustix::fs::unlinkat(handle, &temporary, AtFlags::empty());

    // Creation is exclusive, so something planted at the name is unlinked and never followed.
    match remove_temporary() {
        Ok(()) | Err(Errno::NOENT) => {}
        Err(error) => return Err(error.into()),
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::openat(
        handle,
        &temporary,
        flags,
        Mode::from_raw_mode(PRIVATE),
    )?);
    let mut fill_and_rename = || -> io::Result<()> {
        // The umask may have taken the owner's bits away.
        if file.metadata()?.mode() & PRIVATE != PRIVATE {
            file.set_permissions(Permissions::from_mode(PRIVATE))?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(rustix::fs::renameat(handle, &temporary, handle, name)?)
    };
    if let Err(error) = fill_and_rename() {
        if let Err(error) = remove_temporary() {
            tracing::warn!("cannot remove the temporary file: {error}");
        }
        return Err(error);
    }
    directory.open(OFlags::RDONLY)?.sync_all()
}
