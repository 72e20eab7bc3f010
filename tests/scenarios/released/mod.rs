//! What releases have promised. Add to these tests, and never change what they expect.

mod config;
mod deployed;
mod drop_ins;
mod exit_codes;
mod journal;
mod json;
mod marks;
mod metrics;
mod recording;
mod state;
