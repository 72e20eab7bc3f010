//! The plain data that passes between the host and the machine, so that neither needs the other.

mod cause;
pub mod nm;
mod observation;
mod replacement;
mod retired;
mod unit;

pub use crate::own_addresses::{OwnAddress, OwnAddresses};
pub use cause::{Cause, Causes};
pub use observation::{
    AtPath, Content, DropIn, Identity, LinkEnd, Nanoseconds, NmFiles, Observation, ObservedLink,
    RegularFile, ResolvedFiles, Stamp, Surroundings, Target,
};
pub use replacement::{Force, NewFile, Outcome};
pub use retired::{LateWrite, RetiredFile, RetiredId, Writers};
pub use unit::Standing;
