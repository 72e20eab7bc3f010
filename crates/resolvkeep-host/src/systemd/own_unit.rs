//! What the admin has made of `resolvkeep.service`.
//!
//! This reads systemd's files, since the bus is gone by the end of a shutdown.

use std::{fs, io, path::Path, sync::OnceLock};

use resolvkeep_core::observed::Standing;

use crate::{error::if_present, process};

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

/// Returns true only if we can see the mask: an empty file, or a link to `/dev/null`.
pub fn is_masked() -> bool {
    matches!(size_of_unit_file(), Ok(Some(0)))
}

pub fn standing() -> io::Result<Standing> {
    Ok(match size_of_unit_file()? {
        None | Some(0) => Standing::MaskedOrGone,
        Some(_) if is_wanted_by_another_unit()? => Standing::Enabled,
        Some(_) => Standing::Disabled,
    })
}

fn size_of_unit_file() -> io::Result<Option<u64>> {
    for directory in DIRECTORIES.map(Path::new) {
        if let Some(metadata) = if_present(directory.join(NAME).metadata())? {
            return Ok(Some(metadata.len()));
        }
    }
    Ok(None)
}

fn is_wanted_by_another_unit() -> io::Result<bool> {
    for directory in DIRECTORIES {
        for entry in if_present(fs::read_dir(directory))?.into_iter().flatten() {
            let path = entry?.path();
            let lists_dependencies = path
                .extension()
                .is_some_and(|kind| kind == "wants" || kind == "requires");
            if lists_dependencies
                && let Some(metadata) = if_present(path.join(NAME).symlink_metadata())?
                && metadata.is_symlink()
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
