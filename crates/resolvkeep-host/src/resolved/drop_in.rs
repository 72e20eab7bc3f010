//! Our drop-in, for what the pins' own interface cannot give systemd-resolved.

use std::{io, path::Path};

use crate::{
    error::is_failure,
    file::{self, writer},
};

pub const DROP_IN: &str = "/run/systemd/resolved.conf.d/90-resolvkeep.conf";
/// resolved ignores this name. It says that a release has begun, in case we die during it.
pub const WITHDRAWN: &str = "/run/systemd/resolved.conf.d/90-resolvkeep.withdrawn";

pub fn withdraw() -> io::Result<()> {
    std::fs::rename(DROP_IN, WITHDRAWN)
}

pub fn forget() -> io::Result<()> {
    file::remove(Path::new(WITHDRAWN)).map(drop)
}

pub fn write(text: &str) -> io::Result<()> {
    let path = Path::new(DROP_IN);
    // It may be right already, and each write costs a restart of resolved.
    if let Err(error) = file::read(path)
        && is_failure(&error)
    {
        return Err(error);
    }
    writer::publish_or_remove(path, Some(text.as_bytes()), writer::Lifetime::ThisBoot).map(drop)
}
