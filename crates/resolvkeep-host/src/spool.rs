//! Sending messages to a reader that may stall, such as a frozen journald, without waiting for it.
//!
//! A spool has a thread only while it has messages, so a quiet daemon has none for it.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

const MOST_WAITING: usize = 1024;
/// A reader that has taken nothing for this long has stalled, and nobody waits for it any more.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Spool<Message> {
    name: &'static str,
    deliver: fn(Message),
    /// Is told how many messages found no room, once those before them are out.
    report_loss: fn(u64),
    backlog: Mutex<Backlog<Message>>,
    drained: Condvar,
}

struct Backlog<Message> {
    waiting: VecDeque<Message>,
    lost: u64,
    /// When the delivery that is under way began. `None` while there is no thread.
    busy_since: Option<Instant>,
}

impl<Message: Send> Spool<Message> {
    pub const fn new(name: &'static str, deliver: fn(Message), report_loss: fn(u64)) -> Self {
        Self {
            name,
            deliver,
            report_loss,
            backlog: Mutex::new(Backlog {
                waiting: VecDeque::new(),
                lost: 0,
                busy_since: None,
            }),
            drained: Condvar::new(),
        }
    }

    pub fn send(&'static self, message: Message) {
        let mut backlog = self.backlog();
        if backlog.waiting.len() >= MOST_WAITING {
            backlog.lost += 1;
            return;
        }
        backlog.waiting.push_back(message);
        if backlog.busy_since.is_some() {
            return;
        }
        backlog.busy_since = Some(Instant::now());
        drop(backlog);
        let thread = thread::Builder::new().name(self.name.into());
        if thread.spawn(|| self.deliver_all()).is_err() {
            // A host that is out of threads needs its log, and its watchdog fed.
            self.deliver_all();
        }
    }

    /// Returns true if a sender that can wait should, since the reader is slow but at work.
    pub fn is_catching_up(&self) -> bool {
        let backlog = self.backlog();
        backlog.waiting.len() > MOST_WAITING / 2 && backlog.time_until_stalled().is_some()
    }

    /// For the end of the process. Returns once all is delivered, or the reader has stalled.
    pub fn finish(&self) {
        let mut backlog = self.backlog();
        while let Some(time) = backlog.time_until_stalled() {
            (backlog, _) = self
                .drained
                .wait_timeout(backlog, time)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn deliver_all(&self) {
        loop {
            let mut backlog = self.backlog();
            backlog.busy_since = Some(Instant::now());
            if let Some(message) = backlog.waiting.pop_front() {
                drop(backlog);
                (self.deliver)(message);
            } else if let lost @ 1.. = std::mem::take(&mut backlog.lost) {
                drop(backlog);
                (self.report_loss)(lost);
            } else {
                backlog.busy_since = None;
                return self.drained.notify_all();
            }
        }
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog<Message>> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Message> Backlog<Message> {
    /// `None` once the reader has stalled, and when there is nothing to deliver.
    fn time_until_stalled(&self) -> Option<Duration> {
        STALL_TIMEOUT.checked_sub(self.busy_since?.elapsed())
    }
}
