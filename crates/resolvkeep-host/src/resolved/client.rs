//! What systemd-resolved says on the bus.

use std::{
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
    path::Path,
};

use resolvkeep_core::resolved::{ActualInterface, Answer, Global, Policy, Scope, ServerWord};

use super::{
    interface, listeners,
    proxies::{self, FullServer, LinkProxy, ManagerProxy, address, if_known},
};
use crate::{bus::Bus, nm, systemd};

const MOST_READINGS: usize = 10;
/// The interface index of an entry that belongs to no interface.
const GLOBAL: i32 = 0;
/// Some versions list every server on 127.0.0.1 under this one, whoever has it.
const LOOPBACK: i32 = 1;
/// Version 247 sends a query for the host's own address out through the interface.
const REACHES_OWN_ADDRESSES_SINCE: u32 = 252;

/// The servers and domains of every scope.
#[derive(PartialEq)]
struct Lists {
    servers: Vec<(i32, i32, Vec<u8>)>,
    domains: Vec<(i32, String, bool)>,
}

impl Lists {
    async fn read(manager: &ManagerProxy<'_>) -> zbus::Result<Self> {
        Ok(Self {
            servers: manager.dns().await?,
            domains: manager.domains().await?,
        })
    }

    /// The interfaces that have a server or a domain.
    fn links(&self) -> BTreeSet<i32> {
        let of_servers = self.servers.iter().map(|(index, ..)| *index);
        let of_domains = self.domains.iter().map(|(index, ..)| *index);
        let all = of_servers.chain(of_domains);
        all.filter(|&index| index > LOOPBACK).collect()
    }

    /// As in `Domains=`.
    fn domains_of(&self, owner: i32) -> Vec<String> {
        let mut domains = Vec::new();
        for (index, name, only_routes) in &self.domains {
            if *index == owner {
                let prefix = if *only_routes { "~" } else { "" };
                domains.push(format!("{prefix}{}", name.to_ascii_lowercase()));
            }
        }
        domains
    }
}

/// `None` if it is not running, or does not answer. Asking never starts it.
pub async fn ask(bus: &Bus) -> Option<Answer> {
    match try_to_ask(bus).await {
        Ok(answer) => answer,
        Err(error) => {
            tracing::debug!("systemd-resolved does not answer: {error}");
            None
        }
    }
}

/// NetworkManager gives an interface its servers and its `DNSOverTLS=` in separate calls, and in
/// between a strict server looks plain. So the settings count only if they were read after
/// NetworkManager had finished, and the lists were the same before and after.
async fn try_to_ask(bus: &Bus) -> zbus::Result<Option<Answer>> {
    let Some(manager) = proxies::manager(bus).await? else {
        return Ok(None);
    };
    let mut lists = Lists::read(&manager).await?;
    // An interface can go down and come up within one reading, which the lists would not show. Its
    // strict server would then seem plain. So an answer counts once it has been read twice.
    let mut earlier = None;
    for _ in 0..MOST_READINGS {
        nm::catch_up(bus).await;
        let answer = read_answer(bus, &manager, &lists).await;
        let lists_afterwards = Lists::read(&manager).await?;
        if lists_afterwards == lists {
            let answer = Some(answer?);
            if answer == earlier {
                return Ok(answer);
            }
            earlier = answer;
        }
        lists = lists_afterwards;
    }
    Err(zbus::Error::Failure("its servers keep changing".into()))
}

async fn read_answer(bus: &Bus, manager: &ManagerProxy<'_>, lists: &Lists) -> zbus::Result<Answer> {
    let all_servers = lists.servers.iter();
    let version = systemd::version(bus).await;
    let mut answer = Answer {
        global: Scope {
            // Those of the interfaces are taken out below.
            servers: all_servers
                .filter_map(|(.., octets)| address(octets))
                .collect(),
            domains: lists.domains_of(GLOBAL),
            is_default_route: true,
            is_strict: is_yes(manager.dns_over_tls().await)?,
            ..Scope::default()
        },
        links: Vec::new(),
        our_interface: None,
        fallback: read_fallback(manager).await?,
        global_words: Vec::new(),
        reaches_own_addresses: version >= Some(REACHES_OWN_ADDRESSES_SINCE),
    };
    let validates_globally = is_yes(manager.dnssec().await)?;

    let ours = interface::index()?;
    let mut indices = lists.links();
    indices.extend(ours);
    for index in indices {
        let Some(link) = proxies::link(manager, index).await? else {
            continue;
        };
        let servers = link.dns().await?.into_iter();
        let routing = Global {
            servers: servers.filter_map(|(_, octets)| address(&octets)).collect(),
            domains: lists.domains_of(index),
        };
        for server in &routing.servers {
            let global = &mut answer.global.servers;
            if let Some(place) = global.iter().rposition(|listed| listed == server) {
                global.remove(place);
            }
        }
        if Some(index) == ours {
            answer.our_interface = Some(read_our_interface(bus, &link, routing).await?);
        } else if !routing.servers.is_empty() {
            let mut scope = read_scope(&link, index, routing).await?;
            scope.validates_alone &= !validates_globally;
            answer.links.push(scope);
        }
    }
    // Only versions that take a credential need these, and those all spell them out.
    let spelled_out = if_known(manager.dns_ex().await)?.unwrap_or_default();
    answer.global_words = words(spelled_out);
    answer.global_words.truncate(answer.global.servers.len());
    Ok(answer)
}

async fn read_scope(link: &LinkProxy<'_>, index: i32, routing: Global) -> zbus::Result<Scope> {
    let name = nix::net::if_::if_indextoname(index.unsigned_abs()).map_err(std::io::Error::from)?;
    let name = name.to_string_lossy().into_owned();
    // Before version 240, it is one unless it has a domain that only routes.
    let has_no_route = !routing.domains.iter().any(|domain| domain.starts_with('~'));
    Ok(Scope {
        is_default_route: if_known(link.default_route().await)?.unwrap_or(has_no_route),
        is_down: !proxies::is_in_use(link).await?,
        is_strict: is_yes(link.dns_over_tls().await)?,
        validates_alone: is_yes(link.dnssec().await)?,
        is_tunnel: !is_a_cable(&name),
        name,
        index,
        servers: routing.servers,
        domains: routing.domains,
    })
}

async fn read_our_interface(
    bus: &Bus,
    link: &LinkProxy<'_>,
    routing: Global,
) -> zbus::Result<ActualInterface> {
    let tls = if_known(link.dns_over_tls().await)?;
    Ok(ActualInterface {
        routing,
        is_default_route: if_known(link.default_route().await)?,
        is_usable: proxies::is_in_use(link).await? && tls.is_none_or(|mode| mode == "no"),
        is_networkmanagers: interface::is_networkmanagers(bus).await,
    })
}

/// Returns true for Ethernet and what passes for it, such as Wi-Fi or a bridge, but not for a tap.
fn is_a_cable(name: &str) -> bool {
    const ETHERNET: &[u8] = b"1\n";
    const INFINIBAND: &[u8] = b"32\n";
    let directory = Path::new("/sys/class/net").join(name);
    let kind = std::fs::read(directory.join("type")).unwrap_or_default();
    [ETHERNET, INFINIBAND].contains(&kind.as_slice()) && !directory.join("tun_flags").exists()
}

async fn read_fallback(manager: &ManagerProxy<'_>) -> zbus::Result<Vec<ServerWord>> {
    let servers = match if_known(manager.fallback_dns_ex().await)? {
        Some(servers) => servers,
        None => {
            let bare = manager.fallback_dns().await?.into_iter();
            bare.map(|(index, family, octets)| (index, family, octets, 0, String::new()))
                .collect()
        }
    };
    Ok(words(servers))
}

fn words(servers: Vec<FullServer>) -> Vec<ServerWord> {
    let mut words = Vec::new();
    for (index, _, octets, port, name) in servers {
        let Some(address) = address(&octets) else {
            continue;
        };
        let mut word = match port {
            0 => address.to_string(),
            port => SocketAddr::new(address, port).to_string(),
        };
        if index > LOOPBACK {
            word += &format!("%{index}");
        }
        if !name.is_empty() {
            word += &format!("#{name}");
        }
        words.push(ServerWord { address, word });
    }
    words
}

/// Before version 239, resolved has no TLS.
fn is_yes(mode: zbus::Result<String>) -> zbus::Result<bool> {
    Ok(if_known(mode)?.is_some_and(|mode| mode == "yes"))
}

/// For a report. The daemon changes none of these, so it does not ask.
pub async fn ask_policy(bus: &Bus, pins: &[IpAddr]) -> zbus::Result<Policy> {
    let mut policy = Policy::default();
    let Some(manager) = proxies::manager(bus).await? else {
        return Ok(policy);
    };
    policy.stub_is_deaf = matches!(&*manager.dns_stub_listener().await?, "no" | "tcp");
    policy.insists_on_dnssec = is_yes(manager.dnssec().await)?;
    policy.negative_trust_anchors = manager.negative_trust_anchors().await?;
    // Of a pin on another host we cannot tell, and `doctor` tries a name.
    let lacks_tls = |&pin: &IpAddr| {
        (pin.is_loopback() || listeners::serves_dns(pin)) && !listeners::serves_dns_over_tls(pin)
    };
    policy.insists_on_tls = is_yes(manager.dns_over_tls().await)? && pins.iter().all(lacks_tls);
    // While nothing listens on the pins, resolved is right to use a later server.
    if pins.iter().any(|&pin| listeners::serves_dns(pin)) {
        let current = if_known(manager.current_dns_server().await)?;
        let current = current.and_then(|(.., octets)| address(&octets));
        policy.strayed_to = current.filter(|server| !pins.contains(server));
    }
    Ok(policy)
}
