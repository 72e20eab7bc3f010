//! Events that find the queue full. Only those that the final state rests on are kept.

use std::collections::VecDeque;

use super::events::Event;

/// It holds at most one event of each action for each connection, and none for a connection that
/// has come and gone unseen.
#[derive(Debug, Default)]
pub struct Overflow {
    waiting: VecDeque<Waiting>,
    /// How many events have been left out since this was last taken.
    pub left_out: usize,
}

#[derive(Debug)]
struct Waiting {
    event: Event,
    /// By the events before this one, its connection was up.
    was_up: bool,
}

impl Overflow {
    /// `was_up` is whether the earlier events leave its connection up.
    pub fn put(&mut self, event: Event, mut was_up: bool) {
        let count = self.waiting.len() + 1;
        let mut is_news = true;
        self.waiting.retain(|earlier| {
            let is_outdated = earlier.event.is_about_same_connection_as(&event)
                && if event.is_down() {
                    !earlier.event.is_down()
                } else {
                    earlier.event.action == event.action
                };
            if is_outdated && earlier.event.is_up() {
                was_up = earlier.was_up;
                is_news = event.is_up() || was_up;
            }
            !is_outdated
        });
        if is_news {
            self.waiting.push_back(Waiting { event, was_up });
        }
        self.left_out += count - self.waiting.len();
    }

    pub fn take_first(&mut self) -> Option<Event> {
        Some(self.waiting.pop_front()?.event)
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.waiting.iter().map(|waiting| &waiting.event)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is kept of these actions on one connection.
    fn kept(mut is_up: bool, actions: &[&'static str]) -> Vec<&'static str> {
        let mut overflow = Overflow::default();
        for &action in actions {
            let event = Event {
                interface: "eth0".into(),
                action,
                environment: [("DEVICE_IFACE".into(), "eth0".into())].into(),
            };
            let was_up = is_up;
            is_up = event.is_up() || (is_up && !event.is_down());
            overflow.put(event, was_up);
        }
        overflow.events().map(|event| event.action).collect()
    }

    #[test]
    fn what_is_kept_leads_to_the_same_final_state() {
        assert_eq!(kept(false, &["dhcp4-change", "up", "down"]), [""; 0]);
        assert_eq!(kept(false, &["up", "up", "down"]), [""; 0]);
        assert_eq!(kept(false, &["up", "down", "up"]), ["up"]);
        assert_eq!(kept(true, &["up", "down"]), ["down"]);
        assert_eq!(kept(true, &["down", "up", "down"]), ["down"]);
        assert_eq!(kept(true, &["down", "up", "down", "up"]), ["down", "up"]);
        assert_eq!(
            kept(true, &["dhcp4-change", "dhcp6-change", "dhcp4-change"]),
            ["dhcp6-change", "dhcp4-change"]
        );
    }
}
