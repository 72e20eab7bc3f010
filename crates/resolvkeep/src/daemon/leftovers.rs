//! What the last process left under our temporary names, from our start until it can go.

use std::{mem::take, path::Path};

use resolvkeep_core::finding::Finding;

use crate::{
    host::{
        state::State,
        writer::{self, Leftover, OtherWriters, Writer},
    },
    machine::late::LateWrite,
};

#[derive(Default)]
pub struct Leftovers {
    /// Each holds another writer's text, which the machine has yet to bring in.
    rescued: Vec<Leftover>,
    others: Vec<Leftover>,
    /// Why the old text is not back yet. A write meanwhile would hide that the file is torn.
    pub obstacle: Option<Finding>,
}

impl Leftovers {
    /// Also gives the rescued texts. Where there is a `state`, the caller holds its lock.
    pub fn find(path: &Path, state: Option<&State>) -> (Self, Vec<LateWrite>) {
        let other_writers = match state {
            Some(_) => OtherWriters::LockedOut,
            None => OtherWriters::Possible,
        };
        let (mut leftovers, mut texts) = (Self::default(), Vec::new());
        for leftover in writer::find_leftovers(path, other_writers) {
            match leftover.displaced_text(path) {
                Some(text) => {
                    texts.push(text);
                    leftovers.rescued.push(leftover);
                }
                None => leftovers.others.push(leftover),
            }
        }
        (leftovers, texts)
    }

    /// Does nothing once it has succeeded. Early in a boot, `/etc` may still be read-only.
    pub fn recover_from_a_power_cut(&mut self, writer: &mut Writer) {
        if self.others.is_empty() {
            return;
        }
        self.obstacle = writer.restore_if_torn(&self.others).err();
        if self.obstacle.is_none() {
            writer.discard(take(&mut self.others));
        }
    }

    pub fn discard_rescued(&mut self, writer: &mut Writer) {
        writer.discard(take(&mut self.rescued));
    }
}
