//! One host's NetworkManager, with a DHCP device and a static one. Each call returns once
//! NetworkManager has finished, so that two hosts cannot differ by timing.

use std::fs;

use anyhow::Context;
use nix::unistd::Pid;
use resolvkeep_lab::{
    Host, Process, eventually,
    file::{self, put},
    host::{NM_CONFIG, add_profile},
    process::Signal,
    router::DNSMASQ,
    run, sh,
};

use super::{snapshot::NM_NO_STUB, world::World};

pub const DHCP_DEVICE: &str = "eth0";
pub const STATIC_DEVICE: &str = "static0";
const ADMIN_CONFIG: &str = "/etc/NetworkManager/conf.d/99-admin.conf";
const DEFAULT_CONFIG: &str = "/usr/lib/NetworkManager/conf.d/10-distribution.conf";
/// It costs a tenth of what `nmcli` does.
const CALL: &str = "dbus-send --system --print-reply --dest=org.freedesktop.NetworkManager";

pub struct Network {
    host: Host,
    /// The lab's own router cannot change the server that it hands out.
    dhcp_server: Option<Process>,
}

impl Network {
    pub fn new(world: &World) -> Self {
        let mut network = Self {
            host: Host::new(),
            dhcp_server: None,
        };
        // A reverse lookup of the host's name, or IPv6, would bring a rewrite at no certain time.
        put(
            "/etc/NetworkManager/NetworkManager.conf",
            format!("{NM_CONFIG}hostname-mode=none\n"),
        );
        let no_ipv6 = "[ipv6]\nmethod=disabled\n";
        add_profile(DHCP_DEVICE, &format!("[ipv4]\nmethod=auto\n{no_ipv6}"));
        add_profile(
            STATIC_DEVICE,
            &format!(
                "[ipv4]\nmethod=manual\naddress1=203.0.113.50/25\ndns={}\ndns-priority=200\n{no_ipv6}",
                world.static_server()
            ),
        );
        sh(&format!(
            "mkdir -p /etc/NetworkManager/conf.d
             ip netns add router
             ip link add {DHCP_DEVICE} type veth peer name lan netns router
             ip link add {STATIC_DEVICE} type veth peer name stub netns router
             ip -n router address add 192.0.2.1/24 dev lan
             ip -n router link set lan up
             ip -n router link set stub up"
        ));
        network.serve_dhcp(world);
        network.host.start_bus();
        network.start_nm(world);
        network
    }

    fn serve_dhcp(&mut self, world: &World) {
        // The old server must give up its port first.
        self.dhcp_server = None;
        let server = Process::start(&format!(
            "nsenter --net=/run/netns/router {DNSMASQ} --port=0 --leasefile-ro --no-ping \
             --dhcp-range=192.0.2.50,192.0.2.50,1h --dhcp-authoritative \
             --dhcp-option=option:domain-search,lab.test --dhcp-option=option:dns-server,{}",
            world.dhcp_server()
        ));
        server.logs("IP range");
        self.dhcp_server = Some(server);
    }

    pub fn start_nm(&mut self, world: &World) {
        self.host.nm = Some(Process::start("NetworkManager --debug"));
        eventually("NetworkManager has started its devices", || {
            property("", "", "Startup").ends_with("false")
        });
        has_servers(world);
    }

    pub fn stop_nm(&mut self) {
        self.host.stop_nm();
    }

    pub fn signal_nm(&self, signal: Signal) {
        self.host.signal_nm(signal);
    }

    pub fn nm_pid(&self) -> anyhow::Result<Pid> {
        let nm = self.host.nm.as_ref().context("NetworkManager is down")?;
        Ok(Pid::from_raw(nm.pid().try_into()?))
    }

    /// Kills NetworkManager, empties `/run`, and comes back as far as the bus.
    pub fn power_cycle(&mut self) {
        self.host.power_off();
        sh(&format!(
            "ip address flush dev {DHCP_DEVICE}; ip address flush dev {STATIC_DEVICE}"
        ));
        self.host.start_bus();
    }

    pub fn change_dhcp_dns(&mut self, world: &World) {
        self.serve_dhcp(world);
        sh(&format!("nmcli connection up {DHCP_DEVICE}"));
        has_servers(world);
    }
}

pub fn change_static_dns(world: &World) {
    sh(&format!(
        "nmcli connection modify {STATIC_DEVICE} ipv4.dns {}; nmcli device reapply {STATIC_DEVICE}",
        world.static_server()
    ));
    has_servers(world);
}

/// The device stays down through a restart and a reboot.
pub fn take_down(device: &str, world: &World) {
    sh(&format!(
        "nmcli connection modify {device} autoconnect no; nmcli connection down {device}"
    ));
    has_servers(world);
}

pub fn bring_up(device: &str, world: &World) {
    sh(&format!(
        "nmcli connection up {device}; nmcli connection modify {device} autoconnect yes"
    ));
    has_servers(world);
}

pub fn set_admin_config(line: &str) -> anyhow::Result<()> {
    reconfigure(ADMIN_CONFIG, line)
}

pub fn set_default_rc_manager(name: &str) -> anyhow::Result<()> {
    reconfigure(DEFAULT_CONFIG, &format!("dns=default\nrc-manager={name}"))
}

/// By rename, or the daemon might act on an empty file that the twin never sees.
fn reconfigure(path: &str, lines: &str) -> anyhow::Result<()> {
    let temporary = format!("{path}.new");
    put(&temporary, format!("[main]\n{lines}\n"));
    fs::rename(temporary, path)?;
    // Everything, as `systemctl reload NetworkManager` asks.
    reload(0);
    Ok(())
}

/// What `nmcli general reload dns-rc` does.
pub fn rewrite() {
    reload(2);
}

fn reload(flags: u32) {
    sh(&format!(
        "{CALL} /org/freedesktop/NetworkManager org.freedesktop.NetworkManager.Reload uint32:{flags}"
    ));
}

pub fn rc_manager() -> String {
    property("/DnsManager", ".DnsManager", "RcManager")
}

/// The last word of the answer. Empty while NetworkManager gives none.
fn property(path_suffix: &str, interface_suffix: &str, name: &str) -> String {
    let answer = run(&format!(
        "{CALL} /org/freedesktop/NetworkManager{path_suffix} org.freedesktop.DBus.Properties.Get \
         string:org.freedesktop.NetworkManager{interface_suffix} string:{name}"
    ));
    let value = answer.stdout.split_whitespace().last();
    value.unwrap_or_default().to_owned()
}

fn has_servers(world: &World) {
    let servers = world.nm_servers();
    eventually(&format!("NetworkManager has {servers:?}"), || {
        file::servers_in(&file::read(NM_NO_STUB)) == servers
    });
}
