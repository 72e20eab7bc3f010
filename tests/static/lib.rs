//! Checks of the libraries and the docs that start no program, and so need no root.

pub mod manual;

use std::{
    fs,
    path::{Path, PathBuf},
};

/// The top of the source tree. It is compiled in, so touch this file after copying `target` to
/// another checkout, or the scenarios go on testing the first.
pub fn workspace() -> &'static Path {
    let manifest_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest_folder.ancestors().nth(2).unwrap()
}

/// Every file in this folder of the source tree, at any depth. Symlinks are not followed.
pub fn files_under(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(workspace().join(folder)).unwrap() {
        let entry = entry.unwrap();
        let kind = entry.file_type().unwrap();
        if kind.is_dir() {
            files.extend(files_under(entry.path()));
        } else if kind.is_file() {
            files.push(entry.path());
        }
    }
    files
}
