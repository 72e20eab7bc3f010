//! Which files and units a config has, for telling what an edit did.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::{Config, entries};

/// The name of each file, unit and drop-in, with a digest of it.
pub struct Inventory(Vec<(String, u64)>);

/// The names of what an edit touched.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// No longer there.
    pub dropped: Vec<String>,
    /// New.
    pub added: Vec<String>,
    /// There before and after, and not the same.
    pub changed: Vec<String>,
}

impl Inventory {
    /// Of the config as it is now.
    pub fn of(config: &Config) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut items = Vec::new();
        for file in entries(&config.root["storage"]["files"]) {
            items.push((text(&file["path"]), digest(file)));
        }
        for unit in entries(&config.root["systemd"]["units"]) {
            let name = text(&unit["name"]);
            for drop_in in entries(&unit["dropins"]) {
                items.push((
                    format!("{name}.d/{}", text(&drop_in["name"])),
                    digest(drop_in),
                ));
            }
            if unit["contents"].is_string() {
                items.push((name, digest(&(&unit["contents"], &unit["enabled"]))));
            }
        }
        items.sort();
        Self(items)
    }

    /// What has changed from this to `later`.
    pub fn changes_to(&self, later: &Self) -> Changes {
        let mut changes = Changes::default();
        for (name, _) in self.without(later) {
            if later.has(name) {
                changes.changed.push(name.clone());
            } else {
                changes.dropped.push(name.clone());
            }
        }
        let new = later.without(self).filter(|(name, _)| !self.has(name));
        changes.added = new.map(|(name, _)| name.clone()).collect();
        changes
    }

    fn without(&self, Self(others): &Self) -> impl Iterator<Item = &(String, u64)> {
        let Self(items) = self;
        items
            .iter()
            .filter(|item| others.binary_search(item).is_err())
    }

    fn has(&self, wanted: &str) -> bool {
        let Self(items) = self;
        items
            .binary_search_by_key(&wanted, |(name, _)| name)
            .is_ok()
    }
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
