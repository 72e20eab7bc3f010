//! Search domains that answer for names which are not theirs.

use std::time::Instant;

use futures_util::future::join_all;
use resolvkeep_core::{
    finding::{Code, Finding},
    remedy::Remedy,
};

use super::{
    answers::Lookup,
    dns::made_up_name,
    lookup::{self, Answer, SearchList, Tried, Wildcard},
    servers::Servers,
};

/// A pod has no more.
const MOST_DOMAINS: usize = 32;

pub async fn wildcards(servers: &Servers, list: &SearchList, deadline: Instant) -> Vec<Wildcard> {
    let probe = async |domain: String| Wildcard {
        answer: servers.ask_in_turn(&made_up_name(&domain), deadline).await,
        domain,
    };
    let mut wildcards = join_all(list.domains().take(MOST_DOMAINS).map(probe)).await;
    wildcards.retain(|wildcard| wildcard.answer.is_found());
    wildcards
}

/// Asks about every candidate, and not only until one is found.
pub async fn try_each(
    servers: &Servers,
    list: &SearchList,
    name: &str,
    deadline: Instant,
) -> Vec<Tried> {
    let mut candidates = list.candidates(name);
    let mut domains = 0;
    candidates.retain(|candidate| {
        domains += usize::from(candidate.domain.is_some());
        candidate.domain.is_none() || domains <= MOST_DOMAINS
    });
    if domains == 0 {
        return Vec::new();
    }
    let ask = async |candidate: lookup::Candidate| Tried {
        answer: servers.ask_in_turn(&candidate.name, deadline).await,
        candidate,
    };
    join_all(candidates.into_iter().map(ask)).await
}

pub fn about_wildcard(Wildcard { domain, answer }: &Wildcard) -> Finding {
    let evidence = format!(
        "the search domain {domain} has a wildcard record, so a container with ndots:5 gets {answer} \
         for nearly every name"
    );
    Finding::new(Code::SearchHarmful, evidence, cure(domain))
}

/// A failure if programs on this host get a search domain's answer, and a warning if only pods do.
pub fn about_name(lookup: &Lookup, list: &SearchList, wildcards: &[Wildcard]) -> Option<Finding> {
    let name = &lookup.name;
    let hijack = |list: &SearchList| lookup::hijack(name, &in_order(lookup, list), wildcards);
    // systemd-resolved and /etc/hosts go by rules of their own.
    let reaches_programs = |winner: &&Tried| {
        let system = lookup.system.as_ref();
        system.is_none_or(|(answer, _)| answer.overlaps(&winner.answer) || !answer.is_final())
    };
    let (code, winner, who) = match hijack(list).filter(reaches_programs) {
        Some(winner) => (Code::NameHijacked, winner, "programs get"),
        None => (
            Code::SearchHarmful,
            hijack(&list.in_a_pod())?,
            "a container with ndots:5 gets",
        ),
    };
    let Tried { candidate, answer } = winner;
    let domain = candidate.domain.as_deref()?;
    let is_reported = wildcards.iter().any(|wildcard| wildcard.domain == domain);
    if code == Code::SearchHarmful && is_reported {
        return None;
    }
    let evidence = format!(
        "{who} {answer} for {name}, since the search domain {domain} answers for {} first",
        candidate.name
    );
    Some(Finding::new(code, evidence, cure(domain)))
}

/// A search domain that a pod tries before the name is found, and that does not just deny it.
pub fn blocker(lookup: &Lookup, list: &SearchList) -> Option<Finding> {
    let tried = in_order(lookup, &list.in_a_pod());
    let winner = tried.iter().position(|tried| tried.answer.is_found())?;
    let Tried { candidate, answer } = tried[..winner]
        .iter()
        .find(|tried| tried.candidate.domain.is_some() && tried.answer != Answer::NoSuchName)?;
    let domain = candidate.domain.as_deref()?;
    Some(Finding::new(
        Code::SearchHarmful,
        format!(
            "a container with ndots:5 first asks for {} and gets \"{answer}\" in place of NXDOMAIN, so musl fails, and glibc may wait or give up",
            candidate.name
        ),
        cure(domain),
    ))
}

/// What a reader with this list would try, as far as we have.
fn in_order<'a>(lookup: &'a Lookup, list: &SearchList) -> Vec<&'a Tried> {
    let outcome = |candidate| {
        lookup
            .tried
            .iter()
            .find(|tried| tried.candidate == candidate)
    };
    let candidates = list.candidates(&lookup.name).into_iter();
    candidates.filter_map(outcome).collect()
}

fn cure(domain: &str) -> Remedy {
    Remedy::StopSearching {
        domain: domain.into(),
    }
}
