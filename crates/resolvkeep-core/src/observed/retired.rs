//! Files that have left the path, and that a slow writer may still reach.

/// Names a replaced file that the shell holds open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RetiredId(pub u64);

/// A replaced file, as it is now.
#[derive(Debug)]
pub struct RetiredFile {
    pub id: RetiredId,
    /// `None` if it cannot be read.
    pub bytes: Option<Vec<u8>>,
    pub is_trusted: bool,
    pub writers: Writers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writers {
    None,
    Some,
    /// Leases do not work here.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct LateWrite {
    pub text: Vec<u8>,
    /// What we put in its place.
    pub successor: Vec<u8>,
}
