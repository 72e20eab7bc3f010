//! Whether something is mounted over a path, in any mount namespace.
//!
//! `ip netns exec` mounts a namespace's own file over `/etc/resolv.conf`, where we cannot see it.
//! The kernel lets us replace that name all the same, and drops the mount without a word.

use std::path::Path;

use rustix::{
    fs::{Mode, OFlags, ResolveFlags, open, openat2},
    io::Errno,
};

use crate::file;

/// Where `ip netns exec NAME` looks for `NAME/resolv.conf`.
const NETNS_CONFIG: &str = "/etc/netns";
/// A rename or a mount elsewhere can spoil any one lookup.
const LOOKUPS: usize = 3;

/// The file must be open, so that its name is in the kernel's cache.
pub fn is_mounted_over(path: &Path, is_system_file: bool) -> bool {
    ask_openat2(path).unwrap_or_else(|| is_system_file && any_netns_has_resolv_conf())
}

/// The kernel flags a name that has a mount on it, whichever namespace has that mount. Its fast
/// lookup gives up at that flag under `RESOLVE_NO_XDEV`, and `RESOLVE_CACHED` makes that an error.
/// This takes microseconds, where reading every process's mount table can take seconds.
///
/// `None` before Linux 5.12, and on a file system that has no fast lookup.
fn ask_openat2(path: &Path) -> Option<bool> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let directory = open(file::directory_of(path), flags, Mode::empty()).ok()?;
    let name = path.file_name()?;
    let look_up = |resolve| {
        let resolve = resolve | ResolveFlags::CACHED;
        openat2(
            &directory,
            name,
            flags | OFlags::NOFOLLOW,
            Mode::empty(),
            resolve,
        )
    };
    let mut has_fast_lookup = false;
    for _ in 0..LOOKUPS {
        match look_up(ResolveFlags::NO_XDEV) {
            Ok(_) => return Some(false),
            Err(Errno::AGAIN) => has_fast_lookup |= look_up(ResolveFlags::empty()).is_ok(),
            Err(_) => return None,
        }
    }
    has_fast_lookup.then_some(true)
}

fn any_netns_has_resolv_conf() -> bool {
    file::each_entry(Path::new(NETNS_CONFIG)).any(|netns| netns.join("resolv.conf").exists())
}
