//! The one thread for the host's network, which takes long to list on a crowded host.
//!
//! It reads the kernel's notices, keeps the list of this host's addresses current, and chooses the
//! node's address when it is asked to.

use std::{
    io::{self, PipeReader, PipeWriter, Read, Write},
    os::fd::AsFd,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use netlink_sys::Socket;
use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use resolvkeep_core::{
    observed::{Cause, OwnAddresses},
    pacing::{FAILURE_RETRY, STORM_INTERVAL, Throttle},
};

use super::{
    interfaces::WatchedInterfaces,
    notices,
    own_addresses::{LatestAddresses, Tracker},
};
use crate::watch::alarm::Alarm;

type Job = Box<dyn FnOnce(&mut WatchedInterfaces) + Send>;

/// The loop's handle on the thread. Dropping it ends the thread.
pub struct Monitor {
    alarm: Alarm,
    own_addresses: LatestAddresses,
    running: Option<Running>,
}

struct Running {
    notices: Arc<Socket>,
    jobs: mpsc::Sender<Job>,
    /// Gets one byte for each job, since `poll` cannot wait for a channel.
    wakeups: PipeWriter,
}

/// What the thread itself has.
struct Listener {
    notices: Arc<Socket>,
    jobs: mpsc::Receiver<Job>,
    wakeups: PipeReader,
    alarm: Alarm,
    own_addresses: Tracker,
    /// `None` until the first choice. Before that, no notice can outdate one.
    interfaces: Option<WatchedInterfaces>,
    /// In a storm, notices collect in the socket while we rest.
    throttle: Throttle,
}

impl Monitor {
    pub fn new(alarm: Alarm) -> Self {
        Self {
            alarm,
            own_addresses: LatestAddresses::default(),
            running: None,
        }
    }

    /// Lists this host's addresses now, and from then on rings the alarm when they have changed.
    pub fn start(&mut self) -> io::Result<()> {
        self.running().map(drop)
    }

    /// Empty until it has started.
    pub fn own_addresses(&self) -> Arc<OwnAddresses> {
        self.own_addresses.get()
    }

    /// Runs `choose` on the thread, unless this fails. From then on, rings the alarm at each change
    /// that can affect the choice of the node's address.
    pub fn run_choice(
        &mut self,
        choose: impl FnOnce(&mut WatchedInterfaces) + Send + 'static,
    ) -> io::Result<()> {
        let running = self.running()?;
        notices::add_interfaces_and_routes(&running.notices)?;
        running
            .jobs
            .send(Box::new(choose))
            .map_err(|_| io::Error::other("the thread `network` has ended"))?;
        running.wakeups.write_all(&[0])
    }

    fn running(&mut self) -> io::Result<&mut Running> {
        let running = match self.running.take() {
            Some(running) => running,
            None => self.spawn()?,
        };
        Ok(self.running.insert(running))
    }

    fn spawn(&self) -> io::Result<Running> {
        // Before the first listing, so that no change falls between the two.
        let notices = Arc::new(notices::subscribe_to_addresses()?);
        let (job_sender, job_receiver) = mpsc::channel();
        let (wakeup_reader, wakeup_writer) = io::pipe()?;
        let listener = Listener {
            notices: Arc::clone(&notices),
            jobs: job_receiver,
            wakeups: wakeup_reader,
            alarm: self.alarm.clone(),
            own_addresses: Tracker::start(self.own_addresses.clone())?,
            interfaces: None,
            throttle: Throttle::default(),
        };
        thread::Builder::new()
            .name("network".into())
            .spawn(|| listener.run())?;
        Ok(Running {
            notices,
            jobs: job_sender,
            wakeups: wakeup_writer,
        })
    }
}

/// What has ended a wait. Neither, after a timeout.
#[derive(Default)]
struct Ready {
    has_job: bool,
    has_notices: bool,
}

impl Listener {
    fn run(mut self) {
        loop {
            let ready = self.wait();
            if ready.has_notices {
                self.read_notices();
            }
            if self.own_addresses.refresh_if_due() {
                self.alarm.ring(Cause::OwnAddresses);
            }
            if ready.has_job {
                let Some(job) = self.next_job() else { return };
                job(self.interfaces.get_or_insert_default());
            }
        }
    }

    /// Waits for a job, a notice, the end of a rest, or the time to list the addresses.
    fn wait(&self) -> Ready {
        let now = Instant::now();
        let end_of_rest = self.throttle.rests_until().filter(|&moment| moment > now);
        let deadlines = [end_of_rest, self.own_addresses.due_at()];
        let timeout = match deadlines.into_iter().flatten().min() {
            Some(deadline) => {
                // `poll` counts in whole milliseconds, and must not return early.
                let time = deadline.saturating_duration_since(now) + Duration::from_millis(1);
                PollTimeout::try_from(time).unwrap_or(PollTimeout::MAX)
            }
            None => PollTimeout::NONE,
        };
        let mut sources = vec![PollFd::new(self.wakeups.as_fd(), PollFlags::POLLIN)];
        if end_of_rest.is_none() {
            sources.push(PollFd::new(self.notices.as_fd(), PollFlags::POLLIN));
        }
        match poll(&mut sources, timeout) {
            Ok(_) => {
                let is_ready = |source: &PollFd| source.any() == Some(true);
                Ready {
                    has_job: sources.first().is_some_and(is_ready),
                    has_notices: sources.get(1).is_some_and(is_ready),
                }
            }
            Err(Errno::EINTR) => Ready::default(),
            Err(error) => {
                tracing::debug!("cannot wait for the kernel's notices: {error}");
                thread::sleep(FAILURE_RETRY);
                Ready::default()
            }
        }
    }

    fn read_notices(&mut self) {
        let news = notices::read(&self.notices, self.interfaces.as_mut());
        self.throttle.charge(Instant::now(), STORM_INTERVAL);
        self.own_addresses.note(&news);
        if news.affects_the_choice {
            self.alarm.ring(Cause::Addresses);
        }
    }

    /// `None` once the [`Monitor`] is gone.
    fn next_job(&mut self) -> Option<Job> {
        self.wakeups.read_exact(&mut [0]).ok()?;
        self.jobs.recv().ok()
    }
}
