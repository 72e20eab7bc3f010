//! The values of the `options` setting.
//!
//! Readers pass over an option that they do not know, and cut a number down to their limit, without
//! a word. So only what glibc takes as it stands gets through.

use std::ops::RangeInclusive;

use super::Value;
use crate::escape::{excerpt, quote};

pub const WITH_A_NUMBER: [(&str, RangeInclusive<u8>); 3] =
    [("timeout", 1..=30), ("attempts", 1..=5), ("ndots", 0..=15)];
pub const SWITCHES: [&str; 9] = [
    "debug",
    "edns0",
    "no-aaaa",
    "no-check-names",
    "no-tld-query",
    "single-request",
    "single-request-reopen",
    "trust-ad",
    "use-vc",
];

pub fn parse(value: &Value) -> Result<Vec<String>, String> {
    let options = value.list(parse_option)?;
    for (name, _) in WITH_A_NUMBER {
        let mut values = options.iter().filter(|option| option.starts_with(name));
        if let (Some(first), Some(second)) = (values.next(), values.next()) {
            return Err(format!(
                "\"{first}\" and \"{second}\" contradict each other"
            ));
        }
    }
    Ok(options)
}

fn parse_option(word: &str) -> Result<String, String> {
    let refuse = |problem: &str| Err(format!("{} {problem}", quote(word)));
    let (name, number) = word.split_once(':').unwrap_or((word, ""));
    if let Some((_, range)) = WITH_A_NUMBER.iter().find(|(known, _)| *known == name) {
        if let Some(number) = number.parse().ok().filter(|number| range.contains(number)) {
            return Ok(format!("{name}:{number}"));
        }
        if !number.trim().contains(is_separator) {
            let (least, most) = (range.start(), range.end());
            return refuse(&format!(
                "needs a whole number from {least} to {most}, as in \"{name}:1\""
            ));
        }
    }
    match word {
        _ if SWITCHES.contains(&word) => Ok(word.into()),
        "rotate" => refuse("would have resolvers skip the local resolver"),
        "no-reload" => refuse("would keep running programs from seeing any repair"),
        _ if word.contains(is_separator) => {
            refuse("is not one option; write a list, as in [\"timeout:1\", \"attempts:2\"]")
        }
        _ => refuse(&format!(
            "is not an option; did you mean `{}`?",
            nearest(word)
        )),
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || character == ','
}

fn nearest(word: &str) -> String {
    // Edit distance takes quadratic time, so a long word is cut first.
    let start = excerpt(word.as_bytes()).to_lowercase();
    let likeness = |known: &String| strsim::jaro_winkler(&start, known);
    let numbered = WITH_A_NUMBER.map(|(name, _)| format!("{name}:N"));
    let known = numbered.into_iter().chain(SWITCHES.map(String::from));
    known
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default()
}
