//! The file that is our claim. It lives in `/run`, so a reboot always ends the claim.

use std::{fs, io, path::Path};

use crate::host::{file, label, writer};

pub const PATH: &str = "/run/NetworkManager/conf.d/99-resolvkeep.conf";
const DIRECTORIES: [&str; 2] = ["/run/NetworkManager", "/run/NetworkManager/conf.d"];
/// NetworkManager ignores this name. It says that a release has begun, in case we die during it.
const WITHDRAWN: &str = "/run/NetworkManager/conf.d/99-resolvkeep.withdrawn";
const TEXT: &str = "# resolvkeep writes resolv.conf. `resolvkeep release` gives it back.\n\
                    [main]\nrc-manager=unmanaged\n";
const WROTE_THROUGH_LINKS: &str = "# Before: rc-manager=file\n";

#[derive(Clone, Copy, Debug, Default)]
pub struct DropIn {
    pub exists: bool,
    pub is_withdrawn: bool,
    pub nm_wrote_through_links: bool,
}

impl DropIn {
    pub fn read() -> Self {
        let text = file::read(Path::new(PATH)).ok();
        Self {
            exists: text.is_some(),
            is_withdrawn: Path::new(WITHDRAWN).exists(),
            nm_wrote_through_links: text
                .is_some_and(|it| it.ends_with(WROTE_THROUGH_LINKS.as_bytes())),
        }
    }

    pub fn claim_is_ours(self) -> bool {
        self.exists || self.is_withdrawn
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
    writer::clear_leftovers(path, |_| true);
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
