//! `trace`: each change to the file, with who made it.

mod fanotify;

use std::{collections::HashMap, ffi::OsString, os::fd::AsFd, path::Path, time::SystemTime};

use anstyle::AnsiColor;
use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, poll},
    sys::{
        signal::{SigSet, Signal},
        signalfd::SignalFd,
    },
};
use resolvkeep_core::escape::{escape, escape_path, excerpt};
use resolvkeep_host::{
    file::{self, Found, link::Link},
    process,
};

use self::fanotify::{Change, Changes};
use crate::console::{
    diff::diff,
    terminal::{self, paint},
};

/// Also how a change that fanotify cannot see is found, such as one behind a bind mount.
const POLL_MILLISECONDS: u8 = 100;
/// How long a writer that has the file open may pause, and still count as making one change.
const WRITE_PAUSE_MILLISECONDS: u8 = 20;
/// A writer that never rests must not keep us from reporting.
const MOST_ROUNDS: usize = 100;
const MOST_REMEMBERED: usize = 1024;

pub fn trace(path: &Path) -> anyhow::Result<()> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block()?;
    let signals = SignalFd::new(&signals)?;
    let watching = watch(path);
    let mut tracer = Tracer {
        path,
        changes: watching.as_ref().ok(),
        names: Vec::new(),
        writers: HashMap::new(),
    };
    let mut before = tracer.read_file();
    match &watching {
        Ok(_) if nix::unistd::geteuid().is_root() => {}
        Ok(_) => tracing::warn!("writers cannot be named, since that takes root"),
        Err(error) => tracing::warn!(
            "writers cannot be named, since that takes root and Linux 5.9 (fanotify: {error})"
        ),
    }
    tracing::info!("following {} until interrupted", escape_path(path));

    loop {
        let stdout = std::io::stdout();
        let mut waits = vec![
            PollFd::new(signals.as_fd(), PollFlags::POLLIN),
            PollFd::new(stdout.as_fd(), PollFlags::empty()),
        ];
        waits.extend(
            tracer
                .changes
                .map(|changes| PollFd::new(changes.as_fd(), PollFlags::POLLIN)),
        );
        match poll(&mut waits, POLL_MILLISECONDS) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        // An interrupt, or a reader that has gone.
        if waits[..2].iter().any(|wait| wait.any() == Some(true)) {
            return Ok(());
        }
        let (events, after) = tracer.catch_up();
        if !events.is_empty() || after != before {
            let has_reader = terminal::write(report(&events, &before, &after).as_bytes())?;
            if !has_reader {
                return Ok(());
            }
        }
        before = after;
    }
}

fn watch(path: &Path) -> nix::Result<Changes> {
    let changes = Changes::new()?;
    changes.watch_directory(file::directory_of(path))?;
    Ok(changes)
}

struct Tracer<'a> {
    path: &'a Path,
    changes: Option<&'a Changes>,
    /// The file's name, and those of the links behind it.
    names: Vec<OsString>,
    writers: HashMap<u32, String>,
}

impl Tracer<'_> {
    /// The events since the last call, and the text that they led to.
    fn catch_up(&mut self) -> (Vec<String>, Vec<u8>) {
        let mut events = self.events();
        // If someone writes while we read, the text would be shown under the previous writer's
        // name. So read again until no event comes meanwhile.
        for _ in 0..MOST_ROUNDS {
            let (text, more) = (self.read_file(), self.events());
            if more.is_empty() {
                events.dedup();
                return (events, text);
            }
            events.extend(more);
        }
        events.dedup();
        (events, self.read_file())
    }

    fn events(&mut self) -> Vec<String> {
        let Some(changes) = self.changes else {
            return Vec::new();
        };
        let mut events = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let mut is_open = false;
            for change in changes.read() {
                // A short-lived writer makes its temporary file first, so any event is a chance to
                // name it.
                let writer = self.name(&change);
                if self.names.contains(&change.name) {
                    is_open = change.leaves_it_open();
                    events.push((change.verb(), writer));
                }
            }
            // `>` empties the file and then fills it, which is one change.
            let mut waits = [PollFd::new(changes.as_fd(), PollFlags::POLLIN)];
            if !is_open || poll(&mut waits, WRITE_PAUSE_MILLISECONDS) != Ok(1) {
                break;
            }
        }
        // An exchange shows as a removal beside the rename.
        let is_half_of_a_swap = |writer| events.contains(&("renamed into place", writer));
        let shown = events
            .iter()
            .filter(|(verb, writer)| *verb != "removed" || !is_half_of_a_swap(writer.clone()));
        shown
            .map(|(verb, writer)| format!("{verb} by {writer}"))
            .collect()
    }

    fn name(&mut self, change: &Change) -> String {
        let Some(pid) = change.pid else {
            return "a writer that we may not name".into();
        };
        if let Some(description) = process::describe(pid) {
            if self.writers.len() >= MOST_REMEMBERED {
                self.writers.clear();
            }
            let is_ours = process::is_another_resolvkeep(pid);
            let description = if is_ours {
                format!("resolvkeep itself, {description}")
            } else {
                description
            };
            // A process that is ending has already lost its command line.
            if process::command_line(pid).is_some() || !self.writers.contains_key(&pid) {
                self.writers.insert(pid, description);
            }
        }
        self.writers
            .get(&pid)
            .cloned()
            .unwrap_or(format!("pid {pid}, which ended before it could be named"))
    }

    /// What a resolver would read, after a line for what kind of thing is at the path.
    fn read_file(&mut self) -> Vec<u8> {
        self.names = Vec::from_iter(self.path.file_name().map(OsString::from));
        match Found::kept_at(self.path) {
            Ok(Found::Regular(file)) => file.bytes,
            Ok(Found::Missing) => b"(missing)\n".to_vec(),
            Ok(ref own @ Found::Link { ref target, .. }) => {
                let link = Link::follow(self.path, own, target.clone(), None);
                for step in &link.steps {
                    self.names.extend(step.file_name().map(OsString::from));
                    if let Some(changes) = self.changes
                        && let Err(error) = changes.watch_directory(file::directory_of(step))
                    {
                        tracing::debug!("cannot watch {}: {error}", escape_path(step));
                    }
                }
                [
                    format!("(a symlink to {})\n", escape_path(target)).as_bytes(),
                    link.text().unwrap_or_default(),
                ]
                .concat()
            }
            Err(error) => format!("({error})\n").into_bytes(),
        }
    }
}

fn report(events: &[String], before: &[u8], after: &[u8]) -> String {
    let time = humantime::format_rfc3339_millis(SystemTime::now());
    let unseen = ["changed by a writer that we cannot see".to_owned()];
    let events = if events.is_empty() { &unseen } else { events };
    let mut text: String = events
        .iter()
        .map(|event| format!("{time} {}\n", escape(event)))
        .collect();
    let header = after.split(|&byte| byte == b'\n').find(|line| {
        line.to_ascii_lowercase()
            .windows(b"generated by".len())
            .any(|window| window == b"generated by")
    });
    // A named writer's description ends in a bracket. For any other, the header is the only clue.
    let has_unnamed_writer = events.iter().any(|event| !event.ends_with(')'));
    if has_unnamed_writer && let Some(header) = header {
        text += &format!("  the file says: {}\n", excerpt(header));
    }
    if before == after {
        text += "  the text is as it was\n";
    }
    for line in diff(before, after).lines() {
        text += &match line.chars().next() {
            Some('+') => paint(AnsiColor::Green, line),
            Some('-') => paint(AnsiColor::Red, line),
            _ => line.to_owned(),
        };
        text.push('\n');
    }
    text
}
