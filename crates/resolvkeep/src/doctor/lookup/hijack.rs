//! A search domain that answers in place of the name that was meant.

use super::{Answer, Candidate};

/// A candidate, and the answer that glibc would take for it.
#[derive(Clone, Debug)]
pub struct Tried {
    /// What was asked for.
    pub candidate: Candidate,
    /// The first final answer, in the servers' order.
    pub answer: Answer,
}

/// A search domain under which a made-up name has an address.
#[derive(Clone, Debug)]
pub struct Wildcard {
    /// The search domain.
    pub domain: String,
    /// What the made-up name got.
    pub answer: Answer,
}

/// The candidate that wins although it is not what `name` means. `tried` is in the reader's order.
pub fn hijack<'a>(name: &str, tried: &[&'a Tried], wildcards: &[Wildcard]) -> Option<&'a Tried> {
    let is_wildcards = |tried: &Tried| {
        wildcards.iter().any(|wildcard| {
            tried.candidate.domain.as_ref() == Some(&wildcard.domain)
                && wildcard.answer.overlaps(&tried.answer)
        })
    };
    let mut found = tried
        .iter()
        .copied()
        .filter(|tried| tried.answer.is_found());
    let winner = found
        .next()
        .filter(|winner| winner.candidate.domain.is_some())?;
    let is_qualified = name.contains('.');
    let as_it_is = found
        .clone()
        .find(|tried| is_qualified && tried.candidate.domain.is_none());
    let is_hijacked = match (as_it_is, is_wildcards(winner)) {
        (Some(meant), _) => !meant.answer.overlaps(&winner.answer),
        (None, false) => false,
        (None, true) => match found.find(|tried| !is_wildcards(tried)) {
            Some(meant) => !meant.answer.overlaps(&winner.answer),
            // A single label under a wildcard may be just what was meant, as under `apps`.
            None => is_qualified,
        },
    };
    is_hijacked.then_some(winner)
}
