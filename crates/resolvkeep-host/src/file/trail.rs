//! Resolving a path one name at a time, and holding on to everything on the way.
//!
//! The owner of a directory can swap its entries at any moment. So a check of a path says nothing
//! about what a later `open` finds. Here each name is looked up once, in a directory that we hold,
//! and what we open later must be the very file that we checked.

use std::{
    ffi::{OsStr, OsString},
    fs::{File, Metadata},
    io,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Component, Path, PathBuf},
    rc::Rc,
};

use rustix::{
    fs::{FsWord, Mode, OFlags, PROC_SUPER_MAGIC},
    io::Errno,
};

/// The kernel's own limit.
const MOST_SYMLINKS: usize = 40;
/// Each name costs a descriptor, and the daemon a watch.
const MOST_NAMES: usize = 200;
const PROC_ROOT_INODE: u64 = 1;
/// How many times to resolve a path again when its end [`was_replaced`] before we could open it.
pub(crate) const MOST_ATTEMPTS: usize = 8;

/// A directory, link or file. Holding it opens nothing, so a FIFO or a device is not disturbed.
#[derive(Debug)]
pub struct Entry {
    /// With no link and no `..` in it, unless `has_unknown_path` is set here or above.
    pub path: PathBuf,
    pub metadata: Metadata,
    pub handle: File,
    /// The directory that it was found in, and its name there.
    pub place: Option<(Rc<Entry>, OsString)>,
    /// True if no path is known to lead here: for the working directory, and for what a link such
    /// as `/proc/self/fd/1` stands for.
    pub has_unknown_path: bool,
}

#[derive(Debug)]
pub struct Trail {
    /// Every directory that a name was looked up in.
    pub directories: Vec<Rc<Entry>>,
    /// Every link that was followed.
    pub(crate) links: Vec<Entry>,
    /// The last name, if nothing else was missing. It belongs in the last of the directories.
    pub missing_name: Option<OsString>,
    /// The path of each link, and last the path at which the trail ends or would end.
    pub(crate) steps: Vec<PathBuf>,
    pub end: io::Result<Rc<Entry>>,
}

/// Returns true if [`Entry::open`] found another file, or none, under the entry's name.
pub(crate) fn was_replaced(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::STALE)
}

impl Entry {
    /// Opens this very entry, and never waits. It needs no `/proc`, which a chroot may lack.
    pub fn open(&self, access: OFlags) -> io::Result<File> {
        let mut flags = access | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        flags.set(OFlags::NOFOLLOW, !self.has_unknown_path);
        let opened = match &self.place {
            Some((directory, name)) if !self.metadata.is_dir() => {
                rustix::fs::openat(&directory.handle, name, flags, Mode::empty())
            }
            _ => rustix::fs::openat(&self.handle, ".", flags, Mode::empty()),
        };
        let file = match opened {
            Ok(file) => File::from(file),
            Err(Errno::NOENT | Errno::LOOP) => return Err(Errno::STALE.into()),
            Err(error) => return Err(error.into()),
        };
        let found = file.metadata()?;
        if (found.dev(), found.ino()) != (self.metadata.dev(), self.metadata.ino()) {
            return Err(Errno::STALE.into());
        }
        Ok(file)
    }

    fn root() -> io::Result<Self> {
        let handle = rustix::fs::open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        Self::new("/".into(), handle.into())
    }

    fn working_directory() -> io::Result<Self> {
        let handle = rustix::fs::open(".", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self {
            has_unknown_path: true,
            ..Self::new(".".into(), handle.into())?
        })
    }

    /// Like [`Self::child`], but the kernel follows a symlink, so we do not see the way.
    fn follow_in_kernel(self: &Rc<Self>, name: &OsStr) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let handle = rustix::fs::openat(&self.handle, name, flags, Mode::empty())?;
        Ok(Self {
            place: Some((Rc::clone(self), name.to_owned())),
            has_unknown_path: true,
            ..Self::new(self.path.join(name), handle.into())?
        })
    }

    /// A process's symlinks in `/proc` stand for open files. Their text, such as `pipe:[7]`, is no path.
    fn has_magic_links(&self) -> bool {
        self.metadata.ino() != PROC_ROOT_INODE && self.file_system() == Some(PROC_SUPER_MAGIC)
    }

    /// The magic number of the file system that it is on.
    pub(crate) fn file_system(&self) -> Option<FsWord> {
        let statistics = match rustix::fs::fstatfs(&self.handle) {
            // Before Linux 3.12, this call takes no `O_PATH` handle.
            Err(Errno::BADF) if self.metadata.is_dir() || self.metadata.is_file() => {
                rustix::fs::fstatfs(self.open(OFlags::RDONLY).ok()?)
            }
            statistics => statistics,
        };
        Some(statistics.ok()?.f_type)
    }

    fn child(self: &Rc<Self>, name: &OsStr) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = rustix::fs::openat(&self.handle, name, flags, Mode::empty())?;
        Ok(Self {
            place: Some((Rc::clone(self), name.to_owned())),
            ..Self::new(self.path.join(name), handle.into())?
        })
    }

    fn new(path: PathBuf, handle: File) -> io::Result<Self> {
        Ok(Self {
            path,
            metadata: handle.metadata()?,
            handle,
            place: None,
            has_unknown_path: false,
        })
    }

    fn link_target(&self) -> io::Result<PathBuf> {
        let target = rustix::fs::readlinkat(&self.handle, "", Vec::new())?;
        Ok(OsString::from_vec(target.into_bytes()).into())
    }
}

impl Trail {
    /// Follows a path as the kernel would.
    pub fn follow(path: &Path) -> Self {
        let mut walker = Walker::default();
        walker.add_names_of(path);
        let end = walker.walk(path);

        let mut last_step = walker
            .position
            .last()
            .map_or("/".into(), |entry| entry.path.clone());
        for name in walker.names_ahead.iter().rev().take(MOST_NAMES) {
            if name == ".." {
                last_step.pop();
            } else {
                last_step.push(name);
            }
        }
        let mut steps: Vec<_> = walker.links.iter().map(|link| link.path.clone()).collect();
        steps.push(last_step);
        let missing_name = match (&end, walker.names_ahead.as_slice()) {
            (Err(error), [name]) if error.kind() == io::ErrorKind::NotFound => Some(name.clone()),
            _ => None,
        };
        Self {
            directories: walker.directories,
            links: walker.links,
            missing_name,
            steps,
            end,
        }
    }
}

#[derive(Default)]
struct Walker {
    /// From the root down to where we are. `..` goes back up this list, except after [`Entry::follow_in_kernel`].
    position: Vec<Rc<Entry>>,
    /// A stack: the next name to look up is at its end.
    names_ahead: Vec<OsString>,
    directories: Vec<Rc<Entry>>,
    links: Vec<Entry>,
}

impl Walker {
    fn add_names_of(&mut self, path: &Path) {
        if path.is_absolute() {
            self.position.truncate(1);
        }
        for component in path.components().rev() {
            if matches!(component, Component::Normal(_) | Component::ParentDir) {
                self.names_ahead.push(component.as_os_str().to_owned());
            }
        }
    }

    fn walk(&mut self, path: &Path) -> io::Result<Rc<Entry>> {
        let root = Rc::new(Entry::root()?);
        self.position.push(Rc::clone(&root));
        if path.is_relative() {
            self.position.push(Rc::new(Entry::working_directory()?));
        }
        for _ in 0..MOST_NAMES {
            let here = Rc::clone(self.position.last().unwrap_or(&root));
            let Some(name) = self.names_ahead.last().cloned() else {
                return Ok(here);
            };
            if !here.metadata.is_dir() {
                return Err(io::ErrorKind::NotADirectory.into());
            }
            self.directories.push(Rc::clone(&here));
            self.take_step(&here, &name)?;
        }
        Err(io::Error::other(format!(
            "the way to it has over {MOST_NAMES} names"
        )))
    }

    fn take_step(&mut self, here: &Rc<Entry>, name: &OsStr) -> io::Result<()> {
        if name == ".." {
            self.names_ahead.pop();
            if here.has_unknown_path {
                self.position.push(Rc::new(here.follow_in_kernel(name)?));
            } else if self.position.len() > 1 {
                self.position.pop();
            }
            return Ok(());
        }
        let next = here.child(name)?;
        if !next.metadata.is_symlink() {
            self.names_ahead.pop();
            self.position.push(Rc::new(next));
            return Ok(());
        }
        if self.links.len() >= MOST_SYMLINKS {
            return Err(io::Error::other("the symlinks form a loop"));
        }
        if here.has_magic_links() {
            self.position.push(Rc::new(here.follow_in_kernel(name)?));
            self.names_ahead.pop();
        } else {
            let target = next.link_target()?;
            self.names_ahead.pop();
            self.add_names_of(&target);
        }
        self.links.push(next);
        Ok(())
    }
}
