//! A thread for work that may be slow, so that no repair waits behind it.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, SyncSender, TrySendError},
    },
    thread::{self, JoinHandle},
};

/// A job may hold a descriptor, and a stalled disk must not use them all up.
const MOST_WAITING: usize = 256;

/// It takes its jobs in order, and its thread starts with the first. Dropping it waits for them.
pub struct Worker<Job> {
    name: &'static str,
    work: Arc<dyn Fn(Job) + Send + Sync>,
    running: Option<Running<Job>>,
}

struct Running<Job> {
    jobs: SyncSender<Job>,
    thread: JoinHandle<()>,
}

impl<Job: Send + 'static> Worker<Job> {
    pub fn new(name: &'static str, work: impl Fn(Job) + Send + Sync + 'static) -> Self {
        Self {
            name,
            work: Arc::new(work),
            running: None,
        }
    }

    /// If the thread cannot start, or is far behind, the job is done before this returns.
    pub fn submit(&mut self, job: Job) {
        if self.running.is_none() {
            match self.start() {
                Ok(running) => self.running = Some(running),
                Err(error) => tracing::debug!("cannot start the thread `{}`: {error}", self.name),
            }
        }
        let refused = match &self.running {
            Some(running) => running.jobs.try_send(job),
            None => Err(TrySendError::Disconnected(job)),
        };
        if let Err(TrySendError::Full(job) | TrySendError::Disconnected(job)) = refused {
            (self.work)(job);
        }
    }

    fn start(&self) -> io::Result<Running<Job>> {
        let (jobs, waiting) = mpsc::sync_channel(MOST_WAITING);
        let work = Arc::clone(&self.work);
        let thread = thread::Builder::new()
            .name(self.name.into())
            .spawn(move || {
                for job in waiting {
                    work(job);
                }
            })?;
        Ok(Running { jobs, thread })
    }
}

impl<Job> Worker<Job> {
    /// Returns once every job so far is done.
    pub fn finish(&mut self) {
        let Some(Running { jobs, thread }) = self.running.take() else {
            return;
        };
        drop(jobs);
        if thread.join().is_err() {
            tracing::error!("the thread `{}` has panicked", self.name);
        }
    }
}

impl<Job> Drop for Worker<Job> {
    fn drop(&mut self) {
        self.finish();
    }
}
