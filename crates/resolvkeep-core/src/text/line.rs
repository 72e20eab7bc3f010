//! One line, split as leniently as any of glibc, musl, Go and kubelet would. A line includes its
//! line feed, if it has one.

use super::Server;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Nameserver,
    Search,
    Domain,
    Options,
}

impl Keyword {
    pub fn parse(word: &[u8]) -> Option<Self> {
        match word {
            b"nameserver" => Some(Self::Nameserver),
            b"search" => Some(Self::Search),
            b"domain" => Some(Self::Domain),
            b"options" => Some(Self::Options),
            _ => None,
        }
    }
}

pub fn split(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Each word, with the white space that comes before it.
pub fn spaced_words(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let mut start = 0;
        while let Some(width) = space_width(&rest[start..]) {
            start += width;
        }
        let end = (start..rest.len()).find(|&at| space_width(&rest[at..]).is_some());
        let (spaced, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        (spaced.len() > start).then(|| spaced.split_at(start))
    })
}

pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    spaced_words(line).map(|(_, word)| word)
}

/// kubelet splits on every Unicode space, so a no-break space counts too.
#[inline]
fn space_width(bytes: &[u8]) -> Option<usize> {
    match *bytes.first()? {
        b' ' | b'\t'..=b'\r' => Some(1),
        ..0x80 => None,
        _ => unicode_space_width(bytes),
    }
}

#[cold]
fn unicode_space_width(bytes: &[u8]) -> Option<usize> {
    let start = bytes[..bytes.len().min(3)].utf8_chunks().next()?;
    let first = start.valid().chars().next()?;
    first.is_whitespace().then(|| first.len_utf8())
}

pub fn keyword(line: &[u8]) -> Option<Keyword> {
    Keyword::parse(words(line).next()?)
}

pub fn is_server_line(line: &[u8]) -> bool {
    keyword(line) == Some(Keyword::Nameserver)
}

pub fn is_search_line(line: &[u8]) -> bool {
    matches!(keyword(line), Some(Keyword::Search | Keyword::Domain)) && words(line).nth(1).is_some()
}

pub fn is_options_line(line: &[u8]) -> bool {
    keyword(line) == Some(Keyword::Options)
}

pub fn domains(search_line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let most = if keyword(search_line) == Some(Keyword::Domain) {
        1
    } else {
        usize::MAX
    };
    words(search_line).skip(1).take(most)
}

/// The word that a `nameserver` line offers as its address.
pub fn server_word(line: &[u8]) -> Option<&[u8]> {
    let mut words = words(line);
    if words.next()? != b"nameserver" {
        return None;
    }
    words.next()
}

pub fn server(line: &[u8]) -> Option<Server> {
    Server::parse(server_word(line)?)
}

pub fn is_comment(line: &[u8]) -> bool {
    matches!(
        without_bom(line).trim_ascii_start().first(),
        Some(b'#' | b';')
    )
}

pub fn is_blank(line: &[u8]) -> bool {
    words(without_bom(line)).next().is_none()
}

pub fn is_indented(line: &[u8]) -> bool {
    space_width(line).is_some()
}

pub fn is_finished(line: &[u8]) -> bool {
    line.ends_with(b"\n")
}

/// glibc takes the carriage return for a part of the word that it touches.
pub fn argument_ends_in_cr(line: &[u8]) -> bool {
    let mut words = line
        .split(|byte| b" \t\n".contains(byte))
        .filter(|word| !word.is_empty());
    words
        .nth(1)
        .is_some_and(|argument| argument.ends_with(b"\r"))
}

pub fn without_bom(line: &[u8]) -> &[u8] {
    line.strip_prefix(BOM).unwrap_or(line)
}

pub fn without_ending(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r' | b'\n'] = line {
        line = rest;
    }
    line
}

/// How many of the lines are the text's opening comments. Our lines go after those.
pub fn leading_comments<'a>(lines: impl Iterator<Item = &'a [u8]>) -> usize {
    lines
        .take_while(|line| is_finished(line) && (is_comment(line) || is_blank(line)))
        .enumerate()
        .filter(|(_, line)| is_comment(line))
        .last()
        .map_or(0, |(index, _)| index + 1)
}
