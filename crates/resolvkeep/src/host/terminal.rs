//! Standard output, and colour on it.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

#[derive(Clone, Copy)]
pub enum Colour {
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Colour {
    pub fn paint(self, text: &str) -> String {
        let is_declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|term| term == "dumb");
        if io::stdout().is_terminal() && !is_declined {
            return format!("\x1b[{}m{text}\x1b[0m", self as u8);
        }
        text.to_owned()
    }
}

/// Says whether anyone still reads. A reader that has gone away, as `head` does, is no error.
pub fn write(text: &[u8]) -> io::Result<bool> {
    let mut stdout = io::stdout();
    match stdout.write_all(text).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true),
    }
}
