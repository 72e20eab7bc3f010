//! Every network's DNS servers, on the router's side. They log each query.

use std::{
    net::{IpAddr, SocketAddr, SocketAddrV6, UdpSocket},
    os::fd::AsFd,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use nix::{
    net::if_::if_nametoindex,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};
use simple_dns::{
    CLASS, Name, Packet, PacketFlag, RCODE, ResourceRecord, TYPE,
    rdata::{RData, SOA},
};

use super::{
    lookup::{Query, Reply},
    names::{Kind, Network},
    world::World,
};

/// It outlasts a sequence, so a cache that nobody empties keeps its answers, and its denials.
const TTL: u32 = 3600;

pub struct Servers {
    sockets: Vec<(&'static str, UdpSocket)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    world: World,
    log: Vec<Query>,
}

impl Servers {
    /// Call it in the router's namespace. They serve until the host ends.
    pub fn start() -> anyhow::Result<Arc<Self>> {
        let mut sockets = Vec::new();
        for address in addresses() {
            let socket = UdpSocket::bind(match address.parse()? {
                IpAddr::V6(address) => {
                    SocketAddrV6::new(address, 53, 0, if_nametoindex("lan")?).into()
                }
                address => SocketAddr::new(address, 53),
            })?;
            socket.set_nonblocking(true)?;
            sockets.push((address, socket));
        }
        let state = Mutex::default();
        let servers = Arc::new(Self { sockets, state });
        let serving = Arc::clone(&servers);
        thread::spawn(move || serving.serve());
        Ok(servers)
    }

    pub fn enter(&self, world: &World) {
        self.state().world = *world;
    }

    /// Returns true if it has replied to a query that is still in the log.
    pub fn has_replied(&self, server: &str) -> bool {
        let is_reply = |query: &Query| query.server == server && query.reply != Reply::Dropped;
        self.state().log.iter().any(is_reply)
    }

    /// The queries that have arrived since the last call.
    pub fn take_log(&self) -> Vec<Query> {
        self.answer_all();
        std::mem::take(&mut self.state().log)
    }

    fn serve(&self) {
        let mut waits = Vec::new();
        for (_, socket) in &self.sockets {
            waits.push(PollFd::new(socket.as_fd(), PollFlags::POLLIN));
        }
        loop {
            // It fails only when a signal interrupts it.
            let _ = poll(&mut waits, PollTimeout::NONE);
            self.answer_all();
        }
    }

    fn answer_all(&self) {
        let mut state = self.state();
        let mut buffer = [0; 1500];
        for (server, socket) in &self.sockets {
            while let Ok((size, client)) = socket.recv_from(&mut buffer) {
                if let Some(reply) = state.answer(server, &buffer[..size]) {
                    // The client's link may have gone.
                    let _ = socket.send_to(&reply, client);
                }
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn addresses() -> Vec<&'static str> {
    let mut addresses = Network::ALL.map(Network::servers).concat();
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}

impl State {
    fn answer(&mut self, server: &str, query: &[u8]) -> Option<Vec<u8>> {
        let mut packet = Packet::parse(query).ok()?.into_reply();
        let question = packet.questions.first()?.clone();
        let name = question.qname.to_string().to_lowercase();
        let (label, domain) = name.split_once('.').unwrap_or((&name, ""));
        let reply = reply_of(&self.world, server, label, domain);
        self.log.push(Query {
            server: server.to_owned(),
            label: label.to_owned(),
            domain: domain.to_owned(),
            reply,
        });

        packet.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        match reply {
            Reply::Dropped => return None,
            Reply::Address(address) if question.qtype == TYPE::A.into() => {
                let data = RData::A(address.into());
                let record = ResourceRecord::new(question.qname, CLASS::IN, TTL, data);
                packet.answers.push(record);
            }
            Reply::Address(_) => packet.name_servers.push(start_of(domain)),
            Reply::Denied => {
                *packet.rcode_mut() = RCODE::NameError;
                packet.name_servers.push(start_of(domain));
            }
        }
        packet.build_bytes_vec().ok()
    }
}

fn reply_of(world: &World, server: &str, label: &str, domain: &str) -> Reply {
    let network = world.network_of(server);
    let Some(network) = network.filter(|_| !world.is_dead(server)) else {
        return Reply::Dropped;
    };
    let is_known = |kind: Kind| {
        label.starts_with(&format!("{}-", kind.word())) && network.knows(server, kind, domain)
    };
    if Kind::ALL.into_iter().any(is_known) {
        Reply::Address(network.answer())
    } else {
        Reply::Denied
    }
}

/// A cache keeps a denial only if it comes with this record.
fn start_of(zone: &str) -> ResourceRecord<'_> {
    let data = RData::SOA(SOA {
        mname: Name::new_unchecked("ns.example.org"),
        rname: Name::new_unchecked("admin.example.org"),
        serial: 1,
        refresh: 3600,
        retry: 3600,
        expire: 3600,
        minimum: TTL,
    });
    ResourceRecord::new(Name::new_unchecked(zone), CLASS::IN, TTL, data)
}
