//! `resolvkeep_core::escape`.

use std::path::Path;

use resolvkeep_core::escape;

fn escape(bytes: impl AsRef<[u8]>) -> String {
    escape::escape(bytes)
}

const _: fn(&Path) -> String = escape::escape_path;
const _: fn(&[u8]) -> String = escape::excerpt;
