//! What the machine asks of a replacement of the file, and how that can end.

use std::path::PathBuf;

use super::Stamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewFile {
    Text(Vec<u8>),
    Symlink(PathBuf),
}

/// How far a replacement gives way to other writers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    /// Give way to any other writer.
    None,
    /// The same, for a file that was open a moment ago. Try its lease before writing a new file.
    CheckLeaseFirst,
    /// Go ahead although someone has the file open for writing.
    PastOpenWriters,
    /// Go ahead even if the text has changed since it was read.
    PastAnyWriter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Written(Stamp),
    /// Someone has the file open for writing.
    Busy,
    /// Someone else wrote first. Their text is in place.
    Raced,
}

impl Force {
    pub fn yields_to_open_writers(self) -> bool {
        matches!(self, Self::None | Self::CheckLeaseFirst)
    }
}
