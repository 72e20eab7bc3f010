//! The system bus, which may be absent, late or hung.

mod broker;
mod socket;
mod subscription;

use std::{io, time::Duration};

use zbus::{
    Connection, OwnedObjectPath, Proxy, fdo,
    proxy::{Builder, CacheProperties, Defaults},
};

use self::broker::{BrokerProxy, DBUS};
pub use self::subscription::{Notice, Subscription};

pub const SOCKET: &str = "/run/dbus/system_bus_socket";
pub const TIMEOUT: Duration = Duration::from_secs(1);
pub const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

#[derive(Clone)]
pub struct Bus {
    connection: Connection,
}

impl Bus {
    pub async fn connect() -> zbus::Result<Self> {
        Self::with_call_timeout(TIMEOUT).await
    }

    pub async fn with_call_timeout(call_timeout: Duration) -> zbus::Result<Self> {
        let connecting = async {
            let builder = zbus::connection::Builder::socket(socket::connect().await?);
            builder.method_timeout(call_timeout).build().await
        };
        match tokio::time::timeout(TIMEOUT, connecting).await {
            Ok(connection) => Ok(Self {
                connection: connection?,
            }),
            Err(_) => Err(io::Error::from(io::ErrorKind::TimedOut).into()),
        }
    }

    /// The unique name behind a service. Calls to that can never start the service.
    pub(crate) async fn owner(&self, service: &str) -> zbus::Result<Option<String>> {
        let broker: BrokerProxy = self.proxy(DBUS).await?;
        match broker.get_name_owner(service).await {
            Err(zbus::Error::FDO(error)) if matches!(*error, fdo::Error::NameHasNoOwner(_)) => {
                Ok(None)
            }
            owner => owner.map(Some),
        }
    }

    /// A proxy for an object of `owner`, which must be a unique name: a reply counts only if its
    /// sender is the name that we called.
    ///
    /// Caching is off. A cache would be filled by signals that no [`Subscription`] has checked.
    pub async fn proxy<P>(&self, owner: &str) -> zbus::Result<P>
    where
        P: From<Proxy<'static>> + Defaults,
    {
        self.proxy_builder(owner).build().await
    }

    /// Like [`Self::proxy`], for an interface that many objects have.
    pub async fn proxy_at<P>(&self, owner: &str, path: &OwnedObjectPath) -> zbus::Result<P>
    where
        P: From<Proxy<'static>> + Defaults,
    {
        self.proxy_builder(owner).path(path.clone()).build().await
    }

    fn proxy_builder<P: Defaults>(&self, owner: &str) -> Builder<'static, P> {
        Builder::new(&self.connection)
            .destination(owner.to_owned())
            .cache_properties(CacheProperties::No)
    }
}

/// Blocks for one question, and gives `None` if there is no bus. It has a thread of its own, so
/// async code may call it too.
pub fn ask_once<T: Send>(question: impl AsyncFnOnce(&Bus) -> T + Send) -> Option<T> {
    let ask = || block_on(async { zbus::Result::Ok(question(&Bus::connect().await?).await) })?;
    match std::thread::scope(|scope| scope.spawn(ask).join()) {
        Ok(Ok(answer)) => Some(answer),
        Ok(Err(error)) => {
            tracing::debug!("no bus: {error}");
            None
        }
        Err(panic) => std::panic::resume_unwind(panic),
    }
}

pub fn is_timeout(error: &zbus::Error) -> bool {
    matches!(error, zbus::Error::InputOutput(error) if error.kind() == io::ErrorKind::TimedOut)
}

/// We lack the descriptors or the memory to ask, which says nothing of who is on the bus.
pub fn is_shortage(error: &zbus::Error) -> bool {
    matches!(error, zbus::Error::InputOutput(error) if crate::error::is_shortage(error))
}

pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    Ok(runtime.block_on(future))
}
