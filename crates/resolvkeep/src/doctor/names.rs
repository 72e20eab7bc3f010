//! Asking every server, and glibc, about one name.

use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use resolvkeep_core::{nsswitch::HostsOrder, text::Server};
use resolvkeep_host::file;

use super::{
    answers::{Lookup, Row, SLOW},
    dns, glibc,
    lookup::{self, Answer, Reply, SearchList},
    search,
    servers::{MOST_SERVERS, Part, Servers},
};
use crate::inspect::{
    Survey,
    health::{self, Probe},
};

/// Somewhere that no local resolver has a zone of its own for.
const ELSEWHERE: &str = "example.org";
/// Lists that block advertising reach several megabytes.
const LARGEST_HOSTS_FILE: u64 = 16 << 20;

pub async fn look_up(
    survey: &Survey<'_>,
    servers: &Servers,
    list: &SearchList,
    name: &str,
    deadline: Instant,
) -> Lookup {
    let candidates = list.names(name);
    let ask = async |(server, part): &(Server, Part)| {
        let search = servers.client.search(server, &candidates, deadline).await;
        let reply = Reply {
            server: server.clone(),
            turn: servers.turn_of(server),
            answer: search.answer,
        };
        Row {
            reply,
            part: *part,
            asked: search.name,
            time: search.time,
            other_half: search.other_half,
            ran_out_of_time: search.ran_out_of_time,
        }
    };
    let ask_the_system = async || {
        if !survey.settings.is_system_file() {
            return None;
        }
        let (answer, time) = timed(glibc::ask(name, deadline)).await;
        Some((answer?, time))
    };
    let (rows, system, tried) = tokio::join!(
        join_all(servers.all.iter().map(ask)),
        ask_the_system(),
        search::try_each(servers, list, name, deadline),
    );

    let mut untried = Vec::new();
    if servers.is_cut {
        untried.push(format!("the servers past the first {MOST_SERVERS}"));
    }
    if list.is_cut_for(name) {
        untried.push(format!(
            "the search domains past the first {}",
            lookup::MOST_SEARCHED
        ));
    }
    if rows.iter().any(|row| row.ran_out_of_time) {
        untried.push("the later search domains, since time ran out".into());
    }
    let mut lookup = Lookup {
        name: name.into(),
        rows,
        system,
        tried,
        untried,
        ..Lookup::default()
    };
    lookup.is_for_the_pin = survey.routes_to_the_pin(lookup.full_name());
    lookup.obstacles_in_resolved = survey.obstacles_in_resolved(lookup.full_name());
    lookup.is_confirmed = is_the_same_again(&lookup, deadline).await;
    lookup
}

/// The probes of the servers' health, as one more lookup.
pub fn ordinary(probes: &health::Facts, servers: &Servers) -> Lookup {
    let row = |probe: &Probe| {
        let reply = Reply {
            server: probe.server.clone(),
            turn: servers.turn_of(&probe.server),
            answer: probe.fresh.clone(),
        };
        Row::new(reply, servers.part_of(&probe.server), ELSEWHERE)
    };
    Lookup {
        name: format!("{}.", dns::made_up_name(ELSEWHERE)),
        is_ordinary: true,
        rows: probes
            .pins
            .iter()
            .chain(&probes.upstreams)
            .map(row)
            .collect(),
        ..Lookup::default()
    }
}

/// A busy host can make one lookup slow, and a server may hand out its addresses in turn.
async fn is_the_same_again(lookup: &Lookup, deadline: Instant) -> bool {
    let (Some((answer, time)), Some(authority)) = (&lookup.system, lookup.authority()) else {
        return false;
    };
    if !answer.is_found() || (*time < SLOW && answer.agrees_with(&authority.reply.answer)) {
        return false;
    }
    let ((system, time_again), server) = tokio::join!(
        timed(glibc::ask(&lookup.name, deadline)),
        dns::ask(&authority.reply.server, &authority.asked, deadline),
    );
    let is_as_before = |again: &Answer, before| *again == Answer::Silent || again.overlaps(before);
    let has_run_out = Instant::now() >= deadline;
    system.is_some_and(|system| is_as_before(&system, answer))
        && is_as_before(&server, &authority.reply.answer)
        && (*time < SLOW || time_again >= SLOW || has_run_out)
}

/// Notes in each lookup what `/etc/hosts` says about its name.
pub fn check_hosts_file(lookups: &mut [Lookup], order: &HostsOrder) {
    let hosts = file::read_up_to(Path::new("/etc/hosts"), LARGEST_HOSTS_FILE);
    for lookup in lookups {
        match &hosts {
            Ok(hosts) => lookup.hosts_entry = order.hosts_finding(hosts, &lookup.name),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => lookup.untried.push(format!("/etc/hosts: {error}")),
        }
    }
}

async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let started = Instant::now();
    (work.await, started.elapsed())
}
