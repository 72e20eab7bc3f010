//! Who takes DNS queries on this host, and at which addresses.

use std::{collections::HashSet, fs, net::SocketAddr};

use procfs::net::{self, TcpState};

use crate::process;

const PORT: u16 = 53;
pub const NMS_PID_FILE: &str = "/NetworkManager/dnsmasq.pid";
/// Reading every process's descriptors would take too long on a busy host.
const PROGRAMS: [&str; 7] = [
    "dnsmasq",
    "coredns",
    "unbound",
    "named",
    "kresd",
    "pdns_recursor",
    "consul",
];

#[derive(Clone, Debug)]
pub struct Listener {
    pub address: SocketAddr,
    /// Queries have reached its socket, and lie there.
    pub has_unread_queries: bool,
    /// `None` for a program that we do not know by name.
    pub owner: Option<Owner>,
}

#[derive(Clone, Debug)]
pub struct Owner {
    pub pid: u32,
    pub program: String,
    /// Without the program itself.
    pub arguments: Vec<String>,
    pub unit: Option<String>,
}

impl Owner {
    /// Returns true for the dnsmasq of `dns=dnsmasq`.
    pub fn is_networkmanagers(&self) -> bool {
        self.arguments
            .iter()
            .any(|argument| argument.contains(NMS_PID_FILE))
    }
}

/// Every UDP socket on port 53, and then each TCP port that a known resolver has elsewhere. Its
/// other UDP ports would be those of its own queries.
pub fn all() -> Vec<Listener> {
    let owners: Vec<_> = process::all().filter_map(owner).collect();
    let owner_of = |inode| {
        let holder = owners.iter().find(|(_, sockets)| {
            sockets
                .as_ref()
                .is_some_and(|sockets| sockets.contains(&inode))
        });
        holder.map(|(owner, _)| owner.clone())
    };
    // Only root may see whose a socket is. A resolver that is alone on the host is a safe guess.
    let only_one = match &owners[..] {
        [(owner, None)] => Some(owner),
        _ => None,
    };
    let mut listeners = Vec::new();
    for socket in [net::udp(), net::udp6()].into_iter().flatten().flatten() {
        if socket.local_address.port() == PORT {
            listeners.push(Listener {
                address: socket.local_address,
                has_unread_queries: socket.rx_queue > 0,
                owner: owner_of(socket.inode).or(only_one.cloned()),
            });
        }
    }
    for socket in [net::tcp(), net::tcp6()].into_iter().flatten().flatten() {
        if socket.state == TcpState::Listen
            && socket.local_address.port() != PORT
            && let Some(owner) = owner_of(socket.inode)
        {
            listeners.push(Listener {
                address: socket.local_address,
                has_unread_queries: false,
                owner: Some(owner),
            });
        }
    }
    listeners
}

/// With the inodes of its sockets, if we may see them.
fn owner(pid: u32) -> Option<(Owner, Option<HashSet<u64>>)> {
    let program = process::name(pid).filter(|name| PROGRAMS.contains(&name.as_str()))?;
    if !process::shares_our_network(pid) {
        return None;
    }
    let command_line = process::read(pid, "cmdline")?;
    let owner = Owner {
        pid,
        program,
        arguments: command_line
            .split_terminator('\0')
            .skip(1)
            .map(String::from)
            .collect(),
        unit: process::unit(pid),
    };
    let inode = |entry: fs::DirEntry| {
        let target = fs::read_link(entry.path()).ok()?;
        target
            .to_str()?
            .strip_prefix("socket:[")?
            .strip_suffix(']')?
            .parse()
            .ok()
    };
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok();
    Some((
        owner,
        descriptors.map(|all| all.flatten().filter_map(inode).collect()),
    ))
}
