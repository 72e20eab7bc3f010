//! Checks of the libraries and the docs that start no program, and so need no root.

use std::path::Path;

/// The top of the source tree.
pub fn workspace() -> &'static Path {
    let manifest_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest_folder.ancestors().nth(2).unwrap()
}
