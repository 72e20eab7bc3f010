//! What systemd-resolved says on the bus.

use std::net::IpAddr;

use resolvkeep_core::{
    forwarding::ResolvedTransports,
    resolved::{Global, Policy},
};
use zbus::{OwnedObjectPath, fdo, proxy::CacheProperties};

use super::listeners;
use crate::{bus::Bus, nm};

const SERVICE: &str = "org.freedesktop.resolve1";
const MOST_READINGS: usize = 5;

#[zbus::proxy(
    interface = "org.freedesktop.resolve1.Manager",
    default_path = "/org/freedesktop/resolve1"
)]
trait Manager {
    fn get_link(&self, ifindex: i32) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property, name = "CurrentDNSServer")]
    fn current_dns_server(&self) -> zbus::Result<DnsServer>;

    #[zbus(property, name = "DNS")]
    fn dns(&self) -> zbus::Result<Vec<DnsServer>>;

    #[zbus(property, name = "FallbackDNS")]
    fn fallback_dns(&self) -> zbus::Result<Vec<DnsServer>>;

    #[zbus(property)]
    fn domains(&self) -> zbus::Result<Vec<Domain>>;

    #[zbus(property, name = "DNSOverTLS")]
    fn dns_over_tls(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSStubListener")]
    fn dns_stub_listener(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSSEC")]
    fn dnssec(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSSECNegativeTrustAnchors")]
    fn negative_trust_anchors(&self) -> zbus::Result<Vec<String>>;
}

#[zbus::proxy(interface = "org.freedesktop.resolve1.Link")]
trait Link {
    /// The global setting, unless the interface has its own.
    #[zbus(property, name = "DNSOverTLS")]
    fn dns_over_tls(&self) -> zbus::Result<String>;
}

/// The interface index of an entry that belongs to no interface.
const GLOBAL: i32 = 0;
const LOOPBACK: i32 = 1;

#[derive(PartialEq, serde::Deserialize, zbus::Type)]
struct DnsServer {
    ifindex: i32,
    _family: i32,
    octets: Vec<u8>,
}

impl DnsServer {
    /// Some versions of resolved list a global server on 127.0.0.1 under the loopback interface.
    fn is_global(&self) -> bool {
        self.ifindex <= LOOPBACK
    }

    fn address(&self) -> Option<IpAddr> {
        let octets = self.octets.as_slice();
        let ipv4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
        ipv4.or(<[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
    }
}

#[derive(serde::Deserialize, zbus::Type)]
struct Domain {
    ifindex: i32,
    name: String,
    only_routes: bool,
}

impl Domain {
    /// As in `Domains=`.
    fn spelling(&self) -> String {
        let prefix = if self.only_routes { "~" } else { "" };
        format!("{prefix}{}", self.name)
    }
}

/// `None` if it is not running, or does not answer. Asking never starts it.
pub async fn ask(bus: &Bus) -> Option<Global> {
    match try_to_ask(bus).await {
        Ok(global) => global,
        Err(error) => {
            tracing::debug!("systemd-resolved does not answer: {error}");
            None
        }
    }
}

async fn try_to_ask(bus: &Bus) -> zbus::Result<Option<Global>> {
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(None);
    };
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    let all_servers = manager.dns().await?;
    let all_domains = manager.domains().await?;
    let current = match manager.current_dns_server().await {
        Ok(server) => server.address(),
        // Older versions lack this property.
        Err(error) => {
            tracing::debug!("systemd-resolved does not name its current server: {error}");
            None
        }
    };
    let servers: Vec<_> = all_servers
        .iter()
        .filter(|server| server.is_global())
        .filter_map(DnsServer::address)
        .collect();
    let domains = all_domains.iter().filter(|domain| domain.ifindex == GLOBAL);
    // While nothing listens on the first server, resolved is right to use a later one.
    let is_stuck = |current: &IpAddr| {
        let first = servers.first();
        first.is_some_and(|first| first != current && listeners::serves_dns(*first))
    };
    Ok(Some(Global {
        files_upstreams: Vec::new(),
        links_have_servers: !all_servers.iter().all(DnsServer::is_global),
        stuck_on: current.filter(is_stuck),
        domains: domains.map(Domain::spelling).collect(),
        transports: ask_transports(bus, &manager, all_servers).await?,
        servers,
    }))
}

/// NetworkManager gives an interface its servers and its `DNSOverTLS=` in separate calls, and in
/// between a strict server looks plain. So the settings count only if they were read after
/// NetworkManager had finished, and the servers were the same before and after.
async fn ask_transports(
    bus: &Bus,
    manager: &ManagerProxy<'_>,
    mut servers: Vec<DnsServer>,
) -> zbus::Result<ResolvedTransports> {
    for _ in 0..MOST_READINGS {
        nm::catch_up(bus).await;
        let transports = read_transports(manager, &servers).await;
        let servers_afterwards = manager.dns().await?;
        if servers_afterwards == servers {
            return transports;
        }
        servers = servers_afterwards;
    }
    Err(zbus::Error::Failure("its servers keep changing".into()))
}

async fn read_transports(
    manager: &ManagerProxy<'_>,
    servers: &[DnsServer],
) -> zbus::Result<ResolvedTransports> {
    let mut transports = ResolvedTransports {
        is_strict_by_default: is_strict(manager.dns_over_tls().await)?,
        ..ResolvedTransports::default()
    };
    if !transports.is_strict_by_default {
        let fallback = manager.fallback_dns().await?;
        let addresses = fallback.iter().filter_map(DnsServer::address);
        transports.others.extend(addresses);
    }
    for of_one_interface in servers.chunk_by(|a, b| a.ifindex == b.ifindex) {
        let first = &of_one_interface[0];
        let needs_tls = if first.is_global() {
            transports.is_strict_by_default
        } else {
            let link = LinkProxy::builder(manager.inner().connection())
                .destination(manager.inner().destination().to_owned())
                .path(manager.get_link(first.ifindex).await?)
                .cache_properties(CacheProperties::No)
                .build()
                .await?;
            is_strict(link.dns_over_tls().await)?
        };
        let addresses = of_one_interface.iter().filter_map(DnsServer::address);
        if needs_tls {
            transports.strict.extend(addresses);
        } else {
            transports.others.extend(addresses);
        }
    }
    Ok(transports)
}

fn is_strict(dns_over_tls: zbus::Result<String>) -> zbus::Result<bool> {
    match dns_over_tls {
        // Before version 239, resolved has no TLS.
        Err(zbus::Error::FDO(error)) if matches!(*error, fdo::Error::UnknownProperty(_)) => {
            Ok(false)
        }
        mode => Ok(mode? == "yes"),
    }
}

/// For a report. The daemon changes none of these, so it does not ask.
pub async fn ask_policy(bus: &Bus, pins: &[IpAddr]) -> zbus::Result<Policy> {
    let mut policy = Policy::default();
    let Some(owner) = bus.owner(SERVICE).await? else {
        return Ok(policy);
    };
    let manager: ManagerProxy = bus.proxy(&owner).await?;
    let servers = manager.dns().await?;
    for domain in manager.domains().await? {
        let has_servers = servers
            .iter()
            .any(|server| !server.is_global() && server.ifindex == domain.ifindex);
        if has_servers
            && let Ok(link) = nix::net::if_::if_indextoname(domain.ifindex.unsigned_abs())
        {
            policy
                .link_domains
                .push((domain.name, link.to_string_lossy().into_owned()));
        }
    }
    policy.stub_is_deaf = matches!(&*manager.dns_stub_listener().await?, "no" | "tcp");
    policy.insists_on_dnssec = manager.dnssec().await? == "yes";
    policy.negative_trust_anchors = manager.negative_trust_anchors().await?;
    // Of a pin on another host we cannot tell, and `doctor` tries a name.
    let lacks_tls = |&pin: &IpAddr| {
        (pin.is_loopback() || listeners::serves_dns(pin)) && !listeners::serves_dns_over_tls(pin)
    };
    policy.insists_on_tls = manager.dns_over_tls().await? == "yes" && pins.iter().all(lacks_tls);
    Ok(policy)
}
