//! The program's rights, and the name service: all that comes before the file is read.

use resolvkeep_core::finding::Code;

use super::Case;
use crate::doctor::facts::{Found, Subject};

const OF_RESOLVED: [Code; 3] = [
    Code::ResolvedBypassesPin,
    Code::ResolvedNotConfigured,
    Code::ResolvedValidates,
];

pub fn broken(case: &Case) -> Option<Found> {
    let Case { facts, lookup, .. } = case;
    let is_wrong_address = case.symptom == Code::WrongAddress;
    if let Some(entry) = lookup.hosts_entry.clone().filter(|_| is_wrong_address) {
        return Some(Subject::NameService.has(entry));
    }
    if let Some(found) = facts.first_of(&[Code::NsswitchNoDns]) {
        return Some(found);
    }
    if case.is_lost_on_the_way() {
        let of_the_name = lookup.obstacles_in_resolved.first().cloned();
        let of_the_name = of_the_name.map(|finding| Subject::NameService.has(finding));
        return facts.first_of(&OF_RESOLVED).or(of_the_name);
    }
    None
}

/// What we cannot prove to be the cause, and so blame only once every other link holds.
pub fn suspect(case: &Case) -> Option<Found> {
    let facts = case.facts;
    let ahead = facts.first_of(&[Code::NsswitchAhead]);
    let unreadable = facts.first_of(&[Code::RootOnlyFile]);
    ahead
        .filter(|_| case.is_lost_on_the_way())
        .or(unreadable.filter(|_| !facts.is_root))
}
