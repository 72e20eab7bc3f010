//! Running scripts: one at a time in one queue, but for those in `no-wait.d`.

use std::{cell::Cell, process::Stdio, sync::Arc, time::Duration};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use resolvkeep_core::{dispatch::Event, escape::escape};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::Command,
    sync::{Semaphore, mpsc},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::scripts::{self, Script};
use crate::{host::process, log::id};

const MOST_QUEUED: usize = 1024;
const MOST_AT_ONCE: usize = 64;
const LONGEST_LINE: u64 = 4096;
/// How long an event waits for the daemon to make the file right.
const FILE_PATIENCE: Duration = Duration::from_secs(1);
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

struct Job {
    event: Arc<Event>,
    already_started: Vec<JoinHandle<()>>,
    in_turn: Vec<Script>,
}

pub struct Queue {
    jobs: mpsc::Sender<Job>,
    places: Arc<Semaphore>,
    limit: Duration,
    dropped: Cell<u64>,
}

pub struct Jobs {
    jobs: mpsc::Receiver<Job>,
    limit: Duration,
}

impl Queue {
    pub fn new(limit: Duration) -> (Self, Jobs) {
        let (sender, jobs) = mpsc::channel(MOST_QUEUED);
        let places = Arc::new(Semaphore::new(MOST_AT_ONCE));
        (
            Self {
                jobs: sender,
                places,
                limit,
                dropped: Cell::new(0),
            },
            Jobs { jobs, limit },
        )
    }

    pub fn push(&self, event: Event) {
        tracing::debug!("event: {} {}", event.action, escape(&event.interface));
        let Ok(slot) = self.jobs.try_reserve() else {
            if self.dropped.replace(self.dropped.get() + 1) == 0 {
                tracing::warn!(
                    "{MOST_QUEUED} events are waiting for scripts, so newer ones are dropped"
                );
            }
            return;
        };
        if let dropped @ 1.. = self.dropped.take() {
            tracing::warn!("{dropped} events were dropped");
        }
        let event = Arc::new(event);
        let (at_once, in_turn): (Vec<_>, _) = scripts::find()
            .into_iter()
            .partition(|it| it.starts_at_once);
        let start = |script: Script| {
            let (event, places, limit) = (Arc::clone(&event), Arc::clone(&self.places), self.limit);
            tokio::spawn(async move {
                let _place = places.acquire().await;
                run(&script, &event, limit).await;
            })
        };
        let already_started = at_once.into_iter().map(start).collect();
        slot.send(Job {
            event,
            already_started,
            in_turn,
        });
    }
}

impl Jobs {
    pub async fn work(mut self, file_is_ready: impl Fn() -> bool, when_idle: impl Fn()) {
        while let Some(job) = self.jobs.recv().await {
            for script in job.already_started {
                let _ = script.await;
            }
            let wait_for_file = async {
                while !job.in_turn.is_empty() && !file_is_ready() {
                    sleep(FILE_PATIENCE / 50).await;
                }
            };
            let _ = timeout(FILE_PATIENCE, wait_for_file).await;
            for script in &job.in_turn {
                run(script, &job.event, self.limit).await;
            }
            if self.jobs.is_empty() {
                when_idle();
            }
        }
    }
}

async fn run(script: &Script, event: &Event, limit: Duration) {
    let name = script.name.as_str();
    if let Err(failure) = try_to_run(script, event, limit).await {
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

/// The script is started directly, so nothing from the network ever meets a shell of ours.
async fn try_to_run(script: &Script, event: &Event, limit: Duration) -> anyhow::Result<()> {
    let mut command = Command::new(&script.path);
    command
        .args([&event.interface, event.action])
        .current_dir("/")
        .process_group(0);
    command.env_clear().envs(&event.environment).env(
        "PATH",
        std::env::var_os("PATH").unwrap_or(DEFAULT_PATH.into()),
    );
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut family = Family(child.id());
    // These outlive the script if it leaves something running that holds its output.
    child
        .stdout
        .take()
        .map(|output| tokio::spawn(log_lines(output, script.name.clone())));
    child
        .stderr
        .take()
        .map(|output| tokio::spawn(log_lines(output, script.name.clone())));

    let Ok(status) = timeout(limit, child.wait()).await else {
        drop(family);
        anyhow::bail!(
            "it ran for over {} s, and was killed with its children",
            limit.as_secs()
        );
    };
    family.0 = None;
    let status = status?;
    anyhow::ensure!(status.success(), "{status}");
    Ok(())
}

/// A script that has not ended. Dropping this kills it with its children, also when we stop.
struct Family(Option<u32>);

impl Drop for Family {
    fn drop(&mut self) {
        let Some(pid) = self.0 else { return };
        // A child may have left the group.
        let descendants = process::descendants(pid);
        let _ = killpg(Pid::from_raw(pid as i32), Signal::SIGKILL);
        descendants
            .into_iter()
            .for_each(|pid| _ = process::signal(pid, Some(Signal::SIGKILL)));
    }
}

async fn log_lines(output: impl AsyncRead + Unpin, name: String) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while let Ok(1..) = (&mut output)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .await
    {
        let text = escape(line.trim_ascii_end());
        tracing::info!(
            message_id = id::SCRIPT_OUTPUT,
            syslog_identifier = name,
            script = name,
            "{name}: {text}"
        );
        line.clear();
    }
}
