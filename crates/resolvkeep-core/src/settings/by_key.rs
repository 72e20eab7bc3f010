//! What is done to the settings key by key: merging, comparing and printing them.

use super::{Assignment, ConfigError, Place, Settings, keys};
use crate::escape::escape;

impl Settings {
    /// A later assignment wins. An earlier one must still be valid.
    pub fn merge(assignments: impl IntoIterator<Item = Assignment>) -> Result<Self, ConfigError> {
        let mut settings = Self::default();
        for Assignment { key, value, place } in assignments {
            let error = |problem| ConfigError {
                place: place.clone(),
                problem,
                may_pass: false,
            };
            let key = keys::find(&key).map_err(error)?;
            (key.set)(&mut settings, &value)
                .map_err(|why| error(format!("{}: {why}", key.name)))?;
            settings.places.insert(key.name, place);
        }
        settings.leave_room_for_the_pins()?;
        Ok(settings)
    }

    /// [`Self::merge`], but it passes over each assignment that is not valid.
    pub fn salvage(assignments: impl IntoIterator<Item = Assignment>) -> Self {
        let mut settings = Self::default();
        for Assignment { key, value, place } in assignments {
            let Some(key) = keys::KEYS.iter().find(|known| known.name == key) else {
                continue;
            };
            if (key.set)(&mut settings, &value).is_ok() {
                settings.places.insert(key.name, place);
            }
        }
        if settings.leave_room_for_the_pins().is_err() {
            settings.max_nameservers = None;
        }
        settings
    }

    fn leave_room_for_the_pins(&self) -> Result<(), ConfigError> {
        let least = self.nameservers.len();
        match (self.max_nameservers, self.places.get("max_nameservers")) {
            (Some(most), Some(place)) if most < least => Err(ConfigError {
                place: place.clone(),
                problem: format!(
                    "max_nameservers: {most} leaves no room for both `nameservers`; use {least} or more"
                ),
                may_pass: false,
            }),
            _ => Ok(()),
        }
    }

    /// The keys that both set, to different values, each with where `self` has it from.
    pub fn conflicts_with(&self, other: &Self) -> impl Iterator<Item = (&'static str, &Place)> {
        keys::KEYS.iter().filter_map(|key| {
            let differs = !other.is_default(key.name) && (key.get)(self) != (key.get)(other);
            Some((key.name, self.places.get(key.name).filter(|_| differs)?))
        })
    }

    /// The settings as TOML, each with where it came from.
    pub fn describe(&self) -> String {
        let describe_key = |key: &keys::Key| {
            let place = self
                .places
                .get(key.name)
                .map_or("default", |Place(place)| place);
            let assignment = match (key.get)(self) {
                Some(value) => format!("{} = {value}", key.name),
                None => format!("# {} is not set", key.name),
            };
            format!("{assignment:<39} # {}\n", escape(place))
        };
        keys::KEYS.iter().map(describe_key).collect()
    }

    /// The keys that were set, as TOML.
    pub fn to_toml(&self) -> String {
        let set = keys::KEYS.iter().filter(|key| !self.is_default(key.name));
        set.filter_map(|key| Some(format!("{} = {}\n", key.name, (key.get)(self)?)))
            .collect()
    }

    /// Every key, with its table, as in `node_ip.vip`.
    pub fn key_names() -> impl Iterator<Item = &'static str> {
        keys::KEYS.iter().map(|key| key.name)
    }
}
