//! Looking at a path without hanging on it, following it, or reading without end.

pub mod input;
pub mod label;
pub mod link;
pub mod reader;
pub mod root;
pub mod trail;
pub mod trust;
pub mod writer;

use std::{
    borrow::Cow,
    fs::{self, File, Metadata},
    io::{self, Read},
    os::{
        fd::AsRawFd,
        unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use nix::libc;
use resolvkeep_core::{
    access::{Access, Acl, GROUP_WRITE},
    escape::escape_path,
    observed::{Content, Nanoseconds, Stamp},
    text::without_link_marks,
};
use rustix::fs::{AtFlags, IFlags, StatxAttributes, StatxFlags};

pub const LARGEST: u64 = 1 << 20;
const MOST_ENTRIES: usize = 10_000;
pub const LABEL_ATTRIBUTE: &str = "security.selinux";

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
    /// Like [`Self::at`], for the file that we keep, and so make readable by all.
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

    pub fn at(path: &Path) -> io::Result<Self> {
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
    pub fn bytes(&self) -> &[u8] {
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

    pub fn metadata(&self) -> Option<&Metadata> {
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
    pub fn read_open(file: File) -> io::Result<Self> {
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

/// Reads a regular file of at most 1 MiB, through any links.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_up_to(path, LARGEST)
}

/// Like [`read`], with the stamp of the very file that was read.
pub fn read_content(path: &Path) -> io::Result<Content> {
    require_regular(&fs::metadata(path)?)?;
    Ok(Regular::read_open(open(path, 0)?)?.content())
}

pub fn read_up_to(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    // Merely opening a device or a FIFO has effects.
    require_regular(&fs::metadata(path)?)?;
    let file = open(path, 0)?;
    require_regular(&file.metadata()?)?;
    read_input(file, largest)
}

pub fn read_open(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; 1024];
    let mut filled = 0;
    loop {
        filled += file.read_at(&mut bytes[filled..], filled as u64)?;
        if filled as u64 > LARGEST {
            return Err(too_large(LARGEST));
        }
        // A regular file gives a short read only at its end.
        if filled < bytes.len() {
            break;
        }
        bytes.resize(filled * 2, 0);
    }
    bytes.truncate(filled);
    Ok(bytes)
}

pub fn read_input(input: impl Read, largest: u64) -> io::Result<Vec<u8>> {
    // Without room to begin with, a small file takes five reads.
    let mut bytes = Vec::with_capacity(1024);
    input.take(largest + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > largest {
        Err(too_large(largest))
    } else {
        Ok(bytes)
    }
}

/// The entries of a directory in byte order. A missing directory has none.
pub fn list(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(directory) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(error),
    };
    let mut paths = Vec::new();
    for entry in entries {
        if paths.len() == MOST_ENTRIES {
            return Err(io::Error::other(format!(
                "it has over {MOST_ENTRIES} entries"
            )));
        }
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

/// The entries of a directory of any size, one at a time. One that cannot be read has none.
pub fn each_entry(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .map_while(Result::ok)
        .map(|entry| entry.path())
}

/// Whether there was anything to remove.
pub fn remove(path: &Path) -> io::Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true),
    }
}

/// For a file that nothing depends on.
pub fn remove_or_warn(path: &Path) {
    if let Err(error) = remove(path) {
        tracing::warn!("cannot remove {}: {error}", escape_path(path));
    }
}

/// Makes a directory that all can enter, whatever the umask.
pub fn make_directory(directory: &Path) -> io::Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    if let Some(parent) = directory
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
    {
        make_directory(parent)?;
    }
    match fs::create_dir(directory) {
        Ok(()) => fs::set_permissions(
            directory,
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        ),
        Err(_) if directory.is_dir() => Ok(()),
        Err(error) => Err(error),
    }
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn label(file: &File) -> Option<String> {
    let label = xattr::FileExt::get_xattr(file, LABEL_ATTRIBUTE).ok()??;
    Some(
        String::from_utf8_lossy(&label)
            .trim_end_matches('\0')
            .to_owned(),
    )
}

pub fn acl(file: &File) -> io::Result<Option<Acl>> {
    match xattr::FileExt::get_xattr(file, Acl::ATTRIBUTE) {
        Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => Ok(None),
        value => Ok(value?.as_deref().and_then(Acl::parse)),
    }
}

pub fn open_directory_of(path: &Path) -> io::Result<File> {
    open(directory_of(path), libc::O_DIRECTORY)
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    open(path, 0)
}

fn open(path: &Path, flags: i32) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(flags | libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
}

pub fn require_regular(metadata: &Metadata) -> io::Result<()> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_dir() => "a folder",
        kind if kind.is_symlink() => "a link",
        kind if kind.is_fifo() => "a FIFO",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    Err(io::Error::other(format!(
        "it is {kind}, not a regular file"
    )))
}

fn too_large(largest: u64) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("it is over {} MiB", largest >> 20),
    )
}
