//! A copy of an event that another thread can log.

use std::fmt;

use tracing::{Event, Metadata, Value, field::Field};

pub struct Line {
    metadata: &'static Metadata<'static>,
    /// One for each of the metadata's fields, in their order.
    values: Vec<Option<String>>,
}

impl Line {
    pub fn of(event: &Event<'_>) -> Self {
        let metadata = event.metadata();
        let mut line = Self {
            metadata,
            values: vec![None; metadata.fields().len()],
        };
        event.record(&mut line);
        line
    }

    /// Empty if the event had none.
    pub fn message(&self) -> &str {
        let field = self.metadata.fields().field("message");
        let value = field.and_then(|field| self.values.get(field.index())?.as_deref());
        value.unwrap_or_default()
    }

    /// Returns true for a finding, whose message begins with that word.
    pub fn has_severity(&self) -> bool {
        self.metadata.fields().field("severity").is_some()
    }

    pub fn level(&self) -> tracing::Level {
        *self.metadata.level()
    }

    /// Makes the event again, as tracing's macros do.
    pub fn as_event(&self, take: impl FnOnce(&Event<'_>)) {
        let values: Vec<_> = self
            .values
            .iter()
            .map(|value| Some(value.as_ref()? as &dyn Value))
            .collect();
        let values = self.metadata.fields().value_set_all(&values);
        take(&Event::new(self.metadata, &values));
    }
}

impl tracing::field::Visit for Line {
    fn record_str(&mut self, field: &Field, text: &str) {
        if let Some(value) = self.values.get_mut(field.index()) {
            *value = Some(text.to_owned());
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
