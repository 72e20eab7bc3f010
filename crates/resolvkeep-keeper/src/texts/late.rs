//! Text that reaches a file after we have replaced it, or that a crash left under a temporary name.
//!
//! A writer may still have the old file open. So the shell keeps each replaced (*retired*) file open
//! for a while, and whatever arrives there is merged into the file that took its place.

use std::{path::Path, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, LateWrite, Observation, RetiredFile, RetiredId, Writers},
    text::{self, without_link_marks},
};

use crate::{
    Action, Retirement,
    timing::{RETIRED_FILE_BLIND_WAIT, RETIRED_FILE_INTERVAL, RETIRED_FILE_WAIT},
};

/// Each holds a descriptor, and writers that never close must not use them all up.
pub const MOST_RETIRED: usize = 256;

#[derive(Debug)]
struct Watched {
    file: Retirement,
    since: Instant,
    read_at: Instant,
    /// We replaced it although its writer had it open.
    was_forced: bool,
    /// Our file had no server but the pin, and no late text has come since.
    successor_has_no_server: bool,
}

#[derive(Debug, Default)]
pub struct Late {
    watched: Vec<Watched>,
    /// Texts that have yet to reach the file.
    writes: Vec<LateWrite>,
    to_close: Vec<RetiredId>,
    /// Temporary files from a crash stay until their text is safe in the file.
    has_leftovers: bool,
}

impl Late {
    pub fn with(rescued: Vec<LateWrite>) -> Self {
        Self {
            has_leftovers: !rescued.is_empty(),
            writes: rescued,
            ..Self::default()
        }
    }

    pub fn retire(&mut self, now: Instant, file: Retirement, was_forced: bool) {
        if self.watched.len() == MOST_RETIRED {
            self.to_close.push(self.watched.remove(0).file.id);
        }
        let successor_has_no_server = !text::has_own_server(&file.successor);
        let read_at = now + RETIRED_FILE_WAIT;
        self.watched.push(Watched {
            file,
            since: now,
            read_at,
            was_forced,
            successor_has_no_server,
        });
    }

    /// Stops watching a retired file once another writer has replaced its successor.
    ///
    /// The merge usually notices that by itself. But it ignores our lines, so if the successor held
    /// only the pin, any text looks like an append to it, and a stuck writer would undo a later one.
    pub fn drop_superseded(&mut self, current: &[u8]) {
        let is_superseded = |watched: &mut Watched| {
            watched.successor_has_no_server
                && !current.starts_with(&watched.file.successor)
                && !text::has_our_pin(current)
        };
        let superseded = self.watched.extract_if(.., is_superseded);
        self.to_close
            .extend(superseded.map(|watched| watched.file.id));
    }

    /// Brings each next read forward, since an exit waits for it.
    pub fn read_soon(&mut self, now: Instant) {
        for watched in &mut self.watched {
            watched.read_at = now.max(watched.since + RETIRED_FILE_WAIT);
        }
    }

    pub fn next_read(&self, now: Instant) -> Option<Action> {
        let due = self.watched.iter().filter(|watched| watched.read_at <= now);
        let ids: Vec<_> = due.map(|watched| watched.file.id).collect();
        if ids.is_empty() {
            None
        } else {
            Some(Action::ReadRetired(ids))
        }
    }

    pub fn read(&mut self, now: Instant, file: RetiredFile) {
        let Some(index) = self
            .watched
            .iter()
            .position(|watched| watched.file.id == file.id)
        else {
            return;
        };
        let watched = &mut self.watched[index];
        let next_read = match file.writers {
            Writers::Some => Some(now + RETIRED_FILE_INTERVAL),
            Writers::Unknown if now < watched.since + RETIRED_FILE_BLIND_WAIT => {
                Some(now + RETIRED_FILE_WAIT)
            }
            Writers::Unknown | Writers::None => None,
        };
        if let Some(bytes) = file.bytes {
            let is_mid_line = next_read.is_some() && !bytes.ends_with(b"\n");
            if bytes != watched.file.had && !is_mid_line {
                self.writes
                    .push(watched.take_late_write(bytes, file.is_trusted));
            }
        }
        match next_read {
            Some(moment) => watched.read_at = moment,
            None => self.stop_watching(file.id),
        }
    }

    pub fn stop_watching(&mut self, id: RetiredId) {
        let stopped = self.watched.extract_if(.., |watched| watched.file.id == id);
        self.to_close.extend(stopped.map(|watched| watched.file.id));
    }

    /// The file's text, with each late text that no later writer has replaced.
    pub fn merged_into(&self, current: &[u8]) -> Vec<u8> {
        let merge = |text: Vec<u8>, late: &LateWrite| {
            text::merge_late_write(&late.text, &late.successor, &text).unwrap_or(text)
        };
        self.writes.iter().fold(current.to_vec(), merge)
    }

    /// [`Self::merged_into`] the observed file, without a mark that another user could have written.
    pub fn trusted_text(&self, observation: &Observation) -> Vec<u8> {
        self.merged_into(&observation.trusted_bytes())
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Returns true if the file's text may be incomplete, because more of it is pending or may come.
    pub fn expects_write(&self) -> bool {
        self.has_writes() || self.watched.iter().any(|watched| watched.was_forced)
    }

    /// For when every late text is in the file.
    pub fn settle(&mut self) -> Vec<Action> {
        let mut actions = Vec::new();
        if self.has_writes() {
            self.writes.clear();
            // Pending late writes affect the role, so decide it again.
            actions.push(Action::Observe(Cause::OwnWrite));
        }
        if self.has_leftovers {
            self.has_leftovers = false;
            actions.push(Action::RemoveLeftovers);
        }
        actions
    }

    pub fn take_closings(&mut self) -> impl Iterator<Item = Action> {
        self.to_close.drain(..).map(Action::CloseRetired)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.watched.iter().map(|watched| watched.read_at).min()
    }

    pub fn warning(&self, path: &Path) -> Option<Finding> {
        self.watched.iter().find(|watched| watched.was_forced)?;
        let evidence = format!(
            "a program keeps {} open for writing, so we went ahead",
            path.display()
        );
        let cure = "find it with `lsof +L1`, and make it close the file";
        Some(Finding::new(Code::WriterStuck, evidence, cure))
    }
}

impl Watched {
    /// `bytes` is what the retired file holds now. If its writer only appended, the new lines go
    /// after the successor. Otherwise they replace it.
    fn take_late_write(&mut self, bytes: Vec<u8>, is_trusted: bool) -> LateWrite {
        let trusted = |text: &[u8]| {
            if is_trusted {
                text.to_vec()
            } else {
                without_link_marks(text)
            }
        };
        let Retirement { had, successor, .. } = &mut self.file;
        let text = match bytes.strip_prefix(had.as_slice()) {
            Some(appended) if had.ends_with(b"\n") => {
                [successor.clone(), trusted(appended)].concat()
            }
            _ => trusted(&bytes),
        };
        *had = bytes;
        self.successor_has_no_server = false;
        LateWrite {
            successor: std::mem::replace(successor, text.clone()),
            text,
        }
    }
}
