//! The line between the driver and a host in its namespaces: JSON over a Unix socket.

use std::{
    io::{BufRead, BufReader, ErrorKind, Write},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
    process::{Command, Output},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use resolvkeep_lab::sandbox;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// The host's end. It returns when the driver hangs up.
pub fn serve<Request: DeserializeOwned>(
    socket: &Path,
    mut answer: impl FnMut(Request) -> anyhow::Result<Value>,
) -> anyhow::Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    for line in BufReader::new(stream.try_clone()?).lines() {
        let request = serde_json::from_str(&line?)?;
        let reply = answer(request).map_err(|error| format!("{error:#}"));
        write_line(&mut stream, &reply)?;
    }
    Ok(())
}

fn write_line(stream: &mut UnixStream, message: &impl Serialize) -> anyhow::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    Ok(stream.write_all(line.as_bytes())?)
}

/// The host with the daemon, and its twin without.
pub struct Hosts {
    pub ours: Remote,
    pub twin: Remote,
}

impl Hosts {
    /// `task` is the arguments with which this program serves as a host, up to the socket.
    pub fn launch(task: &'static [&str]) -> anyhow::Result<Self> {
        Ok(Self {
            ours: Remote::launch(task)?,
            twin: Remote::launch(task)?,
        })
    }

    pub fn ask_both<Reply: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
    ) -> anyhow::Result<(Reply, Reply)> {
        self.ours.send(request)?;
        self.twin.send(request)?;
        // Both replies are read before either error returns, or one would answer the next request.
        let (ours, twins) = (self.ours.receive(), self.twin.receive());
        Ok((ours?, twins?))
    }
}

type Launcher = JoinHandle<anyhow::Result<Output>>;

/// The driver's end. Dropping it ends the host.
pub struct Remote {
    stream: BufReader<UnixStream>,
    launcher: Option<Launcher>,
}

impl Remote {
    fn launch(task: &'static [&str]) -> anyhow::Result<Self> {
        let directory = tempfile::tempdir_in("/var/tmp")?;
        let socket = directory.path().join("socket").display().to_string();
        let listener = UnixListener::bind(&socket)?;
        // A host that cannot start never connects.
        listener.set_nonblocking(true)?;
        let launcher =
            thread::spawn(move || sandbox::launch(&[task, &[&socket]].concat(), Command::output));
        while !launcher.is_finished() {
            match listener.accept() {
                Ok((stream, _)) => {
                    return Ok(Self {
                        stream: BufReader::new(stream),
                        launcher: Some(launcher),
                    });
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    thread::sleep(Duration::from_millis(5));
                }
                Err(error) => return Err(error.into()),
            }
        }
        bail!("a host did not start: {}", last_words(launcher))
    }

    pub fn send(&mut self, request: &impl Serialize) -> anyhow::Result<()> {
        write_line(self.stream.get_mut(), request)
    }

    pub fn receive<Reply: DeserializeOwned>(&mut self) -> anyhow::Result<Reply> {
        let mut line = String::new();
        if self.stream.read_line(&mut line)? == 0 {
            let launcher = self.launcher.take().context("the host has ended")?;
            bail!("a host has ended: {}", last_words(launcher));
        }
        let reply: Result<Reply, String> = serde_json::from_str(&line)?;
        reply.map_err(|message| anyhow!(message))
    }

    pub fn ask<Reply: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
    ) -> anyhow::Result<Reply> {
        self.send(request)?;
        self.receive()
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // The launcher removes the host's files, so we wait for it.
        if self.stream.get_ref().shutdown(Shutdown::Write).is_ok()
            && let Some(launcher) = self.launcher.take()
        {
            last_words(launcher);
        }
    }
}

fn last_words(launcher: Launcher) -> String {
    match launcher.join() {
        Ok(Ok(output)) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "its launcher panicked".to_owned(),
    }
}
