//! The network as the events so far describe it, so that what changes unseen is told afterwards.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::events::Event;

/// The action for a new lease, and the start of the names of its variables.
const LEASES: [(&str, &str); 2] = [("dhcp4-change", "DHCP4_"), ("dhcp6-change", "DHCP6_")];

/// Part of a stored format.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// By [`Event::connection`].
    up: BTreeMap<String, Connection>,
    connectivity: Option<Event>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Connection {
    down: Event,
    /// A checksum for each of [`LEASES`].
    leases: [Option<u32>; 2],
}

impl Standing {
    pub fn is_up(&self, event: &Event) -> bool {
        self.up.contains_key(&event.connection())
    }

    pub fn note(&mut self, event: &Event) {
        if event.is_up() {
            let connection = Connection {
                down: event.matching_down(),
                leases: leases(event),
            };
            self.up.insert(event.connection(), connection);
        } else if event.is_down() {
            self.up.remove(&event.connection());
        } else if event.action == "connectivity-change" {
            self.connectivity = Some(event.clone());
        } else if let Some(connection) = self.up.get_mut(&event.connection()) {
            connection.leases = leases(event);
        }
    }

    /// Returns the `down` of each connection that has gone, and an event for any other difference.
    /// `ups` has an `up` for each connection that is up now. One that is new is the caller's to tell.
    pub fn catch_up(&mut self, ups: &[Event], connectivity: Option<Event>) -> Vec<Event> {
        let present: BTreeSet<_> = ups.iter().map(Event::connection).collect();
        let gone = self.up.iter().filter(|(name, _)| !present.contains(*name));
        let mut missed: Vec<_> = gone.map(|(_, gone)| gone.down.clone()).collect();
        for up in ups {
            match self.up.get(&up.connection()) {
                Some(known) => missed.extend(new_leases(known, up)),
                None => self.note(up),
            }
        }
        match &self.connectivity {
            Some(known) => missed.extend(connectivity.filter(|now| now != known)),
            None => self.connectivity = connectivity,
        }
        missed
    }
}

/// A VPN's `up` has the lease of the device below it, which has an `up` of its own.
fn new_leases(known: &Connection, up: &Event) -> Vec<Event> {
    let mut events = Vec::new();
    for (index, lease) in leases(up).into_iter().enumerate() {
        if up.action == "up" && lease.is_some() && lease != known.leases[index] {
            let (action, _) = LEASES[index];
            events.push(up.clone().with_action(action));
        }
    }
    events
}

fn leases(event: &Event) -> [Option<u32>; 2] {
    LEASES.map(|(_, prefix)| {
        let variables = event.environment.iter();
        let text: String = variables
            .filter(|(name, _)| name.starts_with(prefix))
            .map(|(name, value)| format!("{name}={value}\n"))
            .collect();
        (!text.is_empty()).then(|| crc32fast::hash(text.as_bytes()))
    })
}
