//! Mending indents that the installer's parser accepts and ours does not.
//!
//! By the standard, a quoted text or a `[…]` that goes on over several lines must stay indented.
//! The installer and PyYAML do not insist, and a pasted pull secret often goes on at column 0.
//! Spaces at the start of such a line mean nothing, so adding some changes no value.

use yaml_rust2::ScanError;

/// Deeper than any real file indents a key.
const PADDING: usize = 128;

/// The text with the lines of this error indented. `None` for another kind of error, and for a
/// result of more than `largest` bytes.
pub fn mend(text: &str, error: &ScanError, largest: usize) -> Option<String> {
    let line_start = start_of_line(text, error.marker().line())?;
    let (column, _) = text[line_start..]
        .char_indices()
        .nth(error.marker().col())?;
    let at = line_start + column;
    let starts_its_line = text[line_start..at].trim_matches([' ', '\t']).is_empty();
    let (start, end) = match error.info() {
        "invalid indentation in quoted scalar" => (at, closing_quote(text, at)?),
        "invalid indentation"
        | "invalid indentation in flow construct"
        | "tab cannot be used as indentation"
            if starts_its_line =>
        {
            (line_start.checked_sub(1)?, line_start)
        }
        _ => return None,
    };
    let lines = &text[start..end];
    if text.len() + PADDING * lines.matches('\n').count() > largest {
        return None;
    }
    let indented = lines.replace('\n', &format!("\n{:PADDING$}", ""));
    Some([&text[..start], &indented, &text[end..]].concat())
}

/// Lines are counted from 1.
fn start_of_line(text: &str, line: usize) -> Option<usize> {
    let before = text.split_inclusive('\n').take(line.checked_sub(1)?);
    Some(before.map(str::len).sum())
}

fn closing_quote(text: &str, opening: usize) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(opening).peekable();
    let (_, quote) = bytes.next().filter(|(_, byte)| b"'\"".contains(byte))?;
    while let Some((index, byte)) = bytes.next() {
        let next = bytes.peek().map(|&(_, next)| next);
        match (quote, byte, next) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => _ = bytes.next(),
            _ if byte == quote => return Some(index),
            _ => {}
        }
    }
    None
}
