//! `doctor`'s checks. They only look, and all run at once against one deadline.

mod containers;
mod host_checks;
mod names;

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
pub use host_checks::local_resolver;
pub use names::Lookup;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use resolvkeep_core::{finding::Finding, status::Snapshot};

use crate::{
    host::{bus::block_on, nss, resolved, skipped::Skipped},
    survey::Survey,
};

/// Leaves room, within 5 s, for a bus that hangs before the checks begin.
pub const TIMEOUT: Duration = Duration::from_millis(3500);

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
) -> std::io::Result<Examination> {
    let is_system_file = survey.settings.is_system_file();
    // Another process's root may be on a hung file system, so this thread is never joined.
    let (sender, containers) = mpsc::channel();
    let rules = survey.rules.clone();
    let has_copies = is_system_file && !survey.belongs_to_resolved();
    std::thread::spawn(move || {
        sender.send(if has_copies {
            containers::stale(&rules)
        } else {
            Vec::new()
        })
    });

    // Each question has a socket of its own, and many names and servers need over a thousand.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    if let Err(error) = setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
    let lookups = join_all(
        names
            .iter()
            .map(|name| names::look_up(survey, name, deadline)),
    );
    let resolver = host_checks::local_resolver(survey, deadline);
    let (mut resolver, mut lookups) = block_on(async { tokio::join!(resolver, lookups) })?;
    let mut about_names = lookups.iter().flat_map(|lookup| &lookup.findings);
    if about_names.any(Finding::is_failure) {
        resolver.extend(host_checks::networkmanagers_dnsmasq(survey));
    }

    let mut checks: Vec<Check> = Vec::new();
    let mut add = |subject: &str, findings: Vec<Finding>| {
        let mut findings = survey.settings.without_ignored(findings);
        findings.retain(|finding| !checks.iter().any(|check| check.findings.contains(finding)));
        checks.push(Check {
            subject: subject.into(),
            findings,
        });
    };
    add("the file", survey.findings());
    add("the daemon", survey.daemon_findings(daemon));
    add("the local resolver", resolver);
    if is_system_file {
        let mut skipped = Skipped::default();
        let order = nss::hosts_order(&mut skipped, survey.asks_resolved());
        add(
            "the name service",
            skipped
                .findings
                .into_iter()
                .chain(order.finding())
                .collect(),
        );
        names::check_hosts_file(&mut lookups, &order);
        add("dispatcher scripts", host_checks::old_scripts());
        let time_left = deadline
            .saturating_duration_since(Instant::now())
            .max(Duration::from_millis(300));
        match containers.recv_timeout(time_left) {
            Ok(findings) if nix::unistd::geteuid().is_root() => add("containers", findings),
            Ok(_) => tracing::info!("containers were not checked, since that takes root"),
            Err(_) => tracing::warn!(
                "containers were not checked, since reading their files took too long"
            ),
        }
    }
    for lookup in &lookups {
        add(&lookup.name, lookup.findings.clone());
    }
    Ok(Examination { checks, lookups })
}
