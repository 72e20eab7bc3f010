//! Whether the local resolver has been told of the upstreams' files as they now are.

use std::os::unix::fs::MetadataExt;

use super::{
    directory::State,
    names::{ANNOUNCED, FOR_RESOLVERS},
};

/// The inode and mtime of each file. Only a file that differs is written, by us or by the standby.
#[derive(PartialEq, Eq)]
pub(crate) struct Version(String);

impl State {
    pub(crate) fn unannounced_upstreams(&self) -> Option<Version> {
        let mut version = String::new();
        let names = FOR_RESOLVERS.iter();
        for name in names.filter(|name| name.starts_with("upstream.")) {
            let file = self.path(name).symlink_metadata().ok()?;
            let (inode, seconds, nanoseconds) = (file.ino(), file.mtime(), file.mtime_nsec());
            version += &format!("{name} {inode} {seconds}.{nanoseconds:09}\n");
        }
        let is_announced = self.read(ANNOUNCED).as_deref() == Some(version.as_bytes());
        (!is_announced).then_some(Version(version))
    }

    /// It follows the signal, so that after a crash the next daemon sends any that is missing.
    pub(crate) fn note_as_announced(&self, Version(version): &Version) {
        if let Err(error) = self.save(ANNOUNCED, Some(version.as_bytes())) {
            tracing::debug!("cannot note that the local resolver has the upstreams: {error}");
        }
    }
}
