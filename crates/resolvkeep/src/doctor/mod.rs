//! `doctor`: `observe` gathers the facts, `chain` makes the diagnosis, and `command` prints it.

mod answers;
mod chain;
pub mod command;
mod containers;
mod directives;
mod facts;
mod kubelet;
mod listening;
mod lookup;
mod names;
mod observe;
mod resolver;
mod root_only;
mod scripts;
mod search;
mod servers;
mod spares;
mod symptoms;

use std::time::{Duration, Instant};

use resolvkeep_core::finding::{Code, Finding};

use self::servers::Servers;
use crate::inspect::{
    Survey,
    dns::{self, glibc},
};

pub use listening::a_pin_listens_within;

/// Leaves room, within 5 s, for the servers that are asked last and for the containers.
pub const TIMEOUT: Duration = Duration::from_millis(3500);

/// The finding if programs get an address for `name`, and it is not the one that is meant.
pub async fn misdirection(survey: &Survey<'_>, name: &str) -> Option<Finding> {
    let deadline = Instant::now() + TIMEOUT;
    let (servers, list) = (Servers::of(survey), glibc::search_list(survey.text()));
    let (lookup, wildcards) = tokio::join!(
        names::look_up(survey, &servers, &list, name, deadline),
        search::wildcards(&servers, &list, deadline),
    );
    let mut findings = symptoms::of_name(&lookup, &servers.setting(survey));
    findings.extend(search::about_name(&lookup, &list, &wildcards));
    let is_misdirection =
        |finding: &Finding| [Code::WrongAddress, Code::NameHijacked].contains(&finding.code);
    findings.into_iter().find(is_misdirection)
}
