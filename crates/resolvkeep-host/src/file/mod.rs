//! Files: looking at them, reading them, judging who else can change them, and replacing them.

mod attributes;
mod directory;
mod found;
pub mod input;
pub(crate) mod label;
pub mod link;
mod read;
pub mod reader;
pub mod root;
pub mod signature;
pub mod trail;
pub mod trust;
pub mod writer;

pub(crate) use self::{
    directory::open_directory_of,
    found::read_content,
    read::{LARGEST, require_regular},
};
pub use self::{
    directory::{
        directory_of, each_entry, is_read_only, list, make_directory, remove, remove_or_warn,
    },
    found::{Found, Regular, changed_at, stamp},
    read::{open_without_waiting, read, read_input, read_open, read_up_to},
};
