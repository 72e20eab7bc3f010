//! A finished file, waiting beside its target under a temporary name.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use resolvkeep_core::{
    access::{Access, Acl, GROUP_WRITE, with_right_type},
    observed::Stamp,
};
use xattr::FileExt;

use super::temporary_name::TemporaryName;
use crate::file::{
    self,
    attributes::{self, LABEL_ATTRIBUTE},
};

/// Whatever is at the temporary name when this is dropped is removed, unless it is kept.
pub struct Staged {
    pub path: PathBuf,
    pub stamp: Stamp,
    is_kept: bool,
}

impl Staged {
    /// `finish` is given the written file and its metadata, and returns the file's final stamp.
    pub fn file(
        target: &Path,
        name: TemporaryName,
        text: &[u8],
        mode: u32,
        finish: impl FnOnce(&File, &Metadata) -> io::Result<Stamp>,
    ) -> io::Result<Self> {
        let create = |path: &Path| {
            File::options()
                .write(true)
                .create_new(true)
                .mode(mode & 0o644)
                .open(path)
        };
        let (mut staged, mut file) = Self::create(name.path(target), create)?;
        file.write_all(text)?;
        staged.stamp = finish(&file, &file.metadata()?)?;
        Ok(staged)
    }

    pub fn symlink(target: &Path, name: TemporaryName, points_to: &Path) -> io::Result<Self> {
        let (mut staged, ()) = Self::create(name.path(target), |path| symlink(points_to, path))?;
        staged.stamp = file::stamp(&fs::symlink_metadata(&staged.path)?);
        Ok(staged)
    }

    /// A second name for the file or link that is at `target` now.
    pub fn hard_link(target: &Path, name: TemporaryName) -> io::Result<Self> {
        let (staged, ()) = Self::create(name.path(target), |path| fs::hard_link(target, path))?;
        Ok(staged)
    }

    /// Leaves its removal to the caller.
    pub fn keep(mut self) -> PathBuf {
        self.is_kept = true;
        self.path.clone()
    }

    /// Creation is exclusive, so whatever another user has put at the name is unlinked and never followed.
    fn create<T>(path: PathBuf, make: impl Fn(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let made = match make(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                fs::remove_file(&path)?;
                make(&path)?
            }
            made => made?,
        };
        Ok((
            Self {
                path,
                stamp: Stamp::default(),
                is_kept: false,
            },
            made,
        ))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.is_kept {
            file::remove_or_warn(&self.path);
        }
    }
}

pub fn set_owner_and_mode(file: &File, now: &Metadata, access: &Access) -> io::Result<()> {
    if let Some((user, group)) = access
        .owner
        .filter(|&owner| owner != (now.uid(), now.gid()))
    {
        // Only root may change the owner. For anyone else, that failure must not stop the write.
        match fchown(file, Some(user), Some(group)) {
            Err(error) if nix::unistd::geteuid().is_root() => return Err(error),
            _ => {}
        }
    }
    // Before the mode, whose group bits would activate an ACL inherited from the directory.
    if access.mode & GROUP_WRITE != 0 {
        set_acl(file, access.acl.as_ref())?;
    }
    // A needless chmod would cost the repair a call, and the watcher an event.
    if now.mode() & 0o7777 == access.mode {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(access.mode))
}

fn set_acl(file: &File, wanted: Option<&Acl>) -> io::Result<()> {
    match wanted {
        _ if attributes::acl(file)?.as_ref() == wanted => Ok(()),
        Some(acl) => file.set_xattr(Acl::ATTRIBUTE, &acl.to_bytes()),
        None => file.remove_xattr(Acl::ATTRIBUTE),
    }
}

/// Keeps the label that the policy gave the new file, or else the old file's, with the right type.
pub fn set_system_label(file: &File, old_label: Option<String>) -> io::Result<()> {
    let label = attributes::label(file).or(old_label);
    set_label(file, label.as_deref().map(with_right_type))
}

/// A rename keeps the label that a file was created with, so it is set beforehand.
pub fn set_label(file: &File, wanted: Option<String>) -> io::Result<()> {
    match wanted {
        Some(label) if Some(&label) != attributes::label(file).as_ref() => {
            file.set_xattr(LABEL_ATTRIBUTE, format!("{label}\0").as_bytes())
        }
        _ => Ok(()),
    }
}

/// Go reads the file again only if its mtime changed, and the kernel's clock for mtimes is coarse.
/// Returns the stamp that the file then has.
pub fn set_later_mtime(
    file: &File,
    now: &Metadata,
    replaced: Option<&Metadata>,
) -> io::Result<Stamp> {
    let replaced = replaced
        .and_then(|metadata| metadata.modified().ok())
        .unwrap_or(SystemTime::UNIX_EPOCH);
    let mut now = now.clone();
    // Some file systems keep only whole seconds.
    for step in [Duration::from_micros(1), Duration::from_secs(2)] {
        if now.modified()? > replaced {
            break;
        }
        let later = replaced.checked_add(step).unwrap_or(replaced);
        file.set_modified(later.max(SystemTime::now()))?;
        now = file.metadata()?;
    }
    Ok(file::stamp(&now))
}
