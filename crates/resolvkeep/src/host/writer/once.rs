//! One careful edit, for a command that has no loop to come back to.

use std::{
    path::PathBuf,
    thread::sleep,
    time::{Duration, Instant},
};

use resolvkeep_core::finding::{Code, Finding};

use super::{Content, LOOK_AGAIN_AFTER, Manner, Outcome, Writer, clear_leftovers};
use crate::host::file::Found;

/// How long a writer may keep the file open before we go ahead.
pub const WRITER_PATIENCE: Duration = Duration::from_secs(2);

pub enum Wish {
    Nothing,
    Text(Vec<u8>),
    Link(PathBuf),
}

impl Writer {
    /// Asks `wish` what should become of the latest text until that is done, and says whether it
    /// wrote anything.
    pub fn edit(&mut self, wish: impl Fn(&Found, &[u8]) -> Wish) -> Result<bool, Finding> {
        let mut wrote = self.rescue_leftovers();
        wrote |= self.insist(|found| wish(found, &found.trusted_text()))?;
        if !self.retired.is_empty() {
            sleep(LOOK_AGAIN_AFTER);
        }
        for late in std::mem::take(&mut self.retired)
            .iter_mut()
            .filter_map(|it| it.look_again())
        {
            self.insist(|found| {
                let merged = late.merge_into(&found.trusted_text());
                merged.map_or(Wish::Nothing, |text| wish(found, &text))
            })?;
        }
        Ok(wrote)
    }

    /// Clears what a crash left, putting back any text that it had displaced.
    pub fn rescue_leftovers(&mut self) -> bool {
        let mut wrote = false;
        clear_leftovers(&self.path.clone(), |late| {
            let merge = |found: &Found| {
                late.merge_into(&found.trusted_text())
                    .map_or(Wish::Nothing, Wish::Text)
            };
            self.insist(merge).map(|it| wrote |= it).is_ok()
        });
        wrote
    }

    fn insist(&mut self, wish: impl Fn(&Found) -> Wish) -> Result<bool, Finding> {
        let started = Instant::now();
        while started.elapsed() < 2 * WRITER_PATIENCE {
            let found =
                Found::kept_at(&self.path).map_err(|it| super::unusable(&self.path, &it))?;
            let wished = wish(&found);
            let content = match &wished {
                Wish::Text(text) if !self.is_satisfied(&found, text) => Content::Text(text),
                Wish::Link(target) => Content::Link(target),
                Wish::Text(_) | Wish::Nothing => return Ok(false),
            };
            let is_patient = started.elapsed() < WRITER_PATIENCE;
            let manner = if is_patient {
                Manner::Yielding
            } else {
                Manner::PastOpenWriters
            };
            if let Outcome::Written(_) = self.replace(&found, content, manner)? {
                if !is_patient {
                    crate::log::warning(&super::stuck_writer(&self.path));
                }
                return Ok(true);
            }
            sleep(Duration::from_millis(5));
        }
        let evidence = format!("another program keeps rewriting {}", self.path.display());
        Err(Finding::new(Code::Fight, evidence, super::FIND_THE_WRITER))
    }
}
