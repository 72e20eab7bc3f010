//! NetworkManager's objects and signals, from D-Bus's types into the mirror's.

use std::collections::{BTreeMap, HashMap};

use resolvkeep_core::dispatch::Signal;
use serde_json::Value;
use zbus::{Message, OwnedObjectPath, OwnedVariant, Variant, message::Sequence};

use crate::host::{bus::Bus, nm::SERVICE};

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

pub async fn list(bus: &Bus, owner: &str) -> zbus::Result<Listing> {
    let manager: ObjectManagerProxy = bus.proxy(owner).await?;
    // A generated method would return the body alone, without the reply's position.
    let reply = manager
        .inner()
        .call_method("GetManagedObjects", &())
        .await?;
    let objects: HashMap<OwnedObjectPath, Interfaces> = reply.body().deserialize()?;
    let objects = objects
        .iter()
        .map(|(path, interfaces)| (path.to_string(), interfaces_value(interfaces)));
    Ok(Listing {
        objects: objects.collect(),
        position: reply.recv_position(),
    })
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
        let interfaces = interfaces_value(&[(args.interface, args.changed)].into());
        Signal::Changed { path, interfaces }
    } else if let Some(signal) = InterfacesAdded::from_message(message.clone()) {
        let args = signal.args()?;
        Signal::Changed {
            path: args.path.to_string(),
            interfaces: interfaces_value(&args.interfaces),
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

fn interfaces_value(interfaces: &Interfaces) -> Value {
    let properties = |all: &PropertyValues| {
        all.iter()
            .map(|(key, variant)| (key.clone(), value(variant)))
            .collect::<Value>()
    };
    interfaces
        .iter()
        .map(|(name, all)| (name.clone(), properties(all)))
        .collect()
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
