//! Which scenarios depend on the distribution's release. The kernel tells us each program that a
//! scenario runs, so one depends on the release unless it is seen to run only common tools.

use std::{
    env, fs,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    fcntl::AT_FDCWD,
    sys::fanotify::{EventFFlags, Fanotify, FanotifyEvent, InitFlags, MarkFlags, MaskFlags},
};

/// Names a folder, which gets an empty file for each scenario that passes with only common tools.
pub const RECORD_VARIABLE: &str = "RESOLVKEEP_LAB_RECORD";

/// Scenarios set the stage with these. None is a neighbour whose release matters to resolvkeep.
const COMMON_TOOLS: &str = "base64 bash cat chgrp chmod chown cmp cp cut dash date dd df diff env \
    find flock grep gzip head id install ip kill ln ls mkdir mkfifo mknod mount mv pgrep prlimit \
    printf readlink rm rmdir sed seq setpriv sha256sum sleep sort stat strace sync tail tee \
    timeout touch tr true truncate umount uname wc xargs";

/// Sees every program that starts from the host's `/usr`.
pub struct Watch(Option<Fanotify>);

impl Watch {
    pub fn start() -> Self {
        let start = || {
            let flags =
                InitFlags::FAN_CLOEXEC | InitFlags::FAN_NONBLOCK | InitFlags::FAN_UNLIMITED_QUEUE;
            let group = Fanotify::init(flags, EventFFlags::O_RDONLY | EventFFlags::O_CLOEXEC)?;
            let on_the_mount = MarkFlags::FAN_MARK_ADD | MarkFlags::FAN_MARK_MOUNT;
            let starts = MaskFlags::FAN_OPEN_EXEC;
            group.mark(on_the_mount, starts, AT_FDCWD, Some("/usr"))?;
            nix::Result::Ok(group)
        };
        Self(start().ok())
    }

    /// Returns false too if the kernel cannot tell.
    pub fn saw_only_common_tools(self) -> bool {
        let Some(group) = &self.0 else {
            return false;
        };
        loop {
            match group.read_events() {
                Ok(events) if events.iter().all(is_start_of_a_common_tool) => {}
                Err(Errno::EAGAIN) => return true,
                Ok(_) | Err(_) => return false,
            }
        }
    }
}

fn is_start_of_a_common_tool(event: &FanotifyEvent) -> bool {
    let path = event
        .fd()
        .and_then(|fd| fs::read_link(format!("/proc/self/fd/{}", fd.as_raw_fd())).ok());
    let Some(name) = path.as_deref().and_then(Path::file_name) else {
        return false;
    };
    // The kernel starts the dynamic loader with each program.
    let is_the_loader = name.to_string_lossy().starts_with("ld-");
    is_the_loader || COMMON_TOOLS.split(' ').any(|tool| name == tool)
}

pub(crate) fn record_as_independent(scenario: &str) {
    if let Some(folder) = env::var_os(RECORD_VARIABLE) {
        fs::write(PathBuf::from(folder).join(scenario), "").unwrap();
    }
}
