//! Keeping the file from the rewrite with which NetworkManager answers the end of our claim.
//!
//! That rewrite is a rename, which would drop a service's access and another namespace's mount.
//! So the file waits under another name, and a link to it takes its place. Readers, writers and
//! the mount all follow the link. Under `rc-manager=symlink`, NetworkManager leaves a link alone.
//! Under `rc-manager=file` it would replace the target, by way of a temporary file with a longer
//! name, and so the target has the longest name that there is.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use resolvkeep_core::escape::escape_path;

use super::{Writer, swap::exchange};
use crate::host::{
    file::{self, Found},
    label, trust,
};

const LONGEST_NAME: usize = 255;

/// A stored format, since a crash can leave it.
fn shelter_name() -> PathBuf {
    format!("{:_<LONGEST_NAME$}", ".resolv.conf.resolvkeep.sheltered").into()
}

fn is_link_to_shelter(path: &Path) -> bool {
    fs::read_link(path).is_ok_and(|target| target == shelter_name())
}

impl Writer {
    /// What is at the path, as if there were no shelter.
    pub fn find(&self) -> io::Result<Found> {
        match Found::kept_at(&self.path)? {
            Found::Link { .. } if self.is_sheltered() => Found::kept_at(&self.shelter()),
            found => Ok(found),
        }
    }

    pub(super) fn is_sheltered(&self) -> bool {
        self.is_system_file && is_link_to_shelter(&self.path) && self.shelter().is_file()
    }

    /// Does nothing for a file that a rename takes nothing from.
    pub fn enter_shelter(&mut self) {
        self.leave_shelter();
        let Ok(Found::Regular(file)) = Found::at(&self.path) else {
            return;
        };
        let has_something_to_lose =
            trust::others_can_write(&file.metadata) || self.must_keep_inode(&file);
        if !self.is_system_file || !has_something_to_lose || file.is_mount_point(&self.path) {
            return;
        }
        let shelter = self.shelter();
        // The link points to itself until the exchange, so that the path is never without the file.
        let entered = symlink(shelter_name(), &shelter)
            .and_then(|()| label::set(&shelter, label::Type::ResolverConfig))
            .and_then(|()| Ok(exchange(&shelter, &self.path)?));
        if let Err(error) = entered {
            let path = escape_path(&self.path);
            tracing::warn!("cannot keep NetworkManager from replacing {path}: {error}");
            self.leave_shelter();
        }
    }

    /// Also tidies up after a crash.
    pub fn leave_shelter(&mut self) {
        let shelter = self.shelter();
        if !self.is_system_file || shelter.symlink_metadata().is_err() {
            return;
        }
        match self.put_back(&shelter) {
            Ok(()) => self.flusher.request(None),
            Err(error) => tracing::warn!("cannot put {} back: {error}", escape_path(&self.path)),
        }
    }

    /// Whatever has replaced the link meanwhile would have replaced the file, and stays.
    fn put_back(&self, shelter: &Path) -> io::Result<()> {
        if is_link_to_shelter(&self.path) {
            exchange(shelter, &self.path)?;
            if !is_link_to_shelter(shelter) {
                exchange(shelter, &self.path)?;
            }
        }
        file::remove(shelter).map(drop)
    }

    pub(super) fn shelter(&self) -> PathBuf {
        self.path.with_file_name(shelter_name())
    }
}
