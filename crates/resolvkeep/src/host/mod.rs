//! One module for each thing outside the program.

pub mod bus;
pub mod config;
pub mod dns;
pub mod fanotify;
pub mod file;
pub mod input;
pub mod label;
pub mod link;
pub mod mounts;
pub mod netlink;
pub mod nm;
pub mod node_ip;
pub mod output;
pub mod own_unit;
pub mod process;
pub mod resolved;
pub mod root;
pub mod skipped;
pub mod state;
pub mod systemd;
pub mod terminal;
pub mod trail;
pub mod trust;
pub mod wake;
pub mod watcher;
pub mod writer;
