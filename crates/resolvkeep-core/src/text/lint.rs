//! Lines that some reader will skip or misread. They are their writer's, so we only warn.

use std::net::IpAddr;

use super::{
    Server,
    line::{self, Keyword},
    search::{self, Flaw, MOST_FOR_KUBELET, MUSL_LINE_LIMIT},
};
use crate::{
    encoding::after_utf16_bom,
    escape::excerpt,
    finding::{Code, Finding},
};

const MOST_NAMED: usize = 20;

/// What is wrong with a line, and what ends it.
struct Fault {
    why: &'static str,
    cure: &'static str,
}

/// A finding for each of the first 20 faulty lines, and one that counts the rest.
pub fn lint(text: &[u8]) -> Vec<Finding> {
    let mut last_search_for_musl: &[u8] = b"";
    let mut faults = line::split(text).enumerate().filter_map(|(index, line)| {
        let found = match (fault(line), line::keyword(line)) {
            (Some(fault), _) => Some((Code::LineSkipped, fault)),
            (None, Some(Keyword::Nameserver)) => {
                server_fault(line).map(|fault| (Code::LineSkipped, fault))
            }
            (None, Some(Keyword::Search | Keyword::Domain)) => {
                if line.len() < MUSL_LINE_LIMIT {
                    last_search_for_musl = line::without_ending(line);
                }
                search_fault(line, last_search_for_musl).map(|fault| (Code::SearchFaulty, fault))
            }
            (None, _) => None,
        };
        Some((index + 1, line, found?))
    });
    let mut findings = Vec::new();
    for (number, line, (code, Fault { why, cure })) in faults.by_ref().take(MOST_NAMED) {
        let evidence = format!("line {number} ({}) {why}", excerpt(&without_nul(line)));
        findings.push(Finding::new(code, evidence, cure));
    }
    if let more @ 1.. = faults.count() {
        let evidence = format!("{more} more lines are skipped by some reader");
        findings.push(Finding::new(
            Code::LineSkipped,
            evidence,
            "mend the lines named above",
        ));
    }
    findings
}

/// `last_search_for_musl` is the last search line so far that is short enough for musl.
fn search_fault(line: &[u8], last_search_for_musl: &[u8]) -> Option<Fault> {
    let words = || line::words(line).skip(1);
    let musl_has_its_start =
        !last_search_for_musl.is_empty() && line.starts_with(last_search_for_musl);
    let (why, cure) = match (words().find_map(search::flaw), words().count()) {
        (Some(Flaw::Comment), _) => (
            "has a comment, which readers take for more domains",
            "put the comment on a line of its own",
        ),
        (Some(Flaw::List), _) => (
            "joins domains with a comma or a semicolon, so glibc, musl and Go search none of them",
            "put spaces between the domains",
        ),
        (Some(Flaw::Root), _) => (
            "has `.` as a domain, on which musl fails",
            "remove the `.`, and the line if nothing else is on it",
        ),
        (Some(Flaw::NoDomain), _) => (
            "has a word that is no domain name, on which a search can fail",
            "remove or correct that word",
        ),
        (None, 0) => (
            "has no domain, so Go drops the list that glibc keeps",
            "remove the line",
        ),
        (None, 2..) if line::keyword(line) == Some(Keyword::Domain) => (
            "has several domains, of which glibc and Go take one",
            "write `search` in place of `domain`",
        ),
        (None, count) if count > MOST_FOR_KUBELET => (
            "has more domains than the 32 that some container managers accept",
            "list fewer domains",
        ),
        (None, _) if !musl_has_its_start => ("is so long that musl skips it", "list fewer domains"),
        (None, _) => return None,
    };
    Some(Fault { why, cure })
}

fn server_fault(line: &[u8]) -> Option<Fault> {
    let server = line::server(line)?;
    let is_an_address =
        |word: &[u8]| word.iter().any(|byte| b".:".contains(byte)) && Server::parse(word).is_some();
    let (why, cure) = match server.address {
        _ if line::words(line).nth(2).is_some_and(is_an_address) => (
            "has a second address, which glibc, musl and Go never ask",
            "give each server a line of its own",
        ),
        _ if server.can_be_asked() => return None,
        IpAddr::V6(address) if address.is_unicast_link_local() => (
            "names a link-local server without its interface, so no query reaches it",
            "add the interface, as in fe80::1%eth0",
        ),
        _ => (
            "names a multicast or broadcast address, whose answers readers drop",
            "name one server",
        ),
    };
    Some(Fault { why, cure })
}

fn fault(line: &[u8]) -> Option<Fault> {
    let Some(keyword) = line::keyword(line) else {
        return hidden_keyword(line);
    };
    if line::is_indented(line) {
        return Some(Fault {
            why: "is indented, so glibc and musl skip it",
            cure: "remove the indent",
        });
    }
    if keyword == Keyword::Nameserver && line::argument_ends_in_cr(line) {
        return Some(Fault {
            why: "ends in CRLF, so glibc skips it",
            cure: "save the file with LF line ends",
        });
    }
    if keyword != Keyword::Nameserver && line.ends_with(b"\r\n") {
        return Some(Fault {
            why: "ends in CRLF, which glibc misreads",
            cure: "save the file with LF line ends",
        });
    }
    let mut gaps = line::spaced_words(line).flat_map(|(space, _)| space);
    if gaps.any(|byte| !b" \t".contains(byte)) {
        return Some(Fault {
            why: "has an unusual space, which glibc misreads",
            cure: "use plain spaces",
        });
    }
    if keyword != Keyword::Nameserver {
        return None;
    }
    let plain = "write one plain address after the keyword";
    match line::server_word(line) {
        None => Some(Fault {
            why: "has no address, which some programs take for an error",
            cure: plain,
        }),
        Some(word) if Server::parse(word).is_none() => Some(Fault {
            why: "is not a plain address, so glibc, musl and Go skip it",
            cure: plain,
        }),
        Some(word) if is_inet_aton_spelling(word) => Some(Fault {
            why: "is spelt in a way that Go skips",
            cure: plain,
        }),
        Some(_) if line.len() >= MUSL_LINE_LIMIT => Some(Fault {
            why: "is so long that musl skips it",
            cure: "shorten the line",
        }),
        Some(_) => None,
    }
}

/// A line that looks right in an editor, and that no reader understands.
fn hidden_keyword(line: &[u8]) -> Option<Fault> {
    if after_utf16_bom(line).is_some() {
        return Some(Fault {
            why: "is UTF-16, so every reader skips it",
            cure: "save the file as UTF-8",
        });
    }
    if line.contains(&0) && line::keyword(&without_nul(line)).is_some() {
        return Some(Fault {
            why: "has NUL bytes, as UTF-16 does, so every reader skips it",
            cure: "save the file as UTF-8",
        });
    }
    if line.starts_with(line::BOM) && line::keyword(line::without_bom(line)).is_some() {
        return Some(Fault {
            why: "starts with a BOM, so every reader skips it",
            cure: "save it without a BOM",
        });
    }
    if line::without_ending(line).contains(&b'\r') {
        return Some(Fault {
            why: "has CR for line ends, so readers see one line",
            cure: "save it with LF line ends",
        });
    }
    let word = line::words(line).next()?.to_ascii_lowercase();
    if Keyword::parse(&word).is_some() {
        return Some(Fault {
            why: "has a capital in its keyword, so every reader skips it",
            cure: "write it in lower case",
        });
    }
    let is_near_miss = [&b"nameserver"[..], b"search", b"domain"]
        .iter()
        .any(|keyword| word.starts_with(keyword));
    is_near_miss.then_some(Fault {
        why: "has more than its keyword in the first word, so every reader skips it",
        cure: "write the keyword, a space, and then the value",
    })
}

fn is_inet_aton_spelling(word: &[u8]) -> bool {
    !word.contains(&b':') && Server::parse(word).is_some_and(|server| server.word() != word)
}

/// The line as an editor shows it, if it is ASCII that was saved as UTF-16.
fn without_nul(line: &[u8]) -> Vec<u8> {
    let line = after_utf16_bom(line).unwrap_or(line);
    line.iter().copied().filter(|&byte| byte != 0).collect()
}
