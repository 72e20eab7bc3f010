//! What the last process left under our temporary names, from our start until it can go.

use std::{mem::take, path::Path};

use resolvkeep_core::{escape::escape_path, finding::Finding, observed::LateWrite};
use resolvkeep_host::{
    error::is_shortage,
    file::{
        Found, link,
        reader::read_failed,
        writer::{self, Leftover, OtherWriters, Writer},
    },
};

#[derive(Default)]
pub struct Leftovers {
    /// Each holds another writer's text, which the machine has yet to bring in.
    rescued: Vec<Leftover>,
    others: Vec<Leftover>,
    /// Why the old text is not back yet. A write meanwhile would hide that the file is torn.
    pub restore_failure: Option<Finding>,
}

impl Leftovers {
    /// Brings back the old text if the file is torn. Also gives the rescued texts.
    /// It fails if we lack the descriptors or the memory to read them, which the next start may have.
    pub fn find(
        path: &Path,
        other_writers: OtherWriters,
        writer: &mut Writer,
    ) -> Result<(Self, Vec<LateWrite>), Finding> {
        let target = link::resolve_if_root_controlled(path).ok().flatten();
        let target = target.filter(|_| matches!(writer.find(), Ok(Found::Link { .. })));
        writer.set_target(target.as_deref());
        // A power cut cannot tear a symlink, so the files that it displaced are not needed.
        if target.is_some() {
            writer.discard(writer::find_leftovers(path, other_writers));
        }
        let path = target.as_deref().unwrap_or(path);
        let found = writer::find_leftovers(path, other_writers);
        // This comes first: a displaced text is recognised by the checksum of the file that replaced it.
        let mut leftovers = Self {
            restore_failure: writer.restore_if_torn(&found).err(),
            ..Self::default()
        };
        let mut texts = Vec::new();
        for leftover in found {
            match leftover.displaced_text(path) {
                Ok(Some(text)) => {
                    texts.push(text);
                    leftovers.rescued.push(leftover);
                }
                Ok(None) => leftovers.others.push(leftover),
                Err(error) if is_shortage(&error) => {
                    return Err(read_failed(leftover.path(), &error));
                }
                Err(error) => tracing::warn!(
                    "cannot tell whether {} holds a lost text, so it stays for the next start: {error}",
                    escape_path(leftover.path())
                ),
            }
        }
        leftovers.discard_others_unless_needed(writer);
        Ok((leftovers, texts))
    }

    /// Does nothing once it has succeeded. Early in a boot, `/etc` may still be read-only.
    pub fn recover_from_a_power_cut(&mut self, writer: &mut Writer) {
        if self.restore_failure.is_none() {
            return;
        }
        self.restore_failure = writer.restore_if_torn(&self.others).err();
        self.discard_others_unless_needed(writer);
    }

    fn discard_others_unless_needed(&mut self, writer: &mut Writer) {
        if self.restore_failure.is_none() {
            writer.discard(take(&mut self.others));
        }
    }

    pub fn discard_rescued(&mut self, writer: &mut Writer) {
        writer.discard(take(&mut self.rescued));
    }
}
