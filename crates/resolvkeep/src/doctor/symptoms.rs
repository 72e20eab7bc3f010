//! What the answers about one name amount to, before anyone asks why.
//!
//! The cure of each is for when no link of the chain is found to be broken.

use std::net::IpAddr;

use resolvkeep_core::{
    finding::{Code, Cure, Finding},
    remedy::Remedy,
    text::Server,
};

use super::{
    answers::{Lookup, Row, SLOW},
    lookup::{Answer, Reply},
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
pub struct Setting {
    pub pins: Vec<IpAddr>,
    /// The file's servers that are no pins, and yet are this host.
    pub other_local_servers: Vec<Server>,
    /// Programs ask systemd-resolved, whatever the file says.
    pub asks_resolved: bool,
    pub refusal: Refusal,
}

pub fn of_name(lookup: &Lookup, setting: &Setting) -> Vec<Finding> {
    let failure = failure_in_resolved(lookup, setting)
        .or_else(|| no_address(lookup))
        .or_else(|| wrong_address(lookup, setting));
    let delay = delay(lookup).filter(|_| failure.is_none());
    let half = half_answered(lookup).filter(|_| !setting.asks_resolved);
    [failure, delay, half].into_iter().flatten().collect()
}

/// For a name that programs do not get: a server that they ask does give its address.
pub fn is_lost_on_this_host(lookup: &Lookup, setting: &Setting) -> bool {
    let is_given = lookup
        .accepted()
        .is_some_and(|row| row.reply.answer.is_found());
    is_given || failure_in_resolved(lookup, setting).is_some()
}

/// The order in the file explains nothing here.
fn failure_in_resolved(lookup: &Lookup, setting: &Setting) -> Option<Finding> {
    let (system, _) = lookup.system.as_ref()?;
    let Row { reply, part, .. } = lookup.authority()?;
    if !setting.asks_resolved || system.is_found() || (*part != Part::Pin && lookup.is_for_the_pin)
    {
        return None;
    }
    let name = lookup.name.clone();
    let evidence = format!(
        "{} answers for {name}, but programs ask systemd-resolved, and get no address",
        reply.server
    );
    let remedy = if *part == Part::Pin && !lookup.is_for_the_pin {
        Remedy::RouteToThePin { name }
    } else {
        Remedy::FlushResolved { name }
    };
    Some(Finding::new(Code::NameUnresolved, evidence, remedy))
}

fn no_address(lookup: &Lookup) -> Option<Finding> {
    let (name, accepted) = (&lookup.name, lookup.accepted().map(|row| &row.reply));
    let system = lookup.system.as_ref().map(|(answer, _)| answer);
    if system.is_some_and(Answer::is_found) {
        return None;
    }
    if let Some(Reply { server, .. }) = accepted.filter(|reply| reply.answer.is_found()) {
        // A silent server keeps glibc waiting past our deadline. That is no failure of glibc's.
        let evidence = format!("{server} answers for {name}, but the system's resolver does not");
        return system
            .is_some_and(Answer::is_final)
            .then(|| Finding::new(Code::NameUnresolved, evidence, Remedy::ClearSystemCache {}));
    }
    let Some(knower) = lookup.authority() else {
        let evidence = format!("no server in use has an address for {name}");
        return Some(Finding::new(
            Code::NameUnresolved,
            evidence,
            Remedy::AddRecord {},
        ));
    };
    let obstacle = match accepted {
        Some(Reply {
            server,
            answer: Answer::NoAddress,
            ..
        }) => {
            format!("{server} is asked first and says that it has no address")
        }
        Some(Reply { server, .. }) => {
            format!("{server} is asked first and says that it does not exist")
        }
        None => "is never asked".into(),
    };
    let server = knower.reply.server.to_string();
    let evidence = format!("{server} knows {name}, but {obstacle}");
    let cure = match knower.part {
        Part::Pin => Cure::Repair,
        _ => Remedy::ForwardTheName { server }.into(),
    };
    Some(Finding::new(Code::NameUnresolved, evidence, cure))
}

fn wrong_address(lookup: &Lookup, setting: &Setting) -> Option<Finding> {
    let (system, _) = lookup.system.as_ref().filter(|_| lookup.is_confirmed)?;
    let authority = lookup.authority()?;
    let is_the_pins = authority.part == Part::Pin && lookup.is_for_the_pin;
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
    let remedy = match setting.asks_resolved {
        true => Remedy::FlushResolved { name: name.clone() },
        false => Remedy::ClearSystemCache {},
    };
    Some(Finding::new(Code::WrongAddress, evidence, remedy))
}

/// The system's lookup was slow, or had not ended when our time did.
fn delay(lookup: &Lookup) -> Option<Finding> {
    if lookup.accepted().is_none() || lookup.rows.iter().any(|row| delays_others(lookup, row)) {
        return None;
    }
    let name = &lookup.name;
    let (code, evidence) = match (lookup.slow_server(), &lookup.system) {
        (_, Some((_, time))) if *time < SLOW => return None,
        (Some(row), _) => return Some(slow(lookup, row)),
        (None, Some((Answer::Silent, _))) => (
            Code::NameUnresolved,
            format!(
                "the servers answer at once for {name}, but the system's resolver has not answered in time"
            ),
        ),
        (None, Some((_, time))) if lookup.is_confirmed => (
            Code::LookupSlow,
            format!(
                "the system's resolver takes {:.1} s over {name}, although the servers answer at once",
                time.as_secs_f64()
            ),
        ),
        (None, _) => return None,
    };
    Some(Finding::new(code, evidence, Remedy::ClearSystemCache {}))
}

pub fn slow(lookup: &Lookup, row: &Row) -> Finding {
    let server = row.reply.server.to_string();
    let evidence = format!(
        "{server} takes {:.1} s or more over {}, and each lookup waits for it",
        row.time.as_secs_f64(),
        lookup.name
    );
    Finding::new(Code::LookupSlow, evidence, Remedy::AnswerAtOnce { server })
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
    let server = reply.server.to_string();
    Some(Finding::new(
        Code::HalfAnswered,
        format!(
            "{server} has {} for {asked}, but for the other address family it says {other_half}, on which musl fails",
            reply.answer
        ),
        Remedy::AnswerBothFamilies { server },
    ))
}

/// Whatever the table shows as failed, silent or closed.
pub fn of_server(lookup: &Lookup, row: &Row, setting: &Setting) -> Option<Finding> {
    let is_harmless_refusal = row.reply.answer == Answer::Refused
        && (row.part != Part::Pin
            || setting.refusal == Refusal::LeadsToAnotherServer
            || lookup.accepted().is_some());
    (!row.reply.answer.is_final() && !is_harmless_refusal).then(|| failing_server(lookup, row))
}

pub fn failing_server(lookup: &Lookup, row: &Row) -> Finding {
    let (name, answer) = (lookup.shown_name(), &row.reply.answer);
    let server = row.reply.server.to_string();
    let evidence = if delays_others(lookup, row) {
        format!("{server} is silent about {name}, so each lookup waits for a time-out")
    } else {
        format!("{server} has no answer about {name} ({answer})")
    };
    Finding::new(Code::ServerFailing, evidence, Remedy::MendServer { server })
}

/// It is silent, and keeps a later server's answer waiting.
pub fn delays_others(lookup: &Lookup, row: &Row) -> bool {
    let later_turn = lookup.accepted().and_then(|accepted| accepted.reply.turn);
    row.reply.answer == Answer::Silent && row.reply.turn.is_some_and(|turn| Some(turn) < later_turn)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Answer::*, *};

    fn found() -> Answer {
        Addresses(vec![[192, 0, 2, 99].into()])
    }

    /// The answers are those of 192.0.2.1 and up. glibc asks the first three.
    fn failure(answers: &[Answer], system: Option<Answer>) -> Option<Finding> {
        let row = |(index, answer): (usize, &Answer)| {
            let reply = Reply {
                server: IpAddr::from([192, 0, 2, index as u8 + 1]).into(),
                turn: (index < 3).then_some(index),
                answer: answer.clone(),
            };
            Row::new(reply, Part::Upstream, "a.test")
        };
        no_address(&Lookup {
            name: "a.test".into(),
            // Reversed, since only `turn` may decide the order.
            rows: answers.iter().enumerate().map(row).rev().collect(),
            system: system.map(|answer| (answer, Duration::ZERO)),
            ..Lookup::default()
        })
    }

    #[test]
    fn the_first_final_answer_decides() {
        let (nobody, not_the_system) = ("no server in use", "the system's resolver does not");
        for (answers, system, expected) in [
            (vec![found(), NoSuchName], None, None),
            (vec![Closed, Refused, found()], None, None),
            (vec![found(), Silent], Some(found()), None),
            (vec![NoSuchName], Some(found()), None),
            (vec![Silent, found()], Some(Silent), None),
            (vec![found()], Some(NoSuchName), Some(not_the_system)),
            (vec![NoSuchName, found()], None, Some("is asked first")),
            (vec![Silent, Silent], None, Some(nobody)),
            (vec![Silent, NoSuchName], None, Some(nobody)),
            (vec![], None, Some(nobody)),
        ] {
            match (failure(&answers, system), expected) {
                (Some(finding), Some(words)) => {
                    assert!(finding.message.contains(words), "{finding}")
                }
                (finding, _) => assert_eq!(finding.is_some(), expected.is_some(), "{answers:?}"),
            }
        }
    }

    #[test]
    fn a_shadowed_name_comes_with_both_servers() {
        let asked_first = "192.0.2.2 knows a.test, but 192.0.2.1 is asked first and says that it";
        for (answers, expected) in [
            (
                vec![NoSuchName, found()],
                format!("{asked_first} does not exist"),
            ),
            (
                vec![NoAddress, found()],
                format!("{asked_first} has no address"),
            ),
            (
                vec![Closed, Closed, Closed, found()],
                "192.0.2.4 knows a.test, but is never asked".into(),
            ),
        ] {
            assert_eq!(failure(&answers, None).unwrap().message, expected);
        }
    }
}
