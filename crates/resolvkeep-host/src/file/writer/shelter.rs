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
use crate::file::{self, Found, label, link, trail::Trail, trust};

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

    /// Moves the system's file, or its symlink's target, aside. Does nothing unless it has other
    /// writers or a mount, which NetworkManager's rename would lose.
    pub fn enter_shelter(&mut self) {
        let Ok(Found::Regular(file)) = Found::at(&self.path) else {
            return;
        };
        let has_something_to_lose =
            trust::others_can_write(&file.metadata) || self.must_keep_inode(&file);
        let shelter = self.shelter();
        let can_move = self.path != shelter && !file.is_mount_point(&self.path);
        if !self.configured.is_system_file || !has_something_to_lose || !can_move {
            return;
        }
        self.sheltered = Some(self.path.clone());
        // The link points to itself until the exchange, so that the path is never without the file.
        let entered = file::remove(&shelter)
            .and_then(|_| symlink(shelter_name(), &shelter))
            .and_then(|()| label::set(&shelter, label::Type::ResolverConfig))
            .and_then(|()| Ok(exchange(&shelter, &self.path)?));
        if let Err(error) = entered {
            let path = escape_path(&self.path);
            tracing::warn!("cannot keep NetworkManager from replacing {path}: {error}");
            self.leave_shelter();
        }
    }

    pub fn leave_shelter(&mut self) {
        let Some(path) = self.sheltered.take() else {
            return;
        };
        match put_back(&path) {
            Ok(()) => self.flusher.request(None),
            Err(error) => {
                tracing::warn!("cannot put {} back: {error}", escape_path(&path));
                self.sheltered = Some(path);
            }
        }
    }

    /// Puts back a file that a crash has left in its shelter.
    pub fn recover_from_shelter(&mut self) {
        let path = &self.configured.path;
        if !self.configured.is_system_file {
            return;
        }
        let mut steps = vec![path.clone()];
        if let Ok(Some(_)) = link::resolve_if_root_controlled(path) {
            steps.extend(Trail::follow(path).steps);
        }
        self.sheltered = steps.into_iter().find(|step| is_link_to_shelter(step));
        self.leave_shelter();
    }

    pub(super) fn shelter(&self) -> PathBuf {
        self.path.with_file_name(shelter_name())
    }
}

/// Whatever has replaced the link meanwhile would have replaced the file, and stays.
fn put_back(path: &Path) -> io::Result<()> {
    let shelter = path.with_file_name(shelter_name());
    if is_link_to_shelter(path) {
        exchange(&shelter, path)?;
        if !is_link_to_shelter(&shelter) {
            exchange(&shelter, path)?;
        }
    }
    file::remove(&shelter).map(drop)
}
