//! Asking DNS servers, and glibc, about names. The daemon uses none of this.

mod answer;
pub mod glibc;
mod query;
mod search_list;

pub use answer::Answer;
pub use query::{Client, accepts_tcp, ask, ask_for_ipv4, made_up_name, probe};
pub use search_list::{Candidate, MOST_SEARCHED, SearchList};
