//! NetworkManager's runtime files and config files.

use std::{collections::HashSet, path::Path};

use resolvkeep_core::nm_config::NmConfig;

use super::drop_in::{self, DropIn};
use crate::host::{skipped::Skipped, wake::Cause, watcher::Interest};

/// What it writes, or would write, to resolv.conf.
pub const RUNTIME: &str = "/run/NetworkManager/resolv.conf";
/// The real servers, also when a caching plugin hides them.
pub const NO_STUB: &str = "/run/NetworkManager/no-stub-resolv.conf";
const PROGRAM: &str = "/usr/sbin/NetworkManager";
const VENDOR_FOLDER: &str = "/usr/lib/NetworkManager/conf.d";
const RUNTIME_FOLDER: &str = "/run/NetworkManager/conf.d";
const MAIN_FILE: &str = "/etc/NetworkManager/NetworkManager.conf";
const ADMIN_FOLDER: &str = "/etc/NetworkManager/conf.d";

#[derive(Clone, Debug, Default)]
pub struct Files {
    pub runtime: Option<Vec<u8>>,
    pub config: NmConfig,
    pub drop_in: DropIn,
    pub is_installed: bool,
    /// `resolvconf` or `netconfig`, which it prefers to writing the file itself.
    pub has_helper: bool,
}

impl Files {
    pub fn read(skipped: &mut Skipped) -> Self {
        Self {
            runtime: skipped.read(Path::new(RUNTIME)),
            config: read_config(skipped),
            drop_in: DropIn::read(),
            is_installed: Path::new(PROGRAM).exists(),
            has_helper: ["/sbin/resolvconf", "/sbin/netconfig"]
                .iter()
                .any(|it| Path::new(it).exists()),
        }
    }
}

pub fn interests() -> impl Iterator<Item = Interest> {
    let files = [RUNTIME, NO_STUB, MAIN_FILE].map(|it| Interest::at(it, Cause::NetworkManager));
    let folders =
        [RUNTIME_FOLDER, ADMIN_FOLDER].map(|it| Interest::inside(it, Cause::NetworkManager));
    files.into_iter().chain(folders)
}

fn read_config(skipped: &mut Skipped) -> NmConfig {
    // A file hides any of the same name in an earlier folder.
    let mut names = HashSet::new();
    let [admin, runtime, vendor] = [ADMIN_FOLDER, RUNTIME_FOLDER, VENDOR_FOLDER].map(|folder| {
        let mut paths = skipped.list(Path::new(folder));
        paths.retain(|path| {
            path.extension().is_some_and(|it| it == "conf")
                && path != Path::new(drop_in::PATH)
                && names.insert(path.file_name().map(ToOwned::to_owned))
        });
        paths
    });
    let mut config = NmConfig::default();
    for path in [vendor, runtime, vec![MAIN_FILE.into()], admin].concat() {
        if let Some(bytes) = skipped.read(&path) {
            config.read(&path, &String::from_utf8_lossy(&bytes));
        }
    }
    config
}
