//! A limit on how far the YAML scanner reads ahead.
//!
//! A `[…]` or `{…}` may turn out to be a key, so the scanner keeps all of its tokens before it
//! gives the first event. Counting events would therefore come too late.

use std::cell::Cell;

/// Every token needs a punctuation mark beside it, so this bounds the tokens that are kept.
pub const MOST_MARKS: usize = 500_000;

/// The punctuation marks that the scanner has read since the last event.
#[derive(Default)]
pub struct Lookahead {
    marks: Cell<usize>,
}

impl Lookahead {
    pub fn restart(&self) {
        self.marks.set(0);
    }

    /// Once this is true, we have cut the text short, so the scanner's next event is wrong.
    pub fn is_exceeded(&self) -> bool {
        self.marks.get() > MOST_MARKS
    }

    pub fn meter<'a>(&'a self, text: &'a str) -> Metered<'a> {
        Metered {
            characters: text.chars(),
            lookahead: self,
        }
    }
}

/// The characters of a text, which end early when the lookahead is exceeded.
pub struct Metered<'a> {
    characters: std::str::Chars<'a>,
    lookahead: &'a Lookahead,
}

impl Iterator for Metered<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        if self.lookahead.is_exceeded() {
            return None;
        }
        let character = self.characters.next()?;
        // Certificates are full of base64's three marks, which mean nothing in YAML.
        if character.is_ascii_punctuation() && !matches!(character, '+' | '/' | '=') {
            self.lookahead.marks.update(|marks| marks + 1);
        }
        Some(character)
    }
}
