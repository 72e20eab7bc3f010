//! Whether names resolve: what the servers have said, and what that amounts to.
//!
//! `status`, the metrics, `doctor` and `install` all judge by [`findings`]. The daemon never asks.

mod dead_ends;
mod facts;
mod judge;
mod names;
mod observe;
mod race;
mod targets;

pub use dead_ends::{dead_ends, harmful_option, no_attempts};
pub use facts::{Facts, NameLookup, Probe};
pub use judge::{Demand, findings, judge};
pub use names::look_up_required_names;
pub use observe::observe;
pub use race::race;
