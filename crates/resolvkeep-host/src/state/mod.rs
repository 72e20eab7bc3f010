//! The state directory. Its files are a stored format: see `docs/how-it-works.md`.

mod directory;
pub mod lock;
mod names;
pub mod receipt;
mod saved;
mod status;
pub mod unsaved;
mod upstreams;

pub use self::{
    directory::State,
    lock::LockError,
    names::{KUBELET_HAS_WAITED, NODE_IP, STATE_DIRECTORY, STATUS},
    status::{DaemonsStatus, UnheardDaemon},
};
