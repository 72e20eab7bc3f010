//! `resolvkeep_core::lookup`.

use std::{
    fmt::{Debug, Display},
    net::IpAddr,
};

use resolvkeep_core::{
    finding::Finding,
    lookup::{self, Answer, Reply},
    text::Server,
};

const _: fn(&str, &[Reply], Option<&Answer>) -> Vec<Finding> = lookup::diagnose;
const _: fn(&str, &[u8]) -> Vec<String> = lookup::candidates;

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
