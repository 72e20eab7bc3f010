//! Text that reaches a file after we have swapped it out, or that a crash left displaced.

use std::{
    fs::{File, Metadata},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant},
};

use resolvkeep_core::text;

use super::{
    lease::{Lease, Refusal},
    staged::Ticket,
};
use crate::host::{
    file::{self, Found},
    process, trust,
};

/// A writer can find the old file before the swap, and open it after.
pub const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);
const STILL_OPEN_INTERVAL: Duration = Duration::from_secs(1);
/// Without leases we cannot tell whether a slow writer has finished.
const BLIND_PATIENCE: Duration = Duration::from_secs(2);
/// A crash leaves one. In a shared folder, anyone can make more.
const MOST_LEFTOVERS: usize = 1000;

pub struct Retired {
    file: File,
    had: Vec<u8>,
    successor: Vec<u8>,
    successor_is_bare: bool,
    since: Instant,
    /// `None` once nobody can write to it any more.
    pub due: Option<Instant>,
}

pub struct LateWrite {
    text: Vec<u8>,
    successor: Vec<u8>,
}

impl LateWrite {
    /// `None` if a later writer has replaced the text since.
    pub fn merge_into(&self, current: &[u8]) -> Option<Vec<u8>> {
        text::merge_late_write(&self.text, &self.successor, current)
    }
}

impl Retired {
    pub(super) fn new(file: File, had: &[u8], successor: &[u8]) -> Self {
        let since = Instant::now();
        let due = Some(since + LOOK_AGAIN_AFTER);
        Self {
            file,
            had: had.into(),
            successor: successor.into(),
            successor_is_bare: !text::has_own_server(successor),
            since,
            due,
        }
    }

    /// A successor with no line of a writer's is the start of any text, so the merge could not tell
    /// an append from a later writer's file. Until we have pinned that file, its bytes can.
    pub fn is_overtaken_by(&self, current: &[u8]) -> bool {
        self.successor_is_bare
            && !current.starts_with(&self.successor)
            && !text::has_our_pin(current)
    }

    pub fn look_again(&mut self) -> Option<LateWrite> {
        let now = Instant::now();
        let refusal = Lease::take(&self.file).err();

        self.due = match refusal {
            Some(Refusal::OpenForWriting) => Some(now + STILL_OPEN_INTERVAL),
            Some(Refusal::Unsupported) if now < self.since + BLIND_PATIENCE => {
                Some(now + LOOK_AGAIN_AFTER)
            }
            _ => None,
        };
        let has = file::read_open(&self.file).ok()?;
        let unfinished = self.due.is_some() && !has.ends_with(b"\n");
        if has == self.had || unfinished {
            return None;
        }
        let metadata = self.file.metadata().ok()?;
        let text = match has.strip_prefix(self.had.as_slice()) {
            Some(appended) if self.had.ends_with(b"\n") => {
                [self.successor.clone(), trusted_part(appended, &metadata)].concat()
            }
            _ => trusted_part(&has, &metadata),
        };
        (self.had, self.successor_is_bare) = (has, false);
        Some(LateWrite {
            successor: std::mem::replace(&mut self.successor, text.clone()),
            text,
        })
    }
}

/// Removes the temporary files that a crash left beside `target`. One that holds another writer's
/// text is handed to `rescue` first, and stays if that fails.
pub fn clear_leftovers(target: &Path, mut rescue: impl FnMut(LateWrite) -> bool) {
    // Listed first, since a rescue makes a temporary file of its own.
    let leftovers: Vec<_> = file::each_entry(file::folder_of(target))
        .filter_map(|path| Some((Ticket::read(target, &path)?, path)))
        .take(MOST_LEFTOVERS)
        .collect();
    for (ticket, path) in leftovers {
        if !process::is_another_resolvkeep(ticket.pid)
            && displaced_text(target, &path, ticket).is_none_or(&mut rescue)
        {
            let _ = file::remove(&path);
        }
    }
}

fn displaced_text(target: &Path, leftover: &Path, ticket: Ticket) -> Option<LateWrite> {
    let (Found::Regular(left), Found::Regular(current)) =
        (Found::at(leftover).ok()?, Found::at(target).ok()?)
    else {
        return None;
    };
    let ours = current
        .bytes
        .get(..ticket.new_size as usize)
        .filter(|ours| !ours.is_empty())?;
    let was_swapped = crc32fast::hash(ours) == ticket.new_sum;
    let is_known = crc32fast::hash(&left.bytes) == ticket.old_sum || ours.starts_with(&left.bytes);
    // In a shared folder, anyone could have made a file of this name.
    let is_trusted = [0, current.metadata.uid()].contains(&left.metadata.uid())
        && !is_foreign_secret(&left.metadata, target);
    (was_swapped && !is_known && is_trusted).then(|| LateWrite {
        successor: ours.to_vec(),
        text: trusted_part(&left.bytes, &left.metadata),
    })
}

/// As [`Found::trusted_text`], for text that came through a file with this metadata.
fn trusted_part(text: &[u8], metadata: &Metadata) -> Vec<u8> {
    if trust::others_can_write(metadata) {
        file::without_link_marks(text)
    } else {
        text.to_vec()
    }
}

/// A hard link to a private file of root's has root for its owner, whoever made the link.
fn is_foreign_secret(leftover: &Metadata, target: &Path) -> bool {
    let directory = file::folder_of(target).metadata();
    !trust::is_readable_by_all(leftover)
        && directory.is_ok_and(|directory| trust::could_be_planted(leftover, &directory))
}
