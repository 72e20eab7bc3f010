//! The servers that `doctor` asks, and the part that each plays.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Instant,
};

use futures_util::stream::{FuturesOrdered, StreamExt};
use nix::net::if_::if_indextoname;
use resolvkeep_core::{
    observed::OwnAddresses,
    text::{self, Server},
};
use resolvkeep_host::net::{netlink, reach};

use super::{
    dns,
    lookup::Answer,
    symptoms::{Refusal, Setting},
};
use crate::inspect::Survey;

pub const MOST_SERVERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Pin,
    /// One that the local resolver is given to forward to. It may be in the file too.
    Upstream,
    /// Another on this host, such as systemd-resolved's stub.
    Local,
}

pub struct Servers {
    /// Those that glibc asks, in its order.
    in_turn: Vec<Server>,
    /// Those first, and each once.
    pub all: Vec<(Server, Part)>,
    pub is_cut: bool,
    pub client: dns::Client,
    pins: Vec<IpAddr>,
    own_addresses: OwnAddresses,
}

impl Servers {
    pub fn of(survey: &Survey) -> Self {
        let mut in_turn = text::glibc_servers(survey.text());
        if in_turn.is_empty() {
            in_turn.push(IpAddr::from(Ipv4Addr::LOCALHOST).into());
        }
        // A pin that is missing from the file is the very server to hear from.
        let pins = survey.rules.pins.iter().map(|&pin| Server::from(pin));
        let mut forwarders = survey.lookups().forwarders();
        forwarders.retain(|server| !survey.is_tls_only(server));
        let others = text::each_server(survey.text()).chain(forwarders);
        let mut servers = Self {
            in_turn: in_turn.clone(),
            all: Vec::new(),
            is_cut: false,
            client: dns::Client::default(),
            pins: survey.rules.pins.clone(),
            own_addresses: netlink::own_addresses().unwrap_or_default(),
        };
        for server in in_turn.into_iter().chain(pins).chain(others) {
            if servers.has(&server) {
                continue;
            }
            if servers.all.len() == MOST_SERVERS {
                servers.is_cut = true;
                break;
            }
            let part = servers.part_of(&server);
            servers.all.push((server, part));
        }
        servers
    }

    pub fn part_of(&self, server: &Server) -> Part {
        if spelt_plainly(server).is_one_of(&self.pins) {
            Part::Pin
        } else if self.is_this_host(server) {
            Part::Local
        } else {
            Part::Upstream
        }
    }

    /// In any spelling.
    pub fn has(&self, server: &Server) -> bool {
        let server = spelt_plainly(server);
        self.all
            .iter()
            .any(|(known, _)| spelt_plainly(known) == server)
    }

    pub fn is_this_host(&self, server: &Server) -> bool {
        server.is_loopback() || self.own_addresses.has(server)
    }

    pub fn turn_of(&self, server: &Server) -> Option<usize> {
        self.in_turn.iter().position(|listed| listed == server)
    }

    /// Two of those that glibc asks, which are one server.
    pub fn twins(&self) -> Option<(Server, Server)> {
        self.in_turn.iter().enumerate().find_map(|(turn, later)| {
            let mut earlier = self.in_turn[..turn].iter();
            let twin = earlier.find(|earlier| spelt_plainly(earlier) == spelt_plainly(later))?;
            Some((twin.clone(), later.clone()))
        })
    }

    pub fn setting(&self, survey: &Survey) -> Setting {
        let others = || self.all.iter().filter(|(_, part)| *part != Part::Pin);
        let has_only_pins_in_turn = others().all(|(server, _)| self.turn_of(server).is_none());
        let local = others().filter(|(_, part)| *part == Part::Local);
        Setting {
            pins: self.pins.clone(),
            other_local_servers: local.map(|(server, _)| server.clone()).collect(),
            asks_resolved: survey.asks_resolved(),
            refusal: if has_only_pins_in_turn && !survey.asks_resolved() {
                Refusal::FailsTheLookup
            } else {
                Refusal::LeadsToAnotherServer
            },
        }
    }

    /// The first final answer, as glibc would take it. All are asked at once, since we cannot wait
    /// out one server's time-out and then ask the next.
    pub async fn ask_in_turn(&self, name: &str, deadline: Instant) -> Answer {
        let ask = |server| self.client.ask(server, name, deadline);
        let mut answers: FuturesOrdered<_> = self.in_turn.iter().map(ask).collect();
        let mut last = Answer::Silent;
        while let Some(answer) = answers.next().await {
            if answer.is_final() {
                return answer;
            }
            last = answer;
        }
        last
    }
}

/// The one spelling of a server that has several: `::ffff:192.0.2.1`, `0.0.0.0` or `fe80::1%2`.
pub fn spelt_plainly(server: &Server) -> Server {
    let number = (!server.zone.is_empty()).then(|| reach::interface_number(server));
    let name = number
        .flatten()
        .and_then(|number| if_indextoname(number).ok());
    Server {
        address: plain_address(server),
        zone: name.map_or(server.zone.clone(), |name| name.into_bytes()),
    }
}

pub fn plain_address(server: &Server) -> IpAddr {
    match server.address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        address => address,
    }
}
