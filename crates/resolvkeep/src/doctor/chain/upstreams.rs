//! The upstreams: whether there are any, and whether they answer.

use resolvkeep_core::{
    finding::{Code, Finding},
    remedy::Remedy,
};

use super::{file, forwarding, route};
use crate::doctor::{
    answers::{Lookup, Row},
    facts::{Facts, Found, Subject},
    lookup::Answer,
    symptoms,
};

pub fn broken(facts: &Facts, lookup: &Lookup) -> Option<Found> {
    if is_the_pins_own_denial(facts, lookup) {
        return None;
    }
    if lookup.upstreams().next().is_none() {
        return Some(
            facts
                .first_of(&[Code::NoUpstream])
                .unwrap_or_else(|| none(facts)),
        );
    }
    let knower = lookup
        .upstreams()
        .find(|row| lookup.is_answered_by(&row.reply.answer));
    let Some(knower) = knower else {
        // A server that refuses has no such zone, and the one that fails may be the one that has.
        let is_any_final = lookup.upstreams().any(|row| row.reply.answer.is_final());
        let has_failed = |row: &&Row| match row.reply.answer {
            Answer::Refused => !is_any_final,
            ref answer => !answer.is_final(),
        };
        return Some(failing(facts, lookup, lookup.upstreams().find(has_failed)?));
    };
    let earlier = lookup.earlier_upstream_that_fails(knower)?;
    if !earlier.reply.answer.is_final() {
        return Some(failing(facts, lookup, earlier));
    }
    let (denier, server) = (&earlier.reply.server, knower.reply.server.to_string());
    let evidence = format!(
        "the upstream {denier} denies {}, and is asked before {server}, which knows it",
        lookup.name
    );
    let finding = Finding::new(
        Code::ServerFailing,
        evidence,
        Remedy::ForwardTheName { server },
    );
    Some(Subject::Upstreams.has(finding))
}

/// Then no upstream has a say, and the name is simply not there.
pub fn is_the_pins_own_denial(facts: &Facts, lookup: &Lookup) -> bool {
    let is_unprompted = !lookup.upstreams().any(|row| row.reply.answer.is_final());
    let mut denials = lookup.pins().filter(|row| row.reply.answer.is_final());
    !lookup.is_ordinary && denials.any(|row| is_unprompted || forwarding::serves(facts, row))
}

fn failing(facts: &Facts, lookup: &Lookup, row: &Row) -> Found {
    let itself = || Subject::Upstreams.has(symptoms::failing_server(lookup, row));
    route::broken(facts, &row.reply).unwrap_or_else(itself)
}

/// For a file whose other servers are only further addresses of this host.
fn none(facts: &Facts) -> Found {
    let own = facts
        .setting
        .other_local_servers
        .iter()
        .map(ToString::to_string);
    let evidence = match &own.collect::<Vec<_>>()[..] {
        [] => "there is no upstream server".into(),
        own => format!(
            "there is no upstream server, since {} is this host itself",
            own.join(" or ")
        ),
    };
    Subject::Upstreams.has(Finding::new(
        Code::NoUpstream,
        evidence,
        Remedy::GetServers {},
    ))
}

pub fn why_there_is_none(facts: &Facts) -> Option<Found> {
    let global_dns = facts.file.global_dns.clone().map(|file| {
        let evidence = "NetworkManager's global DNS names only this host, and takes the place of every connection's servers";
        Subject::File.has(Finding::new(Code::ServerMissing, evidence, Remedy::RemoveGlobalDns { file }))
    });
    global_dns
        .or_else(|| file::withheld_server(facts, &facts.ordinary))
        .or_else(|| route::offline(facts))
        .or_else(|| facts.first_of(&[Code::LineSkipped]))
}
