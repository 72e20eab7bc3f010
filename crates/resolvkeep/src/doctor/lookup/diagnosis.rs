//! Why a name does not resolve, going by each server's answer.

use std::net::IpAddr;

use resolvkeep_core::finding::{Code, Cure, Finding};

use super::{Answer, Reply};

const START_THE_RESOLVER: &str = "start the local resolver, since nothing listens on its address";

/// Why `name` does not resolve, or does so slowly. `system` is what glibc itself returned.
/// The cure suits the part that each server plays, which `pins` tell.
pub fn diagnose(
    name: &str,
    replies: &[Reply],
    system: Option<&Answer>,
    pins: &[IpAddr],
) -> Vec<Finding> {
    let mut asked: Vec<_> = replies
        .iter()
        .filter(|reply| reply.turn.is_some())
        .collect();
    asked.sort_by_key(|reply| reply.turn);
    let first_final = asked.iter().position(|reply| reply.answer.is_final());
    let skipped = &asked[..first_final.unwrap_or(0)];
    let mut findings = Vec::new();
    if !system.is_some_and(Answer::is_found) {
        let accepted = first_final.map(|index| asked[index]);
        findings.extend(why_unresolved(name, replies, accepted, system, pins));
    }
    for Reply { server, answer, .. } in skipped {
        if *answer == Answer::Silent {
            let evidence =
                format!("{server} is silent about {name}, so each lookup waits for a time-out");
            let cure = "mend that server, or the firewall before it";
            findings.push(Finding::new(Code::ServerSilent, evidence, cure));
        }
    }
    findings
}

/// `accepted` is the reply at which glibc stops asking.
fn why_unresolved(
    name: &str,
    replies: &[Reply],
    accepted: Option<&Reply>,
    system: Option<&Answer>,
    pins: &[IpAddr],
) -> Option<Finding> {
    if let Some(Reply { server, answer, .. }) = accepted
        && answer.is_found()
    {
        // A silent server keeps glibc waiting past our deadline. That is no failure of glibc's.
        if !system.is_some_and(Answer::is_final) {
            return None;
        }
        let evidence = format!("{server} answers for {name}, but the system's resolver does not");
        let cure = "mend the other findings, then look at /etc/nsswitch.conf and at any cache \
                    such as nscd";
        return Some(Finding::new(Code::SystemLookupFailed, evidence, cure));
    }
    let is_pins = |reply: &&Reply| reply.server.is_one_of(pins);
    let pin_is_closed = replies
        .iter()
        .filter(is_pins)
        .any(|reply| reply.answer == Answer::Closed);
    let knowers = || replies.iter().filter(|reply| reply.answer.is_found());
    let Some(found) = knowers().find(is_pins).or(knowers().next()) else {
        let evidence = format!("no server has an address for {name}");
        let cure = if pin_is_closed {
            START_THE_RESOLVER
        } else {
            "check the spelling, and that the server which should know it is running"
        };
        return Some(Finding::new(Code::NameUnresolved, evidence, cure));
    };
    let obstacle = match accepted {
        Some(Reply { server, answer, .. }) if *answer == Answer::NoAddress => {
            format!("{server} is asked first and says that it has no address")
        }
        Some(Reply { server, .. }) => {
            format!("{server} is asked first and says that it does not exist")
        }
        None => "is never asked".into(),
    };
    let evidence = format!("{} knows {name}, but {obstacle}", found.server);
    let knower = &found.server;
    let cure = match accepted {
        _ if is_pins(&found) || pins.is_empty() => Cure::Repair,
        _ if pin_is_closed => START_THE_RESOLVER.into(),
        Some(denier) if is_pins(&denier) => format!(
            "have the local resolver forward this name to {knower}, or give it the record; then clear its cache"
        ).into(),
        _ => format!(
            "have the local resolver forward this name to {knower}, or set `nameservers = [\"{knower}\"]`"
        ).into(),
    };
    Some(Finding::new(Code::NameShadowed, evidence, cure))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found() -> Answer {
        Answer::Addresses(vec![[192, 0, 2, 99].into()])
    }

    /// The answers are those of 192.0.2.1 and up. glibc asks the first three.
    fn diagnosis(answers: &[Answer], system: Option<Answer>) -> Vec<Finding> {
        let reply = |(index, answer): (usize, &Answer)| Reply {
            server: IpAddr::from([192, 0, 2, index as u8 + 1]).into(),
            turn: (index < 3).then_some(index),
            answer: answer.clone(),
        };
        // Reversed, since only `turn` may decide the order.
        let replies: Vec<_> = answers.iter().enumerate().map(reply).rev().collect();
        diagnose("a.test", &replies, system.as_ref(), &[])
    }

    #[test]
    fn the_first_final_answer_decides() {
        use Answer::*;
        use Code::*;
        for (answers, system, expected) in [
            (vec![found(), NoSuchName], None, vec![]),
            (vec![Closed, Refused, found()], None, vec![]),
            (vec![found(), Silent], Some(found()), vec![]),
            (vec![NoSuchName], Some(found()), vec![]),
            (vec![Silent, found()], Some(Silent), vec![ServerSilent]),
            (vec![found()], Some(NoSuchName), vec![SystemLookupFailed]),
            (vec![NoSuchName, found()], None, vec![NameShadowed]),
            (vec![Silent, Silent], None, vec![NameUnresolved]),
            (
                vec![Silent, NoSuchName],
                None,
                vec![NameUnresolved, ServerSilent],
            ),
            (vec![], None, vec![NameUnresolved]),
        ] {
            let findings = diagnosis(&answers, system);
            let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
            assert_eq!(codes, expected, "{answers:?}");
        }
    }

    #[test]
    fn a_shadowed_name_comes_with_both_servers() {
        use Answer::*;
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
            assert_eq!(diagnosis(&answers, None)[0].message, expected);
        }
    }
}
