//! `dispatch.json`: what lets a restart repeat little, and lose nothing.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    io,
};

use resolvkeep_host::{
    error::is_shortage,
    file::{self, trust},
    state::State,
};
use serde::{Deserialize, Serialize};

use super::{events::Event, standing::Standing};

const FILE: &str = "dispatch.json";
/// A full queue on a host with thousands of connections takes a few MiB.
const LARGEST: u64 = 64 << 20;

/// What scripts have been told in this boot, or are about to be. A stored format.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Announced {
    pub networkmanager: String,
    pub connections: BTreeSet<String>,
    pub dns: Option<u32>,
    pub hostname: Option<String>,
    pub standing: Standing,
    /// The events that some script has yet to finish with, in order. Only in the file.
    pub unfinished: Vec<Event>,
}

pub struct Record {
    state: Option<State>,
    announced: RefCell<Announced>,
    save_failed: Cell<bool>,
}

impl Record {
    pub fn load(state: Option<State>) -> io::Result<Self> {
        let announced = state.as_ref().map(read).transpose()?.flatten();
        Ok(Self {
            state,
            announced: RefCell::new(announced.unwrap_or_default()),
            save_failed: Cell::new(false),
        })
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut Announced) -> T) -> T {
        act(&mut self.announced.borrow_mut())
    }

    pub fn save(&self, unfinished: Vec<Event>) {
        let Some(state) = &self.state else { return };
        let bytes = self.with(|announced| {
            announced.unfinished = unfinished;
            let bytes = serde_json::to_vec(announced);
            announced.unfinished = Vec::new();
            bytes
        });
        let saved = bytes
            .map_err(io::Error::from)
            .and_then(|bytes| state.save(FILE, Some(&bytes)));
        if let Err(error) = &saved
            && !self.save_failed.get()
        {
            tracing::warn!("cannot save {FILE}, so a restart may repeat events: {error}");
        }
        self.save_failed.set(saved.is_err());
    }
}

/// `None` if it is missing or damaged.
fn read(state: &State) -> io::Result<Option<Announced>> {
    let path = state.path(FILE);
    let is_trusted = trust::directory_open_to_others(&path).is_none()
        && path
            .metadata()
            .is_ok_and(|file| !trust::others_can_write(&file));
    if !is_trusted {
        // A stored event sets the environment of root's scripts.
        let without_events = |announced| Announced {
            standing: Standing::default(),
            unfinished: Vec::new(),
            ..announced
        };
        return Ok(state.read(FILE).and_then(parse).map(without_events));
    }
    match file::read_up_to(&path, LARGEST) {
        Err(error) if is_shortage(&error) => Err(error),
        bytes => Ok(bytes.ok().and_then(parse)),
    }
}

fn parse(bytes: Vec<u8>) -> Option<Announced> {
    serde_json::from_slice(&bytes)
        .inspect_err(|error| tracing::debug!("ignoring {FILE}: {error}"))
        .ok()
}
