//! Who changes a file. Names in directory events take Linux 5.9, and pids take root.

use std::{
    ffi::{OsStr, OsString},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
};

use nix::{
    fcntl::AT_FDCWD,
    libc,
    sys::fanotify::{EventFFlags, Fanotify, InitFlags, MarkFlags, MaskFlags},
};

/// The offsets in `struct fanotify_event_metadata`, and in the record with the name that follows.
const MASK: usize = 8;
const PID: usize = 20;
const HANDLE_SIZE: usize = 24 + 12;
const HANDLE: usize = HANDLE_SIZE + 8;

pub struct Changes(Fanotify);

pub struct Change {
    /// The name in its directory.
    pub name: OsString,
    pub pid: Option<u32>,
    mask: MaskFlags,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        let verbs = [
            (MaskFlags::FAN_MOVED_TO, "renamed into place"),
            (
                MaskFlags::FAN_MODIFY | MaskFlags::FAN_CLOSE_WRITE,
                "written in place",
            ),
            (MaskFlags::FAN_CREATE, "created"),
            (MaskFlags::FAN_DELETE | MaskFlags::FAN_MOVED_FROM, "removed"),
        ];
        verbs
            .into_iter()
            .find(|row| self.mask.intersects(row.0))
            .map_or("touched", |row| row.1)
    }

    pub fn leaves_it_open(&self) -> bool {
        self.mask.contains(MaskFlags::FAN_MODIFY) && !self.mask.contains(MaskFlags::FAN_CLOSE_WRITE)
    }
}

impl Changes {
    pub fn new() -> nix::Result<Self> {
        let with_names = InitFlags::from_bits_retain(libc::FAN_REPORT_DFID_NAME);
        let flags = with_names | InitFlags::FAN_CLOEXEC | InitFlags::FAN_NONBLOCK;
        Fanotify::init(flags, EventFFlags::O_RDONLY).map(Self)
    }

    pub fn watch_directory(&self, directory: &Path) -> nix::Result<()> {
        let entries = MaskFlags::FAN_CREATE | MaskFlags::FAN_DELETE | MaskFlags::FAN_MOVE;
        let writes = MaskFlags::FAN_MODIFY | MaskFlags::FAN_CLOSE_WRITE | MaskFlags::FAN_ATTRIB;
        self.0.mark(
            MarkFlags::FAN_MARK_ADD,
            entries | writes | MaskFlags::FAN_EVENT_ON_CHILD,
            AT_FDCWD,
            Some(directory),
        )
    }

    /// Never blocks. nix's own reader drops the names.
    pub fn read(&self) -> Vec<Change> {
        let mut buffer = [0; 16384];
        let size = nix::unistd::read(&self.0, &mut buffer).unwrap_or(0);
        let mut rest = &buffer[..size];
        let next = || {
            let (event, after) =
                rest.split_at_checked(number(rest, 0).filter(|&length| length > 0)? as usize)?;
            rest = after;
            Some(parse(event))
        };
        std::iter::from_fn(next).flatten().collect()
    }
}

impl AsFd for Changes {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn parse(event: &[u8]) -> Option<Change> {
    let name = event
        .get(HANDLE + number(event, HANDLE_SIZE)? as usize..)?
        .split(|&byte| byte == 0)
        .next()?;
    Some(Change {
        name: OsStr::from_bytes(name).into(),
        pid: number(event, PID).filter(|&pid| pid > 0),
        mask: MaskFlags::from_bits_truncate(u64::from_ne_bytes(*event.get(MASK..)?.first_chunk()?)),
    })
}

fn number(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}
