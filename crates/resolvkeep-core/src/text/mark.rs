//! The comments that record our edits. This is a stored format: see `docs/how-it-works.md`.

use super::line;

const PREFIX: &[u8] = b"# resolvkeep: ";

/// Why a line that we added is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addition {
    Pinned,
    Held,
    /// A search or options line, in place of any that we switched off.
    Added,
}

impl Addition {
    fn verb(self) -> &'static str {
        match self {
            Self::Pinned => "pinned",
            Self::Held => "held",
            Self::Added => "added",
        }
    }

    /// The mark that labels `added_line`. A server goes by its address alone, because scripts
    /// grep for the word `nameserver`.
    pub fn mark(self, added_line: &[u8]) -> Vec<u8> {
        let added_line = line::without_ending(added_line);
        let address = added_line
            .strip_prefix(b"nameserver ")
            .filter(|rest| is_address(rest));
        write(self.verb(), address.unwrap_or(added_line))
    }
}

pub enum Mark<'a> {
    /// Labels the next line that reads exactly like this, line ending aside.
    Labels(Addition, Vec<u8>),
    /// Holds a line that we switched off.
    Off(&'a [u8]),
}

impl<'a> Mark<'a> {
    pub fn parse(comment: &'a [u8]) -> Option<Self> {
        if !has_prefix(comment) {
            return None;
        }
        if let Some(switched_off) = read("off", comment) {
            return line::keyword(switched_off).map(|_| Self::Off(switched_off));
        }
        [Addition::Pinned, Addition::Held, Addition::Added]
            .into_iter()
            .find_map(|addition| {
                let value = line::without_ending(read(addition.verb(), comment)?);
                if is_address(value) {
                    return Some(Self::Labels(addition, [b"nameserver ", value].concat()));
                }
                line::keyword(value).map(|_| Self::Labels(addition, value.to_vec()))
            })
    }
}

/// Returns true if the line starts as every mark does.
pub fn has_prefix(line: &[u8]) -> bool {
    line::without_bom(line).starts_with(PREFIX)
}

/// Keeps the line's own ending, or its lack of one.
pub fn switch_off(line: &[u8]) -> Vec<u8> {
    [PREFIX, b"off ", line].concat()
}

pub fn write(verb: &str, value: &[u8]) -> Vec<u8> {
    [PREFIX, verb.as_bytes(), b" ", value, b"\n"].concat()
}

/// What follows the verb, line ending included. An editor may have put a BOM before the mark.
pub fn read<'a>(verb: &str, comment: &'a [u8]) -> Option<&'a [u8]> {
    let after_prefix = line::without_bom(comment).strip_prefix(PREFIX)?;
    after_prefix
        .strip_prefix(verb.as_bytes())?
        .strip_prefix(b" ")
}

fn is_address(value: &[u8]) -> bool {
    super::Server::parse(value).is_some()
}
