//! All that `doctor` has observed, as plain data. The diagnosis is a function of this alone.

use std::net::IpAddr;

use resolvkeep_core::{
    finding::{Code, Finding},
    local_resolver::Resolver,
    observed::OwnAddresses,
    text::Server,
};
use resolvkeep_host::{
    local_resolver::listeners::Listener,
    net::reach::{Interface, Way},
};

use super::{
    answers::Lookup,
    directives::Directive,
    lookup::{SearchList, Wildcard},
    symptoms::Setting,
};

pub struct Facts {
    /// What a look at the host shows to be amiss, whatever the name.
    pub findings: Vec<Found>,
    /// What `status` would say of the servers, each with the one that it is about.
    pub health: Vec<(Option<Server>, Finding)>,
    /// The finding that says why no daemon mends the file.
    pub unrepaired: Option<Code>,
    pub ignored: Vec<Code>,
    pub is_root: bool,
    pub setting: Setting,
    pub file: File,
    pub resolvers: Resolvers,
    pub network: Network,
    pub lookups: Vec<Lookup>,
    /// A made-up name that every resolver has to forward.
    pub ordinary: Lookup,
}

/// What a finding is about, in the order of the chain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Config,
    Containers,
    NameService,
    File,
    Daemon,
    Scripts,
    SearchList,
    Resolver,
    Upstreams,
    Route,
    Name(String),
}

#[derive(Clone, Debug)]
pub struct Found {
    pub subject: Subject,
    pub finding: Finding,
}

pub struct File {
    pub exists: bool,
    pub search_list: SearchList,
    pub wildcards: Vec<Wildcard>,
    pub harmful_options: Vec<Finding>,
    /// Two of the three servers that glibc asks, which are one and the same.
    pub twins: Option<(Server, Server)>,
    /// The comment at its top that names its writer.
    pub signature: Option<String>,
    pub keeper: Keeper,
    /// The file in which NetworkManager is given servers for all connections.
    pub global_dns: Option<String>,
}

/// What stands between NetworkManager's servers and the file.
pub enum Keeper {
    /// A flag or a mount, which this command removes.
    Lock {
        unlock: String,
    },
    Resolvconf,
    /// This file tells NetworkManager to keep off.
    OptOut {
        file: String,
        is_followed: bool,
    },
    Link,
    Nothing,
}

#[derive(Default)]
pub struct Resolvers {
    pub listeners: Vec<Listener>,
    /// By the process id of a listener's owner.
    pub configs: Vec<(u32, Config)>,
    /// Whether or not CoreDNS runs, since it ends when it finds itself in a loop.
    pub corefile: Option<Config>,
    /// Those whose usual files set anything, whether or not they run.
    pub set_up: Vec<Resolver>,
    /// What we last gave them to forward to.
    pub published: Vec<Server>,
    pub nms_dnsmasq: Option<Finding>,
}

pub struct Config {
    pub resolver: Resolver,
    pub directives: Vec<Directive>,
}

#[derive(Default)]
pub struct Network {
    pub interfaces: Vec<Interface>,
    pub own_addresses: OwnAddresses,
    /// The servers that answer no question at all.
    pub dead: Vec<Server>,
    /// To each of those that is on another host. `None` for one with no route.
    pub ways: Vec<(Server, Option<Way>)>,
    /// Upstreams of earlier in this boot that no link of the host's leads to any more.
    pub lost: Vec<Server>,
}

impl Facts {
    /// The finding for the first of `codes` that there is one for.
    pub fn first_of(&self, codes: &[Code]) -> Option<Found> {
        let find = |code: &Code| {
            self.findings
                .iter()
                .find(|found| found.finding.code == *code)
        };
        codes.iter().find_map(find).cloned()
    }

    pub fn is_dead(&self, server: &Server) -> bool {
        self.network.dead.contains(server)
    }

    pub fn is_this_host(&self, server: &Server) -> bool {
        server.is_loopback() || self.network.own_addresses.has(server)
    }
}

impl Resolvers {
    /// A socket for every IPv6 address takes IPv4 too, unless another is there for that.
    pub fn at(&self, server: &Server) -> Option<&Listener> {
        let address = server.address.to_canonical();
        let bound_to = |listener: &Listener| listener.address.ip().to_canonical();
        let takes_any = |ip: IpAddr| ip.is_unspecified() && (ip.is_ipv6() || address.is_ipv4());
        let on_port_53 = || {
            self.listeners
                .iter()
                .filter(|listener| listener.address.port() == 53)
        };
        let exact = on_port_53().find(|listener| bound_to(listener) == address);
        exact.or_else(|| on_port_53().find(|listener| takes_any(bound_to(listener))))
    }
}

impl Subject {
    pub fn has(self, finding: Finding) -> Found {
        Found {
            subject: self,
            finding,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Config => "the config",
            Self::Containers => "containers",
            Self::NameService => "the name service",
            Self::File => "the file",
            Self::Daemon => "the daemon",
            Self::Scripts => "dispatcher scripts",
            Self::SearchList => "the search list",
            Self::Resolver => "the local resolver",
            Self::Upstreams => "the upstreams",
            Self::Route => "the route",
            Self::Name(name) => name,
        }
    }
}
