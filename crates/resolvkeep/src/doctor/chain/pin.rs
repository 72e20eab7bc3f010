//! The pin: whether the local resolver is there, and passes on what its upstreams say.

use resolvkeep_core::{
    finding::{Code, Finding},
    remedy::Remedy,
    resolved::STUB,
    text::Server,
};
use resolvkeep_host::local_resolver::listeners::{Listener, Owner};

use super::{Case, forwarding, route};
use crate::doctor::{
    answers::{Lookup, Row},
    facts::{Facts, Found, Subject},
    lookup::{Answer, Reply},
    symptoms,
};

/// Those whose dnsmasq is for their own guests, and was never meant to be the pin.
const OTHER_OWNERS: [&str; 4] = ["/libvirt/", "/NetworkManager/", "/lxc/", "/lxd/"];

pub fn broken(case: &Case) -> Option<Found> {
    let Case { facts, lookup, .. } = case;
    if case.is_lost_on_the_way() {
        let slow = lookup
            .slow_server()
            .filter(|_| case.symptom != Code::WrongAddress);
        return slow.map(|row| row.subject().has(symptoms::slow(lookup, row)));
    }
    // Of several pins, the first that has an answer decides.
    let answering = lookup.pins().find(|row| row.reply.answer.is_final());
    let row = answering.or(lookup.pins().next())?;
    if row.reply.answer.is_found() {
        return None;
    }
    let nms_dnsmasq = facts.resolvers.nms_dnsmasq.clone();
    let nms_dnsmasq =
        nms_dnsmasq.filter(|_| row.reply.answer.is_final() && lookup.authority().is_none());
    fault(facts, lookup, row).or(nms_dnsmasq.map(|finding| Subject::Resolver.has(finding)))
}

/// Why this pin has no good answer. `None` if it has been given none.
pub fn fault(facts: &Facts, lookup: &Lookup, row: &Row) -> Option<Found> {
    let Reply { server, answer, .. } = &row.reply;
    let listener = facts.resolvers.at(server);
    let is_reading = listener.is_some_and(|listener| !listener.has_unread_queries);
    let forwarding = || {
        let finding = forwarding::fault(facts, lookup, row)?;
        Some(Subject::Resolver.has(finding))
    };
    if !facts.is_dead(server) {
        return forwarding();
    }
    if !facts.is_this_host(server) && *answer != Answer::Closed {
        return elsewhere(facts, row).or_else(|| route::broken(facts, &row.reply));
    }
    // It gets our queries. One that forwards them all is silent if it loops, or if its upstreams are.
    if *answer == Answer::Silent && is_reading {
        if let (Some(line), Some(listener)) = (forwarding::deafness(facts, server), listener) {
            let (resolver, pin) = (who(listener), server.to_string());
            let evidence = format!(
                "{resolver} drops the queries for {pin}, since {line} has it listen elsewhere"
            );
            return Some(down(evidence, Remedy::ListenOnThePin { resolver, pin }));
        }
        if forwarding::loops(facts, row) {
            return forwarding();
        }
        let mut upstreams = facts.ordinary.upstreams().peekable();
        if upstreams.peek().is_some() && upstreams.all(|row| facts.is_dead(&row.reply.server)) {
            return None;
        }
    }
    let (evidence, remedy) = match listener {
        None => return Some(elsewhere(facts, row).unwrap_or_else(|| absent(facts, server))),
        Some(listener) if listener.has_unread_queries => (
            format!(
                "{} hangs: it leaves the queries for {server} unread",
                who(listener)
            ),
            Remedy::RestartResolver {
                resolver: who(listener),
            },
        ),
        Some(listener) => (
            format!(
                "{} listens on {server} port 53, but no answer comes ({answer}), so a firewall is likely in the way",
                who(listener)
            ),
            Remedy::OpenPort {
                server: server.to_string(),
            },
        ),
    };
    Some(down(evidence, remedy))
}

fn absent(facts: &Facts, pin: &Server) -> Found {
    let evidence = format!("nothing listens on {pin} port 53");
    match forwarding::fatal_loop(facts) {
        Some((why, remedy)) => down(format!("{evidence}: {why}"), remedy),
        None => down(evidence, Remedy::StartResolver {}),
    }
}

fn down(evidence: String, remedy: Remedy) -> Found {
    Subject::Resolver.has(Finding::new(Code::ResolverDown, evidence, remedy))
}

/// A resolver runs, at another address or port than the pin.
fn elsewhere(facts: &Facts, row: &Row) -> Option<Found> {
    let is_for_others = |owner: &Owner| {
        let has_their_path =
            |argument: &String| OTHER_OWNERS.iter().any(|path| argument.contains(path));
        owner.arguments.iter().any(has_their_path)
    };
    // As Consul is behind dnsmasq. It is then that one which should be at the pin.
    let is_behind_another = |owner: &Owner, port: u16| {
        let mut set_up = facts.resolvers.set_up.iter();
        port != 53 && set_up.any(|resolver| resolver.name() != owner.program)
    };
    let could_be_meant = |listener: &&Listener| {
        let address = listener.address.ip();
        match &listener.owner {
            Some(owner) => {
                !is_for_others(owner) && !is_behind_another(owner, listener.address.port())
            }
            // systemd-resolved has 127.0.0.54 too.
            None => address.is_loopback() && address != STUB && address.to_string() != "127.0.0.54",
        }
    };
    let listener = facts.resolvers.listeners.iter().find(could_be_meant)?;
    let (pin, address) = (&row.reply.server, listener.address);
    Some(down(
        format!(
            "nothing listens on {pin} port 53, but {} does on {} port {}",
            who(listener),
            address.ip(),
            address.port()
        ),
        Remedy::ListenOnThePin {
            resolver: who(listener),
            pin: pin.to_string(),
        },
    ))
}

/// As an admin would find it, to restart it.
pub fn who(listener: &Listener) -> String {
    match &listener.owner {
        Some(Owner {
            program,
            unit: Some(unit),
            ..
        }) if unit.contains(program) => unit.clone(),
        Some(Owner { program, pid, .. }) => format!("{program} (pid {pid})"),
        None => "the local resolver".into(),
    }
}
