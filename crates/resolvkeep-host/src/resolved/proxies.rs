//! systemd-resolved's objects on the bus.

use std::net::IpAddr;

use nix::libc;
use zbus::{OwnedObjectPath, fdo, proxy::CacheProperties};

use crate::bus::Bus;

const SERVICE: &str = "org.freedesktop.resolve1";

#[zbus::proxy(
    interface = "org.freedesktop.resolve1.Manager",
    default_path = "/org/freedesktop/resolve1"
)]
pub trait Manager {
    fn get_link(&self, ifindex: i32) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property, name = "CurrentDNSServer")]
    fn current_dns_server(&self) -> zbus::Result<(i32, i32, Vec<u8>)>;

    /// The global servers, and then each interface's. Each begins with an interface's index.
    #[zbus(property, name = "DNS")]
    fn dns(&self) -> zbus::Result<Vec<(i32, i32, Vec<u8>)>>;

    #[zbus(property, name = "FallbackDNS")]
    fn fallback_dns(&self) -> zbus::Result<Vec<(i32, i32, Vec<u8>)>>;

    #[zbus(property, name = "DNSEx")]
    fn dns_ex(&self) -> zbus::Result<Vec<FullServer>>;

    #[zbus(property, name = "FallbackDNSEx")]
    fn fallback_dns_ex(&self) -> zbus::Result<Vec<FullServer>>;

    /// An interface's index, the domain, and whether it only routes.
    #[zbus(property)]
    fn domains(&self) -> zbus::Result<Vec<(i32, String, bool)>>;

    #[zbus(property, name = "DNSOverTLS")]
    fn dns_over_tls(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSStubListener")]
    fn dns_stub_listener(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSSEC")]
    fn dnssec(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSSECNegativeTrustAnchors")]
    fn negative_trust_anchors(&self) -> zbus::Result<Vec<String>>;
}

/// From version 246. It ends in a port and a name for TLS.
pub type FullServer = (i32, i32, Vec<u8>, u16, String);

/// Each setting reads as the global one, unless the interface has its own.
#[zbus::proxy(interface = "org.freedesktop.resolve1.Link")]
pub trait Link {
    #[zbus(name = "SetDNS")]
    fn set_servers(&self, servers: &[(i32, Vec<u8>)]) -> zbus::Result<()>;

    fn set_domains(&self, domains: &[(&str, bool)]) -> zbus::Result<()>;

    fn set_default_route(&self, is_default_route: bool) -> zbus::Result<()>;

    #[zbus(name = "SetDNSOverTLS")]
    fn set_dns_over_tls(&self, mode: &str) -> zbus::Result<()>;

    #[zbus(property, name = "DNS")]
    fn dns(&self) -> zbus::Result<Vec<(i32, Vec<u8>)>>;

    #[zbus(property)]
    fn default_route(&self) -> zbus::Result<bool>;

    #[zbus(property, name = "DNSOverTLS")]
    fn dns_over_tls(&self) -> zbus::Result<String>;

    #[zbus(property, name = "DNSSEC")]
    fn dnssec(&self) -> zbus::Result<String>;

    #[zbus(property)]
    fn scopes_mask(&self) -> zbus::Result<u64>;
}

/// `None` if resolved is not running. Asking never starts it.
pub async fn manager(bus: &Bus) -> zbus::Result<Option<ManagerProxy<'static>>> {
    match bus.owner(SERVICE).await? {
        Some(owner) => bus.proxy(&owner).await.map(Some),
        None => Ok(None),
    }
}

/// `None` if resolved has yet to hear of the interface, or it is gone.
pub async fn link(
    manager: &ManagerProxy<'_>,
    index: i32,
) -> zbus::Result<Option<LinkProxy<'static>>> {
    let path = match manager.get_link(index).await {
        Err(error) if is_named(&error, "NoSuchLink") => return Ok(None),
        path => path?,
    };
    LinkProxy::builder(manager.inner().connection())
        .destination(manager.inner().destination().to_owned())
        .path(path)
        .cache_properties(CacheProperties::No)
        .build()
        .await
        .map(Some)
}

/// Returns true if resolved sends queries to this interface's servers.
pub async fn is_in_use(link: &LinkProxy<'_>) -> zbus::Result<bool> {
    const UNICAST_DNS: u64 = 1;
    Ok(link.scopes_mask().await? & UNICAST_DNS != 0)
}

/// `None` for a property or a method that this version lacks.
pub fn if_known<T>(result: zbus::Result<T>) -> zbus::Result<Option<T>> {
    match result {
        Err(zbus::Error::FDO(error)) if matches!(*error, fdo::Error::UnknownProperty(_)) => {
            Ok(None)
        }
        Err(error) if is_named(&error, "UnknownMethod") => Ok(None),
        result => result.map(Some),
    }
}

pub fn is_named(error: &zbus::Error, last_part: &str) -> bool {
    matches!(error, zbus::Error::MethodError(name, ..) if name.ends_with(last_part))
}

pub fn address(octets: &[u8]) -> Option<IpAddr> {
    let ipv4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    ipv4.or(<[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
}

pub fn family_and_octets(address: IpAddr) -> (i32, Vec<u8>) {
    match address {
        IpAddr::V4(ip) => (libc::AF_INET, ip.octets().into()),
        IpAddr::V6(ip) => (libc::AF_INET6, ip.octets().into()),
    }
}
