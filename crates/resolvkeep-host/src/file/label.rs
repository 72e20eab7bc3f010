//! SELinux labels for what we create for other programs.
//!
//! The policy gives `/run/NetworkManager` its label only when NetworkManager itself makes it.
//! What we make in `/run` is born as `var_run_t`, which confined programs may not open.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::access::SELINUX_TYPE;
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::attributes::LABEL_ATTRIBUTE;
use crate::file;

/// What anything made in `/run` gets, unless the policy has a rule for it. Debian's policy gives
/// the second to what a service with no domain of its own makes.
const GENERIC_TYPES: [&str; 2] = ["var_run_t", "initrc_var_run_t"];

#[derive(Clone, Copy, Debug)]
pub enum Type {
    /// NetworkManager may read it, and dnsmasq may watch a directory that has it.
    NetworkManagerRuntime,
    /// Every resolver may read it.
    ResolverConfig,
}

impl Type {
    /// The name to set, and then any other name that the kernel may show for it.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::NetworkManagerRuntime => {
                &["NetworkManager_var_run_t", "NetworkManager_runtime_t"]
            }
            Self::ResolverConfig => &[SELINUX_TYPE],
        }
    }
}

/// `user:role:type`, and then a level where the policy has levels.
struct Label(Vec<String>);

impl Label {
    /// `None` without SELinux, and for the kernel's one-word labels such as `unlabeled`.
    fn of(path: &Path) -> Option<Self> {
        let bytes = xattr::get(path, LABEL_ATTRIBUTE).ok()??;
        let text = String::from_utf8_lossy(&bytes);
        let parts: Vec<_> = text
            .trim_end_matches('\0')
            .splitn(4, ':')
            .map(String::from)
            .collect();
        if parts.len() >= 3 {
            Some(Self(parts))
        } else {
            None
        }
    }

    fn type_name(&self) -> &str {
        &self.0[2]
    }

    fn with_type(mut self, name: &str) -> String {
        self.0[2] = name.to_owned();
        self.0.join(":")
    }
}

/// Gives `path` this type, and keeps the rest of its label. A link is not followed.
/// It does nothing where neither the path nor its directory has a label.
pub fn set(path: &Path, wanted: Type) -> io::Result<()> {
    let names = wanted.names();
    let label = match Label::of(path) {
        Some(label) if names.contains(&label.type_name()) => return Ok(()),
        Some(label) => label,
        None => match Label::of(file::directory_of(path)) {
            Some(label) => label,
            None => return Ok(()),
        },
    };
    let value = label.with_type(names[0]) + "\0";
    xattr::set(path, LABEL_ATTRIBUTE, value.as_bytes()).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot set the SELinux type {}: {error}", names[0]),
        )
    })
}

/// Like [`set`], but leaves a label that the policy or an admin has chosen.
pub fn replace_generic(path: &Path, wanted: Type) -> io::Result<()> {
    match Label::of(path) {
        Some(label) if !GENERIC_TYPES.contains(&label.type_name()) => Ok(()),
        _ => set(path, wanted),
    }
}

/// Makes a missing directory, which has its label and mode by the time that it has its name.
pub fn make_directory(directory: &Path, wanted: Type) -> io::Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    file::make_directory(file::directory_of(directory))?;
    let temporary = temporary_name(directory);
    // A crash of an earlier process with our pid may have left one.
    if temporary.is_dir() {
        fs::remove_dir(&temporary)?;
    }
    fs::create_dir(&temporary)?;
    let published = fs::set_permissions(&temporary, fs::Permissions::from_mode(0o755))
        .and_then(|()| set(&temporary, wanted))
        .and_then(|()| rename_unless_taken(&temporary, directory));
    if published.is_ok() {
        return Ok(());
    }
    fs::remove_dir(&temporary)?;
    // Its rightful owner may have made it meanwhile.
    if directory.is_dir() {
        Ok(())
    } else {
        published
    }
}

fn temporary_name(directory: &Path) -> PathBuf {
    let name = directory.file_name().unwrap_or_default().display();
    directory.with_file_name(format!(".{name}.resolvkeep-{:x}", std::process::id()))
}

fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // An old kernel lacks the flag. A plain rename replaces only a directory that is empty.
        Err(_) if !to.exists() => fs::rename(from, to),
        renamed => Ok(renamed?),
    }
}
