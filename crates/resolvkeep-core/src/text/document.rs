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

impl<'a> Document<'a> {
    /// Other lines may lie between a mark and the line that it labels:
    /// `sed` scripts insert lines right above the first server.
    /// A mark whose line is gone or changed is dropped.
    pub fn parse(text: &'a [u8]) -> Self {
        let mut entries = Vec::new();
        let mut pin_position = None;
        let mut labels: BTreeMap<Vec<u8>, Addition> = BTreeMap::new();
        for raw in line::split(text) {
            match Mark::parse(raw) {
                Some(Mark::Labels(addition, labelled)) => {
                    labels.insert(labelled, addition);
                }
                Some(Mark::Off(line)) => {
                    let key = line::without_ending(line);
                    let held = labels.get(key) == Some(&Addition::Held);
                    if held {
                        labels.remove(key);
                    }
                    entries.push(Entry { line, held });
                }
                None => match labels.remove(line::without_ending(raw)) {
                    None => entries.push(Entry {
                        line: raw,
                        held: false,
                    }),
                    Some(Addition::Held) => entries.push(Entry {
                        line: raw,
                        held: true,
                    }),
                    Some(Addition::Pinned) => pin_position = pin_position.or(Some(entries.len())),
                    Some(Addition::Added) => {}
                },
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
