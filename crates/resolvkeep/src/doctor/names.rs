//! Asking every server, and then glibc, about one name.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::Finding,
    lookup::{self, Answer, Reply},
    text::{self, Server},
};

use crate::{
    host::{bus::block_on, dns, file, resolved},
    survey::Survey,
};

const MOST_SERVERS: usize = 32;

pub struct Lookup {
    pub name: String,
    pub rows: Vec<Row>,
    /// `None` for a file that the system does not read.
    pub system: Option<(Answer, Duration)>,
    pub findings: Vec<Finding>,
}

pub struct Row {
    pub reply: Reply,
    /// The name that was answered, after the search list.
    pub asked: String,
    pub time: Duration,
}

pub fn look_up(survey: &Survey, name: &str, deadline: Instant) -> Lookup {
    let (mut in_turn, _) = text::as_glibc_reads(survey.text());
    if in_turn.is_empty() {
        in_turn.push(IpAddr::from(Ipv4Addr::LOCALHOST).into());
    }
    // A pin that is missing from the file is the very server to hear from.
    let pins = survey.rules.pins.iter().map(|&pin| Server::from(pin));
    let mut servers = Vec::new();
    for server in in_turn.iter().cloned().chain(pins).chain(text::servers(survey.text())) {
        if !servers.contains(&server) && servers.len() < MOST_SERVERS {
            servers.push(server);
        }
    }
    let candidates = lookup::candidates(name, survey.text());
    let ask = |server: &Server| {
        let ((asked, answer), time) = timed(|| dns::search(server, &candidates, deadline));
        let turn = in_turn.iter().position(|it| it == server);
        Row { reply: Reply { server: server.clone(), turn, answer }, asked, time }
    };
    let (rows, system) = std::thread::scope(|scope| {
        let system = survey
            .settings
            .is_system_file()
            .then(|| scope.spawn(|| timed(|| ask_glibc(name, deadline))));
        (
            super::in_parallel(&servers, ask),
            system.and_then(|thread| {
                thread.join().ok().and_then(|(answer, time)| Some((answer?, time)))
            }),
        )
    });

    let replies: Vec<_> = rows.iter().map(|row| row.reply.clone()).collect();
    let mut findings = lookup::diagnose(name, &replies, system.as_ref().map(|it| &it.0));
    if survey.settings.is_system_file() {
        let hosts = file::read(Path::new("/etc/hosts")).unwrap_or_default();
        findings.extend(resolved::hosts_order(&mut Default::default()).hosts_finding(&hosts, name));
    }
    Lookup { name: name.into(), rows, system, findings }
}

/// Through `getent`, because a static binary crashes in NSS. `None` if there is no `getent`.
fn ask_glibc(name: &str, deadline: Instant) -> Option<Answer> {
    let ask = async {
        let mut getent = tokio::process::Command::new("getent");
        getent.args(["ahosts", "--", name]).stdin(Stdio::null()).kill_on_drop(true);
        tokio::time::timeout_at(deadline.into(), getent.output()).await
    };
    let Ok(output) = block_on(ask).ok()? else { return Some(Answer::Silent) };
    let listing = String::from_utf8_lossy(&output.ok()?.stdout).into_owned();
    let mut addresses: Vec<IpAddr> =
        listing.lines().filter_map(|it| it.split([' ', '%']).next()?.parse().ok()).collect();
    addresses.dedup();
    Some(if addresses.is_empty() { Answer::NoSuchName } else { Answer::Addresses(addresses) })
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}
