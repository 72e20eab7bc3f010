//! Gathering the [`Facts`]. It only looks, and asks every server at once, against one deadline.

use std::{
    io,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use resolvkeep_core::{
    escape::{escape_path, excerpt},
    finding::{Code, Finding},
    settings::Mode,
    status::Snapshot,
    text::{Origin, Server},
};
use resolvkeep_host::{
    bus::block_on,
    file::reader::Reader,
    net::{netlink, reach},
    nss,
    state::State,
};

use super::{
    answers::Lookup,
    containers::Containers,
    facts::{Facts, File, Found, Keeper, Network, Subject},
    glibc, names, resolver, root_only, scripts, search,
    servers::Servers,
    spares,
};
use crate::inspect::{
    Cures, Survey,
    health::{self, Demand},
};

/// On a network without the Internet, some of our questions get no answer.
const HEALTH_TIMEOUT: Duration = Duration::from_millis(1500);

/// What the commands that report have in common.
pub struct Host<'a> {
    pub survey: &'a Survey<'a>,
    pub daemon: Option<&'a Snapshot>,
    pub cures: &'a Cures,
    pub state: Option<State>,
}

/// Also gives the subjects that could be checked.
pub fn observe(
    host: &Host,
    names: &[String],
    deadline: Instant,
) -> io::Result<(Facts, Vec<Subject>)> {
    let (survey, servers) = (host.survey, Servers::of(host.survey));
    let mut former = host
        .state
        .as_ref()
        .map(State::former_upstreams)
        .unwrap_or_default();
    former.retain(|server| !servers.has(server));
    let containers = Containers::begin(survey, &former);
    // Each question has a socket of its own, and many names and servers need over a thousand.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    if let Err(error) = setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
    let mut facts = block_on(ask(host, &servers, &former, names, deadline))?;

    let mut checked = Vec::new();
    let mut note = |subject: Subject, findings: Vec<Finding>| {
        for finding in findings {
            facts
                .findings
                .push(subject_of(&finding, &subject).has(finding));
        }
        checked.push(subject);
    };
    note(Subject::File, survey.findings());
    let mut about_the_daemon = survey.daemon_findings(host.daemon);
    about_the_daemon.extend(host.cures.reload_needed());
    note(Subject::Daemon, about_the_daemon);
    note(Subject::Resolver, facts.file.harmful_options.clone());
    note(
        Subject::SearchList,
        facts
            .file
            .wildcards
            .iter()
            .map(search::about_wildcard)
            .collect(),
    );
    if survey.settings.is_system_file() {
        let mut reader = Reader::default();
        let order = nss::hosts_order(
            &mut reader,
            survey.observation.surroundings.resolved.is_enabled,
        );
        let mut findings = reader.finish_look();
        findings.extend(order.finding());
        findings.extend(root_only::examine(survey, &order));
        names::check_hosts_file(&mut facts.lookups, &order);
        note(Subject::NameService, findings);
        note(
            Subject::Scripts,
            scripts::examine(survey.settings, host.daemon),
        );
        if let Some(findings) = containers.finish(deadline) {
            note(Subject::Containers, findings);
        }
    }
    checked.extend([Subject::Upstreams, Subject::Route]);
    checked.extend(names.iter().cloned().map(Subject::Name));
    checked.sort();
    note_the_obstacle(host.cures, &mut facts);
    Ok((facts, checked))
}

/// A survey of the file also shows a few faults of other links.
fn subject_of(finding: &Finding, found_in: &Subject) -> Subject {
    match finding.code {
        Code::NoUpstream | Code::UpstreamsHeld => Subject::Upstreams,
        Code::OptionHarmful => Subject::File,
        Code::ResolvedBypassesPin
        | Code::ResolvedConfigBroken
        | Code::ResolvedNoDomain
        | Code::ResolvedNotConfigured
        | Code::ResolvedStrays
        | Code::ResolvedValidates => Subject::NameService,
        _ => found_in.clone(),
    }
}

/// Its cure is then all that it takes to get the file mended.
fn note_the_obstacle(cures: &Cures, facts: &mut Facts) {
    let Some((code, cure)) = cures.why_nobody_repairs() else {
        return;
    };
    facts.unrepaired = Some(code);
    for Found { finding, .. } in &mut facts.findings {
        if finding.code == code {
            finding.cure = cure.clone();
        }
    }
}

async fn ask(
    host: &Host<'_>,
    servers: &Servers,
    former: &[Server],
    names: &[String],
    deadline: Instant,
) -> Facts {
    let (survey, list) = (host.survey, glibc::search_list(host.survey.text()));
    let look_up = async |name| {
        let mut lookup = names::look_up(survey, servers, &list, name, deadline).await;
        lookup.race =
            health::race(survey, lookup.full_name().trim_end_matches('.'), deadline).await;
        lookup
    };
    let (probes, harmful_options, wildcards, mut lookups) = tokio::join!(
        health::observe(survey, deadline.min(Instant::now() + HEALTH_TIMEOUT)),
        resolver::harmful_options(survey, deadline),
        search::wildcards(servers, &list, deadline),
        join_all(names.iter().map(String::as_str).map(look_up)),
    );
    let mut ordinary = names::ordinary(&probes, servers);
    let all = lookups.iter_mut().chain([&mut ordinary]);
    spares::ask(survey, servers, former, &list, all.collect(), deadline).await;

    let health = health::judge(&probes, Demand::Working);
    let is_any_pin_amiss = !health.is_empty()
        || lookups
            .iter()
            .flat_map(Lookup::pins)
            .any(|row| !row.reply.answer.is_found());
    let nm = &survey.observation.nm().config;
    Facts {
        findings: Vec::new(),
        unrepaired: None,
        ignored: survey.settings.ignore_warnings.clone(),
        is_root: nix::unistd::geteuid().is_root(),
        setting: servers.setting(survey),
        file: File {
            exists: survey.has_a_file() || survey.belongs_to_resolved(),
            search_list: list.clone(),
            wildcards,
            harmful_options,
            twins: servers.twins(),
            signature: signature(survey.text()),
            keeper: keeper(survey),
            global_dns: nm
                .global_servers
                .as_ref()
                .map(|servers| escape_path(&servers.file)),
        },
        // On a busy host these tables are long.
        resolvers: match is_any_pin_amiss {
            true => resolver::observe(survey, host.state.as_ref()),
            false => Default::default(),
        },
        network: network(servers, dead_servers(&probes, &lookups), former),
        health,
        lookups,
        ordinary,
    }
}

/// A server that is only for some domains has had no probe, so its answers about the names decide.
fn dead_servers(probes: &health::Facts, lookups: &[Lookup]) -> Vec<Server> {
    let probes = probes.pins.iter().chain(&probes.upstreams);
    let rows = lookups.iter().flat_map(|lookup| &lookup.rows);
    let signs: Vec<_> = probes
        .map(|probe| (&probe.server, !probe.is_down()))
        .chain(rows.map(|row| (&row.reply.server, row.reply.answer.is_a_reply())))
        .collect();
    let mut dead = Vec::new();
    for &(server, _) in &signs {
        if !signs.contains(&(server, true)) && !dead.contains(server) {
            dead.push(server.clone());
        }
    }
    dead
}

fn network(servers: &Servers, dead: Vec<Server>, former: &[Server]) -> Network {
    let remote = dead.iter().filter(|server| !servers.is_this_host(server));
    let ways = remote.filter_map(|server| Some((server.clone(), reach::way_to(server).ok()?)));
    Network {
        interfaces: reach::interfaces().unwrap_or_default(),
        own_addresses: netlink::own_addresses().unwrap_or_default(),
        ways: ways.collect(),
        lost: former
            .iter()
            .filter(|server| !spares::is_nearby(server))
            .cloned()
            .collect(),
        dead,
    }
}

/// As in `# Generated by vpnc`.
fn signature(text: &[u8]) -> Option<String> {
    let first = text
        .split(|&byte| byte == b'\n')
        .next()?
        .strip_prefix(b"#")?
        .trim_ascii();
    (!first.is_empty() && !first.starts_with(b"resolvkeep:")).then(|| excerpt(first))
}

fn keeper(survey: &Survey) -> Keeper {
    let nm = &survey.observation.nm().config;
    let path = escape_path(&survey.settings.resolv_conf);
    let is_link = survey.link().is_some() || survey.observation.target.is_some();
    let nm_writes_through_links = nm
        .rc_manager
        .as_ref()
        .is_some_and(|way| way.value == "file");
    if survey.is_read_only_mount() {
        Keeper::Lock {
            unlock: format!("umount {path}"),
        }
    } else if survey.is_immutable() {
        Keeper::Lock {
            unlock: format!("chattr -ia {path}"),
        }
    } else if signature(survey.text()).is_some_and(|signature| signature.contains("resolvconf")) {
        Keeper::Resolvconf
    } else if let Some(file) = nm.opt_out() {
        Keeper::OptOut {
            file: escape_path(file),
            is_followed: survey.settings.mode == Mode::Follow
                || Origin::read(survey.text()).following,
        }
    } else if is_link && !nm_writes_through_links {
        Keeper::Link
    } else {
        Keeper::Nothing
    }
}
