//! One service, on the bus.

use nix::sys::signal::Signal;
use zbus::{OwnedObjectPath, proxy::CacheProperties};

use super::SERVICE;
use crate::bus::Bus;

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_path = "/org/freedesktop/systemd1"
)]
trait Manager {
    fn load_unit(&self, unit: &str) -> zbus::Result<OwnedObjectPath>;
}

#[zbus::proxy(interface = "org.freedesktop.systemd1.Unit")]
trait Unit {
    fn kill(&self, whom: &str, signal: i32) -> zbus::Result<()>;

    #[zbus(property)]
    fn sub_state(&self) -> zbus::Result<String>;
}

#[zbus::proxy(interface = "org.freedesktop.systemd1.Service")]
trait Processes {
    #[zbus(property, name = "MainPID")]
    fn main_pid(&self) -> zbus::Result<u32>;
}

pub struct Service {
    unit: UnitProxy<'static>,
    processes: ProcessesProxy<'static>,
}

impl Service {
    pub async fn find(bus: &Bus, name: &str) -> zbus::Result<Self> {
        let Some(owner) = bus.owner(SERVICE).await? else {
            return Err(zbus::Error::Failure("systemd is not on the bus".into()));
        };
        let manager: ManagerProxy = bus.proxy(&owner).await?;
        let path = manager.load_unit(name).await?;
        let connection = manager.inner().connection();
        let unit = UnitProxy::builder(connection)
            .destination(owner.clone())
            .path(path.clone())
            .cache_properties(CacheProperties::No);
        let processes = ProcessesProxy::builder(connection)
            .destination(owner)
            .path(path)
            .cache_properties(CacheProperties::No);
        Ok(Self {
            unit: unit.build().await?,
            processes: processes.build().await?,
        })
    }

    /// The pid is 0 while it has no main process.
    pub async fn sub_state_and_main_pid(&self) -> zbus::Result<(String, u32)> {
        tokio::try_join!(self.unit.sub_state(), self.processes.main_pid())
    }

    pub async fn signal_main_process(&self, signal: Signal) -> zbus::Result<()> {
        self.unit.kill("main", signal as i32).await
    }
}
