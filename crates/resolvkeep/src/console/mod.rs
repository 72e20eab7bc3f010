//! What every command needs to speak to its user: output, flags' values and a verdict.

pub mod diff;
pub mod flags;
pub mod terminal;

/// What a command found, when it did not fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    NotRight,
}

impl Verdict {
    pub fn fine_if(condition: bool) -> Self {
        if condition {
            Self::Fine
        } else {
            Self::NotRight
        }
    }
}

pub fn print(text: impl AsRef<[u8]>) -> std::io::Result<()> {
    terminal::write(text.as_ref()).map(drop)
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print(serde_json::to_string_pretty(value)? + "\n")?)
}
