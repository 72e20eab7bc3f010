//! `doctor`'s checks. They only look, and all run at once against one deadline.

mod containers;
mod host_checks;
mod names;

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

pub use names::Lookup;
use resolvkeep_core::{finding::Finding, status::Snapshot};

use crate::{
    host::{resolved, skipped::Skipped},
    survey::Survey,
};

/// Leaves room, within 5 s, for a bus that hangs before the checks begin.
pub const PATIENCE: Duration = Duration::from_millis(3500);

pub struct Check {
    pub subject: String,
    pub findings: Vec<Finding>,
}

pub struct Examination {
    pub checks: Vec<Check>,
    pub lookups: Vec<Lookup>,
}

pub fn examine(
    survey: &Survey,
    daemon: Option<&Snapshot>,
    names: &[String],
    deadline: Instant,
) -> Examination {
    let is_system_file = survey.settings.is_system_file();
    // Another process's root may be on a hung file system, so this thread is never joined.
    let (sender, containers) = mpsc::channel();
    let rules = survey.rules.clone();
    let has_copies = is_system_file && !survey.belongs_to_resolved;
    std::thread::spawn(move || {
        sender.send(if has_copies { containers::stale(&rules) } else { Vec::new() })
    });

    let (resolver, lookups) = std::thread::scope(|scope| {
        let resolver = scope.spawn(|| host_checks::local_resolver(survey, deadline));
        let lookups = in_parallel(names, |name| names::look_up(survey, name, deadline));
        (resolver.join().unwrap_or_default(), lookups)
    });

    let mut checks: Vec<Check> = Vec::new();
    let mut add = |subject: &str, mut findings: Vec<Finding>| {
        findings.retain(|finding| !checks.iter().any(|check| check.findings.contains(finding)));
        checks.push(Check { subject: subject.into(), findings });
    };
    add("the file", survey.findings());
    add("the daemon", survey.daemon_findings(daemon));
    add("the local resolver", resolver);
    if is_system_file {
        let mut skipped = Skipped::default();
        let order = resolved::hosts_order(&mut skipped);
        add("the name service", skipped.findings.into_iter().chain(order.finding()).collect());
        add("dispatcher scripts", host_checks::old_scripts());
        let time_left =
            deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(300));
        match containers.recv_timeout(time_left) {
            Ok(findings) if nix::unistd::geteuid().is_root() => add("containers", findings),
            Ok(_) => tracing::info!("containers were not checked, since that takes root"),
            Err(_) => tracing::warn!(
                "containers were not checked, since reading their files took too long"
            ),
        }
    }
    lookups.iter().for_each(|lookup| add(&lookup.name, lookup.findings.clone()));
    Examination { checks, lookups }
}

fn in_parallel<Item: Sync, Outcome: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Outcome + Sync,
) -> Vec<Outcome> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
    })
}
