//! Opening and reading a file without hanging on it, or reading without end.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt},
    path::Path,
};

use nix::libc;

pub const LARGEST: u64 = 1 << 20;

/// Reads a regular file of at most 1 MiB, through any links.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_up_to(path, LARGEST)
}

pub fn read_up_to(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    // Merely opening a device or a FIFO has effects.
    require_regular(&fs::metadata(path)?)?;
    let file = open(path, 0)?;
    require_regular(&file.metadata()?)?;
    read_input(file, largest)
}

pub fn read_open(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; 1024];
    let mut filled = 0;
    loop {
        filled += file.read_at(&mut bytes[filled..], filled as u64)?;
        if filled as u64 > LARGEST {
            return Err(too_large(LARGEST));
        }
        // A regular file gives a short read only at its end.
        if filled < bytes.len() {
            break;
        }
        bytes.resize(filled * 2, 0);
    }
    bytes.truncate(filled);
    Ok(bytes)
}

pub fn read_input(input: impl Read, largest: u64) -> io::Result<Vec<u8>> {
    // Without room to begin with, a small file takes five reads.
    let mut bytes = Vec::with_capacity(1024);
    input.take(largest + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > largest {
        Err(too_large(largest))
    } else {
        Ok(bytes)
    }
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    open(path, 0)
}

pub fn open(path: &Path, flags: i32) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(flags | libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
}

pub fn require_regular(metadata: &Metadata) -> io::Result<()> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_dir() => "a folder",
        kind if kind.is_symlink() => "a symlink",
        kind if kind.is_fifo() => "a FIFO",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    Err(io::Error::other(format!(
        "it is {kind}, not a regular file"
    )))
}

fn too_large(largest: u64) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("it is over {} MiB", largest >> 20),
    )
}
