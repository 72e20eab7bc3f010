//! Finding the scripts, afresh for each event.

use std::{
    collections::BTreeMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::{
    dispatch::{ScriptFile, is_ignored_name},
    escape::{escape, escape_path},
};

use crate::{
    host::{file, skipped::Skipped, trust},
    log,
};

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

/// In byte order of their names.
pub fn find() -> Vec<Script> {
    let mut skipped = Skipped::default();
    let paths = DIRECTORIES
        .map(|directory| skipped.list(Path::new(directory)))
        .into_iter()
        .flatten();
    skipped.findings.iter().for_each(log::warning);
    let by_name: BTreeMap<_, _> = paths
        .filter_map(|path| Some((path.file_name()?.to_owned(), path)))
        .collect();
    let script = |(name, path): (std::ffi::OsString, PathBuf)| {
        if is_ignored_name(&name.to_string_lossy()) {
            return None;
        }
        let refuse = |why: &str| tracing::warn!("not running {}: {why}", escape_path(&path));
        let metadata = path
            .metadata()
            .inspect_err(|error| refuse(&error.to_string()))
            .ok()?;
        let file = ScriptFile {
            is_regular: metadata.is_file(),
            size: metadata.len(),
            owner: metadata.uid(),
            mode: metadata.mode(),
        };
        if file.is_mask() || file.objection().inspect(|why| refuse(why)).is_some() {
            return None;
        }
        // The script is started by its path, and perhaps much later.
        if let Some(directory) = trust::directory_open_to_others(&path) {
            refuse(&format!(
                "users other than root can change {}",
                escape_path(&directory)
            ));
            return None;
        }
        let target = path
            .read_link()
            .map(|target| file::folder_of(&path).join(target));
        let target_directory = target.and_then(|target| file::folder_of(&target).canonicalize());
        let is_no_wait = target_directory.is_ok_and(|directory| directory.ends_with("no-wait.d"));
        Some(Script {
            name: escape(name.as_encoded_bytes()),
            path,
            is_no_wait,
        })
    };
    by_name.into_iter().filter_map(script).collect()
}
