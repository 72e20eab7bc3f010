//! Lines that some reader will skip or misread. They are their writer's, so we only warn.

use super::{
    Server,
    line::{self, Keyword},
};
use crate::{
    escape::excerpt,
    finding::{Code, Finding},
};

const MOST_NAMED: usize = 20;
const MUSL_LINE_LIMIT: usize = 255;

/// What is wrong with a line, and what ends it.
struct Fault {
    why: &'static str,
    cure: &'static str,
}

/// A finding for each of the first 20 faulty lines, and one that counts the rest.
pub fn lint(text: &[u8]) -> Vec<Finding> {
    let mut faults = line::split(text)
        .enumerate()
        .filter_map(|(index, line)| Some((index + 1, line, fault(line)?)));
    let mut findings = Vec::new();
    for (number, line, Fault { why, cure }) in faults.by_ref().take(MOST_NAMED) {
        let evidence = format!("line {number} ({}) {why}", excerpt(&without_nul(line)));
        findings.push(Finding::new(Code::LineSkipped, evidence, cure));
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
            why: "has no address, which kubelet takes for an error",
            cure: plain,
        }),
        Some(word) if Server::parse(word).is_none() => Some(Fault {
            why: "is not a plain address, so glibc, musl and Go skip it",
            cure: plain,
        }),
        Some(word) if is_classic(word) => Some(Fault {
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
    if line.contains(&0) && line::keyword(&without_nul(line)).is_some() {
        return Some(Fault {
            why: "is UTF-16, so every reader skips it",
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
    Keyword::parse(&line::words(line).next()?.to_ascii_lowercase())?;
    Some(Fault {
        why: "has a capital in its keyword, so every reader skips it",
        cure: "write it in lower case",
    })
}

fn is_classic(word: &[u8]) -> bool {
    !word.contains(&b':') && Server::parse(word).is_some_and(|server| server.word() != word)
}

/// ASCII that was saved as UTF-16, made readable.
fn without_nul(line: &[u8]) -> Vec<u8> {
    let line = line
        .strip_prefix(b"\xff\xfe")
        .or(line.strip_prefix(b"\xfe\xff"))
        .unwrap_or(line);
    line.iter().copied().filter(|&byte| byte != 0).collect()
}
