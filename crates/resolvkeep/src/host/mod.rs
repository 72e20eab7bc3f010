//! One module for each thing outside the program.

pub mod bus;
pub mod config;
pub mod dns;
pub mod file;
pub mod link;
pub mod mounts;
pub mod nm;
pub mod process;
pub mod resolved;
pub mod state;
pub mod wake;
pub mod watcher;
pub mod writer;
