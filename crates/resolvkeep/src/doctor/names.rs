//! Asking every server, and then glibc, about one name.

use std::{
    io,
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
    /// What a limit kept us from trying.
    pub untried: Vec<String>,
}

pub struct Row {
    pub reply: Reply,
    /// The name that was answered, after the search list.
    pub asked: String,
    pub time: Duration,
    /// The deadline came while the server was still answering for one name after another.
    ran_out_of_time: bool,
}

pub fn look_up(survey: &Survey, name: &str, deadline: Instant) -> Lookup {
    let mut in_turn = text::glibc_servers(survey.text());
    if in_turn.is_empty() {
        in_turn.push(IpAddr::from(Ipv4Addr::LOCALHOST).into());
    }
    // A pin that is missing from the file is the very server to hear from.
    let pins = survey.rules.pins.iter().map(|&pin| Server::from(pin));
    let mut servers = Vec::new();
    let mut untried = Vec::new();
    for server in in_turn.iter().cloned().chain(pins).chain(text::each_server(survey.text())) {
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
        untried.push(format!("the search domains past the first {}", lookup::MOST_SEARCHED));
    }
    let candidates = lookup::candidates(name, survey.text());
    let ask = |server: &Server| {
        let turn = in_turn.iter().position(|listed| listed == server);
        ask_server(server, turn, &candidates, deadline)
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

    if rows.iter().any(|row| row.ran_out_of_time) {
        untried.push("the later search domains, since time ran out".into());
    }

    let replies: Vec<_> = rows.iter().map(|row| row.reply.clone()).collect();
    let mut findings = lookup::diagnose(name, &replies, system.as_ref().map(|it| &it.0));
    if survey.settings.is_system_file() {
        match file::read(Path::new("/etc/hosts")) {
            Ok(hosts) => findings
                .extend(resolved::hosts_order(&mut Default::default()).hosts_finding(&hosts, name)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => untried.push(format!("/etc/hosts: {error}")),
        }
    }
    Lookup { name: name.into(), rows, system, findings, untried }
}

/// Tries each name until one is found or the deadline comes. The row has that name, or the first.
fn ask_server(server: &Server, turn: Option<usize>, names: &[String], deadline: Instant) -> Row {
    let started = Instant::now();
    let mut shown: Option<(String, Answer)> = None;
    let mut ran_out_of_time = false;
    for name in names {
        if let Some((_, first_answer)) = &shown
            && Instant::now() >= deadline
        {
            ran_out_of_time = *first_answer != Answer::Silent;
            break;
        }
        let answer = dns::ask(server, name, deadline);
        let is_found = answer.is_found();
        if is_found || shown.is_none() {
            shown = Some((name.clone(), answer));
        }
        if is_found {
            break;
        }
    }
    let (asked, answer) = shown.unwrap_or((String::new(), Answer::NoSuchName));
    let reply = Reply { server: server.clone(), turn, answer };
    Row { reply, asked, time: started.elapsed(), ran_out_of_time }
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
