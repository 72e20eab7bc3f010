//! Reading a file that the user named on the command line, which may be a pipe.

use std::{
    fs::File,
    io::{self, Read},
    os::{fd::AsFd, unix::fs::FileTypeExt},
    path::Path,
};

use nix::poll::{PollFd, PollFlags, poll};
use rustix::fs::{FsWord, OFlags};

use super::file;

const PIPEFS_MAGIC: FsWord = 0x5049_5045;
/// A FIFO with a name may be a mistake, and have no writer.
const FIFO_TIMEOUT_MILLISECONDS: u16 = 2000;

/// Only a flag may name a pipe. A config is read where nobody is there to feed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipes {
    Allowed,
    Refused,
}

/// Reads a config, or a file that a setting names.
pub fn read_config(path: &Path, largest: u64, pipes: Pipes) -> io::Result<Vec<u8>> {
    match pipes {
        Pipes::Allowed => read(path, largest),
        Pipes::Refused => file::read_up_to(path, largest),
    }
}

pub fn read(path: &Path, largest: u64) -> io::Result<Vec<u8>> {
    let input = file::open_without_waiting(path)?;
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
