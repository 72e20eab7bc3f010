//! Logging what a script prints, and what it leaves running goes on to print.

use std::{
    io::{self, PipeWriter},
    os::fd::{AsFd, OwnedFd},
    process::Stdio,
};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use resolvkeep_core::escape::escape;
use resolvkeep_host::process::OWN_BINARY;
use tokio::{io::AsyncReadExt, net::unix::pipe, process::Command};

use crate::log::{self, id};

/// The hidden command that runs [`relay`].
const RELAY_COMMAND: &str = "relay-output";
const LONGEST_LINE: usize = 4096;
/// Each byte can be a line, and the log must have room for all that one read brings.
const READ_SIZE: usize = 256;

/// Our end of a script's pipe.
///
/// A helper that the script leaves behind holds the other end, and would die of SIGPIPE once we had
/// gone. So dropping this hands a pipe that is still in use to a relay, which lives as long as the
/// helper does.
pub struct Output {
    /// `None` once every writer has gone.
    pipe: Option<pipe::Receiver>,
    script: String,
    unfinished_line: Vec<u8>,
}

impl Output {
    /// Also gives the end that the script writes to.
    pub fn open(script: &str) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self::from_pipe(reader.into(), script)?, writer))
    }

    fn from_pipe(reader: OwnedFd, script: &str) -> io::Result<Self> {
        Ok(Self {
            pipe: Some(pipe::Receiver::from_owned_fd(reader)?),
            script: script.to_owned(),
            unfinished_line: Vec::new(),
        })
    }

    /// Logs each line until every writer has gone. Cancelling it loses nothing.
    pub async fn log_to_the_end(&mut self) {
        let mut buffer = [0; READ_SIZE];
        while let Some(pipe) = &mut self.pipe {
            log::catch_up().await;
            let read = pipe.read(&mut buffer).await;
            self.take_in(read, &buffer);
        }
    }

    /// For when the script has ended: logs what it has left in the pipe, and waits for no helper.
    pub async fn log_the_rest(&mut self) {
        let mut buffer = [0; READ_SIZE];
        let unread = self.pipe.as_ref().map(rustix::io::ioctl_fionread);
        let mut unread = unread.and_then(Result::ok).unwrap_or_default();
        while let Some(pipe) = self.pipe.as_mut().filter(|_| unread > 0) {
            log::catch_up().await;
            let read = pipe.read(&mut buffer).await;
            unread = unread.saturating_sub(self.take_in(read, &buffer) as u64);
        }
    }

    /// Returns how many bytes were read.
    fn take_in(&mut self, read: io::Result<usize>, buffer: &[u8]) -> usize {
        let count = read.unwrap_or_else(|error| {
            tracing::warn!("cannot read the output of {}: {error}", self.script);
            0
        });
        if count == 0 {
            self.pipe = None;
        }
        for &byte in &buffer[..count] {
            self.unfinished_line.push(byte);
            if byte == b'\n' || self.unfinished_line.len() == LONGEST_LINE {
                self.log_line();
            }
        }
        count
    }

    fn log_line(&mut self) {
        let (name, text) = (&self.script, escape(self.unfinished_line.trim_ascii_end()));
        tracing::info!(
            message_id = id::SCRIPT_OUTPUT,
            syslog_identifier = name,
            script = name,
            "{name}: {text}"
        );
        self.unfinished_line.clear();
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if !self.unfinished_line.is_empty() {
            self.log_line();
        }
        if let Some(pipe) = self.pipe.take().filter(has_more_to_come)
            && let Err(error) = start_relay(pipe, &self.script)
        {
            let script = &self.script;
            tracing::warn!("what {script} has left running can no longer print: {error}");
        }
    }
}

/// An empty pipe with no writer reports a hang-up, and nothing else.
fn has_more_to_come(pipe: &pipe::Receiver) -> bool {
    let mut waits = [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)];
    poll(&mut waits, PollTimeout::ZERO).is_err() || waits[0].revents() != Some(PollFlags::POLLHUP)
}

/// tokio reaps the relay when it ends, and holds no descriptor for it.
fn start_relay(pipe: pipe::Receiver, script: &str) -> io::Result<()> {
    Command::new(OWN_BINARY)
        .arg0("resolvkeep")
        .args([RELAY_COMMAND, "--", script])
        .current_dir("/")
        .process_group(0)
        .stdin(pipe.into_nonblocking_fd()?)
        .stdout(Stdio::null())
        .spawn()
        .map(drop)
}

/// Logs standard input under the script's name, until every writer has gone.
pub async fn relay(script: &str) -> io::Result<()> {
    let pipe = io::stdin().as_fd().try_clone_to_owned()?;
    Output::from_pipe(pipe, script)?.log_to_the_end().await;
    Ok(())
}
