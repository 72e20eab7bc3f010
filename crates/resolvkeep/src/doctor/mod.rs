//! `doctor`'s checks. They only look, and all run at once against one deadline.

mod answers;
pub mod command;
mod containers;
mod listening;
pub mod lookup;
mod names;
mod resolver;
mod root_only;
mod scripts;
mod search;
mod servers;
mod verdict;

use std::{
    net::IpAddr,
    sync::mpsc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use resolvkeep_core::{
    finding::{Code, Finding},
    status::Snapshot,
};
use resolvkeep_host::{bus::block_on, file::reader::Reader, nss};

use self::{servers::Servers, verdict::Refusal};
use crate::inspect::{
    Cures, Survey,
    dns::{self, glibc},
    health::{self, Demand},
};

pub use answers::Lookup;
pub use listening::a_pin_listens_within;
pub use servers::Part;

/// Leaves room, within 5 s, for a bus that hangs before the checks begin.
pub const TIMEOUT: Duration = Duration::from_millis(3500);
/// On a network without the Internet, some of our questions get no answer.
const HEALTH_TIMEOUT: Duration = Duration::from_millis(1500);

pub struct Check {
    pub subject: String,
    pub findings: Vec<Finding>,
}

pub struct Examination {
    pub checks: Vec<Check>,
    pub lookups: Vec<Lookup>,
}

/// What the servers have shown.
struct Probes {
    resolver: Vec<Finding>,
    search: Vec<Finding>,
    lookups: Vec<Lookup>,
}

pub fn examine(
    survey: &Survey,
    daemon: Option<&Snapshot>,
    cures: &Cures,
    names: &[String],
    deadline: Instant,
) -> std::io::Result<Examination> {
    let containers = begin_on_containers(survey);
    // Each question has a socket of its own, and many names and servers need over a thousand.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    if let Err(error) = setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
    let Probes {
        resolver,
        search,
        mut lookups,
    } = block_on(probe(survey, names, deadline))?;

    let mut about_the_daemon = survey.daemon_findings(daemon);
    about_the_daemon.extend(cures.reload_needed());
    let mut subjects = vec![
        ("the file", survey.findings()),
        ("the daemon", about_the_daemon),
        ("the local resolver", resolver),
        ("the search list", search),
    ];
    if survey.settings.is_system_file() {
        let mut reader = Reader::default();
        let order = nss::hosts_order(
            &mut reader,
            survey.observation.surroundings.resolved.is_enabled,
        );
        let mut findings = reader.finish_look();
        findings.extend(order.finding());
        findings.extend(root_only::examine(survey, &order));
        names::check_hosts_file(&mut lookups, &order);
        subjects.push(("the name service", findings));
        subjects.push((
            "dispatcher scripts",
            scripts::examine(survey.settings, daemon),
        ));
        subjects.extend(
            finish_containers(&containers, deadline).map(|findings| ("containers", findings)),
        );
    }

    let mut checks: Vec<Check> = Vec::new();
    let of_names = lookups
        .iter()
        .map(|lookup| (lookup.name.as_str(), lookup.findings.clone()));
    for (subject, mut findings) in subjects.into_iter().chain(of_names) {
        cures.improve(&mut findings);
        let earlier = || checks.iter().flat_map(|check| &check.findings);
        verdict::point_to_causes(&mut findings, earlier(), nix::unistd::geteuid());
        findings.retain(|finding| !earlier().any(|told| told == finding));
        checks.push(Check {
            subject: subject.into(),
            findings: survey.settings.without_ignored(findings),
        });
    }
    Ok(Examination { checks, lookups })
}

/// The finding if programs get an address for `name`, and it is not the one that is meant.
pub async fn misdirection(survey: &Survey<'_>, name: &str) -> Option<Finding> {
    let deadline = Instant::now() + TIMEOUT;
    let (servers, list) = (Servers::of(survey), glibc::search_list(survey.text()));
    let (lookup, wildcards) = tokio::join!(
        names::look_up(survey, &servers, &list, name, deadline),
        search::wildcards(&servers, &list, deadline),
    );
    let mut findings = verdict::findings(&lookup, &setting(survey, &servers, &lookup, &[]));
    findings.extend(search::about_name(&lookup, &list, &wildcards));
    let is_misdirection =
        |finding: &Finding| [Code::WrongAddress, Code::NameHijacked].contains(&finding.code);
    findings.into_iter().find(is_misdirection)
}

fn setting<'a>(
    survey: &'a Survey,
    servers: &Servers,
    lookup: &Lookup,
    dead_pins: &'a [IpAddr],
) -> verdict::Setting<'a> {
    verdict::Setting {
        pins: &survey.rules.pins,
        dead_pins,
        asks_resolved: survey.asks_resolved(),
        is_the_pins_name: survey.routes_to_the_pin(lookup.full_name()),
        refusal: refusal(survey, servers),
    }
}

fn refusal(survey: &Survey, servers: &Servers) -> Refusal {
    if servers.has_only_pins_in_turn() && !survey.asks_resolved() {
        Refusal::FailsTheLookup
    } else {
        Refusal::LeadsToAnotherServer
    }
}

async fn probe(survey: &Survey<'_>, names: &[String], deadline: Instant) -> Probes {
    let (servers, list) = (Servers::of(survey), glibc::search_list(survey.text()));
    let look_up = |name| names::look_up(survey, &servers, &list, name, deadline);
    let (facts, options, wildcards, mut lookups) = tokio::join!(
        health::observe(survey, deadline.min(Instant::now() + HEALTH_TIMEOUT)),
        resolver::harmful_options(survey, deadline),
        search::wildcards(&servers, &list, deadline),
        join_all(names.iter().map(String::as_str).map(look_up)),
    );

    let race = |lookup: &Lookup| {
        let name = lookup.full_name().trim_end_matches('.').to_owned();
        async move { health::race(survey, &name, deadline).await }
    };
    let races = join_all(lookups.iter().map(race)).await;

    let dead_pins = facts.pins.iter().filter(|pin| pin.is_down());
    let dead_pins: Vec<_> = dead_pins.map(|pin| pin.server.address).collect();
    let mut resolver = health::findings(&facts, Demand::Working);
    resolver.extend(options);
    for (lookup, race) in lookups.iter_mut().zip(races) {
        let setting = setting(survey, &servers, lookup, &dead_pins);
        let mut findings = verdict::findings(lookup, &setting);
        let has_missed_the_pin = |finding: &Finding| {
            [Code::SystemLookupFailed, Code::WrongAddress].contains(&finding.code)
        };
        if findings.iter().any(has_missed_the_pin) {
            findings.splice(..0, survey.obstacles_in_resolved(lookup.full_name()));
        }
        findings.extend(search::about_name(lookup, &list, &wildcards));
        findings.extend(search::blocker(lookup, &list));
        findings.extend(race);
        lookup.findings = findings;
    }
    let about_names = || lookups.iter().flat_map(|lookup| &lookup.findings);
    if about_names().any(Finding::is_failure) {
        resolver.extend(resolver::networkmanagers_dnsmasq(survey));
    }
    Probes {
        resolver,
        search: wildcards.iter().map(search::about_wildcard).collect(),
        lookups,
    }
}

/// Another process's root may be on a hung file system, so this thread is never joined.
fn begin_on_containers(survey: &Survey) -> mpsc::Receiver<Vec<Finding>> {
    let (sender, receiver) = mpsc::channel();
    let rules = survey.rules.clone();
    let has_copies = survey.settings.is_system_file() && !survey.belongs_to_resolved();
    std::thread::spawn(move || {
        sender.send(if has_copies {
            containers::stale(&rules)
        } else {
            Vec::new()
        })
    });
    receiver
}

fn finish_containers(
    containers: &mpsc::Receiver<Vec<Finding>>,
    deadline: Instant,
) -> Option<Vec<Finding>> {
    let time_left = deadline
        .saturating_duration_since(Instant::now())
        .max(Duration::from_millis(300));
    match containers.recv_timeout(time_left) {
        Ok(findings) if nix::unistd::geteuid().is_root() => return Some(findings),
        Ok(_) => tracing::info!("containers were not checked, since that takes root"),
        Err(_) => {
            tracing::warn!("containers were not checked, since reading their files took too long")
        }
    }
    None
}
