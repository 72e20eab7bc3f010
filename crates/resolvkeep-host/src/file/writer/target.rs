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
    pub fn set_target(&mut self, target: Option<&Path>) {
        self.path = target.unwrap_or(&self.configured.path).to_owned();
        self.is_system_file = self.configured.is_system_file && target.is_none();
        self.flusher.target = target.map(Path::to_owned);
    }

    /// Takes our lines out of a file that the symlink used to point to. One that is gone, or that
    /// others can now change, is left alone.
    pub fn unpin_former_target(&mut self, path: &Path) -> Result<(), Finding> {
        let failed = |error: io::Error| explain(path, &error);
        if link::resolve_if_root_controlled(path)
            .map_err(failed)?
            .as_deref()
            != Some(path)
        {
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
        self.set_target(Some(path));
        match self.replace(&found, &NewFile::Text(bare), Force::None)? {
            (Outcome::Written(_), _) => Ok(()),
            _ => Err(failed(io::Error::other("another program is writing it"))),
        }
    }
}
