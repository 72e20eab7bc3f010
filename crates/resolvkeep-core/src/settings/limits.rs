//! How much a config may hold. `docs/limits.md` states the main ones.

use toml_parser::{Source, lexer::TokenKind};

pub const LARGEST_FILE: usize = 1 << 20;
/// With the names of its tables.
pub const LONGEST_KEY: usize = 255;
/// The kernel's `PATH_MAX`, less the final NUL.
pub const LONGEST_PATH: usize = 4095;
/// The most entries in one list.
pub const LONGEST_LIST: usize = 4096;
/// The most bytes in one list. Domains go into files that we must be able to read back.
pub const LARGEST_LIST: usize = 256 << 10;

/// A file that sets every key has about thirty.
const MOST_KEYS: usize = 1000;
/// Room for every list at its longest.
const MOST_ENTRIES: usize = 32_768;

/// The offset at which a file passes a limit, and the problem.
///
/// This comes before parsing, since the parser takes a kilobyte for each `.a` of a dotted key.
pub fn first_excess(text: &str) -> Option<(usize, String)> {
    let (mut keys, mut entries) = (0, 0);
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Equals
            | TokenKind::Dot
            | TokenKind::LeftSquareBracket
            | TokenKind::LeftCurlyBracket => keys += 1,
            TokenKind::Comma => entries += 1,
            _ => continue,
        }
        let offset = token.span().start();
        if keys > MOST_KEYS {
            return Some((
                offset,
                format!("the file has over {MOST_KEYS} keys, tables and lists"),
            ));
        }
        if entries > MOST_ENTRIES {
            return Some((
                offset,
                format!("the file has over {MOST_ENTRIES} list entries"),
            ));
        }
    }
    None
}
