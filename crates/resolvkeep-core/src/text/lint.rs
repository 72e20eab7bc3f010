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

pub fn lint(text: &[u8]) -> Vec<Finding> {
    let mut faults = line::split(text)
        .zip(1..)
        .filter_map(|(line, number): (_, usize)| {
            let (why, cure) = fault(line)?;
            Some((number, line, why, cure))
        });
    let name = |(number, line, why, cure): (_, &[u8], _, _)| {
        let evidence = format!("line {number} ({}) {why}", excerpt(&without_nul(line)));
        Finding::new(Code::LineSkipped, evidence, cure)
    };
    let mut findings: Vec<_> = faults.by_ref().take(MOST_NAMED).map(name).collect();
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

fn fault(line: &[u8]) -> Option<(&'static str, &'static str)> {
    let Some(keyword) = line::keyword(line) else {
        return hidden_keyword(line);
    };
    if line::is_indented(line) {
        return Some((
            "is indented, so glibc and musl skip it",
            "remove the indent",
        ));
    }
    if keyword == Keyword::Nameserver && line::argument_ends_in_cr(line) {
        return Some((
            "ends in CRLF, so glibc skips it",
            "save the file with LF line ends",
        ));
    }
    if keyword != Keyword::Nameserver && line.ends_with(b"\r\n") {
        return Some((
            "ends in CRLF, which glibc misreads",
            "save the file with LF line ends",
        ));
    }
    let mut gaps = line::spaced_words(line).flat_map(|(space, _)| space);
    if gaps.any(|byte| !b" \t".contains(byte)) {
        return Some((
            "has an unusual space, which glibc misreads",
            "use plain spaces",
        ));
    }
    if keyword != Keyword::Nameserver {
        return None;
    }
    let plain = "write one plain address after the keyword";
    match line::server_word(line) {
        None => Some(("has no address, which kubelet takes for an error", plain)),
        Some(word) if Server::parse(word).is_none() => Some((
            "is not a plain address, so glibc, musl and Go skip it",
            plain,
        )),
        Some(word) if is_classic(word) => Some(("is spelt in a way that Go skips", plain)),
        Some(_) if line.len() >= MUSL_LINE_LIMIT => {
            Some(("is so long that musl skips it", "shorten the line"))
        }
        Some(_) => None,
    }
}

/// A line that looks right in an editor, and that no reader understands.
fn hidden_keyword(line: &[u8]) -> Option<(&'static str, &'static str)> {
    if line.contains(&0) && line::keyword(&without_nul(line)).is_some() {
        return Some((
            "is UTF-16, so every reader skips it",
            "save the file as UTF-8",
        ));
    }
    if line.starts_with(line::BOM) && line::keyword(line::without_bom(line)).is_some() {
        return Some((
            "starts with a BOM, so every reader skips it",
            "save it without a BOM",
        ));
    }
    if line::without_ending(line).contains(&b'\r') {
        return Some((
            "has CR for line ends, so readers see one line",
            "save it with LF line ends",
        ));
    }
    Keyword::parse(&line::words(line).next()?.to_ascii_lowercase())?;
    Some((
        "has a capital in its keyword, so every reader skips it",
        "write it in lower case",
    ))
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
