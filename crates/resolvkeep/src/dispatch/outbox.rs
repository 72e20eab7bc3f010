//! Events for scripts, held until NetworkManager has published all that they tell of.

use std::{collections::VecDeque, time::Instant};

use super::{
    events::{Event, Mirror},
    timing::NM_PUBLISHING_TIME,
};

/// Events leave in the order in which they came, so one that waits holds up those behind it.
#[derive(Debug, Default)]
pub struct Outbox(VecDeque<Held>);

#[derive(Debug)]
struct Held {
    event: Event,
    /// When to make it again. `None` if it is final.
    complete_at: Option<Instant>,
}

impl Outbox {
    pub fn put(&mut self, now: Instant, event: Event, mirror: &Mirror) {
        if matches!(event.action, "down" | "vpn-down") {
            // From here on, the mirror could only tell of the next activation.
            for held in &mut self.0 {
                if held.event.is_about_same_connection_as(&event) {
                    held.complete_at = None;
                }
            }
        }
        let complete_at = if mirror.may_have_more_on(&event) {
            Some(now + NM_PUBLISHING_TIME)
        } else {
            None
        };
        self.0.push_back(Held { event, complete_at });
    }

    /// `mirror` must have every signal that NetworkManager sent before `known_until`.
    pub fn take(&mut self, known_until: Instant, mirror: &mut Mirror) -> Vec<Event> {
        let mut events = Vec::new();
        while self.deadline().is_none_or(|moment| moment <= known_until) {
            let Some(Held { event, complete_at }) = self.0.pop_front() else {
                break;
            };
            let remade = complete_at.and_then(|_| mirror.remake(&event));
            events.push(remade.unwrap_or(event));
        }
        events
    }

    /// For when NetworkManager has gone, and will publish no more.
    pub fn take_all(&mut self, mirror: &mut Mirror) -> Vec<Event> {
        let last_deadline = self.0.iter().filter_map(|held| held.complete_at).max();
        match last_deadline {
            Some(moment) => self.take(moment, mirror),
            None => self.0.drain(..).map(|held| held.event).collect(),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.front()?.complete_at
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
