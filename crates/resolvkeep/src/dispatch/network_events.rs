//! NetworkManager's signals, turned into events.

use std::{collections::HashMap, time::Duration};

use resolvkeep_core::dispatch::{Mirror, Signal};
use serde_json::Value;
use tokio::{sync::mpsc, time::sleep};
use zbus::{Message, OwnedObjectPath, OwnedVariant, Variant};

use super::{Record, runner::Queue};
use crate::host::{
    bus::{Bus, Notice, Object, Subscription},
    nm::SERVICE,
};

const RETRY_AFTER: Duration = Duration::from_millis(500);
const OBJECT_MANAGER: &str = "org.freedesktop.DBus.ObjectManager";

type Inbox = mpsc::UnboundedReceiver<Notice>;
type Properties = HashMap<String, OwnedVariant>;
type Interfaces = HashMap<String, Properties>;

pub async fn follow(queue: &Queue, record: &Record) -> std::convert::Infallible {
    loop {
        if let Err(error) = follow_on_one_bus(queue, record).await {
            tracing::debug!("no bus: {error}");
        }
        sleep(RETRY_AFTER).await;
    }
}

async fn follow_on_one_bus(queue: &Queue, record: &Record) -> zbus::Result<()> {
    let bus = Bus::connect().await?;
    let everything = "path_namespace='/org/freedesktop'".to_owned();
    let mut subscription = Subscription::start(&bus, SERVICE, &[everything]).await?;
    let (sender, inbox) = mpsc::unbounded_channel();
    let listen = async {
        while let Some(notice) = subscription.next().await {
            if sender.send(notice).is_err() {
                break;
            }
        }
    };
    tokio::select! {
        () = listen => {}
        () = follow_each_owner(&bus, inbox, queue, record) => {}
    }
    Ok(())
}

async fn follow_each_owner(bus: &Bus, mut inbox: Inbox, queue: &Queue, record: &Record) {
    let mut owner: Option<String> = None;
    loop {
        let Some(name) = &owner else {
            match inbox.recv().await {
                Some(Notice::Owner(new_owner)) => owner = new_owner,
                Some(Notice::Signal(_)) => {}
                None => return,
            }
            continue;
        };
        match follow_owner(bus, name, &mut inbox, queue, record).await {
            Ok(new_owner) => owner = new_owner,
            // Before 1.44, it is on the bus a moment before its objects are.
            Err(error) => {
                tracing::debug!("cannot list NetworkManager's objects: {error}");
                sleep(RETRY_AFTER / 5).await;
                while let Ok(notice) = inbox.try_recv() {
                    if let Notice::Owner(new_owner) = notice {
                        owner = new_owner;
                    }
                }
            }
        }
    }
}

/// Returns the next owner, when this NetworkManager ends or is replaced.
async fn follow_owner(
    bus: &Bus,
    owner: &str,
    inbox: &mut Inbox,
    queue: &Queue,
    record: &Record,
) -> zbus::Result<Option<String>> {
    let manager = Object {
        peer: owner,
        path: "/org/freedesktop",
        interface: OBJECT_MANAGER,
    };
    let reply = bus
        .call_for_message(manager, "GetManagedObjects", &())
        .await?;
    let objects: HashMap<OwnedObjectPath, Interfaces> = reply.body().deserialize()?;
    let objects = objects
        .iter()
        .map(|(path, interfaces)| (path.to_string(), interfaces_value(interfaces)));
    let earlier = Some(record.get())
        .filter(|announced| announced.networkmanager == owner)
        .unwrap_or_default();
    let (mut mirror, mut events) = Mirror::new(objects.collect(), &earlier.connections);
    loop {
        if !events.is_empty() {
            record.update(|announced| {
                (announced.networkmanager, announced.connections) =
                    (owner.into(), mirror.announced())
            });
            events.drain(..).for_each(|event| queue.push(event));
        }
        let message = match inbox.recv().await {
            Some(Notice::Signal(message)) => message,
            Some(Notice::Owner(new_owner)) => return Ok(new_owner),
            None => return Ok(None),
        };
        // What came before the reply is already in it.
        if message.recv_position() < reply.recv_position() {
            continue;
        }
        events = signal(&message)
            .map(|signal| mirror.apply(signal))
            .unwrap_or_default();
    }
}

fn signal(message: &Message) -> Option<Signal> {
    let (header, body) = (message.header(), message.body());
    let path = header.path()?.to_string();
    match (header.interface()?.as_str(), header.member()?.as_str()) {
        (crate::host::bus::PROPERTIES, "PropertiesChanged") => {
            let (interface, changed, _): (String, Properties, Vec<String>) =
                body.deserialize().ok()?;
            Some(Signal::Changed {
                path,
                interfaces: interfaces_value(&[(interface, changed)].into()),
            })
        }
        (OBJECT_MANAGER, "InterfacesAdded") => {
            let (path, interfaces): (OwnedObjectPath, Interfaces) = body.deserialize().ok()?;
            Some(Signal::Changed {
                path: path.to_string(),
                interfaces: interfaces_value(&interfaces),
            })
        }
        (OBJECT_MANAGER, "InterfacesRemoved") => {
            let (path, _): (OwnedObjectPath, Vec<String>) = body.deserialize().ok()?;
            Some(Signal::Removed {
                path: path.to_string(),
            })
        }
        ("org.freedesktop.NetworkManager.Device", "StateChanged") => {
            let (new, old, _): (u32, u32, u32) = body.deserialize().ok()?;
            Some(Signal::DeviceState {
                path,
                new: new.into(),
                old: old.into(),
            })
        }
        _ => None,
    }
}

fn interfaces_value(interfaces: &Interfaces) -> Value {
    let properties = |all: &Properties| {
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
