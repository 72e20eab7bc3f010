//! Writing over a file of ours where it is, for when its directory can take no new one.

use std::{
    fs::File,
    io,
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::Path,
};

use nix::libc;
use resolvkeep_core::access::Access;
use rustix::{
    fs::{FallocateFlags, fallocate},
    io::Errno,
};

use super::staged;
use crate::{file, process};

const LARGEST: u64 = 16 << 20;

/// Only for a text that may end in blank lines. It takes no inode, and no room while the text fits
/// in the blocks that the file has.
pub fn overwrite(path: &Path, text: &[u8]) -> io::Result<()> {
    require_our_own(&path.symlink_metadata()?)?;
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options().write(true).custom_flags(flags).open(path)?;
    let old = file.metadata()?;
    require_our_own(&old)?;
    // Padding makes one write cover all of the old text, so no reader sees its tail.
    let mut padded = text.to_vec();
    padded.resize(text.len().max(old.len() as usize), b'\n');
    // A full disk must fail here, while the old text is whole.
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
        fallocate(&file, FallocateFlags::KEEP_SIZE, 0, padded.len() as u64)
    {
        return Err(full.into());
    }
    file.write_all_at(&padded, 0)?;
    file.set_len(text.len() as u64)?;
    staged::set_later_mtime(&file, &file.metadata()?, Some(&old)).map(drop)
}

/// A hard link could lead to any file, and the size decides how much padding we make.
fn require_our_own(metadata: &std::fs::Metadata) -> io::Result<()> {
    file::require_regular(metadata)?;
    let is_ours = process::is_root_or_us(metadata.uid())
        && metadata.mode() & 0o7777 == Access::PUBLIC.mode
        && metadata.nlink() == 1
        && metadata.len() <= LARGEST;
    if is_ours {
        Ok(())
    } else {
        Err(io::Error::other("it is not as we left it"))
    }
}
