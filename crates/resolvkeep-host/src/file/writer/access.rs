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

use super::{Writer, staged};
use crate::file::{self, Regular, trust};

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

impl Writer {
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
        old: Option<&Regular>,
    ) -> io::Result<()> {
        let found = old.map_or(&Access::PUBLIC, |old| &old.access);
        let access = wanted_access(found, self.is_system_file);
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
