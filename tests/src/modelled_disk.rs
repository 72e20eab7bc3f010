//! A disk in memory, on which we write the files that a power cut would leave.

use std::{
    fs::{self, DirEntry},
    os::unix::fs::DirEntryExt,
    sync::Mutex,
};

use nix::mount::MsFlags;

use crate::{
    file,
    power_cut::{CALLS, Cut, Disk, FOLDER},
    sandbox, sh,
};

const COPY_AT_THE_LAST_SYNC: &str = "/run/disk-as-synced";

/// What becomes of a file whose name reached the disk, and whose data did not.
#[derive(Clone, Copy)]
pub enum Tear {
    Empty,
    /// Its size reached the disk too.
    Zeros,
}

pub struct ModelledDisk {
    tear: Tear,
    /// A tmpfs gives each new file a number that it has not used before.
    synced_inodes: Mutex<Vec<u64>>,
}

impl ModelledDisk {
    pub fn mount(tear: Tear) -> Self {
        fs::create_dir(FOLDER).unwrap();
        sandbox::mount_new("tmpfs", FOLDER, MsFlags::empty(), "mode=755");
        Self {
            tear,
            synced_inodes: Mutex::default(),
        }
    }

    fn tear_the_new_files(&self) {
        let synced_inodes = self.synced_inodes.lock().unwrap();
        for entry in entries() {
            let metadata = entry.metadata().unwrap();
            if metadata.is_file() && !synced_inodes.contains(&entry.ino()) {
                let zeros = match self.tear {
                    Tear::Empty => 0,
                    Tear::Zeros => metadata.len() as usize,
                };
                fs::write(entry.path(), vec![0; zeros]).unwrap();
            }
        }
    }
}

impl Disk for ModelledDisk {
    fn sync(&self) {
        *self.synced_inodes.lock().unwrap() = entries().map(|entry| entry.ino()).collect();
        sh(&format!(
            "rm -rf {COPY_AT_THE_LAST_SYNC}; cp -a {FOLDER} {COPY_AT_THE_LAST_SYNC}"
        ));
    }

    fn cut_the_power(&self, cut: Cut) {
        let calls = file::read_existing(CALLS);
        // strace shows a descriptor's path between `<` and `>`.
        let was_synced = |path: &str| {
            let mut lines = calls.lines();
            lines.any(|line| line.contains("fsync(") && line.contains(path))
        };
        let has_the_names = match cut {
            Cut::KeepsTheJournal => true,
            Cut::KeepsNothing => was_synced(&format!("<{FOLDER}>")),
        };
        // A traced write makes one new file.
        let has_the_data = was_synced(&format!("<{FOLDER}/"));
        if !has_the_names {
            sh(&format!(
                "find {FOLDER} -mindepth 1 -delete; cp -a {COPY_AT_THE_LAST_SYNC}/. {FOLDER}"
            ));
        } else if !has_the_data {
            self.tear_the_new_files();
        }
    }
}

fn entries() -> impl Iterator<Item = DirEntry> {
    fs::read_dir(FOLDER).unwrap().map(Result::unwrap)
}
