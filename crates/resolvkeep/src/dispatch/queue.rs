//! The one queue of events. Their scripts run one at a time, but for those in `no-wait.d`.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    convert::Infallible,
    sync::Arc,
    time::Duration,
};

use resolvkeep_core::{escape::escape, pacing::FAILURE_RETRY};
use resolvkeep_host::config::ConfigSources;
use tokio::{
    sync::{Notify, Semaphore},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    events::Event,
    overflow::Overflow,
    record::Record,
    runner::run,
    scripts::{self, Script},
};

const MOST_QUEUED: usize = 1024;
const MOST_PARALLEL: usize = 64;
/// How long an event waits for the daemon to make the file right.
const FILE_TIMEOUT: Duration = Duration::from_secs(1);
const FILE_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The record holds the whole queue, so it is saved no more often than this in a storm.
const SAVE_INTERVAL: Duration = Duration::from_millis(200);

struct Job {
    event: Arc<Event>,
    already_started: Vec<JoinHandle<()>>,
    sequential: Vec<Script>,
    script_timeout: Duration,
}

pub struct Queue<'a> {
    sources: &'a ConfigSources,
    record: &'a Record,
    /// Events go from `overflow` through `jobs` to `running`.
    overflow: RefCell<Overflow>,
    jobs: RefCell<VecDeque<Job>>,
    running: RefCell<Option<Arc<Event>>>,
    /// How many jobs may wait.
    room: Cell<usize>,
    permits: Arc<Semaphore>,
    /// Serves while the config is broken.
    last_timeout: Cell<Duration>,
    has_unsaved_event: Cell<bool>,
    wake_worker: Notify,
    wake_saver: Notify,
}

impl<'a> Queue<'a> {
    /// It begins with the events that the last process left unfinished.
    pub fn new(sources: &'a ConfigSources, record: &'a Record, script_timeout: Duration) -> Self {
        let queue = Self {
            sources,
            record,
            overflow: RefCell::default(),
            jobs: RefCell::default(),
            running: RefCell::default(),
            room: Cell::new(MOST_QUEUED),
            permits: Arc::new(Semaphore::new(MOST_PARALLEL)),
            last_timeout: Cell::new(script_timeout),
            has_unsaved_event: Cell::new(false),
            wake_worker: Notify::new(),
            wake_saver: Notify::new(),
        };
        for event in record.with(|announced| std::mem::take(&mut announced.unfinished)) {
            // Some script may have heard of its connection, and would need the `down`.
            queue.enqueue(event, true);
        }
        queue
    }

    /// A host may have thousands, and they all come up at once.
    pub fn make_room_for(&self, connections: usize) {
        self.room.update(|room| room.max(MOST_QUEUED + connections));
    }

    pub fn push(&self, event: Event) {
        tracing::debug!("event: {} {}", event.action, escape(&event.interface));
        let was_up = self.record.with(|announced| {
            let was_up = announced.standing.is_up(&event);
            announced.standing.note(&event);
            was_up
        });
        self.enqueue(event, was_up);
        self.has_unsaved_event.set(true);
        self.wake_saver.notify_one();
    }

    fn enqueue(&self, event: Event, was_up: bool) {
        let waiting = self.jobs.borrow().len();
        let mut overflow = self.overflow.borrow_mut();
        let had_left_out = overflow.left_out > 0;
        overflow.put(event, was_up);
        if overflow.left_out > 0 && !had_left_out {
            tracing::warn!(
                "{waiting} events are waiting for scripts, so of newer ones only the latest are kept"
            );
        }
        drop(overflow);
        self.fill_with_jobs();
        self.wake_worker.notify_one();
    }

    fn fill_with_jobs(&self) {
        let (mut overflow, mut jobs) = (self.overflow.borrow_mut(), self.jobs.borrow_mut());
        while jobs.len() < self.room.get() && !overflow.is_empty() {
            let scripts = match scripts::find() {
                Ok(scripts) => scripts,
                Err(error) => return tracing::warn!("cannot look for scripts yet: {error}"),
            };
            jobs.extend(
                overflow
                    .take_first()
                    .map(|event| self.begin(event, scripts)),
            );
        }
        if overflow.is_empty()
            && let left_out @ 1.. = std::mem::take(&mut overflow.left_out)
        {
            tracing::warn!("{left_out} events were dropped, since later ones made them outdated");
        }
    }

    fn begin(&self, event: Event, scripts: Vec<Script>) -> Job {
        let event = Arc::new(event);
        let script_timeout = if scripts.is_empty() {
            self.last_timeout.get()
        } else {
            self.script_timeout()
        };
        let (parallel, sequential): (Vec<_>, _) =
            scripts.into_iter().partition(|script| script.is_no_wait);
        let mut already_started = Vec::new();
        for script in parallel {
            let event = Arc::clone(&event);
            let permits = Arc::clone(&self.permits);
            already_started.push(tokio::spawn(async move {
                let _permit = permits.acquire().await;
                run(&script, &event, script_timeout).await;
            }));
        }
        Job {
            event,
            already_started,
            sequential,
            script_timeout,
        }
    }

    /// Read for each event, as the scripts are, so that an edit needs no restart.
    fn script_timeout(&self) -> Duration {
        match self.sources.load() {
            Ok(settings) => self.last_timeout.set(settings.script_timeout),
            Err(error) => tracing::debug!("keeping the last timeout: {error}"),
        }
        self.last_timeout.get()
    }

    pub async fn work(&self, file_is_ready: impl Fn() -> bool) -> Infallible {
        loop {
            let job = self.jobs.borrow_mut().pop_front();
            self.running
                .replace(job.as_ref().map(|job| Arc::clone(&job.event)));
            self.fill_with_jobs();
            if let Some(job) = job {
                // After a crash, the next process must know what a script may have heard.
                if self.has_unsaved_event.get() && !job.sequential.is_empty() {
                    self.save();
                }
                job.finish(&file_is_ready).await;
            } else if self.jobs.borrow().is_empty() {
                self.wait_for_events().await;
            }
        }
    }

    async fn wait_for_events(&self) {
        if self.overflow.borrow().is_empty() {
            self.wake_saver.notify_one();
            self.wake_worker.notified().await;
        } else {
            sleep(FAILURE_RETRY).await;
        }
    }

    /// Keeps the record current, also while a script holds up the queue.
    pub async fn keep_saving(&self) -> Infallible {
        loop {
            self.wake_saver.notified().await;
            self.save();
            sleep(SAVE_INTERVAL).await;
        }
    }

    pub fn save(&self) {
        let mut unfinished = Vec::from_iter(self.running.borrow().as_deref().cloned());
        unfinished.extend(self.jobs.borrow().iter().map(|job| (*job.event).clone()));
        unfinished.extend(self.overflow.borrow().events().cloned());
        self.record.save(unfinished);
        self.has_unsaved_event.set(false);
    }
}

impl Job {
    async fn finish(self, file_is_ready: impl Fn() -> bool) {
        for script in self.already_started {
            if let Err(error) = script.await {
                tracing::warn!("lost track of a script in no-wait.d: {error}");
            }
        }
        let wait_for_file = async {
            while !self.sequential.is_empty() && !file_is_ready() {
                sleep(FILE_POLL_INTERVAL).await;
            }
        };
        if timeout(FILE_TIMEOUT, wait_for_file).await.is_err() {
            tracing::debug!("running the scripts although the local resolver is not first yet");
        }
        for script in &self.sequential {
            run(script, &self.event, self.script_timeout).await;
        }
    }
}
