//! Making the pins' own interface, and telling systemd-resolved and NetworkManager of it.

use std::{io, time::Duration};

use resolvkeep_core::resolved::{
    INTERFACE, IPV4_ADDRESS, IPV6_ADDRESS, PEER, PinInterface, SetUpError,
};

use super::proxies::{self, LinkProxy, family_and_octets, if_known, is_named};
use crate::{bus::Bus, error::is_shortage, net::netlink::veth, nm};

/// The others hear of a new interface from the kernel, a moment after we have made it.
const NOTICE_INTERVAL: Duration = Duration::from_millis(10);
const MOST_TRIES: usize = 30;

pub fn index() -> io::Result<Option<i32>> {
    Ok(veth::index(INTERFACE)?.map(u32::cast_signed))
}

pub fn exists() -> bool {
    matches!(index(), Ok(Some(_)))
}

/// resolved forgets an interface's settings when that goes.
pub fn remove() -> io::Result<()> {
    veth::remove(INTERFACE)
}

/// It changes only what differs, so no lookup fails meanwhile.
pub async fn set_up(bus: &Bus, wanted: &PinInterface) -> Result<(), SetUpError> {
    veth::create(INTERFACE, PEER).map_err(of_the_kernel)?;
    take_from_networkmanager(bus).await;
    let index = bring_up(wanted).map_err(of_the_kernel)?;
    configure(bus, index, wanted).await.map_err(|error| {
        // systemd-networkd has a pattern that matches the interface, or a policy is against us.
        if is_named(&error, "LinkBusy") || is_named(&error, "AccessDenied") {
            SetUpError::Refused(error.to_string())
        } else {
            SetUpError::Failed(error.to_string())
        }
    })
}

fn of_the_kernel(error: io::Error) -> SetUpError {
    let has_vanished = error.raw_os_error() == Some(nix::libc::ENODEV);
    if is_shortage(&error) || has_vanished {
        SetUpError::Failed(error.to_string())
    } else {
        SetUpError::Refused(error.to_string())
    }
}

fn bring_up(wanted: &PinInterface) -> io::Result<i32> {
    veth::bring_up(PEER)?;
    let index = veth::bring_up(INTERFACE)?;
    veth::add_address(index, wanted.address)?;
    if wanted.address.is_ipv4() {
        veth::remove_address(index, IPV6_ADDRESS.into())?;
    } else {
        veth::remove_address(index, IPV4_ADDRESS.into())?;
    }
    // Only now, since an interface's routes go with its last IPv4 address.
    if wanted.needs_loopback_route {
        veth::add_loopback_route(index)?;
    }
    Ok(index.cast_signed())
}

async fn configure(bus: &Bus, index: i32, wanted: &PinInterface) -> zbus::Result<()> {
    let failure = |why: &str| zbus::Error::Failure(why.into());
    let manager = proxies::manager(bus).await?;
    let manager = manager.ok_or_else(|| failure("it has left the bus"))?;
    for _ in 0..MOST_TRIES {
        if let Some(link) = proxies::link(&manager, index).await? {
            give_settings(&link, wanted).await?;
            if proxies::is_in_use(&link).await? {
                return Ok(());
            }
        }
        tokio::time::sleep(NOTICE_INTERVAL).await;
    }
    Err(failure("it does not use our interface"))
}

/// The servers come last, so that they get no name that is not meant for them.
async fn give_settings(link: &LinkProxy<'_>, wanted: &PinInterface) -> zbus::Result<()> {
    let mut domains = Vec::new();
    for domain in &wanted.routing.domains {
        domains.push(match domain.strip_prefix('~') {
            Some(name) => (name, true),
            None => (domain.as_str(), false),
        });
    }
    let servers = wanted.routing.servers.iter().copied();
    let servers: Vec<_> = servers.map(family_and_octets).collect();

    // These queries never leave the host.
    if_known(link.set_dns_over_tls("no").await)?;
    if_known(link.set_default_route(wanted.is_default_route).await)?;
    link.set_domains(&domains).await?;
    link.set_servers(&servers).await
}

/// NetworkManager's rules for udev keep it off every veth. This is for a host without those.
async fn take_from_networkmanager(bus: &Bus) {
    for name in [INTERFACE, PEER] {
        for _ in 0..MOST_TRIES {
            match nm::device::unmanage(bus, name).await {
                Err(error) if is_named(&error, "UnknownDevice") => {
                    tokio::time::sleep(NOTICE_INTERVAL).await;
                }
                Err(error) => {
                    tracing::debug!("cannot take {name} from NetworkManager: {error}");
                    break;
                }
                Ok(()) => break,
            }
        }
    }
}

pub async fn is_networkmanagers(bus: &Bus) -> bool {
    nm::device::is_managed(bus, INTERFACE).await || nm::device::is_managed(bus, PEER).await
}
