//! One look at the host's files, as plain data. Nothing edits it afterwards.

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Causes, OwnAddresses};
use crate::{
    finding::{Code, Finding},
    local_resolver::Forwarding,
    nm_config::NmConfig,
    role::RcManager,
    text::without_link_marks,
};

/// Since 1970, by the file system's clock.
pub type Nanoseconds = i64;

#[derive(Clone, Debug)]
pub struct Observation {
    pub causes: Causes,
    /// An error if what is at the path is nothing that we may replace.
    pub file: Result<AtPath, Finding>,
    /// Set if the path is a link that stays. `file` is then this target, and `link` is `None`.
    pub target: Option<Target>,
    /// The link that the file is, or may stand in for: by its mark, or else by `saved_link`.
    pub link: Option<ObservedLink>,
    /// The target of the copy of the link that we keep beside the file.
    pub saved_link: Option<PathBuf>,
    pub surroundings: Arc<Surroundings>,
    /// Empty for a command, and for a daemon with no state directory.
    pub own_addresses: Arc<OwnAddresses>,
    /// False if someone has removed the state directory, or a file in it. `None` if this look
    /// did not check.
    pub state_is_whole: Option<bool>,
    /// All that our process has used so far.
    pub cpu_time: Duration,
    /// False without inotify.
    pub is_watching: bool,
    /// The safeguards that this kernel or file system has turned out to lack.
    pub shortcomings: Vec<Finding>,
}

#[derive(Clone, Debug)]
pub enum AtPath {
    Missing,
    Symlink {
        stamp: Stamp,
        changed_at: Nanoseconds,
    },
    Regular(RegularFile),
}

#[derive(Clone, Debug)]
pub struct RegularFile {
    pub content: Content,
    /// Its mode, owner and label need no change.
    pub has_right_access: bool,
    /// Only root, or the user whom we run as, can have written it.
    pub is_trusted: bool,
    /// Checked only for a file that has nothing but comments. False for any other.
    pub is_open_for_writing: bool,
    /// Checked only while [`NmFiles::first_write_is_due`]. False at any other time.
    pub is_immutable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub stamp: Stamp,
    /// Its ctime, which a rename sets too.
    pub changed_at: Nanoseconds,
}

/// Differs whenever a file has been written or replaced. Part of a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    /// `None` where the kernel or the file system does not record it.
    pub born_at: Option<Nanoseconds>,
    pub size: u64,
    pub modified_at: Nanoseconds,
}

/// Stays the same when a file is written in place, and changes when it is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    inode: u64,
    born_at: Option<Nanoseconds>,
}

/// A link's target that only root controls, and that we pin as if it were the file.
#[derive(Clone, Debug)]
pub struct Target {
    /// With no link in it.
    pub path: PathBuf,
    /// The link's ctime. Its target's text has been the file's since then at most.
    pub linked_at: Nanoseconds,
    /// It is one of the files that NetworkManager keeps in `/run`.
    pub is_networkmanagers: bool,
}

#[derive(Clone, Debug)]
pub struct ObservedLink {
    pub target: PathBuf,
    pub end: LinkEnd,
    /// It leads to one of systemd-resolved's files, and resolved is enabled.
    pub is_resolveds: bool,
    /// If the link were at the path, we would pin its target. So it needs no stand-in.
    pub has_pinnable_target: bool,
    /// Another namespace has mounted its own file over the stand-in, or through the real link over
    /// its target. Swapping the link and the stand-in would show it the host's servers.
    pub is_mounted_over: bool,
}

#[derive(Clone, Debug)]
pub enum LinkEnd {
    Readable(Content),
    Missing,
    /// It is private or too large, or we have yet to succeed in reading it.
    Unread(Finding),
}

/// The part of an observation that a change to the file itself cannot alter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    pub nm: NmFiles,
    pub resolved: ResolvedFiles,
    /// One for each file that we went on without, or took as it last was.
    pub skipped: Vec<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NmFiles {
    pub is_installed: bool,
    /// A boot starts it.
    pub is_enabled: bool,
    /// How it would treat the file once it starts. Found out only while its first write is due and
    /// there is no claim, and `None` at any other time.
    pub rc_manager_at_start: Option<RcManager>,
    /// The host has no name. Under a claim, NetworkManager would look it up once, as it writes its
    /// first text, and then not for 30 s. Found out along with `rc_manager_at_start`.
    pub has_one_try_at_the_hostname: bool,
    /// What NetworkManager writes, or would write, to resolv.conf.
    pub runtime: Option<Content>,
    /// The real servers, also when a caching plugin hides them.
    pub no_stub: Vec<u8>,
    /// As it would be without our drop-in.
    pub config: NmConfig,
    pub drop_in: DropIn,
    /// NetworkManager has no room to replace its runtime file.
    pub run_is_full: bool,
}

/// The file that is our claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DropIn {
    #[default]
    Missing,
    InPlace {
        nm_wrote_through_links: bool,
    },
    /// It has been renamed out of the way, and NetworkManager may not know yet.
    Withdrawn,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResolvedFiles {
    pub is_enabled: bool,
    /// glibc asks it whatever resolv.conf says.
    pub is_in_nsswitch: bool,
    /// The servers that it forwards to, as a resolv.conf.
    pub uplinks: Vec<u8>,
    /// The text of our drop-in.
    pub drop_in: Option<String>,
    /// Our drop-in has been renamed out of the way, and resolved may not know yet.
    pub is_withdrawn: bool,
    pub has_our_interface: bool,
    /// Its own config has `DNS=` or `Domains=`, so it reads neither a credential nor resolv.conf.
    pub sets_servers_or_domains: bool,
    /// By the local resolver's config.
    pub pins_forwarding: Forwarding,
    /// The words of `DNS=` in the config that comes before our drop-in.
    pub admins_servers: Vec<String>,
    /// What keeps it from reading as far as our drop-in.
    pub config_obstacle: Option<Finding>,
    /// From the install-config. Looked up only if the settings name no domain.
    pub cluster_domain: Option<String>,
}

impl ResolvedFiles {
    pub fn has_anything_of_ours(&self) -> bool {
        self.drop_in.is_some() || self.has_our_interface
    }
}

impl Observation {
    /// The file could not be read. That says nothing of what it holds, or of who keeps it.
    pub fn is_unreadable(&self) -> bool {
        self.file.as_ref().is_err_and(is_failed_read)
    }

    /// No event tells us when a file can be read again.
    pub fn has_failed_read(&self) -> bool {
        let end = self.link.as_ref().map(|link| &link.end);
        self.is_unreadable()
            || matches!(end, Some(LinkEnd::Unread(why)) if is_failed_read(why))
            || self.surroundings.skipped.iter().any(is_failed_read)
    }

    pub fn regular_file(&self) -> Option<&RegularFile> {
        match &self.file {
            Ok(AtPath::Regular(file)) => Some(file),
            _ => None,
        }
    }

    pub fn is_symlink(&self) -> bool {
        matches!(self.file, Ok(AtPath::Symlink { .. }))
    }

    /// Empty for anything but a regular file.
    pub fn bytes(&self) -> &[u8] {
        self.regular_file().map_or(&[], |file| &file.content.bytes)
    }

    /// The file's bytes, without a `link` mark that another user could have written.
    pub fn trusted_bytes(&self) -> Vec<u8> {
        if self.regular_file().is_some_and(|file| file.is_trusted) {
            self.bytes().to_vec()
        } else {
            without_link_marks(self.bytes())
        }
    }

    /// The text that a resolver would read.
    pub fn resolvers_text(&self) -> &[u8] {
        if !self.is_symlink() {
            return self.bytes();
        }
        let target = self.link.as_ref().and_then(ObservedLink::content);
        target.map_or(&[], |target| &target.bytes)
    }

    pub fn stamp(&self) -> Stamp {
        match &self.file {
            Ok(AtPath::Regular(file)) => file.content.stamp,
            Ok(AtPath::Symlink { stamp, .. }) => *stamp,
            Ok(AtPath::Missing) | Err(_) => Stamp::default(),
        }
    }

    pub fn nm(&self) -> &NmFiles {
        &self.surroundings.nm
    }
}

fn is_failed_read(finding: &Finding) -> bool {
    finding.code == Code::ReadFailed
}

impl Stamp {
    /// After `rm`, the next file often gets the same inode number. Where no birth time tells the
    /// two apart, the shell prevents that by holding a stand-in open.
    pub fn identity(self) -> Identity {
        Identity {
            inode: self.inode,
            born_at: self.born_at,
        }
    }
}

impl ObservedLink {
    pub fn content(&self) -> Option<&Content> {
        match &self.end {
            LinkEnd::Readable(content) => Some(content),
            LinkEnd::Missing | LinkEnd::Unread(_) => None,
        }
    }
}

impl NmFiles {
    /// It starts in this boot, and has yet to write a text, even for itself.
    pub fn first_write_is_due(&self) -> bool {
        self.is_enabled && self.runtime.is_none()
    }

    /// Empty while there is no runtime file.
    pub fn text(&self) -> &[u8] {
        self.runtime.as_ref().map_or(&[], |runtime| &runtime.bytes)
    }
}

impl DropIn {
    pub const PATH: &str = "/run/NetworkManager/conf.d/99-resolvkeep.conf";

    pub fn is_in_place(self) -> bool {
        matches!(self, Self::InPlace { .. })
    }
}
