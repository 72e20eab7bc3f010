//! The resolvkeep program. `ARCHITECTURE.md` shows how its parts fit together.
// Only `machine` forbids what clippy.toml lists.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    clippy::disallowed_macros
)]
#![warn(missing_docs)]

mod cli;
mod daemon;
mod deploy;
mod dispatch;
mod doctor;
mod host;
mod log;
mod machine;
mod survey;

pub use cli::{command, main};
