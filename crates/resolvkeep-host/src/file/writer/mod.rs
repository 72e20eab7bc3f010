//! Replacing a file without losing what another writer puts there.
//!
//! A plain rename would lose the second half of a script's `>` and `>>`. So `staged` makes the new
//! file, `swap` exchanges the two under a read lease, and `flusher` keeps the old one until ours is
//! on disk. The price is that another writer may wait some microseconds, or get `EAGAIN` if it
//! opens the file without blocking.

mod access;
mod cleanup;
mod flusher;
mod in_place;
mod lease;
mod leftover;
mod mounted_over;
mod overwrite;
mod publish;
mod recovery;
mod saved_link;
mod shelter;
mod staged;
mod swap;
mod target;
mod temporary_name;
mod torn;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use nix::libc;
use resolvkeep_core::{
    access::Access,
    escape::escape_path,
    finding::{Code, Finding},
    observed::{Force, NewFile, Outcome},
    settings::Settings,
};

use self::{flusher::Flusher, staged::Staged, temporary_name::TemporaryName};
use super::{Found, label};
use crate::{file, watch::alarm::Alarm};

pub use access::wanted_access;
pub(crate) use leftover::remove_leftovers;
pub use leftover::{Leftover, OtherWriters, find_leftovers};
pub(crate) use overwrite::overwrite;
pub(crate) use publish::publish_labelled;
pub use publish::{Lifetime, is_published, publish, publish_or_remove, rewrite};
pub use swap::{SwappedOut, read_retired};

pub struct Writer {
    configured: Configured,
    /// What we write: the configured file, or the target of the symlink there.
    path: PathBuf,
    /// True if `path` itself is `/etc/resolv.conf`, whose owner and label have rules of their own.
    is_system_file: bool,
    /// The path whose file we have moved aside for the moment. See [`shelter`].
    sheltered: Option<PathBuf>,
    /// The target of the link's copy, when we last read or wrote that.
    last_saved_link: Option<PathBuf>,
    lacks_exchange: bool,
    lacks_leases: bool,
    cannot_label: bool,
    last_serial: u32,
    flusher: Flusher,
}

/// The setting `resolv_conf`.
struct Configured {
    path: PathBuf,
    is_system_file: bool,
}

impl Writer {
    pub fn new(settings: &Settings) -> Self {
        Self {
            configured: Configured {
                path: settings.resolv_conf.clone(),
                is_system_file: settings.is_system_file(),
            },
            path: settings.resolv_conf.clone(),
            is_system_file: settings.is_system_file(),
            sheltered: None,
            last_saved_link: None,
            lacks_exchange: false,
            lacks_leases: false,
            cannot_label: false,
            last_serial: 0,
            flusher: Flusher::new(settings.resolv_conf.clone()),
        }
    }

    /// Has `alarm` rung when a flush fails or succeeds again, which changes [`Self::warnings`].
    pub fn report_to(&self, alarm: Alarm) {
        self.flusher.report_to(alarm);
    }

    /// Returns once every write so far is on disk. Dropping the writer waits for that too.
    pub fn wait_for_disk(&mut self) -> Result<(), Finding> {
        self.flusher.finish();
        self.flusher.failure().map_or(Ok(()), Err)
    }

    /// Removes them once the file is on disk. Until then, one may be its only whole copy.
    pub fn discard(&mut self, leftovers: Vec<Leftover>) {
        if !leftovers.is_empty() {
            self.flusher
                .request(leftovers.into_iter().map(|leftover| leftover.path));
        }
    }

    /// For a replaced file, whose last close frees its blocks and so may wait for the disk.
    pub fn close_in_background(&mut self, file: File) {
        self.flusher.cleanup.close(file);
    }

    /// Replaces `found` with `new`, unless another writer has changed the path since it was found.
    /// It does not wait for the disk.
    pub fn replace(
        &mut self,
        found: &Found,
        new: &NewFile,
        force: Force,
    ) -> Result<(Outcome, Option<SwappedOut>), Finding> {
        let text: &[u8] = if let NewFile::Text(text) = new {
            text
        } else {
            &[]
        };
        // We could never read it again, and so never take our edits out.
        if text.len() as u64 > file::LARGEST {
            return Err(unusable(
                &self.path,
                &io::Error::other("with our lines it would be over 1 MiB"),
            ));
        }
        let old = found.regular();
        if force == Force::CheckLeaseFirst
            && old.is_some_and(|old| self.stays_open_for_writing(old))
        {
            return Ok((Outcome::Busy, None));
        }
        let in_place = |writer: &mut Self, old| {
            let outcome = writer.write_in_place(old, text, force)?;
            Ok((outcome, None))
        };
        let attempt = match (old, new) {
            (Some(old), NewFile::Text(_)) if self.must_keep_inode(old) => in_place(self, old),
            _ => {
                self.leave_shelter();
                self.stage(found, new)
                    .and_then(|staged| self.swap(found, staged, text, force))
            }
        };
        let result = match (attempt, old, new) {
            (Err(_), Some(old), _) if old.is_immutable() => return Err(immutable(&self.path)),
            // The directory of a bind-mounted file is often read-only too, so any error can mean this.
            (Err(_), Some(old), NewFile::Text(_)) if old.is_mount_point(&self.path) => {
                in_place(self, old)
            }
            (other, ..) => other,
        };
        if let Ok((Outcome::Written(_), _)) = result {
            self.hard_link_stand_in(text);
        }
        result.map_err(|error| explain(&self.path, &error))
    }

    /// A failed flush, and the safeguards that this kernel or file system lacks.
    pub fn warnings(&self) -> impl Iterator<Item = Finding> + use<> {
        let lacking = |code, feature: &str, at_risk: &str| {
            let evidence = format!("{feature} cannot be used here, so {at_risk} can be lost");
            Finding::new(
                code,
                evidence,
                "none is needed; a newer kernel or file system has it",
            )
        };
        let mut warnings = Vec::from_iter(self.flusher.failure());
        if self.lacks_exchange {
            warnings.push(lacking(
                Code::SafeguardMissing,
                "RENAME_EXCHANGE",
                "a rename that races ours",
            ));
        }
        if self.lacks_leases {
            warnings.push(lacking(
                Code::SafeguardMissing,
                "file leases",
                "a slow writer's text",
            ));
        }
        warnings.into_iter()
    }

    fn stage(&mut self, found: &Found, new: &NewFile) -> io::Result<Staged> {
        match new {
            NewFile::Symlink(target) => self.stage_symlink(found, target),
            NewFile::Text(text) => self.stage_text(found, text),
        }
    }

    fn next_name(&mut self, found: &Found, new: &[u8]) -> TemporaryName {
        self.last_serial = self.last_serial.wrapping_add(1);
        TemporaryName {
            serial: self.last_serial,
            ..TemporaryName::new(found.bytes(), new)
        }
    }

    fn stage_symlink(&mut self, found: &Found, target: &Path) -> io::Result<Staged> {
        let name = self.next_name(found, &[]);
        let staged = Staged::symlink(&self.path, name, target)?;
        // SELinux lets NetworkManager replace only a symlink of this type. Anyone may follow
        // one without it, so a failure is only a warning.
        if self.is_system_file
            && let Err(error) = label::set(&staged.path, label::Type::ResolverConfig)
        {
            tracing::warn!("{}: {error}", escape_path(&self.path));
        }
        Ok(staged)
    }

    fn stage_text(&mut self, found: &Found, text: &[u8]) -> io::Result<Staged> {
        let path = self.path.clone();
        // A reader sees the mtime of a link's target, not of the link.
        let behind_link = if let Found::Link { .. } = found {
            path.metadata().ok()
        } else {
            None
        };
        let inherited = self.inherited_access(found);
        let name = self.next_name(found, text);
        Staged::file(&path, name, text, Access::PUBLIC.mode, |file, written| {
            self.set_access(file, written, &inherited)?;
            staged::set_later_mtime(file, written, behind_link.as_ref().or(found.metadata()))
        })
    }
}

pub fn immutable(path: &Path) -> Finding {
    let path = path.display();
    let evidence =
        format!("{path} is immutable or append-only, and we leave that flag to its owner");
    Finding::new(
        Code::Immutable,
        evidence,
        format!("run `chattr -ia {path}`"),
    )
}

pub fn unusable(path: &Path, error: &io::Error) -> Finding {
    let cure = match error.kind() {
        io::ErrorKind::PermissionDenied => "run as root, or make it readable by all",
        _ => "put a regular file there, or remove it",
    };
    Finding::new(
        Code::FileUnusable,
        format!("cannot use {}: {error}", path.display()),
        cure,
    )
}

fn explain(path: &Path, error: &io::Error) -> Finding {
    let directory = file::directory_of(path).display();
    let (code, cure) = match error.raw_os_error() {
        Some(libc::ENOSPC | libc::EDQUOT) => (Code::DiskFull, format!("free space in {directory}")),
        Some(libc::EROFS)
            if file::is_read_only(path) && !file::is_read_only(file::directory_of(path)) =>
        {
            (Code::ReadOnly, format!("run `umount {}`", path.display()))
        }
        Some(libc::EROFS) => (Code::ReadOnly, format!("mount {directory} read-write")),
        Some(libc::ENOENT) => (Code::WriteFailed, format!("create {directory}")),
        _ => (
            Code::WriteFailed,
            format!("check the permissions of {directory}, and the audit log"),
        ),
    };
    Finding::new(
        code,
        format!("cannot write {}: {error}", path.display()),
        cure,
    )
}
