//! Everything that involves time or memory, as one pure state machine.
//!
//! The shell feeds the [`Machine`] with [`Input`]s and performs its [`Action`]s. The machine is
//! either *keeping* the file, as the daemon does, or *ending*, as a stop or a command does. Both
//! work through the same *parts*, each of which has its states in a module of its own.
//! `ARCHITECTURE.md` has the overview.
#![forbid(unsafe_code)]

pub mod address;
pub mod claim;
mod ending;
mod file;
mod keeping;
pub mod link;
mod machine;
mod nm;
mod parts;
mod protocol;
pub mod reloads;
mod report;
mod resolved;
pub mod role;
mod scope;
#[cfg(test)]
mod sim;
mod store;
pub mod texts;
pub mod timing;
mod traffic;
pub mod unit;
pub mod upstreams;
mod warnings;
mod write;

pub use machine::{Machine, Start};
pub use protocol::{
    Action, AddressChoice, Decision, Departure, DropInChange, Effect, Event, Goal, Input, Latest,
    NmSignal, Replacement, Retirement,
};
pub use scope::Scope;
