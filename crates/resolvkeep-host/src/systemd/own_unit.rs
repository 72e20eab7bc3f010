//! What the admin has made of `resolvkeep.service`.
//!
//! This reads systemd's files, since the bus is gone by the end of a shutdown.

use std::{path::Path, sync::OnceLock};

use resolvkeep_core::observed::Standing;

use crate::{file, process};

pub const NAME: &str = "resolvkeep.service";
/// In systemd's order: the first that has the unit wins.
const DIRECTORIES: [&str; 6] = [
    "/run/systemd/transient",
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// Returns true if this process runs in that unit.
pub fn holds_us() -> bool {
    // By the time of our stop, we may have no descriptor left to find out with.
    static CGROUPS: OnceLock<String> = OnceLock::new();
    let cgroups = match process::read(std::process::id(), "cgroup") {
        Some(cgroups) => CGROUPS.get_or_init(|| cgroups),
        None => CGROUPS.get().map_or("", String::as_str),
    };
    let is_the_unit = |line: &str| line.rsplit('/').next() == Some(NAME);
    nix::unistd::geteuid().is_root() && cgroups.lines().any(is_the_unit)
}

/// A mask is an empty file, or a link to `/dev/null`.
pub fn is_masked() -> bool {
    size_of_unit_file() == Some(0)
}

fn size_of_unit_file() -> Option<u64> {
    let mut files = DIRECTORIES
        .iter()
        .map(|directory| Path::new(directory).join(NAME));
    files.find_map(|path| Some(path.metadata().ok()?.len()))
}

pub fn standing() -> Standing {
    if size_of_unit_file().is_none_or(|size| size == 0) {
        Standing::MaskedOrGone
    } else if is_wanted_by_another_unit() {
        Standing::Enabled
    } else {
        Standing::Disabled
    }
}

fn is_wanted_by_another_unit() -> bool {
    let entries = DIRECTORIES
        .iter()
        .flat_map(|directory| file::each_entry(Path::new(directory)));
    entries
        .filter(|entry| {
            entry
                .extension()
                .is_some_and(|kind| kind == "wants" || kind == "requires")
        })
        .any(|directory| directory.join(NAME).is_symlink())
}
