//! Every test of the real binary. Each runs on a throwaway host of its own.

mod commands;
mod faults;
mod hand_kept;
mod networkmanager;
mod other_writers;
mod races;
mod stopping;
