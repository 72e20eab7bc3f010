//! A text with our edits undone.

use std::collections::{BTreeMap, HashSet};

use super::{
    Rules, Server, line,
    mark::{Addition, Mark},
};

/// A line of the writer's, or a held one.
pub struct Entry<'a> {
    pub line: &'a [u8],
    /// We copied it from an earlier text, because this one had no server.
    pub held: bool,
}

/// The lines that remain once our pins and marks are out, and switched-off lines are on again.
pub struct Document<'a> {
    pub entries: Vec<Entry<'a>>,
    /// The index of the entry that followed our pins. `None` if the text had none.
    pub pin_position: Option<usize>,
}

/// A line that is no mark, and no search or options line that we added.
pub enum Item<'a> {
    Entry(Entry<'a>),
    OurPin,
}

/// Reads only as far as the caller goes, so a question about the first lines is cheap.
///
/// Other lines may lie between a mark and the line that it labels: `sed` scripts insert lines right
/// above the first server. A mark whose line is gone or changed is dropped.
pub fn items(text: &[u8]) -> impl Iterator<Item = Item<'_>> {
    let mut labels: BTreeMap<Vec<u8>, Addition> = BTreeMap::new();
    let entry = |line, held| Some(Item::Entry(Entry { line, held }));
    line::split(text).filter_map(move |raw| match Mark::parse(raw) {
        Some(Mark::Labels(addition, labelled)) => {
            labels.insert(labelled, addition);
            None
        }
        Some(Mark::Off(line)) => {
            let key = line::without_ending(line);
            let held = labels.get(key) == Some(&Addition::Held);
            if held {
                labels.remove(key);
            }
            entry(line, held)
        }
        None => match labels.remove(line::without_ending(raw)) {
            None => entry(raw, false),
            Some(Addition::Held) => entry(raw, true),
            Some(Addition::Pinned) => Some(Item::OurPin),
            Some(Addition::Added) => None,
        },
    })
}

/// The writer's lines, one at a time.
pub fn own_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    items(text).filter_map(|item| match item {
        Item::Entry(Entry { line, held: false }) => Some(line),
        Item::Entry(_) | Item::OurPin => None,
    })
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a [u8]) -> Self {
        let mut entries = Vec::new();
        let mut pin_position = None;
        for item in items(text) {
            match item {
                Item::Entry(entry) => entries.push(entry),
                Item::OurPin => pin_position = pin_position.or(Some(entries.len())),
            }
        }
        let mut document = Self {
            entries,
            pin_position,
        };
        if document.has_own_server() || !document.has_held_server() {
            document.drop_held();
        }
        document
    }

    fn drop_held(&mut self) {
        let kept_before = |at| {
            self.entries
                .iter()
                .take(at)
                .filter(|entry| !entry.held)
                .count()
        };
        self.pin_position = self.pin_position.map(kept_before);
        self.entries.retain(|entry| !entry.held);
    }

    pub fn lines(&self) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(|entry| entry.line)
    }

    pub fn own_lines(&self) -> impl Iterator<Item = &'a [u8]> {
        self.entries
            .iter()
            .filter(|entry| !entry.held)
            .map(|entry| entry.line)
    }

    pub fn has_own_server(&self) -> bool {
        self.own_lines()
            .any(|line| line::server_word(line).is_some())
    }

    pub fn has_held_server(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.held && line::server(entry.line).is_some())
    }

    pub fn upstreams(&self, rules: &Rules) -> impl Iterator<Item = Server> {
        let mut seen = HashSet::new();
        self.lines()
            .filter_map(line::server)
            .filter(move |server| !server.is_one_of(&rules.pins) && seen.insert(server.clone()))
    }

    pub fn render(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for entry in &self.entries {
            if entry.held {
                text.extend(Addition::Held.mark(entry.line));
            }
            text.extend(entry.line);
        }
        text
    }
}
