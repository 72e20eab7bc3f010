//! Editing an Ignition config. Whatever we do not touch stays, unknown fields included.

mod contents;
mod inventory;
mod kind;
mod shape;
mod spec;

pub use contents::Contents;
pub use inventory::{Changes, Inventory};
pub use kind::{DISCOVERY_UNIT, Kind, Limit, has_a_bootstraps_parts, wrapping_resource};
use serde_json::{Value, json};
pub use spec::{Spec, check_url};

use crate::{Problem, check_size, decode_text};

/// The most bytes that a config may have.
pub const LARGEST: u64 = 64 << 20;
/// About what vSphere's guestinfo can carry.
pub const VSPHERE_LIMIT: usize = 1_000_000;

/// An Ignition config of spec 3, whose files, links and units are known to be lists of objects.
pub struct Config {
    root: Value,
}

impl Default for Config {
    fn default() -> Self {
        Self::empty(Spec::default())
    }
}

impl Config {
    /// A config with nothing in it.
    pub fn empty(spec: Spec) -> Self {
        Self {
            root: json!({ "ignition": { "version": spec.to_string() } }),
        }
    }

    /// Reads a config of spec 3.
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        check_size(bytes, LARGEST)?;
        let text = decode_text(bytes)?;
        shape::check(&text)?;
        let root: Value = serde_json::from_str(&text).map_err(|error| {
            if error.is_eof() {
                let (line, column) = (error.line(), error.column());
                return Problem(format!(
                    "its JSON ends too early, at line {line} column {column}"
                ));
            }
            // Any JSON fits a `Value`, so this is a fault of syntax: fixed words and a place.
            Problem(format!("its JSON is broken: {error}"))
        })?;
        match root["ignition"]["version"]
            .as_str()
            .and_then(|version| version.split('.').next())
        {
            Some("3") => {}
            Some("2") => {
                return Err(Problem::new(
                    "it is Ignition spec 2; spec 3 (OpenShift 4.6 and later) is needed",
                ));
            }
            _ => {
                return Err(Problem::new(
                    "ignition.version is missing, or is not spec 3",
                ));
            }
        }
        for (section, list) in [
            ("storage", "files"),
            ("storage", "links"),
            ("systemd", "units"),
        ] {
            let is_section = root[section].is_object() || root[section].is_null();
            if !is_section || !is_list_of_objects(&root[section][list]) {
                return Err(Problem(format!(
                    "{section}.{list} is not a list of objects"
                )));
            }
        }
        if !entries(&root["systemd"]["units"]).all(|unit| is_list_of_objects(&unit["dropins"])) {
            return Err(Problem::new(
                "the dropins of a unit are not a list of objects",
            ));
        }
        Ok(Self { root })
    }

    /// Its version, without any suffix such as `-experimental`.
    pub fn spec(&self) -> Spec {
        let version = self.root["ignition"]["version"]
            .as_str()
            .unwrap_or_default();
        let minor = version
            .split('.')
            .nth(1)
            .and_then(|minor| minor.parse().ok());
        Spec {
            minor: minor.unwrap_or_default(),
        }
    }

    /// Returns true if the config has a file with this path.
    pub fn has(&self, path: &str) -> bool {
        entries(&self.root["storage"]["files"]).any(|file| file["path"] == path)
    }

    /// The URL and the SHA-512 of a file that the node is to fetch.
    pub fn fetched_file(&self, path: &str) -> Option<(String, String)> {
        let file = entries(&self.root["storage"]["files"]).find(|file| file["path"] == path)?;
        let url = file["contents"]["source"].as_str()?;
        let hash = file["contents"]["verification"]["hash"].as_str()?;
        Some((url.into(), hash.strip_prefix("sha512-")?.into()))
    }

    /// The text of a unit, if the config gives one.
    pub fn unit(&self, name: &str) -> Option<&str> {
        let unit = entries(&self.root["systemd"]["units"]).find(|unit| unit["name"] == name)?;
        unit["contents"].as_str()
    }

    pub(crate) fn into_json(self) -> Value {
        self.root
    }

    /// The config as one line of JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        format!("{}\n", self.root).into_bytes()
    }

    /// `Ok(None)` if the config has no such file.
    pub fn file(&self, path: &str) -> Result<Option<Vec<u8>>, Problem> {
        let entry = entries(&self.root["storage"]["files"]).find(|file| file["path"] == path);
        let problem = |why| Problem(format!("the contents of {path} {why}"));
        entry.map(contents::read).transpose().map_err(problem)
    }

    /// A path may appear only once, so this replaces any file or link that has it.
    pub fn put_file(&mut self, path: &str, mode: u32, contents: &Contents) {
        self.remove(("storage", "links"), "path", path);
        let mut file = json!({ "path": path, "mode": mode, "overwrite": true });
        // Inside `json!` it would be copied.
        file["contents"] = contents.to_json();
        *entry(&mut self.root["storage"]["files"], "path", path) = file;
    }

    /// Keeps the file's mode, owner and other fields.
    pub fn change_file(&mut self, path: &str, text: &[u8]) {
        entry(&mut self.root["storage"]["files"], "path", path)["contents"] =
            Contents::Plain(text).to_json();
    }

    /// Removes the file with this path, if there is one.
    pub fn remove_file(&mut self, path: &str) {
        self.remove(("storage", "files"), "path", path);
    }

    /// Sets a unit's text, and enables it if `enabled`. It never disables one.
    pub fn put_unit(&mut self, name: &str, text: &str, enabled: bool) {
        let unit = entry(&mut self.root["systemd"]["units"], "name", name);
        unit["contents"] = text.into();
        if enabled {
            unit["enabled"] = true.into();
        }
    }

    /// Keeps a unit off, even where a first boot's presets would enable it.
    pub fn disable_unit(&mut self, name: &str) {
        entry(&mut self.root["systemd"]["units"], "name", name)["enabled"] = false.into();
    }

    /// Removes the unit with this name, if there is one.
    pub fn remove_unit(&mut self, name: &str) {
        self.remove(("systemd", "units"), "name", name);
    }

    /// Adds or replaces a drop-in of `unit`, which the config need not have.
    pub fn put_drop_in(&mut self, unit: &str, name: &str, text: &str) {
        let unit = entry(&mut self.root["systemd"]["units"], "name", unit);
        entry(&mut unit["dropins"], "name", name)["contents"] = text.into();
    }

    fn remove(&mut self, (section, list): (&str, &str), key: &str, value: &str) {
        if let Some(Value::Array(list)) = self
            .root
            .get_mut(section)
            .and_then(|section| section.get_mut(list))
        {
            list.retain(|entry| entry[key] != value);
        }
    }
}

fn is_list_of_objects(value: &Value) -> bool {
    value.is_null()
        || value
            .as_array()
            .is_some_and(|list| list.iter().all(Value::is_object))
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The entry of `list` that has this key and value, made if need be.
fn entry<'a>(list: &'a mut Value, key: &str, value: &str) -> &'a mut Value {
    let mut all = if let Value::Array(all) = list.take() {
        all
    } else {
        Vec::new()
    };
    let found = all.iter().position(|entry| entry[key] == value);
    let index = found.unwrap_or(all.len());
    if found.is_none() {
        all.push(json!({ key: value }));
    }
    *list = all.into();
    &mut list[index]
}
