//! What the facts amount to. Nothing here asks anyone.

use resolvkeep_core::{
    finding::{Code, Finding},
    text::Server,
};

use super::{
    facts::{Facts, NameLookup, Path, Probe},
    observe::WELL_KNOWN,
};
use crate::inspect::dns::Answer;

const MAKE_IT_FORWARD: &str = "have it forward the names that are not its own: run `resolvkeep install \
     --forwarder` with dnsmasq, coredns or unbound, or give it /run/resolvkeep/upstream.conf and restart it";

/// What counts as a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// The pin and the upstreams must work now.
    Working,
    /// The pin must cost no ordinary name. It may start later, and so may the network.
    NoNameLost,
}

/// Causes come before what follows from them.
pub fn findings(facts: &Facts, demand: Demand) -> Vec<Finding> {
    let findings = judge(facts, demand).into_iter();
    findings.map(|(_, finding)| finding).collect()
}

/// Each finding, after the server that it is about, if that is a single one.
pub fn judge(facts: &Facts, demand: Demand) -> Vec<(Option<Server>, Finding)> {
    let mut findings = about_upstreams(facts, demand);
    // Programs get to a pin only if each one before it has let them down.
    let mut is_reached = true;
    for pin in &facts.pins {
        if let Some((finding, harm)) = about_pin(pin, facts) {
            let is_failure = match harm {
                Harm::NamesLost => true,
                Harm::PinUseless => demand == Demand::Working,
                Harm::Slight => false,
            };
            let finding = if is_failure && is_reached {
                finding.into_failure()
            } else {
                finding
            };
            findings.push((Some(pin.server.clone()), finding));
        }
        is_reached &= !pin.fresh.is_final();
    }
    let about_names = facts.names.iter().filter_map(about_name);
    findings.extend(about_names.map(|finding| (None, finding)));
    findings
}

enum Harm {
    /// Ordinary names do not resolve, although an upstream would answer.
    NamesLost,
    /// They resolve only because programs give up on the pin.
    PinUseless,
    Slight,
}

fn about_pin(pin: &Probe, facts: &Facts) -> Option<(Finding, Harm)> {
    let answers = |probe: &Probe| probe.fresh.is_final();
    let witness = facts.upstreams.iter().find(|probe| answers(probe));
    let does_no_pin_answer = !facts.pins.iter().any(answers);
    let has_no_successor = facts.path == Path::PinsAlone && does_no_pin_answer;
    let are_names_lost = witness.is_some() && does_no_pin_answer && has_no_fallback(facts);
    if pin.is_down() {
        let harm = if are_names_lost {
            Harm::NamesLost
        } else {
            Harm::PinUseless
        };
        return Some((resolver_down(pin, has_no_successor), harm));
    }
    if facts.path != Path::Resolved
        && answers(pin)
        && let Some(evidence) = wrong_answers(pin, &facts.upstreams)
    {
        let evidence = format!(
            "ordinary names no longer resolve once programs ask {}: {evidence}",
            pin.server
        );
        let finding = Finding::new(Code::PinCannotForward, evidence, MAKE_IT_FORWARD);
        return Some((finding, Harm::NamesLost));
    }
    let witness = witness?;
    let mut before_the_witness = facts.upstreams.iter().take_while(|probe| !answers(probe));
    let harm = match pin.fresh {
        ref answer if answer.is_final() => return None,
        // It may be waiting for the dead one, as programs would without us.
        Answer::Silent if before_the_witness.any(Probe::is_down) => Harm::Slight,
        _ if are_names_lost => Harm::NamesLost,
        // Programs go on to the next server at once, so a resolver may serve only its own names.
        Answer::Refused => return None,
        _ if facts.path == Path::Resolved => Harm::Slight,
        _ => Harm::PinUseless,
    };
    let evidence = format!(
        "the local resolver {} cannot forward: it has no answer about a made-up name ({}), though the upstream {} has",
        pin.server, pin.fresh, witness.server
    );
    let finding = Finding::new(Code::PinCannotForward, evidence, MAKE_IT_FORWARD);
    Some((finding, harm))
}

/// A server that we may not ask is taken to work.
fn has_no_fallback(facts: &Facts) -> bool {
    let fails = |server: &Server| {
        let mut probes = facts.upstreams.iter();
        probes.any(|probe| probe.server == *server && !probe.fresh.is_final())
    };
    facts.path != Path::Resolved && facts.fallbacks.iter().all(fails)
}

fn resolver_down(pin: &Probe, has_no_successor: bool) -> Finding {
    let server = &pin.server;
    let mut evidence = match &pin.greeting {
        Answer::Closed => format!("nothing listens on {server} port 53"),
        Answer::Silent => format!("{server} does not answer on port 53"),
        other => format!("{server} cannot be reached ({other})"),
    };
    if has_no_successor {
        evidence += ", and the file has no other server, so every lookup fails";
    }
    Finding::new(Code::ResolverDown, evidence, "start the local resolver")
}

/// The evidence that the pin answers by itself for names that are not its own. Programs believe it.
fn wrong_answers(pin: &Probe, upstreams: &[Probe]) -> Option<String> {
    // A pin that agrees on one of the names only has the other as a zone of its own.
    let agrees = |ours: &Answer, theirs: &Answer| ours.is_found() && theirs.is_found();
    for upstream in upstreams {
        let pairs = || pin.well_known.iter().zip(&upstream.well_known);
        let mut named = pairs().zip(WELL_KNOWN);
        let denied = named.find(|((ours, theirs), _)| is_denial(ours) && theirs.is_found());
        if let Some(((ours, _), name)) = denied
            && !pairs().any(|(ours, theirs)| agrees(ours, theirs))
        {
            let server = &upstream.server;
            return Some(format!("it says {ours} for {name}, which {server} knows"));
        }
    }
    let server = &upstreams
        .iter()
        .find(|upstream| upstream.resolves())?
        .server;
    if pin.denies_unasked {
        return Some(format!(
            "it denies each name that it does not have, without asking {server}"
        ));
    }
    let has_one_answer = pin.well_known.iter().all(|answer| *answer == pin.fresh);
    let is_denied_upstream = upstreams.iter().any(|upstream| is_denial(&upstream.fresh))
        && !upstreams.iter().any(|upstream| upstream.fresh.is_found());
    (pin.fresh.is_found() && has_one_answer && is_denied_upstream).then(|| {
        format!(
            "it says {} for every name, even for one that {server} denies",
            pin.fresh
        )
    })
}

fn is_denial(answer: &Answer) -> bool {
    matches!(answer, Answer::NoSuchName | Answer::NoAddress)
}

fn about_upstreams(facts: &Facts, demand: Demand) -> Vec<(Option<Server>, Finding)> {
    if demand == Demand::Working && has_no_way_out(facts) {
        return vec![(None, upstreams_down(&facts.upstreams))];
    }
    let failing = facts.upstreams.iter().filter(|probe| !probe.resolves());
    let finding = |Probe { server, fresh, .. }: &Probe| {
        let finding = Finding::new(
            Code::ServerFailing,
            format!("the upstream {server} gives no answer ({fresh})"),
            "mend that server or the way to it, or take it out of DHCP or the profile",
        );
        (Some(server.clone()), finding)
    };
    failing.map(finding).collect()
}

fn has_no_way_out(facts: &Facts) -> bool {
    let upstreams = || facts.upstreams.iter();
    if facts.has_hidden_upstreams || upstreams().any(Probe::resolves) {
        return false;
    }
    // It may recurse, or have servers of its own. A cache could not deny the made-up name.
    let needs_no_upstream = |pin: &Probe| is_denial(&pin.fresh) && pin.knows_the_internet();
    if facts.pins.iter().any(needs_no_upstream) {
        return false;
    }
    if facts.upstreams.is_empty() {
        // Nothing shows what a pin that is down would do.
        let has_an_answer = |pin: &Probe| pin.fresh.is_final() && !pin.denies_unasked;
        return !facts.pins.iter().any(has_an_answer) && !facts.pins.iter().all(Probe::is_down);
    }
    // One that is alive may serve only names that we cannot guess. The required ones then decide.
    upstreams().all(Probe::is_down) || !facts.has_required_names
}

fn upstreams_down(upstreams: &[Probe]) -> Finding {
    if upstreams.is_empty() {
        return Finding::new(
            Code::UpstreamsDown,
            "there is no upstream server, and the local resolver has only its own names",
            "bring the network up, and check that its DHCP or profile gives DNS servers",
        );
    }
    let describe = |probe: &Probe| format!("{} ({})", probe.server, probe.fresh);
    let each: Vec<_> = upstreams.iter().map(describe).collect();
    let mut cure = "mend one of those servers, or the way to it".to_owned();
    if !upstreams.iter().all(Probe::is_down) {
        cure += "; if it serves only a private network, put a name that it knows in `must_resolve`";
    }
    let evidence = format!("no upstream gives an answer: {}", each.join(", "));
    Finding::new(Code::UpstreamsDown, evidence, cure)
}

fn about_name(NameLookup { name, answer, time }: &NameLookup) -> Option<Finding> {
    let evidence = match answer {
        Answer::Addresses(_) => return None,
        Answer::Silent => format!(
            "programs get no answer for {name} within {} ms",
            time.as_millis()
        ),
        _ => format!("programs get no address for {name}"),
    };
    let cure = format!("run `resolvkeep doctor {name}` for the cause");
    Some(Finding::new(Code::NameUnresolved, evidence, cure))
}

#[cfg(test)]
mod tests {
    use std::{net::IpAddr, time::Duration};

    use super::{Answer::*, Path::*, *};

    fn address(last: u8) -> Answer {
        Addresses(vec![[203, 0, 113, last].into()])
    }

    fn server(fresh: Answer, well_known: Answer, greeting: Answer) -> Probe {
        Probe {
            server: IpAddr::from([192, 0, 2, 1]).into(),
            fresh,
            time: Duration::ZERO,
            well_known: vec![well_known; 2],
            domains: Vec::new(),
            greeting,
            denies_unasked: false,
        }
    }

    fn always(answer: Answer) -> Probe {
        server(answer.clone(), answer.clone(), answer)
    }

    fn sound() -> Probe {
        server(NoSuchName, address(1), NoSuchName)
    }

    fn servfail() -> Probe {
        always(Failed("SERVFAIL".into()))
    }

    fn cache_only() -> Probe {
        server(Silent, address(1), NoSuchName)
    }

    fn unasked() -> Probe {
        Probe {
            denies_unasked: true,
            ..always(NoSuchName)
        }
    }

    fn host(path: Path, pins: &[Probe], upstreams: &[Probe]) -> Facts {
        let mut upstreams = upstreams.to_vec();
        for (upstream, last) in upstreams.iter_mut().zip(11..) {
            upstream.server = IpAddr::from([192, 0, 2, last]).into();
        }
        let room = if path == PinsFirst { 3 - pins.len() } else { 0 };
        let in_the_file = upstreams.iter().take(room);
        Facts {
            pins: pins.into(),
            fallbacks: in_the_file.map(|probe| probe.server.clone()).collect(),
            upstreams,
            has_hidden_upstreams: false,
            path,
            has_required_names: false,
            names: Vec::new(),
        }
    }

    /// The codes, with a `!` after each failure.
    fn verdict(facts: &Facts, demand: Demand) -> String {
        let show = |finding: Finding| {
            let mark = if finding.is_failure() { "!" } else { "" };
            format!("{}{mark}", finding.code.name())
        };
        let codes: Vec<_> = findings(facts, demand).into_iter().map(show).collect();
        codes.join(" ")
    }

    #[track_caller]
    fn check(facts: &Facts, working: &str, at_install: &str) {
        assert_eq!(verdict(facts, Demand::Working), working, "{facts:?}");
        assert_eq!(verdict(facts, Demand::NoNameLost), at_install, "{facts:?}");
    }

    #[test]
    fn each_kind_of_pin_before_a_sound_upstream() {
        const DOWN: [&str; 2] = ["resolver-down", "resolver-down!"];
        const CANNOT: [&str; 2] = ["pin-cannot-forward", "pin-cannot-forward!"];
        let has_a_zone = Probe {
            well_known: vec![NoSuchName, address(1)],
            ..sound()
        };
        let has_only_a_zone = Probe {
            well_known: vec![NoSuchName, Refused],
            ..always(Refused)
        };
        let no_route = always(Unreachable("no route".into()));
        for (path, pins, working, at_install) in [
            (PinsFirst, vec![sound()], "", ""),
            (PinsAlone, vec![has_a_zone], "", ""),
            (PinsFirst, vec![has_only_a_zone], "", ""),
            (PinsFirst, vec![always(Closed)], DOWN[1], DOWN[0]),
            (PinsFirst, vec![always(Silent)], DOWN[1], DOWN[0]),
            (Resolved, vec![no_route], DOWN[1], DOWN[0]),
            (PinsAlone, vec![always(Closed)], DOWN[1], DOWN[1]),
            (PinsAlone, vec![always(Closed), sound()], DOWN[1], DOWN[0]),
            (PinsFirst, vec![sound(), always(Closed)], DOWN[0], DOWN[0]),
            (PinsFirst, vec![always(Refused)], "", ""),
            (PinsAlone, vec![always(Refused), sound()], "", ""),
            (PinsAlone, vec![always(Refused)], CANNOT[1], CANNOT[1]),
            (PinsFirst, vec![servfail()], CANNOT[1], CANNOT[0]),
            (Resolved, vec![servfail()], CANNOT[0], CANNOT[0]),
            (PinsFirst, vec![cache_only()], CANNOT[1], CANNOT[0]),
            (PinsFirst, vec![always(NoSuchName)], CANNOT[1], CANNOT[1]),
            (PinsFirst, vec![always(NoAddress)], CANNOT[1], CANNOT[1]),
            (PinsFirst, vec![always(address(9))], CANNOT[1], CANNOT[1]),
            (PinsFirst, vec![sound(), unasked()], CANNOT[0], CANNOT[0]),
            (Resolved, vec![always(NoSuchName)], "", ""),
        ] {
            check(&host(path, &pins, &[sound()]), working, at_install);
        }
    }

    #[test]
    fn each_kind_of_network() {
        const DOWN: &str = "upstreams-down!";
        const FAILING: &str = "server-failing";
        const CANNOT: &str = "pin-cannot-forward!";
        let private = Probe {
            domains: vec![NoAddress],
            ..always(Refused)
        };
        let slow = "server-failing pin-cannot-forward";
        for (pin, upstreams, working, at_install) in [
            (sound(), vec![sound(), always(Silent)], FAILING, FAILING),
            (cache_only(), vec![always(Silent), sound()], slow, slow),
            (cache_only(), vec![always(Silent)], DOWN, FAILING),
            (always(Refused), vec![always(Closed)], DOWN, FAILING),
            (servfail(), vec![servfail()], DOWN, FAILING),
            (unasked(), vec![always(Silent)], DOWN, FAILING),
            (always(Refused), vec![], DOWN, ""),
            (unasked(), vec![], DOWN, ""),
            // The pin has servers of its own.
            (sound(), vec![always(Silent)], FAILING, FAILING),
            (sound(), vec![], "", ""),
            // There is no Internet.
            (always(Refused), vec![private.clone()], "", ""),
            (always(NoSuchName), vec![always(NoSuchName)], "", ""),
            (unasked(), vec![always(NoSuchName)], CANNOT, CANNOT),
            (unasked(), vec![private], CANNOT, CANNOT),
        ] {
            check(&host(PinsFirst, &[pin], &upstreams), working, at_install);
        }
    }

    #[test]
    fn a_dead_upstream_excuses_a_silent_pin_only_if_it_is_asked_first() {
        const SLOW: &str = "server-failing pin-cannot-forward";
        const LOST: &str = "server-failing pin-cannot-forward!";
        for (path, upstreams, working, at_install) in [
            (PinsAlone, [always(Silent), sound()], SLOW, SLOW),
            (PinsAlone, [sound(), always(Silent)], LOST, LOST),
            (PinsFirst, [sound(), always(Silent)], LOST, SLOW),
        ] {
            check(
                &host(path, &[cache_only()], &upstreams),
                working,
                at_install,
            );
        }
    }

    #[test]
    fn only_a_server_that_programs_ask_makes_up_for_the_pin() {
        let dead = || always(Silent);
        for (pin, upstreams, about_the_pin) in [
            (always(Refused), [dead(), sound(), dead()], ""),
            (
                always(Refused),
                [dead(), dead(), sound()],
                " pin-cannot-forward!",
            ),
            (always(Closed), [dead(), dead(), sound()], " resolver-down!"),
            (sound(), [dead(), dead(), sound()], ""),
        ] {
            let expected = format!("server-failing server-failing{about_the_pin}");
            check(&host(PinsFirst, &[pin], &upstreams), &expected, &expected);
        }
    }

    #[test]
    fn required_names_decide_where_an_upstream_is_alive_and_knows_nothing_that_we_ask() {
        let with = |upstream, answer| {
            let mut facts = host(PinsFirst, &[always(Refused)], &[upstream]);
            facts.has_required_names = true;
            facts.names = vec![NameLookup {
                name: "a.test".into(),
                answer,
                time: Duration::ZERO,
            }];
            verdict(&facts, Demand::Working)
        };
        assert_eq!(with(always(Refused), address(1)), "server-failing");
        assert_eq!(with(always(Silent), address(1)), "upstreams-down!");
        assert_eq!(with(sound(), Silent), "name-unresolved!");
    }
}
