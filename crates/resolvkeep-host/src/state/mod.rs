//! The state directory. Its files are a stored format: `man resolvkeep` lists them.

pub(crate) mod announced;
mod directory;
mod former;
pub mod lock;
mod names;
pub mod receipt;
mod saved;
mod status;
pub mod unsaved;
mod upstreams;

pub(crate) use self::names::NODE_IP;
pub use self::{
    directory::State,
    lock::LockError,
    names::{KUBELET_HAS_WAITED, STATE_DIRECTORY, STATUS},
    status::{DaemonsStatus, UnheardDaemon},
};
