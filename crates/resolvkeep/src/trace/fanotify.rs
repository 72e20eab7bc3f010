//! Who changes a file. Names in directory events take Linux 5.9, and pids take root.

use std::{
    ffi::{OsStr, OsString},
    mem::offset_of,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
};

use nix::{
    errno::Errno,
    fcntl::AT_FDCWD,
    libc,
    sys::fanotify::{EventFFlags, Fanotify, InitFlags, MarkFlags, MaskFlags},
};

// An event is its metadata, a record with the directory's file handle, and then the name.
const EVENT_LENGTH: usize = offset_of!(libc::fanotify_event_metadata, event_len);
const MASK: usize = offset_of!(libc::fanotify_event_metadata, mask);
const PID: usize = offset_of!(libc::fanotify_event_metadata, pid);
const FILE_HANDLE: usize =
    size_of::<libc::fanotify_event_metadata>() + offset_of!(libc::fanotify_event_info_fid, handle);
const HANDLE_SIZE: usize = FILE_HANDLE + offset_of!(libc::file_handle, handle_bytes);
const HANDLE: usize = FILE_HANDLE + offset_of!(libc::file_handle, f_handle);

pub struct Changes {
    fanotify: Fanotify,
}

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
            .find(|&(mask, _)| self.mask.intersects(mask))
            .map_or("touched", |(_, verb)| verb)
    }

    pub fn leaves_it_open(&self) -> bool {
        self.mask.contains(MaskFlags::FAN_MODIFY) && !self.mask.contains(MaskFlags::FAN_CLOSE_WRITE)
    }
}

impl Changes {
    pub fn new() -> nix::Result<Self> {
        let with_names = InitFlags::from_bits_retain(libc::FAN_REPORT_DFID_NAME);
        let flags = with_names | InitFlags::FAN_CLOEXEC | InitFlags::FAN_NONBLOCK;
        let fanotify = Fanotify::init(flags, EventFFlags::O_RDONLY)?;
        Ok(Self { fanotify })
    }

    pub fn watch_directory(&self, directory: &Path) -> nix::Result<()> {
        let entries = MaskFlags::FAN_CREATE | MaskFlags::FAN_DELETE | MaskFlags::FAN_MOVE;
        let writes = MaskFlags::FAN_MODIFY | MaskFlags::FAN_CLOSE_WRITE | MaskFlags::FAN_ATTRIB;
        self.fanotify.mark(
            MarkFlags::FAN_MARK_ADD,
            entries | writes | MaskFlags::FAN_EVENT_ON_CHILD,
            AT_FDCWD,
            Some(directory),
        )
    }

    /// Never blocks. nix's own reader drops the names.
    pub fn read(&self) -> Vec<Change> {
        let mut buffer = [0; 16384];
        let size = match nix::unistd::read(&self.fanotify, &mut buffer) {
            Ok(size) => size,
            Err(Errno::EAGAIN) => 0,
            Err(error) => {
                tracing::debug!("cannot read from fanotify: {error}");
                0
            }
        };
        let mut changes = Vec::new();
        let mut rest = &buffer[..size];
        while let Some(length @ 1..) = number(rest, EVENT_LENGTH)
            && let Some((event, after)) = rest.split_at_checked(length as usize)
        {
            changes.extend(parse(event));
            rest = after;
        }
        changes
    }
}

impl AsFd for Changes {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fanotify.as_fd()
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
