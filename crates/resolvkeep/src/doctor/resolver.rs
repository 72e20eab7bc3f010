//! The local resolver.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::Path,
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::future::{Either, join_all, select};
use resolvkeep_core::{
    finding::{Code, Finding},
    text::{self, Server},
};
use resolvkeep_host::process;

use super::{
    dns,
    lookup::Answer,
    search::made_up_name,
    servers::{Part, Servers},
    verdict::{Refusal, cannot_forward},
};
use crate::inspect::Survey;

/// Somewhere that no local resolver has a zone of its own for.
const ELSEWHERE: &str = "example.org";
/// On a disconnected network nobody answers for it, and that must not hold `doctor` up for long.
const UPSTREAMS_TIME: Duration = Duration::from_millis(1500);

/// The pins that answer no question at all, each with its finding.
pub async fn dead_pins(survey: &Survey<'_>, deadline: Instant) -> Vec<(IpAddr, Finding)> {
    let down = join_all(survey.rules.pins.iter().map(|&pin| probe(pin, deadline))).await;
    down.into_iter().flatten().collect()
}

async fn probe(pin: IpAddr, deadline: Instant) -> Option<(IpAddr, Finding)> {
    let evidence = match dns::probe(&pin.into(), deadline).await {
        Answer::Closed => format!("nothing listens on {pin} port 53"),
        Answer::Silent => format!("{pin} does not answer on port 53"),
        Answer::Unreachable(why) => format!("{pin} cannot be reached: {why}"),
        _ => return None,
    };
    let cure =
        "start the local resolver; on a bootstrap node, CoreDNS starts after the image pulls";
    Some((pin, Finding::new(Code::ResolverDown, evidence, cure)))
}

/// With the pins alone in the file, no other server stands in for them.
pub fn only_resolver_down(survey: &Survey, dead_pins: &[IpAddr]) -> Option<Finding> {
    let servers = text::glibc_servers(survey.text());
    let are_all_dead =
        !servers.is_empty() && servers.iter().all(|server| server.is_one_of(dead_pins));
    (survey.settings.has_pins_alone() && are_all_dead).then(|| {
        Finding::new(
            Code::OnlyResolverDown,
            "the local resolver is down, and `max_nameservers` leaves no other server, so every lookup fails",
            "start the local resolver, or raise `max_nameservers` and run `resolvkeep reload`",
        )
    })
}

/// Can each pin get an answer that an upstream has?
pub async fn forwarding(
    servers: &Servers,
    refusal: Refusal,
    deadline: Instant,
) -> Vec<(Server, Finding)> {
    let name = made_up_name(ELSEWHERE);
    let ask_each = async |wanted: Part, deadline| {
        let of_the_part = servers.all.iter().filter(|(_, part)| *part == wanted);
        let ask = async |(server, _): &(Server, Part)| {
            (server.clone(), dns::ask(server, &name, deadline).await)
        };
        join_all(of_the_part.map(ask)).await
    };
    let is_final = |(_, answer): &(Server, Answer)| answer.is_final();
    // A pin that is silent takes all our time, so the upstreams are asked meanwhile.
    let soon = deadline.min(Instant::now() + UPSTREAMS_TIME);
    let mut pins = pin!(ask_each(Part::Pin, deadline));
    let (pins, upstreams) = match select(&mut pins, pin!(ask_each(Part::Upstream, soon))).await {
        Either::Left((pins, _)) if pins.iter().all(is_final) => return Vec::new(),
        Either::Left((pins, upstreams)) => (pins, upstreams.await),
        Either::Right((upstreams, _)) if !upstreams.iter().any(is_final) => return Vec::new(),
        Either::Right((upstreams, pins)) => (pins.await, upstreams),
    };
    let Some((upstream, _)) = upstreams.iter().find(|reply| is_final(reply)) else {
        return Vec::new();
    };
    let refusal_matters = refusal == Refusal::FailsTheLookup && !pins.iter().any(is_final);
    let has_failed = |(_, answer): &(Server, Answer)| match answer {
        Answer::Failed(_) | Answer::Silent => true,
        Answer::Refused => refusal_matters,
        _ => false,
    };
    let finding = |(pin, answer): (Server, Answer)| {
        let finding = cannot_forward(
            &pin,
            &answer,
            &format!("a name under {ELSEWHERE}"),
            upstream,
        );
        (pin, finding)
    };
    pins.into_iter().filter(has_failed).map(finding).collect()
}

/// Options of the file with which glibc gets no answer from the pin, although we do.
pub async fn harmful_options(survey: &Survey<'_>, deadline: Instant) -> Vec<Finding> {
    let harmful = |option: &str, effect: &str| {
        let source = if survey.rules.options.iter().any(|ours| ours == option) {
            "the setting `options`, and run `resolvkeep reload`"
        } else {
            "the options, where the file's text comes from"
        };
        Finding::new(
            Code::OptionHarmful,
            format!("with `options {option}`, {effect}"),
            format!("remove `{option}` from {source}"),
        )
    };
    let options = text::options(survey.text());
    let mut findings = Vec::new();
    let attempts = options
        .iter()
        .rfind(|option| option.starts_with("attempts:"));
    if attempts.is_some_and(|option| option == "attempts:0") {
        findings.push(harmful("attempts:0", "glibc asks no server"));
    }
    if options.iter().any(|option| option == "use-vc") {
        for &pin in &survey.rules.pins {
            let server = pin.into();
            let (over_udp, has_tcp) = tokio::join!(
                dns::probe(&server, deadline),
                dns::accepts_tcp(&server, deadline)
            );
            // `resolver-down` names one that does not answer at all.
            if !has_tcp && over_udp.is_a_reply() {
                let effect = format!("glibc asks only over TCP, on which {pin} does not listen");
                findings.push(harmful("use-vc", &effect));
            }
        }
    }
    findings
}

/// A healthy setup by itself, but it may be why a name is unknown.
pub fn networkmanagers_dnsmasq(survey: &Survey) -> Option<Finding> {
    if !survey.rules.pins.contains(&Ipv4Addr::LOCALHOST.into()) {
        return None;
    }
    let pid = process::all().find(|&pid| {
        process::name(pid).is_some_and(|name| name == "dnsmasq")
            && process::shares_our_network(pid)
            && process::command_line(pid)
                .is_some_and(|command| command.contains("/NetworkManager/dnsmasq.pid"))
    })?;
    let evidence = format!("NetworkManager's own dnsmasq (pid {pid}) has port 53 on 127.0.0.1");
    let place = survey
        .observation
        .nm()
        .config
        .dns
        .as_ref()
        .map_or(Path::new("NetworkManager's config"), |dns| &dns.file);
    let cure = format!(
        "unless that is your local resolver, remove `dns=dnsmasq` from {}",
        place.display()
    );
    Some(Finding::new(Code::NmDnsmasq, evidence, cure))
}
