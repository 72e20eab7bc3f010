//! Gathering findings under their causes.

use resolvkeep_core::finding::{Cure, Finding, Severity};

use super::cause_of;
use crate::doctor::facts::{Facts, Found, Subject};

/// One thing to mend.
pub struct Fault {
    pub cause: Found,
    /// What follows from it, the nearest first.
    pub effects: Vec<Found>,
}

pub struct Faults<'a> {
    facts: &'a Facts,
    all: Vec<Fault>,
}

impl Fault {
    pub fn each(&self) -> impl Iterator<Item = &Found> {
        [&self.cause].into_iter().chain(&self.effects)
    }

    /// The cause and then its effects, all with the one cure.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.each().map(|found| Finding {
            cure: self.cause.finding.cure.clone(),
            ..found.finding.clone()
        })
    }
}

impl<'a> Faults<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self {
            facts,
            all: Vec::new(),
        }
    }

    /// Follows `cause`, or else the finding itself, back to where it starts. The cause of a
    /// failure is a failure.
    pub fn add(&mut self, symptom: Found, cause: Option<Found>) {
        let mut chain = vec![symptom];
        let mut next = cause.or_else(|| cause_of(self.facts, &chain[0]));
        while let Some(mut cause) = next {
            next = cause_of(self.facts, &cause);
            if chain.iter().any(|effect| effect.finding.is_failure()) {
                cause.finding = cause.finding.into_failure();
            }
            // A cause with its effect's code only says the same more exactly.
            let is_vaguer = |last: &mut Found| {
                last.finding.code == cause.finding.code && last.subject == cause.subject
            };
            chain.pop_if(is_vaguer);
            chain.push(cause);
        }
        let is_ignored = |finding: &Finding| self.facts.ignored.contains(&finding.code);
        chain.retain(|found| found.finding.is_failure() || !is_ignored(&found.finding));
        let Some(cause) = chain.pop() else {
            return;
        };
        let effects = chain.into_iter().rev();
        match self
            .all
            .iter_mut()
            .find(|fault| is_the_same(&fault.cause, &cause))
        {
            Some(fault) => {
                if cause.finding.is_failure() {
                    fault.cause.finding.severity = Severity::Failure;
                }
                for effect in effects {
                    if !fault.effects.iter().any(|told| is_the_same(told, &effect)) {
                        fault.effects.push(effect);
                    }
                }
            }
            None => self.all.push(Fault {
                cause,
                effects: effects.collect(),
            }),
        }
    }

    /// What keeps a name from resolving comes first, then other failures, then warnings. Among
    /// those, the earlier link comes first.
    pub fn in_order(mut self) -> Vec<Fault> {
        let is_of_a_name = |found: &Found| matches!(found.subject, Subject::Name(_));
        for fault in &mut self.all {
            fault.effects.sort_by_key(is_of_a_name);
        }
        self.all.sort_by_cached_key(|fault| {
            let failures: Vec<_> = fault
                .each()
                .filter(|found| found.finding.is_failure())
                .collect();
            let fails_a_name = failures.iter().any(|found| is_of_a_name(found));
            (
                !fails_a_name,
                failures.is_empty(),
                fault.cause.subject.clone(),
            )
        });
        self.all
    }
}

/// Several names may show one fault, each with its own evidence.
fn is_the_same(one: &Found, other: &Found) -> bool {
    let is_of_the_host = !matches!(one.subject, Subject::Containers | Subject::Name(_));
    let (one, other) = (&one.finding, &other.finding);
    let has_one_remedy = matches!(one.cure, Cure::Remedy(_)) && one.cure == other.cure;
    one.code == other.code && (one.message == other.message || (is_of_the_host && has_one_remedy))
}
