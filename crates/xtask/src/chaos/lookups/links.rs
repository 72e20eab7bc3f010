//! A host's links and its VPN, and their other ends at the router.

use resolvkeep_lab::{
    Machine, Process, eventually,
    file::{put, put_with_mode},
    host::profile,
    machine::ROOT,
    router::DNSMASQ,
    sandbox, sh,
};

use super::{
    names::Network,
    servers,
    world::{SecondLink, Vpn, World},
};

const ROUTER: &str = "router-eth0";
const NO_IPV6: &str = "[ipv6]\nmethod=disabled\n";
const PROFILES: &str = "/etc/NetworkManager/system-connections";

/// What runs at the router.
#[derive(Default)]
pub struct Links {
    dhcp_server: Option<Process>,
    vpn_server: Option<Process>,
}

/// Gives the lab's router a second cable, and the address of every server.
pub fn wire() {
    let mut commands = String::from(
        "address add 198.51.100.1/24 dev lan
         address add 2001:db8::1/64 dev lan nodad
         address add 203.0.113.1/25 dev second
         link set second up\n",
    );
    // Those of IPv6 are its own on the first cable.
    for address in servers::addresses() {
        if !address.contains(':') {
            commands += &format!("address add {address}/32 dev lo\n");
        }
    }
    sh(&format!(
        "ip link add eth1 type veth peer name second netns {ROUTER}
         echo '{commands}' | ip -n {ROUTER} -batch -"
    ));
}

/// Writes the profiles into a machine that has yet to boot. None comes up by itself.
pub fn add_profiles() {
    let (ipv6, second) = (Network::Ipv6, Network::Second);
    let second = format!(
        "[ipv4]\nmethod=manual\ndad-timeout=0\naddress1=203.0.113.50/25\ndns={}\ndns-search={}\n",
        second.servers().join(";"),
        second.domain()
    );
    let ipv6 = format!(
        "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=manual\naddress1=2001:db8::50/64\n\
         gateway=2001:db8::1\ndns={}\ndns-search={}\n",
        ipv6.servers().join(";"),
        ipv6.domain()
    );
    let dhcp = format!("[ipv4]\nmethod=auto\ndad-timeout=0\n{NO_IPV6}");
    let second_default = format!("{second}gateway=203.0.113.1\n{NO_IPV6}");
    for (name, interface, settings) in [
        ("eth0", "eth0", dhcp),
        ("ipv6", "eth0", ipv6),
        ("second", "eth1", format!("{second}{NO_IPV6}")),
        ("second-default", "eth1", second_default),
    ] {
        let text = profile(interface, &format!("autoconnect=false\n{settings}"));
        let text = text.replace(&format!("id={interface}"), &format!("id={name}"));
        put_with_mode(format!("{ROOT}{PROFILES}/{name}"), text, 0o600);
    }
    let digits = "0123456789abcdef0123456789abcdef\n".repeat(16);
    let marker = "OpenVPN Static key V1-----";
    let key = format!("-----BEGIN {marker}\n{digits}-----END {marker}\n");
    put(sandbox::scratch().join("vpn.key"), &key);
    put(format!("{ROOT}/etc/vpn.key"), &key);
}

impl Links {
    /// Takes the first link to the world's site.
    pub fn move_to(&mut self, machine: &Machine, site: Network) {
        // The old server must give up its port first.
        self.dhcp_server = None;
        let Some((subnet, _)) = site.servers()[0].rsplit_once('.') else {
            machine.sh("nmcli connection up ipv6");
            eventually("the link's addresses can be used", || {
                machine.sh("ip address show eth0 tentative").is_empty()
            });
            return;
        };
        let command = format!(
            "{DNSMASQ} --port=0 --leasefile-ro --no-ping --dhcp-authoritative \
             --dhcp-range={subnet}.50,{subnet}.50,1h --dhcp-option=option:router,{subnet}.1 \
             --dhcp-option=option:domain-search,{} --dhcp-option=option:dns-server,{}",
            site.domain(),
            site.servers().join(",")
        );
        self.dhcp_server = start_at_router(machine, &command, "IP range");
        machine.sh("nmcli connection up eth0");
    }

    /// A real OpenVPN, through NetworkManager's plugin.
    pub fn connect_vpn(&mut self, machine: &Machine, world: &World, vpn: Vpn) {
        let remote = match world.site {
            Some(Network::Rack) => "198.51.100.1",
            _ => "192.0.2.1",
        };
        // An old one would take the new client's packets for replays.
        self.vpn_server = None;
        let command = format!(
            "openvpn --dev tun --secret vpn.key --cipher AES-256-CBC \
             --local {remote} --ifconfig 198.18.0.1 198.18.0.2"
        );
        self.vpn_server = start_at_router(machine, &command, "link remote");

        let (domain, server) = (Network::Vpn.domain(), Network::Vpn.servers()[0]);
        let (domains, priority, is_default_route) = match vpn {
            Vpn::Split => (format!("~{domain}"), 0, false),
            Vpn::Behind => (domain.to_owned(), 200, false),
            Vpn::Negative => (format!("~{domain}"), -10, false),
            Vpn::All => ("~.".to_owned(), 0, false),
            Vpn::Exclusive => (domain.to_owned(), -10, true),
        };
        let text = format!(
            "[connection]\nid=vpn\ntype=vpn\nautoconnect=false\n\
             [vpn]\nservice-type=org.freedesktop.NetworkManager.openvpn\nconnection-type=static-key\n\
             static-key=/etc/vpn.key\ncipher=AES-256-CBC\nremote={remote}\n\
             local-ip=198.18.0.2\nremote-ip=198.18.0.1\n\
             [ipv4]\nmethod=auto\nroute1=198.18.0.0/24\nnever-default={}\n\
             dns={server}\ndns-search={domains}\ndns-priority={priority}\n{NO_IPV6}",
            !is_default_route
        );
        put_with_mode(format!("{PROFILES}/vpn"), text, 0o600);
        machine.sh(&format!(
            "nmcli connection load {PROFILES}/vpn; nmcli connection up vpn ifname eth0"
        ));
    }

    pub fn disconnect_vpn(&mut self, machine: &Machine) {
        machine.sh("nmcli connection down vpn");
        self.vpn_server = None;
    }
}

pub fn bring_second_up(machine: &Machine, second: SecondLink) {
    machine.sh(match second {
        SecondLink::Local => "nmcli connection up second",
        SecondLink::DefaultRoute => "nmcli connection up second-default",
    });
}

pub fn take_second_down(machine: &Machine) {
    machine.sh("nmcli device disconnect eth1");
}

fn start_at_router(machine: &Machine, command: &str, when_ready: &str) -> Option<Process> {
    let mut server = None;
    machine.outside(|| {
        let process = Process::start(&format!("nsenter --net=/run/netns/{ROUTER} {command}"));
        server.insert(process).logs(when_ready);
    });
    server
}
