//! Who else can read or change a file. `SECURITY.md` says why each of these matters.

use std::{
    fs::{File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{OFlags, PROC_SUPER_MAGIC},
    io::Errno,
};
use xattr::FileExt;

use super::trail::{Entry, Trail};
use crate::process::is_root_or_us;

const READ: u32 = 0o4;
const SEARCH: u32 = 0o1;
const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;
const SYSFS_MAGIC: rustix::fs::FsWord = 0x6265_6572;

/// Returns true if anyone but root and our own user could have written the file.
/// A write that an ACL grants shows in the group's bits.
pub fn others_can_write(metadata: &Metadata) -> bool {
    !is_root_or_us(metadata.uid()) || metadata.mode() & WRITABLE_BY_OTHERS != 0
}

/// Returns true if the file's own mode and ACL let everyone read it.
pub fn is_readable_by_all(file: &File) -> bool {
    grants_to_all(file, READ)
}

/// The first directory on the way to `path` in which someone else could swap an entry.
pub fn directory_open_to_others(path: &Path) -> Option<PathBuf> {
    let trail = Trail::follow(path);
    let open = trail
        .directories
        .iter()
        .find(|directory| others_can_write(&directory.metadata));
    match (open, trail.end) {
        (Some(directory), _) => Some(directory.path.clone()),
        (None, Ok(_)) => None,
        // Part of the path could not be checked, so it counts as open.
        (None, Err(_)) => Some(path.to_owned()),
    }
}

/// Returns true if nobody but root and us can choose where the trail ends.
pub(crate) fn only_root_can_redirect(trail: &Trail) -> bool {
    let contains_a_step = |directory: &Entry| {
        let mut steps = trail.steps.iter();
        steps.any(|step| step.parent() == Some(&directory.path))
    };
    trail.directories.iter().all(|directory| {
        let metadata = &directory.metadata;
        // Nobody else can take root's directory out of a sticky one, nor put one there.
        let is_safe_to_pass = is_root_or_us(metadata.uid())
            && metadata.mode() & STICKY != 0
            && !contains_a_step(directory);
        (!others_can_write(metadata) || is_safe_to_pass)
            && !directory.has_unknown_path
            && !is_on_proc_or_sysfs(directory)
    })
}

/// Returns true if someone who does not own `file` could have renamed or hard-linked it into
/// `directory`.
pub(crate) fn could_be_planted(file: &Metadata, directory: &Metadata) -> bool {
    let by_its_owner = !is_root_or_us(directory.uid()) && directory.uid() != file.uid();
    let is_shared = directory.mode() & WRITABLE_BY_OTHERS != 0;
    // In a sticky directory, only a file's owner can rename it.
    let by_anyone = is_shared && (directory.mode() & STICKY == 0 || file.nlink() > 1);
    by_its_owner || by_anyone
}

/// Returns true for root, for us, and for the user who ran us through sudo.
pub fn is_root_or_caller(user: u32) -> bool {
    let sudo_user = std::env::var("SUDO_UID")
        .ok()
        .and_then(|text| text.parse().ok());
    is_root_or_us(user) || sudo_user == Some(user)
}

/// The links on the trail that some user has made. The owner of `/proc/self` means nothing: in a
/// user namespace it is `nobody`.
pub fn links_made_by_users(trail: &Trail) -> impl Iterator<Item = &Entry> {
    trail
        .links
        .iter()
        .filter(|link| link.path != Path::new("/proc/self"))
}

/// Returns true if someone who does not own the trail's end could have chosen where it ends.
pub(crate) fn others_can_redirect(trail: &Trail) -> bool {
    let end = trail.end.as_ref().ok().map(|end| &end.metadata);
    let owner = end.map(MetadataExt::uid);
    let is_untrusted = |user| !is_root_or_caller(user) && Some(user) != owner;
    let has_other_names = end.is_some_and(|end| end.nlink() > 1);
    let lets_others_rename = |directory: &Metadata| {
        // A user who opens their own directory to others exposes only their own file.
        if !is_root_or_us(directory.uid()) && Some(directory.uid()) == owner {
            return false;
        }
        let is_shared = directory.mode() & WRITABLE_BY_OTHERS != 0;
        is_untrusted(directory.uid())
            || (is_shared && (directory.mode() & STICKY == 0 || has_other_names))
    };
    let by_link = links_made_by_users(trail).any(|link| is_untrusted(link.metadata.uid()));
    let by_rename = trail.directories.iter().any(|directory| {
        lets_others_rename(&directory.metadata) && !is_on_proc_or_sysfs(directory)
    });
    by_link || by_rename
}

/// The first thing on the trail that keeps some user from reading its end. The end's own ACL is
/// not among them: ask [`is_readable_by_all`] once the file is open.
///
/// The text is to be copied to below `above_copies`. Whoever can read a copy can pass through that
/// directory and those above it, so they hide nothing.
pub fn private_part(trail: &Trail, above_copies: &Path) -> io::Result<Option<PathBuf>> {
    let end = trail.end.as_deref().ok();
    for directory in &trail.directories {
        let hides = !above_copies.starts_with(&directory.path) && !is_searchable_by_all(directory)?;
        let may_show_root_more =
            is_on_proc_or_sysfs(directory) && !end.is_some_and(is_proc_net_pnp);
        // Without its path, we have not checked the directories above it.
        if hides || may_show_root_more || directory.has_unknown_path {
            return Ok(Some(directory.path.clone()));
        }
    }
    let private_file =
        end.filter(|end| end.metadata.is_file() && !mode_grants_to_all(&end.metadata, READ));
    Ok(private_file.map(|file| file.path.clone()))
}

/// Files such as `/proc/kallsyms` have mode 0444, and what they hold depends on who asks.
fn is_on_proc_or_sysfs(entry: &Entry) -> bool {
    matches!(entry.file_system(), Some(PROC_SUPER_MAGIC | SYSFS_MAGIC))
}

/// A diskless host links its resolv.conf to `/proc/net/pnp`, which is the same for everyone.
fn is_proc_net_pnp(entry: &Entry) -> bool {
    is_on_proc_or_sysfs(entry) && entry.path.ends_with("net/pnp")
}

fn is_searchable_by_all(directory: &Entry) -> io::Result<bool> {
    match directory.open(OFlags::RDONLY) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
        opened => Ok(grants_to_all(&opened?, SEARCH)),
    }
}

fn grants_to_all(file: &File, permission: u32) -> bool {
    let by_acl = match file.get_xattr("system.posix_acl_access") {
        Ok(Some(acl)) => acl_grants_to_all(&acl, permission),
        Ok(None) => true,
        // A file system without ACLs shuts nobody out. After any other error, we cannot tell.
        Err(error) => Errno::from_io_error(&error) == Some(Errno::OPNOTSUPP),
    };
    by_acl
        && file
            .metadata()
            .is_ok_and(|metadata| mode_grants_to_all(&metadata, permission))
}

fn mode_grants_to_all(metadata: &Metadata, permission: u32) -> bool {
    let for_each_class = permission * 0o111;
    metadata.mode() & for_each_class == for_each_class
}

/// An ACL can shut out one user or group. After a 4-byte version, each 8-byte entry has its
/// permissions in the third byte.
fn acl_grants_to_all(acl: &[u8], permission: u32) -> bool {
    let (entries, _) = acl.get(4..).unwrap_or_default().as_chunks::<8>();
    entries
        .iter()
        .all(|entry| u32::from(entry[2]) & permission != 0)
}
