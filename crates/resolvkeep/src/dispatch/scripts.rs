//! Finding the scripts, afresh for each event.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::escape::{escape, escape_path};
use resolvkeep_host::{
    error::is_shortage,
    file::{self, reader::Reader, trail::Trail, trust},
};

use super::events::{ScriptFile, is_ignored_name};
use crate::log;

/// A later directory overrides an earlier one, name by name.
pub const DIRECTORIES: [&str; 2] = [
    "/usr/lib/resolvkeep/dispatcher.d",
    "/etc/resolvkeep/dispatcher.d",
];

pub struct Script {
    pub path: PathBuf,
    /// Safe to log.
    pub name: String,
    pub is_no_wait: bool,
}

/// In byte order of their names. It fails for want of descriptors or memory, which hides them all.
pub fn find() -> io::Result<Vec<Script>> {
    let mut reader = Reader::default();
    let mut by_name = BTreeMap::new();
    for directory in DIRECTORIES {
        let directory = Path::new(directory);
        let paths = match file::list(directory) {
            Err(error) if is_shortage(&error) => return Err(error),
            listed => reader.or_last(directory, listed).unwrap_or_default(),
        };
        for path in paths {
            if let Some(name) = path.file_name() {
                by_name.insert(name.to_owned(), path);
            }
        }
    }
    for finding in &reader.finish_look() {
        log::warning(finding);
    }
    let mut scripts = Vec::new();
    for (name, path) in by_name {
        match examine(&name, &path) {
            Ok(script) => scripts.extend(script),
            Err(why) => match Trail::follow(&path).end {
                Err(error) if is_shortage(&error) => return Err(error),
                _ => tracing::warn!("not running {}: {why}", escape_path(&path)),
            },
        }
    }
    Ok(scripts)
}

/// `Ok(None)` for a file that is not meant to run. An error says why one that is meant to must not.
fn examine(name: &OsStr, path: &Path) -> Result<Option<Script>, String> {
    if is_ignored_name(&name.to_string_lossy()) {
        return Ok(None);
    }
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    let file = ScriptFile {
        is_regular: metadata.is_file(),
        size: metadata.len(),
        owner: metadata.uid(),
        mode: metadata.mode(),
    };
    if file.is_mask() {
        return Ok(None);
    }
    if let Some(objection) = file.objection() {
        return Err(objection.into());
    }
    // We start the script by its path, perhaps much later. Another user could swap it meanwhile.
    if let Some(directory) = trust::directory_open_to_others(path) {
        let directory = escape_path(&directory);
        return Err(format!("users other than root can change {directory}"));
    }
    let target = path
        .read_link()
        .map(|target| file::directory_of(path).join(target));
    let target_directory = target.and_then(|target| file::directory_of(&target).canonicalize());
    Ok(Some(Script {
        name: escape(name.as_encoded_bytes()),
        path: path.to_owned(),
        is_no_wait: target_directory.is_ok_and(|directory| directory.ends_with("no-wait.d")),
    }))
}
