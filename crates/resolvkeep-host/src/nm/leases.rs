//! The servers in NetworkManager's DHCP leases, whether or not it uses them.

use std::collections::HashMap;

use resolvkeep_core::text::Server;
use zbus::OwnedVariant;

use super::{SERVICE, connections};
use crate::bus::Bus;

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.DHCP4Config")]
trait Lease4 {
    #[zbus(property)]
    fn options(&self) -> zbus::Result<HashMap<String, OwnedVariant>>;
}

#[zbus::proxy(interface = "org.freedesktop.NetworkManager.DHCP6Config")]
trait Lease6 {
    #[zbus(property)]
    fn options(&self) -> zbus::Result<HashMap<String, OwnedVariant>>;
}

/// Each with the name of its profile.
pub async fn servers(bus: &Bus) -> zbus::Result<Vec<(Server, String)>> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(Vec::new());
    };
    let mut leased = Vec::new();
    for connection in connections::active(bus, &owner).await? {
        let ipv4: Lease4Proxy = bus
            .proxy_at(&owner, &connection.dhcp4_config().await?)
            .await?;
        let ipv6: Lease6Proxy = bus
            .proxy_at(&owner, &connection.dhcp6_config().await?)
            .await?;
        let profile = connection.id().await?;
        // With no lease, the path is `/`, and the call fails.
        for (options, key) in [
            (ipv4.options().await, "domain_name_servers"),
            (ipv6.options().await, "dhcp6_name_servers"),
        ] {
            let list = options.unwrap_or_default().remove(key);
            let list = list
                .and_then(|list| String::try_from(list).ok())
                .unwrap_or_default();
            let servers = list
                .split(' ')
                .filter_map(|word| Server::parse(word.as_bytes()));
            leased.extend(servers.map(|server| (server, profile.clone())));
        }
    }
    Ok(leased)
}
