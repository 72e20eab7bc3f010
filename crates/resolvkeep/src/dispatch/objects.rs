//! NetworkManager's objects and signals, from D-Bus's types into the mirror's.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use resolvkeep_host::{bus::Bus, nm::SERVICE};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};
use zbus::{Message, OwnedObjectPath, OwnedVariant, Type, Variant, message::Sequence};

use super::events::{Mirror, Signal};

type PropertyValues = HashMap<String, OwnedVariant>;
type Interfaces = HashMap<String, PropertyValues>;

// Signals come from a `Subscription`, which checks their sender. These only decode them.

#[zbus::proxy(
    interface = "org.freedesktop.DBus.ObjectManager",
    default_path = "/org/freedesktop"
)]
trait ObjectManager {
    #[zbus(signal)]
    fn interfaces_added(&self, path: OwnedObjectPath, interfaces: Interfaces) -> zbus::Result<()>;

    #[zbus(signal)]
    fn interfaces_removed(&self, path: OwnedObjectPath, names: Vec<String>) -> zbus::Result<()>;
}

#[zbus::proxy(
    interface = "org.freedesktop.DBus.Properties",
    default_path = "/org/freedesktop/NetworkManager"
)]
trait Properties {
    #[zbus(signal)]
    fn properties_changed(
        &self,
        interface: String,
        changed: PropertyValues,
        invalidated: Vec<String>,
    ) -> zbus::Result<()>;
}

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.Device")]
trait Device {
    #[zbus(signal)]
    fn state_changed(&self, new_state: u32, old_state: u32, reason: u32) -> zbus::Result<()>;
}

/// Every object, as of one moment.
pub struct Listing {
    pub objects: BTreeMap<String, Value>,
    /// Where that moment falls among the signals.
    pub position: Sequence,
}

/// The body of a listing, with each object cut down and packed as JSON. Thousands of devices take
/// ten megabytes as a message and more as values, so we never hold both.
#[derive(Default, Type)]
#[zbus(signature = "a{oa{sa{sv}}}")]
struct PackedObjects(Vec<(String, String)>);

impl<'de> Deserialize<'de> for PackedObjects {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for PackedObjects {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("objects by their paths")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((path, interfaces)) = entries.next_entry::<OwnedObjectPath, Interfaces>()? {
            let object = used_part(&interfaces, Empties::Dropped);
            self.0.push((path.to_string(), object.to_string()));
        }
        Ok(self)
    }
}

pub async fn list(bus: &Bus, owner: &str) -> zbus::Result<Listing> {
    let manager: ObjectManagerProxy = bus.proxy(owner).await?;
    // A generated method would return the body alone, without the reply's position.
    let reply = manager
        .inner()
        .call_method("GetManagedObjects", &())
        .await?;
    let PackedObjects(packed) = reply.body().deserialize()?;
    let position = reply.recv_position();
    drop(reply);

    let mut objects = BTreeMap::new();
    for (path, json) in packed {
        let object = serde_json::from_str(&json).map_err(std::io::Error::from)?;
        objects.insert(path, shrunk(object));
    }
    Ok(Listing { objects, position })
}

/// Its reply comes after every signal that NetworkManager had due. Gives that reply's position.
pub async fn catch_up(bus: &Bus, owner: &str) -> zbus::Result<Sequence> {
    let properties: PropertiesProxy = bus.proxy(owner).await?;
    let reply = properties
        .inner()
        .call_method("Get", &(SERVICE, "Version"))
        .await?;
    Ok(reply.recv_position())
}

/// `Ok(None)` for a signal that the mirror has no use for.
pub fn decode(message: &Message) -> zbus::Result<Option<Signal>> {
    let Some(path) = message.header().path().map(ToString::to_string) else {
        return Ok(None);
    };
    let signal = if let Some(signal) = PropertiesChanged::from_message(message.clone()) {
        let args = signal.args()?;
        let interfaces = used_part(&[(args.interface, args.changed)].into(), Empties::Kept);
        Signal::Changed { path, interfaces }
    } else if let Some(signal) = InterfacesAdded::from_message(message.clone()) {
        let args = signal.args()?;
        Signal::Changed {
            path: args.path.to_string(),
            interfaces: shrunk(used_part(&args.interfaces, Empties::Dropped)),
        }
    } else if let Some(signal) = InterfacesRemoved::from_message(message.clone()) {
        Signal::Removed {
            path: signal.args()?.path.to_string(),
        }
    } else if let Some(signal) = StateChanged::from_message(message.clone()) {
        let args = signal.args()?;
        Signal::DeviceState {
            path,
            new: args.new_state.into(),
            old: args.old_state.into(),
        }
    } else {
        return Ok(None);
    };
    Ok(Some(signal))
}

/// An empty value says nothing of a new object. In a change, it clears the old one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Empties {
    Dropped,
    Kept,
}

fn used_part(interfaces: &Interfaces, empties: Empties) -> Value {
    let mut object = Map::new();
    for (interface, properties) in interfaces {
        let mut used = Map::new();
        for (name, variant) in properties {
            if Mirror::uses(interface, name) {
                used.insert(name.clone(), value(variant));
            }
        }
        if used.is_empty() {
            continue;
        }
        if empties == Empties::Dropped {
            used.retain(|_, value| !is_empty(value));
        }
        object.insert(interface.clone(), used.into());
    }
    object.into()
}

/// The same value, with no room to spare. A small map that has grown is half empty.
fn shrunk(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .into_iter()
            .map(|(key, inner)| (key, shrunk(inner)))
            .collect(),
        Value::Array(items) => {
            let mut exact = Vec::with_capacity(items.len());
            exact.extend(items.into_iter().map(shrunk));
            exact.into()
        }
        other => other,
    }
}

/// D-Bus spells "no object" as `/`.
fn is_empty(value: &Value) -> bool {
    *value == "" || *value == "/" || value.as_array().is_some_and(Vec::is_empty)
}

fn value(variant: &Variant) -> Value {
    match variant {
        Variant::U8(number) => (*number).into(),
        Variant::U32(number) => (*number).into(),
        Variant::Str(text) => text.as_str().into(),
        Variant::ObjectPath(path) => path.as_str().into(),
        Variant::Variant(inner) => value(inner),
        Variant::Array(items) => items.iter().map(value).collect(),
        Variant::Dict(entries) => entries
            .iter()
            .filter_map(|(key, entry)| Some((value(key).as_str()?.to_owned(), value(entry))))
            .collect(),
        // No variable is made from any other type.
        _ => Value::Null,
    }
}
