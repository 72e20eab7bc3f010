//! NetworkManager's runtime files and config files.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use resolvkeep_core::{
    nm_config::{NmBuild, NmConfig},
    observed::{Cause, DropIn, NmFiles},
};

use super::{drop_in, next_start};
use crate::{
    file::{label, reader::Reader, writer},
    watch::Interest,
};

/// What it writes, or would write, to resolv.conf.
pub(crate) const RUNTIME: &str = "/run/NetworkManager/resolv.conf";
/// The real servers, also when a caching plugin hides them.
const NO_STUB: &str = "/run/NetworkManager/no-stub-resolv.conf";
pub(super) const PROGRAM: &str = "/usr/sbin/NetworkManager";
const VENDOR_DIRECTORY: &str = "/usr/lib/NetworkManager/conf.d";
pub(crate) const RUNTIME_DIRECTORY: &str = "/run/NetworkManager/conf.d";
const MAIN_FILE: &str = "/etc/NetworkManager/NetworkManager.conf";
const ADMIN_DIRECTORY: &str = "/etc/NetworkManager/conf.d";

/// NetworkManager writes two files anew before it lets go of the old ones.
const BLOCKS_NEEDED: u64 = 2;

pub fn read(build: &NmBuild, reader: &mut Reader) -> NmFiles {
    let mut files = NmFiles {
        is_installed: reader.exists(Path::new(PROGRAM)),
        is_enabled: next_start::is_enabled(reader),
        rc_manager_at_start: None,
        has_one_try_at_the_hostname: false,
        runtime: reader.read_content(Path::new(RUNTIME)),
        no_stub: reader.read(Path::new(NO_STUB)).unwrap_or_default(),
        drop_in: drop_in::read(reader),
        config: read_config(build, reader),
        run_is_full: is_run_full(),
    };
    let is_free = files.drop_in == DropIn::Missing && files.config.opt_out().is_none();
    if files.first_write_is_due() && is_free {
        files.rc_manager_at_start = next_start::rc_manager(&files.config, reader);
        files.has_one_try_at_the_hostname = next_start::has_one_try_at_the_hostname();
    }
    files
}

/// Leaves the runtime file as NetworkManager's own stop does, with the real servers in it.
pub fn bypass_cache() -> io::Result<()> {
    let real_servers = fs::read(NO_STUB)?;
    writer::publish_labelled(
        Path::new(RUNTIME),
        &real_servers,
        label::Type::ResolverConfig,
    )
}

pub fn is_runtime_file(path: &Path) -> bool {
    [RUNTIME, NO_STUB].map(Path::new).contains(&path)
}

pub fn interests() -> impl Iterator<Item = Interest> {
    let files = [RUNTIME, NO_STUB, MAIN_FILE].map(|path| Interest::at(path, Cause::NetworkManager));
    let directories = [RUNTIME_DIRECTORY, ADMIN_DIRECTORY]
        .map(|path| Interest::inside(path, Cause::NetworkManager));
    files.into_iter().chain(directories)
}

fn is_run_full() -> bool {
    let Ok(space) = rustix::fs::statvfs("/run/NetworkManager") else {
        return false;
    };
    // A file system with no limit reports a total of zero.
    (space.f_blocks > 0 && space.f_bfree < BLOCKS_NEEDED)
        || (space.f_files > 0 && space.f_ffree == 0)
}

fn read_config(build: &NmBuild, reader: &mut Reader) -> NmConfig {
    // A snippet hides any of the same name in a directory that is read earlier.
    let mut names = HashSet::new();
    let mut snippets_in = |directory: &str| {
        let mut snippets = Vec::new();
        for path in reader.list(Path::new(directory)) {
            let is_snippet = path
                .extension()
                .is_some_and(|extension| extension == "conf");
            if is_snippet
                && path != Path::new(DropIn::PATH)
                && names.insert(path.file_name().map(ToOwned::to_owned))
            {
                snippets.push(path);
            }
        }
        snippets
    };
    let admins = snippets_in(ADMIN_DIRECTORY);
    let runtime = snippets_in(RUNTIME_DIRECTORY);
    let vendors = snippets_in(VENDOR_DIRECTORY);

    let mut config = NmConfig::default();
    for path in [vendors, runtime, vec![PathBuf::from(MAIN_FILE)], admins].concat() {
        let Some(bytes) = reader.read(&path) else {
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        if path == Path::new(MAIN_FILE) {
            config.read_main(&path, &text);
        } else {
            config.read_snippet(&path, &text, build);
        }
    }
    config
}
