//! Atomically writing a file that nobody else is writing.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, fchown},
    path::Path,
};

use resolvkeep_core::access::Access;
use xattr::FileExt;

use super::{
    staged::{self, Staged},
    temporary_name::TemporaryName,
};
use crate::file::{self, label};

/// How long a file has to last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// The next start writes it again, so nobody waits for the disk.
    ThisBoot,
    /// It is on disk before the call returns.
    Lasting,
}

/// Returns true if it wrote, and false if the file was already so.
pub fn publish(path: &Path, bytes: &[u8], mode: u32, lifetime: Lifetime) -> io::Result<bool> {
    if is_published(path, bytes, mode) {
        return Ok(false);
    }
    fs::rename(&stage(path, bytes, mode, lifetime)?.path, path)?;
    if lifetime == Lifetime::Lasting {
        file::open_directory_of(path)?.sync_all()?;
    }
    Ok(true)
}

/// Like [`publish`], for a file that all may read. It makes the directory, and `None` removes the file.
pub fn publish_or_remove(
    path: &Path,
    bytes: Option<&[u8]>,
    lifetime: Lifetime,
) -> io::Result<bool> {
    let Some(bytes) = bytes else {
        return file::remove(path);
    };
    file::make_directory(file::directory_of(path))?;
    publish(path, bytes, Access::PUBLIC.mode, lifetime)
}

/// Like [`publish`], for a file of this boot that a confined program reads. Without its label it
/// does not appear.
pub fn publish_labelled(path: &Path, bytes: &[u8], wanted: label::Type) -> io::Result<()> {
    if is_published(path, bytes, Access::PUBLIC.mode) {
        return label::set(path, wanted);
    }
    let staged = stage(path, bytes, Access::PUBLIC.mode, Lifetime::ThisBoot)?;
    label::set(&staged.path, wanted)?;
    fs::rename(&staged.path, path)
}

/// Replaces the text of another's file, which keeps its owner, mode, ACL and label.
pub fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path)?;
    let name = TemporaryName::new(&[], &[]);
    let staged = Staged::file(path, name, bytes, 0o600, |file, written| {
        fchown(file, Some(old.uid()), Some(old.gid()))?;
        file.set_permissions(old.permissions())?;
        // A file system may have no attributes.
        for attribute in xattr::list(path).into_iter().flatten() {
            if let Some(value) = xattr::get(path, &attribute)? {
                file.set_xattr(&attribute, &value)?;
            }
        }
        file.sync_all()?;
        Ok(file::stamp(written))
    })?;
    fs::rename(&staged.path, path)?;
    file::open_directory_of(path)?.sync_all()
}

pub fn is_published(path: &Path, bytes: &[u8], mode: u32) -> bool {
    let size = bytes.len() as u64;
    let is_alike = |metadata: fs::Metadata| {
        metadata.is_file() && metadata.mode() & 0o7777 == mode && metadata.len() == size
    };
    fs::symlink_metadata(path).is_ok_and(is_alike)
        && file::read_up_to(path, size).is_ok_and(|there| there == bytes)
}

fn stage(path: &Path, bytes: &[u8], mode: u32, lifetime: Lifetime) -> io::Result<Staged> {
    let replaced = fs::symlink_metadata(path).ok();
    let access = Access {
        mode,
        ..Access::PUBLIC
    };
    let name = TemporaryName::new(&[], &[]);
    Staged::file(path, name, bytes, mode, |file, written| {
        staged::set_owner_and_mode(file, written, &access)?;
        let stamp = staged::set_later_mtime(file, written, replaced.as_ref())?;
        if lifetime == Lifetime::Lasting {
            file.sync_all()?;
        }
        Ok(stamp)
    })
}
