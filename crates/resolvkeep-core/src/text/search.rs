//! Search lines: what breaks a reader, and how we write one that breaks none.

use std::collections::HashSet;

use super::line;

/// musl skips a line that has this many bytes, with its line feed.
pub const MUSL_LINE_LIMIT: usize = 256;
/// kubelet drops the domains past this many.
pub const MOST_FOR_KUBELET: usize = 32;

/// What is wrong with a word on a search line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// Readers take it, and the rest of the line, for more domains.
    Comment,
    /// Several domains, joined by commas or semicolons.
    List,
    /// A lone `.`.
    Root,
    /// Too long, or with a character that no domain name has.
    NoDomain,
}

pub fn flaw(word: &[u8]) -> Option<Flaw> {
    let name = word.strip_suffix(b".").unwrap_or(word);
    let is_label = |label: &[u8]| {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        (1..=63).contains(&label.len()) && label.iter().all(is_plain)
    };
    if starts_a_comment(word) {
        Some(Flaw::Comment)
    } else if word.iter().any(is_separator) {
        Some(Flaw::List)
    } else if name.is_empty() {
        Some(Flaw::Root)
    } else if name.len() > 253 || !name.split(|&byte| byte == b'.').all(is_label) {
        Some(Flaw::NoDomain)
    } else {
        None
    }
}

/// The domains that the line's writer meant, each in a form that every reader takes.
pub fn valid_domains(search_line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line::domains(search_line)
        .take_while(|word| !starts_a_comment(word))
        .flat_map(|word| word.split(is_separator))
        // glibc passes over a leading dot.
        .map(|domain| domain.strip_prefix(b".").unwrap_or(domain))
        .filter(|domain| flaw(domain).is_none())
}

/// The lines that search `first`, and then the other domains of `current`.
///
/// If they are too long for musl, a line with as many as fit goes before the whole one. musl then
/// takes that, and every other reader takes the last.
pub fn lines(first: &[String], current: &[u8]) -> Vec<u8> {
    let ours: HashSet<_> = first
        .iter()
        .map(|domain| normalized(domain.as_bytes()))
        .collect();
    let others = valid_domains(current).filter(|domain| !ours.contains(&normalized(domain)));
    let mut whole = b"search".to_vec();
    let mut fits_musl = 0;
    for domain in first.iter().map(String::as_bytes).chain(others) {
        whole.push(b' ');
        whole.extend(domain);
        if whole.len() + 1 < MUSL_LINE_LIMIT {
            fits_musl = whole.len();
        }
    }
    if whole == b"search" {
        Vec::new()
    } else if fits_musl == whole.len() || fits_musl == 0 {
        [&whole[..], b"\n"].concat()
    } else {
        [&whole[..fits_musl], b"\n", &whole, b"\n"].concat()
    }
}

/// Equal for two spellings of one domain.
pub fn normalized(domain: &[u8]) -> Vec<u8> {
    domain
        .strip_suffix(b".")
        .unwrap_or(domain)
        .to_ascii_lowercase()
}

fn starts_a_comment(word: &[u8]) -> bool {
    word.starts_with(b"#") || word.starts_with(b";")
}

fn is_separator(byte: &u8) -> bool {
    b",;".contains(byte)
}
