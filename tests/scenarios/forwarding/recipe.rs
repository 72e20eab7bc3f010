//! Each local resolver, set up as the manual says, and servers to put behind it.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, UdpSocket},
    sync::{Arc, Mutex},
    time::Duration,
};

use resolvkeep_lab::{machine::ROOT, *};
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE, rdata::RData};

#[derive(Clone, Copy, PartialEq)]
pub enum Resolver {
    Dnsmasq,
    CoreDns,
    Unbound,
}

pub struct Recipe {
    pub resolver: Resolver,
    config: String,
}

impl Resolver {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Dnsmasq => "dnsmasq",
            Self::CoreDns => "coredns",
            Self::Unbound => "unbound",
        }
    }

    /// Runs a scenario with the resolver's recipe, on a machine that has yet to boot.
    pub fn scenario(self, story: impl FnOnce(&mut Host, Machine, Recipe)) {
        let coredns = (self == Self::CoreDns).then(|| packages::from_conda_forge("coredns"));
        systemd_scenario(|host| {
            let machine = Machine::prepare(host);
            host.resolver = None;
            self.add_unit();
            if let Some(coredns) = coredns {
                std::fs::copy(coredns.unwrap(), format!("{ROOT}/usr/bin/coredns")).unwrap();
            }
            story(host, machine, self.recipe());
        });
    }

    /// dnsmasq's is shaped like RHEL 8's, with no `ExecReload=`. unbound has Debian's own.
    pub fn add_unit(self) {
        let command = match self {
            Self::Dnsmasq => "/usr/sbin/dnsmasq --keep-in-foreground",
            Self::CoreDns => "/usr/bin/coredns -conf /etc/coredns/Corefile",
            Self::Unbound => return,
        };
        let text = format!(
            "[Unit]\nAfter=network.target\n[Service]\nExecStart={command}\n\
             [Install]\nWantedBy=multi-user.target\n"
        );
        let path = format!("{ROOT}/usr/lib/systemd/system/{}.service", self.unit());
        file::put(path, text);
    }

    fn recipe(self) -> Recipe {
        let config = match self {
            Self::Dnsmasq => {
                manual::block("dnsmasq-config").to_owned() + manual::block("dnsmasq-listen")
            }
            Self::CoreDns => manual::block("coredns-config").into(),
            Self::Unbound => manual::block("unbound-config").into(),
        };
        Recipe {
            resolver: self,
            config,
        }
    }
}

impl Recipe {
    pub fn path(&self) -> &'static str {
        match self.resolver {
            Resolver::Dnsmasq => "/etc/dnsmasq.conf",
            Resolver::CoreDns => "/etc/coredns/Corefile",
            Resolver::Unbound => "/etc/unbound/unbound.conf.d/cluster.conf",
        }
    }

    /// Sets it up by hand, on a machine that is up.
    pub fn follow(&self, machine: &Machine) {
        file::put(self.path(), &self.config);
        let unit = self.resolver.unit();
        machine.sh(&format!(
            "systemctl -q enable {unit}; systemctl restart {unit}"
        ));
    }
}

/// A server on the router's side, which remembers the names that it was asked for.
pub struct Upstream {
    pub address: &'static str,
    asked: Arc<Mutex<BTreeSet<String>>>,
}

impl Upstream {
    /// It gives its own address for the names under `domain`, for an hour, and denies all others.
    pub fn start(host: &Host, address: &'static str, domain: &str, delay: Duration) -> Self {
        let socket = host.router.as_ref().unwrap().another_server(address);
        let asked = Arc::new(Mutex::new(BTreeSet::new()));
        let (log, suffix) = (Arc::clone(&asked), format!(".{domain}"));
        dns::serve(socket, delay, move |query| {
            let mut reply = Packet::parse(query).unwrap().into_reply();
            let name = reply.questions[0].qname.to_string();
            log.lock().unwrap().insert(name.clone());
            if name.ends_with(&suffix) {
                let own: Ipv4Addr = address.parse().unwrap();
                return dns::answer_for_an_hour(query, RData::A(own.into()));
            }
            reply.set_flags(PacketFlag::RECURSION_AVAILABLE);
            *reply.rcode_mut() = RCODE::NameError;
            reply.build_bytes_vec().unwrap()
        });
        Self { address, asked }
    }

    /// How many names that begin so it has been asked for.
    pub fn has_seen(&self, prefix: &str) -> usize {
        let asked = self.asked.lock().unwrap();
        asked.iter().filter(|name| name.starts_with(prefix)).count()
    }

    /// Each try has a new name, so that no cache answers.
    #[track_caller]
    pub fn answers_through_the_pin(&self, domain: &str) {
        eventually(&format!("{} answers through the pin", self.address), || {
            let name = format!("probe{}.{domain}", sh("date +%s%N"));
            ask_the_pin(&name).is_some_and(|answer| answer.to_string() == self.address)
        });
    }
}

/// Unlike glibc, it turns to no other server.
pub fn ask_the_pin(name: &str) -> Option<Ipv4Addr> {
    let mut query = Packet::new_query(1);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    let name = Name::new_unchecked(name);
    let question = Question::new(name, TYPE::A.into(), CLASS::IN.into(), false);
    query.questions.push(question);

    let socket = UdpSocket::bind((PIN, 0)).unwrap();
    socket.connect((PIN, 53)).unwrap();
    let timeout = Duration::from_secs(5);
    socket.set_read_timeout(Some(timeout)).unwrap();
    socket.send(&query.build_bytes_vec().unwrap()).unwrap();
    let mut reply = [0; 1500];
    let size = socket.recv(&mut reply).ok()?;
    match Packet::parse(&reply[..size])
        .unwrap()
        .answers
        .first()?
        .rdata
    {
        RData::A(ref record) => Some(record.address.into()),
        _ => None,
    }
}

/// Gives the cable these servers, in place of those from DHCP.
pub fn give_the_cable(machine: &Machine, servers: &str) {
    machine.sh(&format!(
        "nmcli connection modify eth0 ipv4.ignore-auto-dns yes ipv4.dns '{servers}'
         nmcli connection up eth0"
    ));
}
