//! The servers that `doctor` asks, and the part that each plays.

use std::{
    net::{IpAddr, Ipv4Addr},
    time::Instant,
};

use futures_util::stream::{FuturesOrdered, StreamExt};
use resolvkeep_core::text::{self, Server};

use super::{dns, lookup::Answer};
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
        };
        for server in in_turn.into_iter().chain(pins).chain(others) {
            if servers.all.iter().any(|(known, _)| *known == server) {
                continue;
            }
            if servers.all.len() == MOST_SERVERS {
                servers.is_cut = true;
                break;
            }
            let part = if server.is_one_of(&survey.rules.pins) {
                Part::Pin
            } else if server.is_loopback() {
                Part::Local
            } else {
                Part::Upstream
            };
            servers.all.push((server, part));
        }
        servers
    }

    pub fn turn_of(&self, server: &Server) -> Option<usize> {
        self.in_turn.iter().position(|listed| listed == server)
    }

    /// Returns true if programs have nobody to ask once the pins have declined.
    pub fn has_only_pins_in_turn(&self) -> bool {
        let mut others = self.all.iter().filter(|(_, part)| *part != Part::Pin);
        others.all(|(server, _)| self.turn_of(server).is_none())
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
