//! What servers say about a name, and what a resolver makes of that.

use std::{fmt, net::IpAddr};

use crate::{
    finding::{Code, Finding},
    settings::parse_domain,
    text::{self, Server},
};

/// How many search domains we try. Since 2.26 glibc tries them all, and Kubernetes allows 32.
pub const MOST_SEARCHED: usize = 256;

/// What came of asking about a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The name's addresses. There is at least one.
    Addresses(Vec<IpAddr>),
    /// The name exists, but has no address.
    NoAddress,
    /// NXDOMAIN.
    NoSuchName,
    /// The server declined to answer.
    Refused,
    /// Any other error, with its description.
    Failed(String),
    /// Nothing listens on the port.
    Closed,
    /// No reply came in time.
    Silent,
}

impl Answer {
    /// The answer of a reply with no error, which may have no address.
    pub fn with_addresses(addresses: Vec<IpAddr>) -> Self {
        if addresses.is_empty() {
            Self::NoAddress
        } else {
            Self::Addresses(addresses)
        }
    }

    /// Joins the answers for A and for AAAA.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Addresses(one), Self::Addresses(two)) => Self::Addresses([one, two].concat()),
            (_, found @ Self::Addresses(_)) | (Self::Silent, found) | (found, _) => found,
        }
    }

    /// Returns true if the name has an address.
    pub fn is_found(&self) -> bool {
        matches!(self, Self::Addresses(_))
    }

    /// Whether a resolver believes it, and asks no other server.
    pub fn is_final(&self) -> bool {
        matches!(
            self,
            Self::Addresses(_) | Self::NoAddress | Self::NoSuchName
        )
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 4;
        formatter.pad(&match self {
            Self::Addresses(all) => {
                let shown: Vec<_> = all.iter().take(MOST_SHOWN).map(IpAddr::to_string).collect();
                let more = if all.len() > MOST_SHOWN {
                    " and more"
                } else {
                    ""
                };
                shown.join(" ") + more
            }
            Self::NoAddress => "no address".into(),
            Self::NoSuchName => "NXDOMAIN".into(),
            Self::Refused => "refused".into(),
            Self::Failed(why) => format!("failed: {why}"),
            Self::Closed => "closed".into(),
            Self::Silent => "silent".into(),
        })
    }
}

/// One server's answer about one name.
#[derive(Clone, Debug)]
pub struct Reply {
    /// Who was asked.
    pub server: Server,
    /// Its turn with glibc, counted from 0. `None` for a server that glibc never asks.
    pub turn: Option<usize>,
    /// What it said.
    pub answer: Answer,
}

/// Why `name` does not resolve, or does so slowly. `system` is what glibc itself returned.
pub fn diagnose(name: &str, replies: &[Reply], system: Option<&Answer>) -> Vec<Finding> {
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
        findings.extend(why_unresolved(name, replies, accepted, system));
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
    let Some(found) = replies.iter().find(|reply| reply.answer.is_found()) else {
        let evidence = format!("no server has an address for {name}");
        let cure = "check the spelling, and that the server which should know it is running";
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
    let cure = "start the daemon or run `resolvkeep apply`; `nameservers` must name the server \
                that knows it";
    Some(Finding::new(Code::NameShadowed, evidence, cure))
}

/// The names that glibc tries for `name`, in order, with the first [`MOST_SEARCHED`] domains.
pub fn candidates(name: &str, resolv_conf: &[u8]) -> Vec<String> {
    if let Some(absolute) = name.strip_suffix('.') {
        return vec![absolute.to_owned()];
    }
    let under = |domain| parse_domain(&format!("{name}.{}", str::from_utf8(domain).ok()?)).ok();
    let domains = text::glibc_domains(resolv_conf).take(MOST_SEARCHED);
    let mut names: Vec<_> = domains.filter_map(under).collect();
    let options = || text::each_option(resolv_conf);
    let ndots = options().filter_map(ndots).last().unwrap_or(1).min(15);
    if name.matches('.').count() >= ndots {
        names.insert(0, name.to_owned());
    } else if name.contains('.') || !options().any(|option| option == b"no-tld-query") {
        names.push(name.to_owned());
    }
    names
}

/// Whether glibc would try more domains for `name` than [`candidates`] does.
pub fn is_search_cut(name: &str, resolv_conf: &[u8]) -> bool {
    !name.ends_with('.')
        && text::glibc_domains(resolv_conf)
            .nth(MOST_SEARCHED)
            .is_some()
}

fn ndots(option: &[u8]) -> Option<usize> {
    str::from_utf8(option.strip_prefix(b"ndots:")?)
        .ok()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_list_applies_as_in_glibc() {
        let file = b"search old\nsearch a b.\n";
        assert_eq!(candidates("x", file), ["x.a", "x.b", "x"]);
        assert_eq!(candidates("x.y", file), ["x.y", "x.y.a", "x.y.b"]);
        assert_eq!(candidates("x.y.", file), ["x.y"]);
        assert_eq!(
            candidates("x.y", b"domain a\noptions ndots:2\n"),
            ["x.y.a", "x.y"]
        );
    }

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
        diagnose("a.test", &replies, system.as_ref())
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
