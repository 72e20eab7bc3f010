//! Which files count as scripts.

const IGNORED_ENDINGS: [&str; 5] = ["~", ".rpmsave", ".rpmorig", ".rpmnew", ".swp"];

/// Returns true for a hidden file, or one that an editor or a package manager left behind.
pub fn is_ignored_name(name: &str) -> bool {
    name.starts_with('.')
        || IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| extension.starts_with("dpkg-"))
}

/// What is behind a name, after any links.
#[derive(Clone, Copy, Debug)]
pub struct ScriptFile {
    /// It is a regular file.
    pub is_regular: bool,
    /// In bytes.
    pub size: u64,
    /// The owner's user id.
    pub owner: u32,
    /// The permission bits, setuid included.
    pub mode: u32,
}

impl ScriptFile {
    /// An empty file, a directory or a link to `/dev/null` silently masks a script of its name.
    pub fn is_mask(self) -> bool {
        !self.is_regular || self.size == 0
    }

    /// Why it must not be run, if anything speaks against it.
    pub fn objection(self) -> Option<&'static str> {
        if self.owner != 0 {
            Some("it is not owned by root")
        } else if self.mode & 0o022 != 0 {
            Some("it is writable by its group or by others")
        } else if self.mode & 0o4000 != 0 {
            Some("it is setuid")
        } else if self.mode & 0o100 == 0 {
            Some("it is not executable")
        } else {
            None
        }
    }
}
