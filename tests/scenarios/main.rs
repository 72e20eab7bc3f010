//! Every test of the real binary. Each runs on a throwaway host of its own.

mod bootstrap;
mod bounds;
mod commands;
mod dispatch;
mod docs;
mod doctor;
mod faults;
mod fifos;
mod forged_signals;
mod hand_kept;
mod installing;
mod labels;
mod networkmanager;
mod node_ip;
mod other_writers;
mod private_files;
mod races;
mod released;
mod resolved;
mod stopping;
mod trace;
mod units;
mod writable_by_others;
