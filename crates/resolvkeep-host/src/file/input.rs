//! Reading a config, or a file that the user has named. One from a flag may be a pipe.

use std::{
    fs::File,
    io::{self, Read},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    path::Path,
};

use nix::poll::{PollFd, PollFlags, poll};
use rustix::fs::{FsWord, OFlags};

use super::{
    trail::{self, Trail},
    trust,
};
use crate::file;

const PIPEFS_MAGIC: FsWord = 0x5049_5045;
/// A FIFO with a name may be a mistake, and have no writer.
const FIFO_TIMEOUT_MILLISECONDS: u16 = 2000;

/// Only a flag may name a pipe. The daemon reads its config files unattended, and would hang on one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipes {
    Allowed,
    Refused,
}

/// Reads a config, or a file that a setting names. An error may quote it, and status.json shows
/// that error to all. So where another user could have chosen the file, all must be able to read it.
pub(crate) fn read_config(path: &Path, largest: u64, pipes: Pipes) -> io::Result<Vec<u8>> {
    // Without root we can reveal nothing that our own user could not.
    if !nix::unistd::geteuid().is_root() {
        return match pipes {
            Pipes::Allowed => read(path, largest),
            Pipes::Refused => file::read_up_to(path, largest),
        };
    }
    let path = std::path::absolute(path)?;
    let mut attempts = 0;
    loop {
        attempts += 1;
        match open_config(&path, pipes) {
            Err(error) if trail::was_replaced(&error) && attempts < trail::MOST_ATTEMPTS => {}
            opened => return read_open(opened?, largest),
        }
    }
}

fn open_config(path: &Path, pipes: Pipes) -> io::Result<File> {
    let trail = Trail::follow(path);
    if trust::others_can_redirect(&trail) {
        return open_public(trail, pipes)?.ok_or_else(|| {
            io::Error::other("another user can change the way to it, and not everyone may read it")
        });
    }
    open_end(trail, pipes)
}

/// Returns true if `path` leads to a regular file that every user can read.
pub(crate) fn is_public(path: &Path) -> bool {
    matches!(
        open_public(Trail::follow(path), Pipes::Refused),
        Ok(Some(_))
    )
}

/// `None` unless every user could open the file too.
fn open_public(trail: Trail, pipes: Pipes) -> io::Result<Option<File>> {
    if trust::private_part(&trail, Path::new("/"))?.is_some() {
        return Ok(None);
    }
    Ok(Some(open_end(trail, pipes)?).filter(trust::is_readable_by_all))
}

fn open_end(trail: Trail, pipes: Pipes) -> io::Result<File> {
    let end = trail.end?;
    if pipes == Pipes::Refused {
        file::require_regular(&end.metadata)?;
    }
    end.open(OFlags::RDONLY)
}

pub fn read(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    read_open(file::open_without_waiting(path)?, largest)
}

fn read_open(input: File, largest: u64) -> io::Result<Vec<u8>> {
    let is_named_fifo = input.metadata()?.file_type().is_fifo()
        && rustix::fs::fstatfs(&input)?.f_type != PIPEFS_MAGIC;
    if is_named_fifo {
        return file::read_input(Fifo { file: input }, largest);
    }
    // A shell's pipe or a terminal has someone at the other end, who may take their time.
    rustix::fs::fcntl_setfl(&input, OFlags::empty())?;
    file::read_input(input, largest)
}

struct Fifo {
    file: File,
}

impl Read for Fifo {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut readable = [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)];
        if poll(&mut readable, FIFO_TIMEOUT_MILLISECONDS)? == 0 {
            return Err(io::Error::other(
                "it is a FIFO, and nothing has come from it for 2 s",
            ));
        }
        self.file.read(buffer)
    }
}
