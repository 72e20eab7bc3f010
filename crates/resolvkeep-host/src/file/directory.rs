//! Listing and making directories, and removing their entries.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use nix::libc;
use resolvkeep_core::escape::escape_path;

use super::read::open;

const MOST_ENTRIES: usize = 10_000;

/// The entries of a directory in byte order. A missing directory has none.
pub fn list(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(directory) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error),
    };
    let mut paths = Vec::new();
    for entry in entries {
        if paths.len() == MOST_ENTRIES {
            return Err(io::Error::other(format!(
                "it has over {MOST_ENTRIES} entries"
            )));
        }
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

/// The entries of a directory of any size, one at a time. One that cannot be read has none.
pub fn each_entry(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .map(|entry| entry.path())
}

/// Whether there was anything to remove.
pub fn remove(path: &Path) -> io::Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true),
    }
}

/// For a file that nothing depends on.
pub fn remove_or_warn(path: &Path) {
    if let Err(error) = remove(path) {
        tracing::warn!("cannot remove {}: {error}", escape_path(path));
    }
}

/// Makes a directory that all can enter, whatever the umask.
pub fn make_directory(directory: &Path) -> io::Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    if let Some(parent) = directory
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
    {
        make_directory(parent)?;
    }
    match fs::create_dir(directory) {
        Ok(()) => fs::set_permissions(
            directory,
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        ),
        Err(_) if directory.is_dir() => Ok(()),
        Err(error) => Err(error),
    }
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn open_directory_of(path: &Path) -> io::Result<File> {
    open(directory_of(path), libc::O_DIRECTORY)
}

/// Returns true if the path is on a read-only mount.
pub fn is_read_only(path: &Path) -> bool {
    rustix::fs::statvfs(path)
        .is_ok_and(|mount| mount.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY))
}
