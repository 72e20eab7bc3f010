//! Learning that something has changed, and waking the loop for it.

pub mod mounts;
pub mod wake;
pub mod watcher;
