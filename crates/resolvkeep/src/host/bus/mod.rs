//! The system bus, which may be absent, late or hung.

mod subscription;

use std::{io, time::Duration};

use serde::Serialize;
pub use subscription::{Notice, Subscription};
use zbus::{
    Connection, Message, OwnedVariant,
    wire::{DynamicDeserialize, DynamicType},
};

pub const SOCKET: &str = "/run/dbus/system_bus_socket";
pub const PATIENCE: Duration = Duration::from_secs(1);
pub const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const DBUS: &str = "org.freedesktop.DBus";
const THE_BUS_ITSELF: Object = Object {
    peer: DBUS,
    path: "/org/freedesktop/DBus",
    interface: DBUS,
};

#[derive(Clone)]
pub struct Bus(Connection);

/// An interface of one object.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub peer: &'a str,
    pub path: &'a str,
    pub interface: &'a str,
}

impl Bus {
    pub async fn connect() -> zbus::Result<Self> {
        let connecting = zbus::connection::Builder::system()
            .method_timeout(PATIENCE)
            .build();
        let timed_out = |_| io::Error::from(io::ErrorKind::TimedOut);
        tokio::time::timeout(PATIENCE, connecting)
            .await
            .map_err(timed_out)?
            .map(Self)
    }

    /// The unique name behind a service. Calls to that can never start the service.
    pub async fn owner(&self, service: &str) -> zbus::Result<Option<String>> {
        match self.call(THE_BUS_ITSELF, "GetNameOwner", &service).await {
            Err(zbus::Error::MethodError(name, _, reply))
                if name.ends_with(".NameHasNoOwner") && is_from(&reply, DBUS) =>
            {
                Ok(None)
            }
            owner => owner.map(Some),
        }
    }

    pub async fn call<Reply: for<'a> DynamicDeserialize<'a>>(
        &self,
        object: Object<'_>,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> zbus::Result<Reply> {
        self.call_for_message(object, method, arguments)
            .await?
            .body()
            .deserialize()
    }

    pub async fn call_for_message(
        &self,
        Object {
            peer,
            path,
            interface,
        }: Object<'_>,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> zbus::Result<Message> {
        let reply = self
            .0
            .call_method(Some(peer), path, Some(interface), method, arguments)
            .await?;
        // zbus knows a reply by its serial number alone, which another user could guess.
        let expected_sender = if peer == DBUS || peer.starts_with(':') {
            Some(peer.to_owned())
        } else {
            Box::pin(self.owner(peer)).await?
        };
        if !expected_sender.is_some_and(|sender| is_from(&reply, &sender)) {
            return Err(zbus::Error::InvalidReply);
        }
        Ok(reply)
    }

    pub async fn get<T: TryFrom<OwnedVariant>>(
        &self,
        object: Object<'_>,
        name: &str,
    ) -> zbus::Result<T> {
        let properties = Object {
            interface: PROPERTIES,
            ..object
        };
        let value: OwnedVariant = self
            .call(properties, "Get", &(object.interface, name))
            .await?;
        value.try_into().map_err(|_| zbus::Error::IncorrectType)
    }
}

fn is_from(message: &Message, expected: &str) -> bool {
    message
        .header()
        .sender()
        .is_some_and(|sender| sender.as_str() == expected)
}

/// Blocks for one question, and gives `None` if there is no bus. It has a thread of its own, so
/// async code may call it too.
pub fn ask_once<T: Send>(question: impl AsyncFnOnce(&Bus) -> T + Send) -> Option<T> {
    let ask = || block_on(async { Some(question(&Bus::connect().await.ok()?).await) }).ok()?;
    std::thread::scope(|scope| scope.spawn(ask).join().ok()?)
}
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(future))
}
