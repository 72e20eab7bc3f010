//! Giving a new file the mode, owner, ACL and label that the old one should have had.

use std::{
    fs::{File, Metadata},
    io,
    path::Path,
};

use resolvkeep_core::{
    access::{Access, GROUP_WRITE},
    accounts::Accounts,
    escape::escape_path,
};
use rustix::fs::{OFlags, StatVfsMountFlags, fstatvfs};

use super::{Writer, staged};
use crate::file::{self, Found, Regular, trail::Trail, trust};

/// What a file that has the access `found` should have.
pub fn wanted_access(found: &Access, is_system_file: bool) -> Access {
    if is_system_file {
        found.for_system_file(&accounts_named_by(found))
    } else {
        found.readable_by_all()
    }
}

/// To keep a repair fast, it reads only the account files that can matter. For a file that only
/// root can write, that is none.
fn accounts_named_by(access: &Access) -> Accounts {
    let read_if = |matters: bool, path: &str| {
        if !matters {
            return String::new();
        }
        let bytes = file::read(Path::new(path))
            .inspect_err(|error| tracing::debug!("cannot read {path}: {error}"));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    };
    let has_other_owner = access.owner.is_some_and(|(user, _)| user != 0);
    let group_can_write = access.mode & GROUP_WRITE != 0;
    Accounts::parse(
        &read_if(has_other_owner || group_can_write, "/etc/login.defs"),
        &read_if(group_can_write, "/etc/passwd"),
        &read_if(group_can_write, "/etc/group"),
    )
}

/// The access of the link's target, if that lets a service write through the link, and nobody but
/// root and the target's owner can have chosen that target.
fn access_of_a_services_target(link: &Path) -> Option<Access> {
    let trail = Trail::follow(link);
    let end = trail.end.as_ref().ok()?;
    if !end.metadata.is_file()
        || !trust::others_can_write(&end.metadata)
        || trust::others_can_redirect(&trail)
        || trust::private_part(&trail, Path::new("/")).ok()?.is_some()
    {
        return None;
    }
    let target = Regular::read_open(end.open(OFlags::RDONLY).ok()?).ok()?;
    let mount_flags = fstatvfs(&target.file).ok()?.f_flag;
    let is_read_only = mount_flags.contains(StatVfsMountFlags::RDONLY) || target.is_immutable();
    if is_read_only || !trust::is_readable_by_all(&target.file) {
        return None;
    }
    let access = Access {
        mode: target.access.mode & 0o666,
        label: None,
        ..target.access
    };
    let has_a_service = !wanted_access(&access, true).has_same_writers(&Access::PUBLIC);
    has_a_service.then_some(access)
}

impl Writer {
    /// The access that a replacement for `found` starts from.
    pub(super) fn inherited_access(&self, found: &Found) -> Access {
        match found {
            Found::Regular(old) => old.access.clone(),
            Found::Link { .. } if self.is_system_file => {
                access_of_a_services_target(&self.path).unwrap_or(Access::PUBLIC)
            }
            Found::Link { .. } | Found::Missing => Access::PUBLIC,
        }
    }

    /// Returns true if a replacement would have the same access.
    pub fn has_right_access(&self, file: &Regular) -> bool {
        let mut wanted = wanted_access(&file.access, self.is_system_file);
        if self.cannot_label {
            wanted.label.clone_from(&file.access.label);
        }
        file.access == wanted
    }

    /// Returns true if someone can write `old` who may not write its replacement. They may still
    /// have it open, so we must never take text from that inode again.
    pub(super) fn revokes_write_access(&self, old: &Regular) -> bool {
        trust::others_can_write(&old.metadata)
            && !wanted_access(&old.access, self.is_system_file).has_same_writers(&old.access)
    }

    pub(super) fn set_access(
        &mut self,
        file: &File,
        now: &Metadata,
        inherited: &Access,
    ) -> io::Result<()> {
        let access = wanted_access(inherited, self.is_system_file);
        staged::set_owner_and_mode(file, now, &access)?;
        let labelled = if self.is_system_file {
            staged::set_system_label(file, access.label)
        } else {
            staged::set_label(file, access.label)
        };
        // A wrong label must not stop the repair. `check` and `status` report the label.
        if let Err(error) = &labelled {
            tracing::debug!("cannot label {}: {error}", escape_path(&self.path));
        }
        self.cannot_label = labelled.is_err();
        Ok(())
    }
}
