//! Asking the pins and the upstreams, all at once.

use std::{cmp, time::Instant};

use futures_util::future::join_all;
use resolvkeep_core::{resolved::STUB, text::Server};
use resolvkeep_host::net::traffic;

use super::{
    facts::{Facts, Path, Probe},
    targets::{self, Target},
};
use crate::inspect::{
    Survey,
    dns::{self, Answer},
};

/// Two, since a lab may have made either its own domain.
pub const WELL_KNOWN: [&str; 2] = ["example.org", "example.com"];
/// Any other traffic spoils a count of packets.
const TRIES_TO_COUNT: usize = 8;

/// It looks up none of the required names.
pub async fn observe(survey: &Survey<'_>, deadline: Instant) -> Facts {
    let fresh = WELL_KNOWN.map(dns::made_up_name);
    let ask_pin = async |server: Server| {
        let greeting = dns::probe(&server, deadline);
        probe(&server, &fresh, &[], greeting, deadline).await
    };
    // Intrusion detectors take a question about the version for a scan, so it stays on this host.
    let ask_upstream = async |Target { server, domains }: Target| {
        let greeting = dns::ask_for_ipv4(&server, "localhost", deadline);
        probe(&server, &fresh, &domains, greeting, deadline).await
    };
    let pins = survey.rules.pins.iter().map(|&pin| ask_pin(pin.into()));
    let upstreams = targets::upstreams(survey).into_iter().map(ask_upstream);
    let (mut pins, mut upstreams) = tokio::join!(join_all(pins), join_all(upstreams));

    let path = path_of_ordinary_names(survey);
    let is_deaf_stub = |probe: &Probe| {
        path == Path::Resolved && probe.server.address == STUB && probe.fresh == Answer::Closed
    };
    let has_hidden_upstreams = upstreams.iter().any(is_deaf_stub);
    upstreams.retain(|probe| !is_deaf_stub(probe));

    // On a network without the Internet, we know no name that shows the pin's denial to be wrong.
    let is_a_denial_believed = path != Path::Resolved || survey.resolved_has_only_the_pins();
    for pin in &mut pins {
        let is_here = pin.server.is_loopback() || survey.observation.own_addresses.has(&pin.server);
        if is_here && is_a_denial_believed && pin.fresh.is_final() && !pin.knows_the_internet() {
            pin.denies_unasked = denies_unasked(&pin.server, deadline).await;
        }
    }
    Facts {
        pins,
        upstreams,
        has_hidden_upstreams,
        path,
        fallbacks: targets::in_the_file(survey),
        has_required_names: !survey.settings.must_resolve.is_empty(),
        names: Vec::new(),
    }
}

fn path_of_ordinary_names(survey: &Survey) -> Path {
    if survey.asks_resolved() {
        Path::Resolved
    } else if targets::in_the_file(survey).is_empty() {
        Path::PinsAlone
    } else {
        Path::PinsFirst
    }
}

async fn probe(
    server: &Server,
    fresh: &[String; 2],
    domains: &[String],
    greeting: impl Future<Output = Answer>,
    deadline: Instant,
) -> Probe {
    let ask = |name| dns::ask_for_ipv4(server, name, deadline);
    let started = Instant::now();
    let ask_and_time = async |name| (ask(name).await, started.elapsed());
    let (first, second, well_known, domains, greeting) = tokio::join!(
        ask_and_time(fresh[0].as_str()),
        ask_and_time(fresh[1].as_str()),
        join_all(WELL_KNOWN.map(ask)),
        join_all(domains.iter().map(|domain| ask(domain))),
        greeting,
    );
    // A server answers for a zone of its own whatever else is broken, so the worse answer counts.
    let (fresh, time) = cmp::min_by_key(first, second, |(answer, _)| {
        (answer.is_final(), answer.is_found())
    });
    Probe {
        server: server.clone(),
        fresh,
        time,
        well_known,
        domains,
        greeting,
        denies_unasked: false,
    }
}

/// A pin on this host that forwards a name makes a third packet, beside our query and its reply.
async fn denies_unasked(pin: &Server, deadline: Instant) -> bool {
    let count = async || {
        let name = format!("www.{}", dns::made_up_name("org"));
        let before = traffic::packets_sent()?;
        let answer = dns::ask_for_ipv4(pin, &name, deadline).await;
        let packets = traffic::packets_sent()?.checked_sub(before)?;
        matches!(answer, Answer::NoSuchName | Answer::NoAddress).then_some(packets)
    };
    for _ in 0..TRIES_TO_COUNT {
        match count().await {
            Some(2) => return true,
            Some(3..) => {}
            _ => return false,
        }
    }
    false
}
