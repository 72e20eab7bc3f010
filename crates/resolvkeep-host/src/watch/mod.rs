//! Learning that something has changed, and waking the loop for it.

pub mod alarm;
mod filter;
mod interest;
pub mod mounts;
mod watcher;
mod watches;

pub use self::{interest::Interest, watcher::Watcher};
