//! What is at a path, found without hanging on it or following it.

use std::{
    borrow::Cow,
    fs::{self, File, Metadata},
    io,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use nix::libc;
use resolvkeep_core::{
    access::{Access, GROUP_WRITE},
    observed::{Content, Nanoseconds, Stamp},
    text::without_link_marks,
};
use rustix::fs::{AtFlags, IFlags, StatxAttributes, StatxFlags};

use super::{
    attributes::{acl, label},
    directory::{directory_of, open_directory_of},
    read::{open, read_open, require_regular},
    trust,
};

#[derive(Debug)]
pub enum Found {
    Missing,
    Regular(Regular),
    Link { target: PathBuf, metadata: Metadata },
}

/// An open file. Holding it keeps its inode number from being used again.
#[derive(Debug)]
pub struct Regular {
    pub file: File,
    pub metadata: Metadata,
    pub bytes: Vec<u8>,
    pub access: Access,
}

pub fn stamp(metadata: &Metadata) -> Stamp {
    let since_1970 = metadata
        .created()
        .ok()
        .and_then(|born| born.duration_since(UNIX_EPOCH).ok());
    Stamp {
        inode: metadata.ino(),
        born_at: since_1970.and_then(|time| time.as_nanos().try_into().ok()),
        size: metadata.size(),
        modified_at: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
    }
}

pub fn changed_at(metadata: &Metadata) -> Nanoseconds {
    nanoseconds(metadata.ctime(), metadata.ctime_nsec())
}

fn nanoseconds(seconds: i64, fraction: i64) -> Nanoseconds {
    seconds
        .saturating_mul(1_000_000_000)
        .saturating_add(fraction)
}

impl Found {
    /// Like [`Self::at`], for the file that we keep. A repair makes its text readable by all, so this
    /// refuses a private file that another user could have moved to the path.
    pub fn kept_at(path: &Path) -> io::Result<Self> {
        let found = Self::at(path)?;
        if let Self::Regular(Regular { file, metadata, .. }) = &found
            && trust::could_be_planted(metadata, &fs::metadata(directory_of(path))?)
            && !trust::is_readable_by_all(file)
            && nix::unistd::geteuid().is_root()
        {
            let why = "it is private, and another user could have moved it here";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        Ok(found)
    }

    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        // What is at the path may be swapped for another kind of thing between two calls.
        for _ in 0..8 {
            match Self::at_once(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::Missing),
                Err(error) if matches!(error.raw_os_error(), Some(libc::ELOOP | libc::EINVAL)) => {}
                result => return result,
            }
        }
        Self::at_once(path)
    }

    fn at_once(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_symlink() {
            return Ok(Self::Link {
                target: fs::read_link(path)?,
                metadata,
            });
        }
        // Merely opening a device or a FIFO has effects.
        require_regular(&metadata)?;
        Regular::read_open(open(path, libc::O_NOFOLLOW)?).map(Self::Regular)
    }

    pub fn regular(&self) -> Option<&Regular> {
        if let Self::Regular(regular) = self {
            Some(regular)
        } else {
            None
        }
    }

    /// Empty for anything but a regular file.
    pub(crate) fn bytes(&self) -> &[u8] {
        self.regular().map_or(&[], |regular| &regular.bytes)
    }

    /// The text, less any `link` mark that another user could have written. Such a mark would
    /// have root make a link to a path of their choosing.
    pub fn trusted_text(&self) -> Cow<'_, [u8]> {
        if self.metadata().is_some_and(trust::others_can_write) {
            Cow::Owned(without_link_marks(self.bytes()))
        } else {
            Cow::Borrowed(self.bytes())
        }
    }

    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        match self {
            Self::Missing => None,
            Self::Regular(Regular { metadata, .. }) | Self::Link { metadata, .. } => Some(metadata),
        }
    }

    pub fn stamp(&self) -> Stamp {
        self.metadata().map(stamp).unwrap_or_default()
    }
}

impl Regular {
    pub(crate) fn read_open(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        require_regular(&metadata)?;
        let access = Access {
            mode: metadata.mode() & 0o777,
            owner: Some((metadata.uid(), metadata.gid())),
            acl: if metadata.mode() & GROUP_WRITE == 0 {
                None
            } else {
                acl(&file)?
            },
            label: label(&file),
        };
        Ok(Self {
            bytes: read_open(&file)?,
            file,
            metadata,
            access,
        })
    }

    pub fn content(&self) -> Content {
        Content {
            bytes: self.bytes.clone(),
            stamp: stamp(&self.metadata),
            changed_at: changed_at(&self.metadata),
        }
    }

    pub fn is_unlinked(&self) -> bool {
        self.file.metadata().is_ok_and(|now| now.nlink() == 0)
    }

    pub fn is_immutable(&self) -> bool {
        rustix::fs::ioctl_getflags(&self.file)
            .is_ok_and(|flags| flags.intersects(IFlags::IMMUTABLE | IFlags::APPEND))
    }

    pub fn is_mount_point(&self, path: &Path) -> bool {
        // From Linux 5.8, one call answers. This is asked before each repair.
        if let Ok(status) =
            rustix::fs::statx(&self.file, "", AtFlags::EMPTY_PATH, StatxFlags::empty())
            && status
                .stx_attributes_mask
                .contains(StatxAttributes::MOUNT_ROOT)
        {
            return status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT);
        }
        // A bind mount from the same file system has the same device number, but not the same id.
        let mount_id = |file: &File| {
            let info =
                fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd())).ok()?;
            info.lines()
                .find(|line| line.starts_with("mnt_id:"))
                .map(str::to_owned)
        };
        open_directory_of(path).is_ok_and(|directory| mount_id(&directory) != mount_id(&self.file))
    }
}

/// Like [`read`](super::read()), with the stamp of the very file that was read.
pub fn read_content(path: &Path) -> io::Result<Content> {
    require_regular(&fs::metadata(path)?)?;
    Ok(Regular::read_open(open(path, 0)?)?.content())
}
