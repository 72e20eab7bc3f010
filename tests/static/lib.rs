//! Checks of the libraries and the docs that start no program, and so need no root.

use std::path::Path;

/// The top of the source tree. It is compiled in, so touch this file after copying `target` to
/// another checkout, or the scenarios go on testing the first.
pub fn workspace() -> &'static Path {
    let manifest_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest_folder.ancestors().nth(2).unwrap()
}
