//! Telling a host that has nothing to do from one that is waiting for a busy machine.

use std::{fs, path::Path};

/// Returns true if no thread of the host, but for ours, is running or waiting for a core or a disk.
pub fn is_idle() -> bool {
    let own_process = Path::new("/proc").join(std::process::id().to_string());
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let is_process = process.file_name().to_string_lossy().parse::<u32>().is_ok();
        if !is_process || process.path() == own_process {
            continue;
        }
        // A process that ends meanwhile has no threads left to list.
        let threads = fs::read_dir(process.path().join("task"));
        for thread in threads.into_iter().flatten().flatten() {
            let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
            let (_name, state) = stat.rsplit_once(") ").unwrap_or_default();
            if state.starts_with(['R', 'D']) {
                return false;
            }
        }
    }
    true
}
