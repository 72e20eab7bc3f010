//! What systemd-resolved says on the bus, and having systemd refresh it.

use std::{convert::Infallible, future::pending, net::IpAddr};

use resolvkeep_core::resolved::Global;
use tokio::sync::mpsc;

use super::UNIT;
use crate::{
    host::{bus::Bus, nm::pass_on, systemd},
    machine::Input,
};

const SERVICE: &str = "org.freedesktop.resolve1";

pub enum Request {
    Ask,
    Refresh,
}

/// Each request gets exactly one answer.
pub struct Client {
    requests: mpsc::UnboundedReceiver<Request>,
    inputs: mpsc::UnboundedSender<Input>,
}

impl Client {
    pub fn new(inputs: mpsc::UnboundedSender<Input>) -> (Self, mpsc::UnboundedSender<Request>) {
        let (sender, requests) = mpsc::unbounded_channel();
        (Self { requests, inputs }, sender)
    }

    pub async fn serve(mut self) -> Infallible {
        while let Some(request) = self.requests.recv().await {
            let answer = match (request, Bus::connect().await) {
                (Request::Ask, Ok(bus)) => Input::ResolvedAnswered(ask(&bus).await),
                (Request::Ask, Err(error)) => {
                    tracing::debug!("no bus: {error}");
                    Input::ResolvedAnswered(None)
                }
                // A reload would not do: in version 257 that adds to `Domains=`, and forgets none.
                (Request::Refresh, Ok(bus)) => Input::ResolvedRefreshed(
                    systemd::try_restart(&bus, UNIT)
                        .await
                        .map_err(|error| error.to_string()),
                ),
                (Request::Refresh, Err(error)) => Input::ResolvedRefreshed(Err(error.to_string())),
            };
            pass_on(&self.inputs, answer);
        }
        pending().await
    }
}

#[zbus::proxy(
    interface = "org.freedesktop.resolve1.Manager",
    default_path = "/org/freedesktop/resolve1"
)]
trait Manager {
    #[zbus(property, name = "CurrentDNSServer")]
    fn current_dns_server(&self) -> zbus::Result<DnsServer>;

    #[zbus(property, name = "DNS")]
    fn dns(&self) -> zbus::Result<Vec<DnsServer>>;

    #[zbus(property)]
    fn domains(&self) -> zbus::Result<Vec<Domain>>;
}

/// The interface index of an entry that belongs to no interface.
const GLOBAL: i32 = 0;
const LOOPBACK: i32 = 1;

#[derive(serde::Deserialize, zbus::Type)]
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
        first.is_some_and(|first| first != current && has_dns_listener(*first))
    };
    Ok(Some(Global {
        files_upstreams: Vec::new(),
        links_have_servers: !all_servers.iter().all(DnsServer::is_global),
        stuck_on: current.filter(is_stuck),
        domains: domains.map(Domain::spelling).collect(),
        servers,
    }))
}

/// Read from the kernel's tables, since the daemon's sandbox has no network.
fn has_dns_listener(address: IpAddr) -> bool {
    const PORT_53: &str = ":0035";
    let octets = match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    // The kernel prints an address as 32-bit words in the host's byte order.
    let (words, _) = octets.as_chunks();
    let wanted: String = words
        .iter()
        .map(|&word| format!("{:08X}", u32::from_ne_bytes(word)))
        .collect();
    for path in ["/proc/net/udp", "/proc/net/udp6"] {
        let table = match std::fs::read_to_string(path) {
            Ok(table) => table,
            Err(error) => {
                tracing::debug!("cannot read {path}: {error}");
                continue;
            }
        };
        let mut bound = table
            .lines()
            .filter_map(|row| row.split_whitespace().nth(1)?.strip_suffix(PORT_53));
        if bound.any(|local| local == wanted || local.bytes().all(|digit| digit == b'0')) {
            return true;
        }
    }
    false
}
