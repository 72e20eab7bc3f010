//! A config file, cut into the pieces that are parsed one at a time.
//!
//! As one TOML document, a file would be refused once someone had appended a key that it had already.

use std::ops::Range;

use toml_parser::{Source, lexer::TokenKind};

/// A table's header, or a key with its value.
pub struct Statement {
    /// With the comments and blank lines before it, which must be valid too.
    pub span: Range<usize>,
    pub is_header: bool,
}

/// Together they cover the whole text. The last may have only comments.
pub fn statements(text: &str) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut from = 0;
    let mut first_token = None;
    let mut open_brackets = 0_usize;
    for token in Source::new(text).lex() {
        let (kind, span) = (token.kind(), token.span());
        match kind {
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => open_brackets += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                open_brackets = open_brackets.saturating_sub(1);
            }
            _ => {}
        }
        let is_at_the_end = match kind {
            TokenKind::Whitespace | TokenKind::Comment => false,
            TokenKind::Newline => first_token.is_some() && open_brackets == 0,
            TokenKind::Eof => true,
            _ => {
                first_token.get_or_insert(kind);
                false
            }
        };
        if is_at_the_end {
            statements.push(Statement {
                span: from..span.end(),
                is_header: first_token.take() == Some(TokenKind::LeftSquareBracket),
            });
            from = span.end();
        }
    }
    statements
}
