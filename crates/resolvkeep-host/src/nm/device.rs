//! Whether NetworkManager manages a network interface.

use zbus::{OwnedObjectPath, proxy::CacheProperties};

use super::SERVICE;
use crate::bus::Bus;

#[zbus::proxy(
    interface = "org.freedesktop.NetworkManager",
    default_path = "/org/freedesktop/NetworkManager"
)]
trait Devices {
    fn get_device_by_ip_iface(&self, name: &str) -> zbus::Result<OwnedObjectPath>;
}

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.Device")]
trait Device {
    #[zbus(property)]
    fn managed(&self) -> zbus::Result<bool>;

    #[zbus(property)]
    fn set_managed(&self, is_managed: bool) -> zbus::Result<()>;
}

/// Returns false too if it does not say.
pub async fn is_managed(bus: &Bus, name: &str) -> bool {
    match device(bus, name).await {
        Ok(Some(device)) => device.managed().await == Ok(true),
        Ok(None) | Err(_) => false,
    }
}

/// NetworkManager remembers this through a restart, for as long as the interface exists.
pub async fn unmanage(bus: &Bus, name: &str) -> zbus::Result<()> {
    match device(bus, name).await? {
        Some(device) => device.set_managed(false).await,
        None => Ok(()),
    }
}

/// `None` if NetworkManager is not running.
async fn device(bus: &Bus, name: &str) -> zbus::Result<Option<DeviceProxy<'static>>> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(None);
    };
    let devices: DevicesProxy = bus.proxy(&owner).await?;
    DeviceProxy::builder(devices.inner().connection())
        .destination(owner)
        .path(devices.get_device_by_ip_iface(name).await?)
        .cache_properties(CacheProperties::No)
        .build()
        .await
        .map(Some)
}
