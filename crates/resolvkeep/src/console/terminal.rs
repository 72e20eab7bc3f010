//! Standard output, and colour on it.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use anstyle::AnsiColor;

/// The text in this colour, if standard output is a terminal whose user wants colour.
pub fn paint(colour: AnsiColor, text: &str) -> String {
    let is_declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|term| term == "dumb");
    if is_declined || !io::stdout().is_terminal() {
        return text.to_owned();
    }
    let style = colour.on_default();
    format!("{style}{text}{style:#}")
}

/// Returns false if the reader has gone away, as `head` does. That is no error.
pub fn write(text: &[u8]) -> io::Result<bool> {
    let mut stdout = io::stdout();
    match stdout.write_all(text).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true),
    }
}
