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
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, to_value};

use super::{align::Files, host::ChaosHost, idle, network, snapshot::Snapshot, step::Step};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The first request, and only the first.
    Boot {
        has_daemon: bool,
    },
    Play {
        step: Step,
        number: usize,
    },
    Align(Files),
    Snapshot,
    IsIdle,
    RcManager,
    Journal,
}

/// The host's end. It returns when the driver hangs up.
pub fn serve(socket: &Path) -> anyhow::Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    let mut host = None;
    for line in BufReader::new(stream.try_clone()?).lines() {
        let request = serde_json::from_str(&line?)?;
        let reply = answer(&mut host, request).map_err(|error| format!("{error:#}"));
        write_line(&mut stream, &reply)?;
    }
    Ok(())
}

fn answer(host: &mut Option<ChaosHost>, request: Request) -> anyhow::Result<Value> {
    match (request, host.as_mut()) {
        (Request::Boot { has_daemon }, None) => *host = Some(ChaosHost::boot(has_daemon)),
        (Request::Play { step, number }, Some(host)) => host.play(step, number)?,
        (Request::Align(files), Some(_)) => files.write()?,
        (Request::Snapshot, Some(_)) => return Ok(to_value(Snapshot::take())?),
        (Request::IsIdle, Some(_)) => return Ok(idle::is_idle().into()),
        (Request::RcManager, Some(_)) => return Ok(network::rc_manager().into()),
        (Request::Journal, Some(host)) => return Ok(host.journal().into()),
        _ => bail!("a host boots first, and only once"),
    }
    Ok(Value::Null)
}

fn write_line(stream: &mut UnixStream, message: &impl Serialize) -> anyhow::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    Ok(stream.write_all(line.as_bytes())?)
}

type Launcher = JoinHandle<anyhow::Result<Output>>;

/// The driver's end. Dropping it ends the host.
pub struct Remote {
    stream: BufReader<UnixStream>,
    launcher: Option<Launcher>,
}

impl Remote {
    pub fn launch() -> anyhow::Result<Self> {
        let directory = tempfile::tempdir_in("/var/tmp")?;
        let socket = directory.path().join("socket").display().to_string();
        let listener = UnixListener::bind(&socket)?;
        // A host that cannot start never connects.
        listener.set_nonblocking(true)?;
        let launcher =
            thread::spawn(move || sandbox::launch(&["chaos-host", &socket], Command::output));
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

    pub fn send(&mut self, request: &Request) -> anyhow::Result<()> {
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

    pub fn ask<Reply: DeserializeOwned>(&mut self, request: &Request) -> anyhow::Result<Reply> {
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
