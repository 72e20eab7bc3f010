//! The file that is our claim. It lives in `/run`, so a reboot always ends the claim.

use std::{fs, io, path::Path};

use resolvkeep_core::observed::DropIn;

use crate::file::{self, label, reader::Reader, writer};

const PATH: &str = DropIn::PATH;
const DIRECTORIES: [&str; 2] = ["/run/NetworkManager", "/run/NetworkManager/conf.d"];
/// NetworkManager ignores this name. It says that a release has begun, in case we die during it.
const WITHDRAWN: &str = "/run/NetworkManager/conf.d/99-resolvkeep.withdrawn";
const TEXT: &str = "# resolvkeep writes resolv.conf. `resolvkeep release` gives it back.\n\
                    [main]\nrc-manager=unmanaged\n";
const WROTE_THROUGH_LINKS: &str = "# Before: rc-manager=file\n";

pub(crate) fn read(reader: &mut Reader) -> DropIn {
    let path = Path::new(PATH);
    // One that we cannot read is a claim all the same.
    match reader.read(path).or_else(|| path.is_file().then(Vec::new)) {
        Some(text) => DropIn::InPlace {
            nm_wrote_through_links: text.ends_with(WROTE_THROUGH_LINKS.as_bytes()),
        },
        None if reader.exists(Path::new(WITHDRAWN)) => DropIn::Withdrawn,
        None => DropIn::Missing,
    }
}

/// Half a file, or one that SELinux keeps from it, would stop NetworkManager's next start.
pub fn write(nm_wrote_through_links: bool) -> io::Result<()> {
    let path = Path::new(PATH);
    let text = [
        TEXT,
        if nm_wrote_through_links {
            WROTE_THROUGH_LINKS
        } else {
            ""
        },
    ]
    .concat();
    let wanted = label::Type::NetworkManagerRuntime;
    for directory in DIRECTORIES.map(Path::new) {
        label::make_directory(directory, wanted)?;
        label::replace_generic(directory, wanted)?;
    }
    writer::remove_leftovers(path);
    writer::publish_labelled(path, text.as_bytes(), wanted)?;
    forget()
}

pub fn withdraw() -> io::Result<()> {
    match fs::rename(PATH, WITHDRAWN) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Ends a withdrawal, once NetworkManager has been told.
pub fn forget() -> io::Result<()> {
    file::remove(Path::new(WITHDRAWN)).map(drop)
}
