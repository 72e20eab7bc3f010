//! Running one script.

use std::{io, process::Stdio, time::Duration};

use nix::{
    errno::Errno,
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use resolvkeep_core::{escape::escape, pacing::FAILURE_RETRY};
use resolvkeep_host::{error::is_shortage, process};
use tokio::{
    process::{Child, Command},
    time::{sleep, timeout},
};

use super::{events::Event, output::Output, scripts::Script};
use crate::log::id;

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub async fn run(script: &Script, event: &Event, script_timeout: Duration) {
    let name = script.name.as_str();
    if let Err(failure) = try_to_run(script, event, script_timeout).await {
        let occasion = escape(format!("{} {}", event.action, event.interface));
        tracing::warn!(
            message_id = id::SCRIPT_FAILED,
            syslog_identifier = name,
            script = name,
            "{name} failed on {}: {failure}",
            occasion.trim_end(),
        );
    }
}

async fn try_to_run(
    script: &Script,
    event: &Event,
    script_timeout: Duration,
) -> anyhow::Result<()> {
    let (mut child, mut output) = start_once_there_is_room(script, event).await?;
    let mut tree = ProcessTree { root: child.id() };
    let until_it_ends = async {
        tokio::select! {
            status = child.wait() => status,
            () = output.log_to_the_end() => child.wait().await,
        }
    };
    let status = timeout(script_timeout, until_it_ends).await;
    if status.is_ok() {
        tree.root = None;
    }
    drop(tree);
    output.log_the_rest().await;
    let Ok(status) = status else {
        anyhow::bail!(
            "it ran for over {} s, and was killed with its children",
            script_timeout.as_secs()
        );
    };
    let status = status?;
    anyhow::ensure!(status.success(), "{status}");
    Ok(())
}

/// A lack of descriptors, memory or processes passes, and the script must not miss its event.
async fn start_once_there_is_room(script: &Script, event: &Event) -> io::Result<(Child, Output)> {
    loop {
        match start(script, event) {
            Err(error) if is_shortage(&error) || error.kind() == io::ErrorKind::WouldBlock => {
                tracing::warn!("cannot start {} yet: {error}", script.name);
                sleep(FAILURE_RETRY).await;
            }
            started => return started,
        }
    }
}

/// The script is started directly, so nothing from the network ever meets a shell of ours.
fn start(script: &Script, event: &Event) -> io::Result<(Child, Output)> {
    let (output, pipe) = Output::open(&script.name)?;
    let path = std::env::var_os("PATH").unwrap_or(DEFAULT_PATH.into());
    let child = Command::new(&script.path)
        .args([&event.interface, event.action])
        .current_dir("/")
        .process_group(0)
        .env_clear()
        .envs(&event.environment)
        .env("PATH", path)
        .stdin(Stdio::null())
        .stdout(pipe.try_clone()?)
        .stderr(pipe)
        .spawn()?;
    Ok((child, output))
}

/// A script that has not ended. Dropping this kills it with its children, also when we stop.
struct ProcessTree {
    /// `None` once the script has ended.
    root: Option<u32>,
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let Some(pid) = self.root else { return };
        // A child may have left the group.
        let descendants = process::descendants(pid);
        let mut results = vec![killpg(Pid::from_raw(pid as i32), Signal::SIGKILL)];
        for descendant in descendants {
            results.push(process::signal(descendant, Some(Signal::SIGKILL)));
        }
        for error in results.into_iter().filter_map(Result::err) {
            // ESRCH only means that the process had already ended.
            if error != Errno::ESRCH {
                tracing::warn!("cannot kill the script with pid {pid}, or a child of it: {error}");
            }
        }
    }
}
