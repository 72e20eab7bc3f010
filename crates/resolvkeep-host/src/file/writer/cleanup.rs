//! Letting go of old files on another thread, since freeing their blocks can wait for the disk.

use std::{fs::File, path::PathBuf};

use crate::{file, worker::Worker};

pub struct Cleanup {
    worker: Worker<Job>,
}

enum Job {
    Close(File),
    Remove(PathBuf),
}

impl Cleanup {
    pub fn new() -> Self {
        let perform = |job| match job {
            Job::Close(file) => drop(file),
            Job::Remove(path) => file::remove_or_warn(&path),
        };
        Self {
            worker: Worker::new("cleanup", perform),
        }
    }

    pub fn close(&mut self, file: File) {
        self.worker.submit(Job::Close(file));
    }

    pub fn remove(&mut self, path: PathBuf) {
        self.worker.submit(Job::Remove(path));
    }
}
