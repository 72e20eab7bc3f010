//! Makes outside text safe to show on one line.

use std::{os::unix::ffi::OsStrExt, path::Path};

/// Spells out control characters, direction overrides and bytes that are not UTF-8.
/// Escaping twice changes nothing, so every layer that prints can afford to call it.
pub fn escape(bytes: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_unprintable(character) {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        for byte in chunk.invalid() {
            shown += &format!("\\x{byte:02x}");
        }
    }
    shown
}

/// [`escape`] for a path.
pub fn escape_path(path: &Path) -> String {
    escape(path.as_os_str().as_bytes())
}

/// The start of a line, for use as evidence in a message.
pub fn excerpt(line: &[u8]) -> String {
    const LONGEST: usize = 80;
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    if line.len() > LONGEST {
        format!("{}...", escape(&line[..LONGEST]))
    } else {
        escape(line)
    }
}

/// The start of a word, in quotes. A word that is cut short has no closing quote.
pub(crate) fn quote(word: &str) -> String {
    excerpt(format!("\"{word}\"").as_bytes())
}

fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_mislead_a_reader_is_spelt_out() {
        let shown = escape(b"caf\xc3\xa9 \x1b[2J\n\xff\xe2\x80\xae");
        assert_eq!(shown, r"café \u{1b}[2J\n\xff\u{202e}");
        assert_eq!(escape(&shown), shown);
    }
}
