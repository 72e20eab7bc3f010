//! Asking every server, and then glibc, about one name.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use resolvkeep_core::{
    finding::Finding,
    lookup::{self, Answer, Reply},
    nsswitch::HostsOrder,
    text::{self, Server},
};

use crate::{
    host::{dns, file},
    survey::Survey,
};

const MOST_SERVERS: usize = 32;
/// Lists that block advertising reach several megabytes.
const LARGEST_HOSTS_FILE: u64 = 16 << 20;

pub struct Lookup {
    pub name: String,
    pub rows: Vec<Row>,
    /// `None` for a file that the system does not read.
    pub system: Option<(Answer, Duration)>,
    pub findings: Vec<Finding>,
    /// What a limit kept us from trying.
    pub untried: Vec<String>,
}

pub struct Row {
    pub reply: Reply,
    /// The name that was answered, after the search list.
    pub asked: String,
    pub time: Duration,
    ran_out_of_time: bool,
}

pub async fn look_up(survey: &Survey<'_>, name: &str, deadline: Instant) -> Lookup {
    let mut in_turn = text::glibc_servers(survey.text());
    if in_turn.is_empty() {
        in_turn.push(IpAddr::from(Ipv4Addr::LOCALHOST).into());
    }
    // A pin that is missing from the file is the very server to hear from.
    let pins = survey.rules.pins.iter().map(|&pin| Server::from(pin));
    let mut servers = Vec::new();
    let mut untried = Vec::new();
    for server in in_turn
        .iter()
        .cloned()
        .chain(pins)
        .chain(text::each_server(survey.text()))
    {
        if servers.contains(&server) {
            continue;
        }
        if servers.len() == MOST_SERVERS {
            untried.push(format!("the servers past the first {MOST_SERVERS}"));
            break;
        }
        servers.push(server);
    }
    if lookup::is_search_cut(name, survey.text()) {
        untried.push(format!(
            "the search domains past the first {}",
            lookup::MOST_SEARCHED
        ));
    }
    let candidates = lookup::candidates(name, survey.text());
    let ask = async |server: &Server| {
        let (search, time) = timed(dns::search(server, &candidates, deadline)).await;
        let turn = in_turn.iter().position(|listed| listed == server);
        let reply = Reply {
            server: server.clone(),
            turn,
            answer: search.answer,
        };
        Row {
            reply,
            asked: search.name,
            time,
            ran_out_of_time: search.ran_out_of_time,
        }
    };
    let ask_the_system = async {
        if !survey.settings.is_system_file() {
            return None;
        }
        let (answer, time) = timed(ask_glibc(name, deadline)).await;
        Some((answer?, time))
    };
    let (rows, system) = tokio::join!(join_all(servers.iter().map(ask)), ask_the_system);

    if rows.iter().any(|row| row.ran_out_of_time) {
        untried.push("the later search domains, since time ran out".into());
    }

    let replies: Vec<_> = rows.iter().map(|row| row.reply.clone()).collect();
    let findings = lookup::diagnose(name, &replies, system.as_ref().map(|(answer, _)| answer));
    Lookup {
        name: name.into(),
        rows,
        system,
        findings,
        untried,
    }
}

/// Adds to each lookup what `/etc/hosts` says about its name.
pub fn check_hosts_file(lookups: &mut [Lookup], order: &HostsOrder) {
    let hosts = file::read_up_to(Path::new("/etc/hosts"), LARGEST_HOSTS_FILE);
    for lookup in lookups {
        match &hosts {
            Ok(hosts) => lookup
                .findings
                .extend(order.hosts_finding(hosts, &lookup.name)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => lookup.untried.push(format!("/etc/hosts: {error}")),
        }
    }
}

/// Through `getent`, because a static binary crashes in NSS. `None` if there is no `getent`.
async fn ask_glibc(name: &str, deadline: Instant) -> Option<Answer> {
    let mut getent = tokio::process::Command::new("getent");
    getent
        .args(["ahosts", "--", name])
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let Ok(output) = tokio::time::timeout_at(deadline.into(), getent.output()).await else {
        return Some(Answer::Silent);
    };
    let listing = match &output {
        Ok(output) => String::from_utf8_lossy(&output.stdout),
        Err(error) => {
            tracing::debug!("cannot run getent: {error}");
            return None;
        }
    };
    let mut addresses: Vec<IpAddr> = listing
        .lines()
        .filter_map(|line| line.split([' ', '%']).next()?.parse().ok())
        .collect();
    addresses.dedup();
    Some(if addresses.is_empty() {
        Answer::NoSuchName
    } else {
        Answer::Addresses(addresses)
    })
}

async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let started = Instant::now();
    (work.await, started.elapsed())
}
