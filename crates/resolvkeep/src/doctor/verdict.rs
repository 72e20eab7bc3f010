//! What the answers about one name amount to. Nothing here asks anyone.

use std::net::IpAddr;

use nix::unistd::Uid;
use resolvkeep_core::{
    finding::{Code, Finding},
    text::Server,
};

use super::{
    answers::{Lookup, Row, SLOW},
    lookup::{self, Answer},
    servers::Part,
};

/// What comes of the pin's REFUSED.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// At once, so a resolver that serves only its own zones does no harm.
    LeadsToAnotherServer,
    FailsTheLookup,
}

/// What is known of the host, beside the answers.
pub struct Setting<'a> {
    pub pins: &'a [IpAddr],
    /// Those that answer no question at all. `resolver-down` names them.
    pub dead_pins: &'a [IpAddr],
    /// Programs ask systemd-resolved, whatever the file says.
    pub asks_resolved: bool,
    /// The pin decides this name: there is no resolved, or resolved is to route the name to it.
    pub is_the_pins_name: bool,
    pub refusal: Refusal,
}

pub fn findings(lookup: &Lookup, setting: &Setting) -> Vec<Finding> {
    let replies: Vec<_> = lookup.rows.iter().map(|row| row.reply.clone()).collect();
    let system = lookup.system.as_ref().map(|(answer, _)| answer);
    let mut findings = lookup::diagnose(&lookup.name, &replies, system, setting.pins);
    if let Some(finding) = failure_in_resolved(lookup, setting) {
        findings.retain(|earlier| !earlier.is_failure());
        findings.insert(0, finding);
    }
    findings.extend(wrong_address(lookup, setting));
    findings.extend(delay(lookup, &findings));
    findings.extend(half_answered(lookup).filter(|_| !setting.asks_resolved));
    for row in &lookup.rows {
        findings.extend(about_server(lookup, row, setting));
    }
    findings
}

/// The order in the file explains nothing here.
fn failure_in_resolved(lookup: &Lookup, setting: &Setting) -> Option<Finding> {
    let (system, _) = lookup.system.as_ref()?;
    let Row { reply, part, .. } = lookup.authority()?;
    if !setting.asks_resolved
        || system.is_found()
        || (*part != Part::Pin && setting.is_the_pins_name)
    {
        return None;
    }
    let name = &lookup.name;
    let evidence = format!(
        "{} answers for {name}, but programs ask systemd-resolved, and get no address",
        reply.server
    );
    let cure = if *part == Part::Pin && !setting.is_the_pins_name {
        format!("add the domain of {name} to `route_domains`, then run `resolvkeep reload`")
    } else {
        format!(
            "run `resolvectl flush-caches`; if that does not help, `resolvectl query {name}` gives the reason"
        )
    };
    Some(Finding::new(Code::SystemLookupFailed, evidence, cure))
}

fn wrong_address(lookup: &Lookup, setting: &Setting) -> Option<Finding> {
    let (system, _) = lookup.system.as_ref().filter(|_| lookup.is_confirmed)?;
    let authority = lookup.authority()?;
    let is_the_pins = authority.part == Part::Pin && setting.is_the_pins_name;
    let mut rightful = lookup
        .rows
        .iter()
        .filter(|row| !is_the_pins || row.part == Part::Pin);
    // A reader that searches otherwise than glibc's own may stop at another candidate.
    let is_a_candidates = setting.asks_resolved
        && lookup
            .tried
            .iter()
            .any(|tried| tried.answer.overlaps(system))
        && authority.asked != lookup.name;
    if is_a_candidates || rightful.any(|row| system.agrees_with(&row.reply.answer)) {
        return None;
    }
    let (name, reply) = (&lookup.name, &authority.reply);
    let evidence = format!(
        "programs get {system} for {name}, but {} says {}",
        reply.server, reply.answer
    );
    let cure = "clear any cache, such as nscd's or systemd-resolved's";
    Some(Finding::new(Code::WrongAddress, evidence, cure))
}

/// The system's lookup was slow, or had not ended when our time did.
fn delay(lookup: &Lookup, so_far: &[Finding]) -> Option<Finding> {
    // With a short `timeout:`, a slow server is why the system's lookup has failed.
    let is_told = |finding: &Finding| {
        finding.code == Code::ServerSilent
            || (finding.is_failure() && finding.code != Code::SystemLookupFailed)
    };
    let has_failed = so_far.iter().any(Finding::is_failure);
    if so_far.iter().any(is_told) {
        return None;
    }
    let (name, last_turn) = (&lookup.name, lookup.accepted()?.reply.turn);
    let is_waited_for = |row: &&Row| row.reply.turn.is_some() && row.reply.turn <= last_turn;
    let slow_server = lookup
        .rows
        .iter()
        .filter(is_waited_for)
        .find(|row| row.time >= SLOW);
    let look_elsewhere =
        "look at the services in /etc/nsswitch.conf, and at any cache such as nscd";
    match (slow_server, &lookup.system) {
        (_, Some((_, time))) if *time < SLOW => None,
        (Some(Row { reply, time, .. }), _) => Some(Finding::new(
            Code::LookupSlow,
            format!(
                "{} takes {:.1} s or more over {name}, and each lookup waits for it",
                reply.server,
                time.as_secs_f64()
            ),
            "have that server answer at once, for both A and AAAA and under each search domain",
        )),
        (None, _) if has_failed => None,
        (None, Some((Answer::Silent, _))) => Some(Finding::new(
            Code::SystemLookupFailed,
            format!(
                "the servers answer at once for {name}, but the system's resolver has not answered in time"
            ),
            look_elsewhere,
        )),
        (None, Some((_, time))) if lookup.is_confirmed => Some(Finding::new(
            Code::LookupSlow,
            format!(
                "the system's resolver takes {:.1} s over {name}, although the servers answer at once",
                time.as_secs_f64()
            ),
            look_elsewhere,
        )),
        (None, _) => None,
    }
}

/// glibc takes the addresses that it gets, and musl fails.
fn half_answered(lookup: &Lookup) -> Option<Finding> {
    let Row {
        reply,
        asked,
        other_half,
        ..
    } = lookup.accepted()?;
    // `lookup-slow` names a silent half.
    let other_half = other_half
        .as_ref()
        .filter(|half| !matches!(half, Answer::NoAddress | Answer::Silent))?;
    Some(Finding::new(
        Code::HalfAnswered,
        format!(
            "{} has {} for {asked}, but for the other address family it says {other_half}, on which musl fails",
            reply.server, reply.answer
        ),
        "have that server answer for the other family with no error and no record; in dnsmasq, make the domain `local=`",
    ))
}

/// Whatever the table shows as failed, silent or closed.
fn about_server(lookup: &Lookup, row: &Row, setting: &Setting) -> Option<Finding> {
    let (name, server, answer) = (&lookup.name, &row.reply.server, &row.reply.answer);
    let is_harmless_refusal = *answer == Answer::Refused
        && (row.part != Part::Pin
            || setting.refusal == Refusal::LeadsToAnotherServer
            || lookup.accepted().is_some());
    if answer.is_final() || is_harmless_refusal || server.is_one_of(setting.dead_pins) {
        return None;
    }
    let mut upstreams = lookup.rows.iter().filter(|row| row.part == Part::Upstream);
    if row.part == Part::Pin
        && let Some(upstream) = upstreams.find(|row| row.reply.answer.is_final())
    {
        return Some(cannot_forward(server, answer, name, &upstream.reply.server));
    }
    // `server-silent` names one that keeps a later server's answer waiting.
    let later_turn = lookup.accepted().and_then(|accepted| accepted.reply.turn);
    if *answer == Answer::Silent && row.reply.turn.is_some_and(|turn| Some(turn) < later_turn) {
        return None;
    }
    let cure = if row.part == Part::Upstream {
        "mend that server or the way to it, or take it out of DHCP or the profile"
    } else {
        "look in that resolver's log; it may have no upstream that answers"
    };
    let evidence = format!("{server} has no answer about {name} ({answer})");
    Some(Finding::new(Code::ServerFailing, evidence, cure))
}

fn cannot_forward(pin: &Server, answer: &Answer, name: &str, upstream: &Server) -> Finding {
    Finding::new(
        Code::PinCannotForward,
        format!(
            "the local resolver {pin} cannot forward: it has no answer about {name} ({answer}), though the upstream {upstream} has"
        ),
        "run `resolvkeep install --forwarder` with dnsmasq, coredns or unbound, or give the local \
         resolver /run/resolvkeep/upstream.conf in place of its own list, and restart it",
    )
}

/// Gives a name's failure the cure of what has caused it, where another finding shows that.
pub fn point_to_causes<'a>(
    findings: &mut [Finding],
    earlier: impl Iterator<Item = &'a Finding>,
    user: Uid,
) {
    const CAUSES: [Code; 13] = [
        Code::NsswitchNoDns,
        Code::FileUnusable,
        Code::HostsEntry,
        Code::ResolvedBypassesPin,
        Code::ResolvedNotConfigured,
        Code::ResolvedValidates,
        Code::PinNotFirst,
        Code::OptionHarmful,
        Code::PinCannotForward,
        Code::LookupSlow,
        Code::SearchBlocked,
        Code::NsswitchAhead,
        Code::RootOnlyFile,
    ];
    /// Each of these is about one name, and explains nothing about another.
    const OF_ONE_NAME: [Code; 4] = [
        Code::HostsEntry,
        Code::PinCannotForward,
        Code::LookupSlow,
        Code::SearchBlocked,
    ];
    let of_the_host = earlier.filter(|finding| !OF_ONE_NAME.contains(&finding.code));
    let known: Vec<Finding> = of_the_host
        .cloned()
        .chain(findings.iter().cloned())
        .collect();
    for finding in findings {
        let explains = |cause: Code| match (finding.code, cause) {
            (_, Code::RootOnlyFile) if user.is_root() => false,
            (Code::NameUnresolved, Code::FileUnusable | Code::RootOnlyFile) => true,
            (Code::NameShadowed, Code::PinCannotForward) => true,
            (Code::SystemLookupFailed, Code::HostsEntry) => false,
            (Code::WrongAddress, Code::LookupSlow | Code::SearchBlocked) => false,
            (Code::SystemLookupFailed | Code::WrongAddress, _) => true,
            _ => false,
        };
        let mut causes = CAUSES.into_iter().filter(|&code| explains(code));
        if let Some(cause) = causes.find_map(|code| known.iter().find(|known| known.code == code)) {
            finding.cure.clone_from(&cause.cure);
        }
    }
}
