//! The diagnosis: from facts to faults. Nothing here asks or reads anything.
//!
//! A lookup passes along a chain: the program, the name service, the file, the pin, its upstreams,
//! and the route to them. A link is broken if it fails what the links behind it would deliver.

mod faults;
mod file;
mod forwarding;
mod name_service;
mod pin;
mod route;
mod upstreams;

use resolvkeep_core::finding::{Code, Cure};

pub use self::faults::Fault;
use self::faults::Faults;
use super::{
    answers::{Lookup, Row},
    facts::{Facts, Found, Subject},
    search,
    servers::Part,
    symptoms,
};

/// A name that programs do not get, or get wrong.
struct Case<'a> {
    facts: &'a Facts,
    lookup: &'a Lookup,
    symptom: Code,
}

impl Case<'_> {
    /// The servers have the address, and it is lost on this host.
    fn is_lost_on_the_way(&self) -> bool {
        self.symptom == Code::WrongAddress
            || symptoms::is_lost_on_this_host(self.lookup, &self.facts.setting)
    }
}

/// Every finding once, under its cause. The fault to mend first comes first.
pub fn diagnose(facts: &Facts) -> Vec<Fault> {
    let mut faults = Faults::new(facts);
    for lookup in &facts.lookups {
        about_name(facts, lookup, &mut faults);
    }
    about_servers(facts, &mut faults);
    for found in &facts.findings {
        faults.add(found.clone(), None);
    }
    faults.in_order()
}

fn first_broken_link(case: &Case) -> Option<Found> {
    let Case { facts, lookup, .. } = case;
    name_service::broken(case)
        .or_else(|| file::broken(case))
        .or_else(|| pin::broken(case))
        .or_else(|| behind_the_pin(facts, lookup).filter(|_| !case.is_lost_on_the_way()))
        .or_else(|| name_service::suspect(case))
}

fn behind_the_pin(facts: &Facts, lookup: &Lookup) -> Option<Found> {
    file::withheld_server(facts, lookup)
        .or_else(|| upstreams::broken(facts, lookup))
        .or_else(|| route::lost_upstream(facts, lookup))
}

/// What lies behind a finding in its turn, whatever name has led to it.
fn cause_of(facts: &Facts, found: &Found) -> Option<Found> {
    match (found.finding.code, &found.finding.cure) {
        (_, Cure::Repair) => facts.first_of(facts.unrepaired.as_slice()),
        (Code::ReadOnly, _) if facts.unrepaired == Some(Code::MountPoint) => {
            facts.first_of(&[Code::MountPoint])
        }
        (Code::NoUpstream, _) => upstreams::why_there_is_none(facts),
        (Code::UpstreamsHeld, _) => {
            let mut held = facts.ordinary.upstreams();
            held.find_map(|row| route::broken(facts, &row.reply))
                .or_else(|| route::offline(facts))
        }
        _ => None,
    }
}

fn about_name(facts: &Facts, lookup: &Lookup, faults: &mut Faults) {
    let of_the_name = |finding| Subject::Name(lookup.name.clone()).has(finding);
    let (list, wildcards) = (&facts.file.search_list, &facts.file.wildcards);
    let mut symptoms = symptoms::of_name(lookup, &facts.setting);
    symptoms.extend(search::about_name(lookup, list, wildcards));
    for symptom in symptoms {
        let case = Case {
            facts,
            lookup,
            symptom: symptom.code,
        };
        match symptom.code {
            Code::NameHijacked | Code::SearchHarmful => {
                let mut known = facts.findings.iter();
                let wildcard = known.find(|known| known.finding.cure == symptom.cure);
                faults.add(of_the_name(symptom), wildcard.cloned());
            }
            _ if symptom.is_failure() => faults.add(of_the_name(symptom), first_broken_link(&case)),
            _ => faults.add(of_the_name(symptom), None),
        }
    }
    for row in &lookup.rows {
        let mut probed = facts.ordinary.rows.iter().map(|probe| &probe.reply.server);
        let is_told = probed.any(|server| *server == row.reply.server && facts.is_dead(server))
            && !symptoms::delays_others(lookup, row);
        if let Some(symptom) = symptoms::of_server(lookup, row, &facts.setting).filter(|_| !is_told)
        {
            faults.add(row.subject().has(symptom), why_it_fails(facts, lookup, row));
        }
    }
    if let Some(blocker) = search::blocker(lookup, list) {
        // With every upstream gone, no search domain can be denied.
        let cause =
            behind_the_pin(facts, &facts.ordinary).filter(|_| facts.ordinary.lacks_a_server());
        faults.add(Subject::SearchList.has(blocker), cause);
    }
    let others = [
        lookup
            .hosts_entry
            .clone()
            .map(|finding| Subject::NameService.has(finding)),
        lookup.race.clone().map(of_the_name),
    ];
    for found in others.into_iter().flatten() {
        faults.add(found, None);
    }
}

fn about_servers(facts: &Facts, faults: &mut Faults) {
    let ordinary = &facts.ordinary;
    for (server, finding) in &facts.health {
        let mut rows = ordinary.rows.iter();
        match rows.find(|row| Some(&row.reply.server) == server.as_ref()) {
            Some(row) => {
                // In our own words, it is one fault with that server's failure about a name.
                let finding = match finding.code {
                    Code::ServerFailing => symptoms::failing_server(ordinary, row),
                    _ => finding.clone(),
                };
                faults.add(
                    row.subject().has(finding),
                    why_it_fails(facts, ordinary, row),
                );
            }
            None => {
                let cause = behind_the_pin(facts, ordinary);
                faults.add(Subject::Upstreams.has(finding.clone()), cause);
            }
        }
    }
    if ordinary.spare.is_none() {
        for row in ordinary.upstreams() {
            if let Some(found) = route::broken(facts, &row.reply) {
                faults.add(found, None);
            }
        }
    }
}

fn why_it_fails(facts: &Facts, lookup: &Lookup, row: &Row) -> Option<Found> {
    match row.part {
        Part::Pin => pin::fault(facts, lookup, row).or_else(|| behind_the_pin(facts, lookup)),
        Part::Upstream | Part::Local => file::withheld_server(facts, &facts.ordinary)
            .or_else(|| route::broken(facts, &row.reply)),
    }
}
