//! The other end of a cable: a network namespace with dnsmasq for DHCP and DNS.

use std::net::UdpSocket;

use crate::{Process, UPSTREAM_NAME, process::Signal, sh};

pub const DNSMASQ: &str = "dnsmasq --no-daemon --conf-file=/dev/null --no-hosts --bind-dynamic";

pub struct Router {
    pub namespace: String,
    command_line: String,
    dnsmasq: Process,
}

impl Router {
    /// Serves `SUBNET.0/24` from `SUBNET.1`, and leases `SUBNET.50`.
    pub fn ipv4(interface: &str, subnet: &str) -> Self {
        let dhcp = format!(
            "--dhcp-range={subnet}.50,{subnet}.50,1h --dhcp-authoritative --no-ping \
             --dhcp-ignore-names --dhcp-option=option:domain-search,lab.test"
        );
        Self::plug_in(interface, &format!("{subnet}.1/24"), &dhcp)
    }

    /// Advertises `2001:db8::/64`, with its link-local address `fe80::1` as the DNS server.
    pub fn ipv6_only(interface: &str) -> Self {
        let adverts = "--dhcp-range=2001:db8::,ra-only --dhcp-option=option6:dns-server,[fe80::1]";
        Self::plug_in(interface, "2001:db8::1/64", adverts)
    }

    /// Leases `2001:db8::50` by DHCPv6.
    pub fn dhcp6(interface: &str) -> Self {
        Self::plug_in(
            interface,
            "2001:db8::1/64",
            "--dhcp-range=2001:db8::50,2001:db8::50,64,1h",
        )
    }

    /// Like [`Self::dhcp6`], and lets the host make up addresses too.
    pub fn dhcp6_and_slaac(interface: &str) -> Self {
        let range = "--dhcp-range=2001:db8::50,2001:db8::50,slaac,64,1h";
        Self::plug_in(interface, "2001:db8::1/64", range)
    }

    fn plug_in(interface: &str, address: &str, options: &str) -> Self {
        let namespace = format!("router-{interface}");
        sh(&format!(
            "ip netns add {namespace}
             ip link add {interface} type veth peer name lan netns {namespace}
             echo 0 > /proc/sys/net/ipv6/conf/{interface}/accept_dad
             ip -n {namespace} link set lo up
             ip -n {namespace} link set lan addrgenmode none
             ip -n {namespace} link set lan up
             ip -n {namespace} address add fe80::1/64 dev lan nodad
             ip -n {namespace} address add {address} dev lan nodad 2>/dev/null"
        ));
        // Reverse lookups go to port 5300, where a scenario may put a slow server.
        let command_line = format!(
            "nsenter --net=/run/netns/{namespace} {DNSMASQ} --leasefile-ro --no-resolv \
             --local=/#/ --server=/in-addr.arpa/127.0.0.1#5300 --cache-size=0 --except-interface=lan:dns \
             --host-record={UPSTREAM_NAME},203.0.113.9 {options}"
        );
        let dnsmasq = Process::start(&command_line);
        dnsmasq.logs("started");
        Self {
            namespace,
            command_line,
            dnsmasq,
        }
    }

    /// From now on, leases name this DNS server, and are renewed every few seconds.
    pub fn lease_briefly(&mut self, server: &str) {
        self.dnsmasq.end_with(Signal::SIGKILL);
        self.dnsmasq = Process::start(&format!(
            "{} --dhcp-option=option:T1,4 --dhcp-option=option:dns-server,{server}",
            self.command_line
        ));
        self.dnsmasq.logs("started");
    }

    /// Leaves the cable and the addresses to other servers.
    pub fn stop_serving(&mut self) {
        self.dnsmasq.end_with(Signal::SIGKILL);
    }

    /// Port 53 of a second address on the router's side. dnsmasq keeps off the label `lan:dns`.
    pub fn another_server(&self, address: &str) -> UdpSocket {
        sh(&format!(
            "ip -n {} address add {address}/32 dev lan label lan:dns",
            self.namespace
        ));
        self.on_its_side(|| UdpSocket::bind((address, 53))).unwrap()
    }

    /// DHCP and DNS get their answers only once `act` is over.
    pub fn paused_during(&self, act: impl FnOnce()) {
        self.dnsmasq.paused_during(act);
    }

    pub fn unplug(self, interface: &str) {
        sh(&format!(
            "ip link delete {interface}; ip netns delete {}",
            self.namespace
        ));
    }

    /// Makes a socket, or anything else, on the router's side.
    pub fn on_its_side<T: Send>(&self, make: impl FnOnce() -> T + Send) -> T {
        let namespace = std::fs::File::open(format!("/run/netns/{}", self.namespace)).unwrap();
        let enter_and_make = || {
            nix::sched::setns(&namespace, nix::sched::CloneFlags::CLONE_NEWNET).unwrap();
            make()
        };
        std::thread::scope(|scope| scope.spawn(enter_and_make).join().unwrap())
    }
}
