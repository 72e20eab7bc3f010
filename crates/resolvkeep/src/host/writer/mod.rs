//! Replacing a file without losing what another writer puts there. `docs/reliability.md` says how.

mod in_place;
mod lease;
mod once;
mod publish;
mod retired;
mod staged;
mod swap;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use nix::libc;
pub use once::{WRITER_PATIENCE, Wish};
pub use publish::{is_published, publish, publish_labelled, publish_or_remove};
use resolvkeep_core::{
    access::Access,
    escape::escape_path,
    finding::{Code, Finding},
};
pub use retired::{LOOK_AGAIN_AFTER, LateWrite, Retired, clear_leftovers};
use staged::{Staged, Ticket};

use super::{
    file::{self, Found, Regular, Stamp},
    label,
};

pub const FIND_THE_WRITER: &str = "find it with `resolvkeep trace`, and stop or reconfigure it";

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    Text(&'a [u8]),
    Link(&'a Path),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// Give way to any other writer.
    Yielding,
    /// Go ahead although someone has the file open for writing.
    PastOpenWriters,
    /// Go ahead even if the text has changed since it was read.
    Regardless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Written(Stamp),
    /// Someone has the file open for writing.
    Busy,
    /// Someone else wrote first. Their text is in place.
    Raced,
}

pub struct Writer {
    path: PathBuf,
    is_system_file: bool,
    lacks_exchange: bool,
    lacks_leases: bool,
    cannot_label: bool,
    was_busy: bool,
    /// Files that have left the path, and may still be written to.
    pub retired: Vec<Retired>,
}

impl Writer {
    pub fn new(path: &Path, is_system_file: bool) -> Self {
        Self {
            path: path.to_owned(),
            is_system_file,
            lacks_exchange: false,
            lacks_leases: false,
            cannot_label: false,
            was_busy: false,
            retired: Vec::new(),
        }
    }

    /// Whether the file already has this text and the right access.
    pub fn is_satisfied(&self, found: &Found, text: &[u8]) -> bool {
        found.regular().is_some_and(|old| {
            let mut wanted = old.access.corrected(self.is_system_file);
            if self.cannot_label {
                wanted.label.clone_from(&old.access.label);
            }
            old.bytes == text && old.access == wanted
        })
    }

    /// Puts `content` in place of `found`, and of nothing newer.
    pub fn replace(
        &mut self,
        found: &Found,
        content: Content,
        manner: Manner,
    ) -> Result<Outcome, Finding> {
        // We could never read it again, and so never take our edits out.
        if matches!(content, Content::Text(text) if text.len() as u64 > file::LARGEST) {
            return Err(unusable(
                &self.path,
                &io::Error::other("with our lines it would be over 1 MiB"),
            ));
        }
        // A first try goes straight ahead. A retry first makes sure that its fsync is not in vain.
        let is_retry = std::mem::take(&mut self.was_busy) && manner == Manner::Yielding;
        if is_retry
            && found
                .regular()
                .is_some_and(|old| self.stays_open_for_writing(old))
        {
            self.was_busy = true;
            return Ok(Outcome::Busy);
        }
        let swapped = self.stage(found, content).and_then(|staged| {
            let text = if let Content::Text(text) = content {
                text
            } else {
                &[]
            };
            self.swap(found, &staged, text, manner)
        });
        let outcome = match (swapped, found.regular(), content) {
            (Err(_), Some(old), _) if old.is_immutable() => return Err(immutable(&self.path)),
            // The folder of a bind-mounted file is often read-only too, so any error can mean this.
            (Err(_), Some(old), Content::Text(text)) if old.is_mount_point(&self.path) => {
                let is_busy = manner == Manner::Yielding && self.stays_open_for_writing(old);
                if is_busy {
                    Ok(Outcome::Busy)
                } else {
                    self.write_in_place(old, text)
                }
            }
            (Ok(written @ Outcome::Written(_)), ..) => sync_folder(&self.path).map(|()| written),
            (other, ..) => other,
        };
        self.was_busy = matches!(outcome, Ok(Outcome::Busy));
        outcome.map_err(|error| explain(&self.path, &error))
    }

    /// Which safeguards this kernel or file system has turned out to lack.
    pub fn warnings(&self) -> impl Iterator<Item = Finding> {
        let lacking = [
            (
                self.lacks_exchange,
                Code::NoExchange,
                "RENAME_EXCHANGE",
                "a rename that races ours",
            ),
            (
                self.lacks_leases,
                Code::NoLeases,
                "file leases",
                "a slow writer's text",
            ),
        ];
        lacking
            .into_iter()
            .filter(|it| it.0)
            .map(|(_, code, feature, at_risk)| {
                let evidence = format!("{feature} cannot be used here, so {at_risk} can be lost");
                Finding::new(
                    code,
                    evidence,
                    "none is needed; a newer kernel or file system has it",
                )
            })
    }

    fn stage(&mut self, found: &Found, content: Content) -> io::Result<Staged> {
        let path = self.path.clone();
        match content {
            Content::Link(target) => {
                let staged = Staged::link(&path, Ticket::new(found.bytes(), &[]), target)?;
                // NetworkManager may replace only a link that has this type. Anyone may follow one.
                if self.is_system_file
                    && let Err(error) = label::set(&staged.path, label::Type::ResolverConfig)
                {
                    tracing::warn!("{}: {error}", escape_path(&path));
                }
                Ok(staged)
            }
            Content::Text(text) => {
                Staged::file(
                    &path,
                    Ticket::new(found.bytes(), text),
                    text,
                    Access::PUBLIC.mode,
                    |file| {
                        self.dress(file, found.regular())?;
                        // A reader sees the mtime of a link's target, not of the link.
                        let behind_link =
                            matches!(found, Found::Link { .. }).then(|| path.metadata());
                        let behind_link = behind_link.and_then(Result::ok);
                        staged::set_later_mtime(file, behind_link.as_ref().or(found.metadata()))
                    },
                )
            }
        }
    }

    fn dress(&mut self, file: &File, old: Option<&Regular>) -> io::Result<()> {
        let access = old
            .map_or(&Access::PUBLIC, |old| &old.access)
            .corrected(self.is_system_file);
        staged::set_owner_and_mode(file, &access)?;
        self.cannot_label = staged::set_label(file, access.label, self.is_system_file).is_err();
        Ok(())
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

pub fn stuck_writer(path: &Path) -> Finding {
    let evidence = format!(
        "a program keeps {} open for writing, so we went ahead",
        path.display()
    );
    Finding::new(
        Code::WriterStuck,
        evidence,
        "find it with `lsof +L1`, and make it close the file",
    )
}

fn sync_folder(path: &Path) -> io::Result<()> {
    file::open_folder_of(path)?.sync_all()
}

fn explain(path: &Path, error: &io::Error) -> Finding {
    let folder = file::folder_of(path).display();
    let (code, cure) = match error.raw_os_error() {
        Some(libc::ENOSPC | libc::EDQUOT) => (Code::DiskFull, format!("free space in {folder}")),
        Some(libc::EROFS) => (Code::ReadOnly, format!("mount {folder} read-write")),
        Some(libc::ENOENT) => (Code::WriteFailed, format!("create {folder}")),
        _ => (
            Code::WriteFailed,
            format!("check the permissions of {folder}, and the audit log"),
        ),
    };
    Finding::new(
        code,
        format!("cannot write {}: {error}", path.display()),
        cure,
    )
}
