//! Finding the files of a local resolver's config.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use resolvkeep_core::local_resolver::{Resolver, forwards_to_one_list};

use crate::file::{self, root::Root};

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

/// Returns true if any of the three is set up to send every name to one list of ours.
pub fn any_forwards_to_one_list() -> bool {
    Resolver::ALL.into_iter().any(|resolver| {
        forwards_to_one_list(read_config_in_use(resolver).values().map(Vec::as_slice))
    })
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
