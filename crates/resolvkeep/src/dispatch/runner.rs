//! Running scripts: one at a time in one queue, but for those in `no-wait.d`.

use std::{cell::Cell, io, process::Stdio, sync::Arc, time::Duration};

use nix::{
    errno::Errno,
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use resolvkeep_core::{dispatch::Event, escape::escape};
use tokio::{
    process::{Child, Command},
    sync::{Semaphore, mpsc},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    output::Output,
    scripts::{self, Script},
};
use crate::{
    host::{config::Sources, file, process},
    log::id,
    machine::timing::FAILURE_RETRY,
};

const MOST_QUEUED: usize = 1024;
const MOST_PARALLEL: usize = 64;
/// How long an event waits for the daemon to make the file right.
const FILE_TIMEOUT: Duration = Duration::from_secs(1);
const FILE_POLL_INTERVAL: Duration = Duration::from_millis(20);
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

struct Job {
    event: Arc<Event>,
    already_started: Vec<JoinHandle<()>>,
    sequential: Vec<Script>,
    script_timeout: Duration,
}

pub struct Queue {
    jobs: mpsc::Sender<Job>,
    permits: Arc<Semaphore>,
    sources: Sources,
    /// Serves while the config is broken.
    last_timeout: Cell<Duration>,
    /// How many events may wait.
    room: Cell<usize>,
    dropped: Cell<u64>,
}

pub struct Jobs {
    jobs: mpsc::Receiver<Job>,
}

impl Queue {
    pub fn new(sources: &Sources, script_timeout: Duration) -> (Self, Jobs) {
        let (sender, jobs) = mpsc::channel(Semaphore::MAX_PERMITS);
        let permits = Arc::new(Semaphore::new(MOST_PARALLEL));
        (
            Self {
                jobs: sender,
                permits,
                sources: sources.clone(),
                last_timeout: Cell::new(script_timeout),
                room: Cell::new(MOST_QUEUED),
                dropped: Cell::new(0),
            },
            Jobs { jobs },
        )
    }

    /// A host may have thousands, and they all come up at once.
    pub fn make_room_for(&self, connections: usize) {
        self.room.update(|room| room.max(MOST_QUEUED + connections));
    }

    pub fn push(&self, event: Event) {
        tracing::debug!("event: {} {}", event.action, escape(&event.interface));
        let waiting = self.jobs.max_capacity() - self.jobs.capacity();
        let Some(slot) = self
            .jobs
            .try_reserve()
            .ok()
            .filter(|_| waiting < self.room.get())
        else {
            self.dropped.update(|dropped| dropped + 1);
            if self.dropped.get() == 1 {
                tracing::warn!(
                    "{waiting} events are waiting for scripts, so newer ones are dropped"
                );
            }
            return;
        };
        if let dropped @ 1.. = self.dropped.take() {
            tracing::warn!("{dropped} events were dropped");
        }
        let event = Arc::new(event);
        let script_timeout = self.script_timeout();
        let (parallel, sequential): (Vec<_>, _) = scripts::find()
            .into_iter()
            .partition(|script| script.is_no_wait);
        let mut already_started = Vec::new();
        for script in parallel {
            let event = Arc::clone(&event);
            let permits = Arc::clone(&self.permits);
            already_started.push(tokio::spawn(async move {
                let _permit = permits.acquire().await;
                run(&script, &event, script_timeout).await;
            }));
        }
        slot.send(Job {
            event,
            already_started,
            sequential,
            script_timeout,
        });
    }

    /// Read for each event, as the scripts are, so that an edit needs no restart.
    fn script_timeout(&self) -> Duration {
        match self.sources.load() {
            Ok(settings) => self.last_timeout.set(settings.script_timeout),
            Err(error) => tracing::debug!("keeping the last timeout: {error}"),
        }
        self.last_timeout.get()
    }
}

impl Jobs {
    pub async fn work(mut self, file_is_ready: impl Fn() -> bool, when_idle: impl Fn()) {
        while let Some(job) = self.jobs.recv().await {
            for script in job.already_started {
                if let Err(error) = script.await {
                    tracing::warn!("lost track of a script in no-wait.d: {error}");
                }
            }
            let wait_for_file = async {
                while !job.sequential.is_empty() && !file_is_ready() {
                    sleep(FILE_POLL_INTERVAL).await;
                }
            };
            if timeout(FILE_TIMEOUT, wait_for_file).await.is_err() {
                tracing::debug!("running the scripts although the local resolver is not first yet");
            }
            for script in &job.sequential {
                run(script, &job.event, job.script_timeout).await;
            }
            if self.jobs.is_empty() {
                when_idle();
            }
        }
    }
}

async fn run(script: &Script, event: &Event, script_timeout: Duration) {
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
            Err(error)
                if file::is_shortage(&error) || error.kind() == io::ErrorKind::WouldBlock =>
            {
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
