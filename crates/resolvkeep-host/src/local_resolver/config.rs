//! Finding the files of a local resolver's config.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use resolvkeep_core::{
    local_resolver::{Forwarding, Resolver},
    observed::Cause,
};

use crate::{
    file::{self, root::Root},
    watch::Interest,
};

/// As in `/etc/unbound/conf.d/NAME`.
const DEEPEST: usize = 2;

/// Each readable file in the resolver's usual places, by its path inside `root`.
pub fn read_config(root: &Root, resolver: Resolver) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for place in resolver.config_places() {
        collect(root, Path::new(place), 0, &mut files);
    }
    files
}

/// The host's own files, without those that [`Resolver::is_config`] rules out.
pub fn read_config_in_use(resolver: Resolver) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = read_config(&Root::default(), resolver);
    files.retain(|path, _| resolver.is_config(path));
    files
}

/// One in service is taken to be the pin. Any other counts only if it has been given our lists, as
/// it may run without a unit.
pub fn forwarding() -> Forwarding {
    let mut candidates = Vec::new();
    for resolver in Resolver::ALL {
        let files = read_config_in_use(resolver);
        let forwarding = resolver.forwarding(files.values().map(Vec::as_slice));
        match (is_in_service(resolver), forwarding) {
            (_, Forwarding::Unknown) | (false, Forwarding::Elsewhere) => {}
            candidate => candidates.push(candidate),
        }
    }
    let (_, forwarding) = candidates.into_iter().max().unwrap_or_default();
    forwarding
}

/// A resolver takes up a new config as it starts, so that is when [`forwarding`] may change.
pub fn starts() -> impl Iterator<Item = Interest> {
    let start = |resolver| Interest::at(running_marker(resolver), Cause::Resolved);
    Resolver::ALL.into_iter().map(start)
}

fn is_in_service(resolver: Resolver) -> bool {
    let enabled_marker =
        Path::new("/etc/systemd/system/multi-user.target.wants").join(resolver.unit());
    enabled_marker.is_symlink() || running_marker(resolver).is_symlink()
}

fn running_marker(resolver: Resolver) -> PathBuf {
    format!("/run/systemd/units/invocation:{}", resolver.unit()).into()
}

fn collect(root: &Root, path: &Path, depth: usize, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    let Ok(place) = root.follow(path) else {
        return;
    };
    if !place.is_dir() {
        files.extend(file::read(&place).map(|bytes| (path.to_owned(), bytes)));
    } else if depth < DEEPEST {
        for entry in file::list(&place).unwrap_or_default() {
            let name = entry.file_name().unwrap_or_default();
            if !is_a_backup(&name.to_string_lossy()) {
                collect(root, &path.join(name), depth + 1, files);
            }
        }
    }
}

/// Editors and package managers leave these, and no resolver reads them.
fn is_a_backup(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~') || name.contains(".dpkg-") || name.contains(".rpm")
}
