//! `resolvkeep_core::lookup`.

use std::{
    fmt::{Debug, Display},
    net::IpAddr,
};

use resolvkeep_core::{
    finding::Finding,
    lookup::{self, Answer, Candidate, Environment, Reply, SearchList, Tried, Wildcard},
    text::Server,
};

const _: fn(&str, &[Reply], Option<&Answer>) -> Vec<Finding> = lookup::diagnose;
const _: fn(&str, &[u8]) -> Vec<String> = lookup::candidates;
const _: fn(&str, &[Reply], Option<&Answer>, &[IpAddr]) -> Vec<Finding> =
    lookup::diagnose_with_pins;
const _: for<'a> fn(&str, &[&'a Tried], &[Wildcard]) -> Option<&'a Tried> = lookup::hijack;
const _: usize = lookup::MOST_SEARCHED;

implements!(Answer: Clone, Debug, Display, Eq, PartialEq);

fn answer_variants(value: Answer) {
    match value {
        Answer::Addresses(inner) => {
            let _: Vec<IpAddr> = inner;
        }
        Answer::NoAddress => {}
        Answer::NoSuchName => {}
        Answer::Refused => {}
        Answer::Failed(inner) => {
            let _: String = inner;
        }
        Answer::Closed => {}
        Answer::Silent => {}
    }
}

const _: fn(Vec<IpAddr>) -> Answer = Answer::with_addresses;
const _: fn(Answer, Answer) -> Answer = Answer::and;
const _: fn(&Answer) -> bool = Answer::is_found;
const _: fn(&Answer) -> bool = Answer::is_final;
const _: fn(&Answer, &Answer) -> bool = Answer::overlaps;
const _: fn(&Answer, &Answer) -> bool = Answer::agrees_with;

implements!(Reply: Clone, Debug);

fn reply_fields(value: Reply) {
    let Reply {
        server,
        turn,
        answer,
    } = value;
    let _: Server = server;
    let _: Option<usize> = turn;
    let _: Answer = answer;
}

implements!(Tried: Clone, Debug);

fn tried_fields(value: Tried) {
    let Tried { candidate, answer } = value;
    let _: Candidate = candidate;
    let _: Answer = answer;
}

implements!(Wildcard: Clone, Debug);

fn wildcard_fields(value: Wildcard) {
    let Wildcard { domain, answer } = value;
    let _: String = domain;
    let _: Answer = answer;
}

implements!(Candidate: Clone, Debug, Eq, PartialEq);

fn candidate_fields(value: Candidate) {
    let Candidate { name, domain } = value;
    let _: String = name;
    let _: Option<String> = domain;
}

implements!(Environment: Clone, Debug, Default);

fn environment_fields(value: Environment) {
    let Environment {
        host_name,
        local_domain,
        options,
        ..
    } = value;
    let _: String = host_name;
    let _: Option<String> = local_domain;
    let _: String = options;
}

implements!(SearchList: Clone, Debug);

const _: fn(&[u8], &Environment) -> SearchList = SearchList::read;
const _: fn(&SearchList) -> SearchList = SearchList::in_a_pod;

fn search_list_domains(value: &SearchList) -> impl Iterator<Item = String> + Send + Sync {
    SearchList::domains(value)
}

const _: fn(&SearchList, &str) -> bool = SearchList::is_cut_for;
const _: fn(&SearchList, &str) -> Vec<Candidate> = SearchList::candidates;
const _: fn(&SearchList, &str) -> Vec<String> = SearchList::names;
