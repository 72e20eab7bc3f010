//! `resolvkeep_core`.

mod access;
mod checkup;
mod claim;
mod compose;
mod dispatch;
mod escape;
mod finding;
mod lookup;
mod nm_config;
mod nsswitch;
mod pace;
mod resolved;
mod role;
mod settings;
mod status;
mod text;
