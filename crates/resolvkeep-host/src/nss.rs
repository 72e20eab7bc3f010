//! The host's glibc, and which of its name-service modules are installed.

use std::path::{Path, PathBuf};

use resolvkeep_core::nsswitch::{Dialect, HostsOrder};

use crate::file::{self, reader::Reader};

pub const NSSWITCH_CONF: &str = "/etc/nsswitch.conf";
const LOADER_CACHE: &str = "/etc/ld.so.cache";
const NEW_READER_SINCE: u32 = 33;

/// Without a running systemd-resolved, its module declines every name.
pub fn hosts_order(reader: &mut Reader, has_resolved: bool) -> HostsOrder {
    let text = reader.read(Path::new(NSSWITCH_CONF)).unwrap_or_default();
    let old_minor = version_before_2_34();
    let dialect = match old_minor {
        Some(minor) if minor < NEW_READER_SINCE => Dialect::Old,
        _ => Dialect::New,
    };
    HostsOrder::on_host(&text, dialect, |service| match service {
        // From 2.34 these two are part of libc.
        "files" | "dns" if old_minor.is_none() => true,
        "resolve" if !has_resolved => false,
        _ => module(service).is_some(),
    })
}

/// Where the loader would find a service's module.
pub fn module(service: &str) -> Option<PathBuf> {
    library(&format!("libnss_{service}.so.2"))
}

/// The 28 of glibc 2.28. Until 2.34, libc's own file had the version in its name.
fn version_before_2_34() -> Option<u32> {
    let target = library("libc.so.6")?.read_link().ok()?;
    let name = target.file_name()?.to_str()?;
    name.strip_prefix("libc-2.")?
        .strip_suffix(".so")?
        .parse()
        .ok()
}

fn library(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return None;
    }
    let architecture = match std::env::consts::ARCH {
        "powerpc64" => "powerpc64le",
        other => other,
    };
    let multiarch = format!("lib/{architecture}-linux-gnu");
    for directory in ["lib64", &multiarch] {
        for prefix in ["/usr", "/"] {
            let path = Path::new(prefix).join(directory).join(name);
            if path.exists() {
                return Some(path);
            }
        }
    }
    find_in_loader_cache(name)
}

/// The cache ends in a table of C strings, which has each library's path.
fn find_in_loader_cache(name: &str) -> Option<PathBuf> {
    let cache = file::read(Path::new(LOADER_CACHE)).ok()?;
    let strings = cache.split(|&byte| byte == 0);
    let paths = strings
        .filter_map(|bytes| str::from_utf8(bytes).ok())
        .map(Path::new);
    paths
        .filter(|path| path.is_absolute() && path.ends_with(name))
        .find(|path| path.exists())
        .map(Path::to_owned)
}
