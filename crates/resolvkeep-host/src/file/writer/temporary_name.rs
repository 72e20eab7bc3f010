//! The name of a file that waits beside its target: `.NAME.resolvkeep-PID-OLD-NEW-SIZE-SERIAL`.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// What a temporary name says about the write that it belongs to. After a crash, that tells our
/// own text from one that the swap displaced. A stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemporaryName {
    pub pid: u32,
    pub old_sum: u32,
    pub new_sum: u32,
    pub new_size: u32,
    /// Tells equal writes apart, while the first one's old file is still kept. 0 is left out.
    pub serial: u32,
}

impl TemporaryName {
    pub fn new(old: &[u8], new: &[u8]) -> Self {
        let (old_sum, new_sum) = (crc32fast::hash(old), crc32fast::hash(new));
        Self {
            pid: std::process::id(),
            old_sum,
            new_sum,
            new_size: new.len() as u32,
            serial: 0,
        }
    }

    pub fn path(self, target: &Path) -> PathBuf {
        let Self {
            pid,
            old_sum,
            new_sum,
            new_size,
            serial,
        } = self;
        let mut name = prefix(target);
        name.push(format!("{pid:x}-{old_sum:x}-{new_sum:x}-{new_size:x}"));
        if serial != 0 {
            name.push(format!("-{serial:x}"));
        }
        target.with_file_name(name)
    }

    pub fn read(target: &Path, temporary: &Path) -> Option<Self> {
        let name = temporary.file_name()?.as_encoded_bytes();
        let fields = str::from_utf8(name.strip_prefix(prefix(target).as_encoded_bytes())?).ok()?;
        let fields = fields
            .split('-')
            .map(|field| u32::from_str_radix(field, 16).ok());
        let fields = fields.collect::<Option<Vec<_>>>()?;
        let (&[pid, old_sum, new_sum, new_size], rest) = fields.split_first_chunk()?;
        let serial = match rest {
            [] => 0,
            [serial] => *serial,
            _ => return None,
        };
        Some(Self {
            pid,
            old_sum,
            new_sum,
            new_size,
            serial,
        })
    }
}

fn prefix(target: &Path) -> OsString {
    [
        ".".as_ref(),
        target.file_name().unwrap_or_default(),
        ".resolvkeep-".as_ref(),
    ]
    .into_iter()
    .collect()
}
