//! Writing a link's target, where only root controls it.

use std::{io, path::Path};

use resolvkeep_core::{
    finding::Finding,
    observed::{Force, NewFile, Outcome},
    text,
};

use super::{Writer, explain};
use crate::{
    error::is_failure,
    file::{Found, link, trust},
};

impl Writer {
    /// From now on it writes `target`, which keeps its own mode and label. With `None`, it writes
    /// the file that the settings name.
    pub fn aim_at(&mut self, target: Option<&Path>) {
        let (named, is_system_file) = &self.named;
        self.path = target.unwrap_or(named).to_owned();
        self.is_system_file = *is_system_file && target.is_none();
        self.flusher.target = target.map(Path::to_owned);
    }

    /// A file that is gone, or is no longer root's alone, is none of our business any more.
    pub fn unpin_former_target(&mut self, path: &Path) -> Result<(), Finding> {
        let failed = |error: io::Error| explain(path, &error);
        if link::end_that_root_chose(path).map_err(failed)?.as_deref() != Some(path) {
            return Ok(());
        }
        let found = match Found::at(path) {
            Ok(found) => found,
            Err(error) if is_failure(&error) => return Err(failed(error)),
            Err(_) => return Ok(()),
        };
        let Some(old) = found.regular() else {
            return Ok(());
        };
        let bare = text::writers_text(&old.bytes);
        if bare == old.bytes || trust::others_can_write(&old.metadata) {
            return Ok(());
        }
        self.aim_at(Some(path));
        match self.replace(&found, &NewFile::Text(bare), Force::None)? {
            (Outcome::Written(_), _) => Ok(()),
            _ => Err(failed(io::Error::other("another program is writing it"))),
        }
    }
}
