//! The throwaway host: its bus, its NetworkManager, its local resolver and its router.

use std::{fs, net::UdpSocket, time::Duration};

use simple_dns::{Name, rdata::RData};

use crate::{
    API_INT, PIN, Process, ROUTER, dns, eventually, eventually_after,
    file::{self, put, put_with_mode},
    process::Signal,
    router::{DNSMASQ, Router},
    run, sandbox, sh,
};

pub const NM_CONFIG: &str = "[main]\nplugins=keyfile\nauth-polkit=false\nno-auto-default=*\n\
                             systemd-resolved=false\n";
pub const DHCP: &str = "[ipv4]\nmethod=auto\n[ipv6]\nmethod=ignore\n";
pub const KEEP_OFF: &str = "rc-manager=unmanaged";
/// The name that the router's slow reverse lookup gives the host.
pub const HOST_NAME: &str = "bootstrap.cluster.test";

const SED_SCRIPT: &str = "/etc/NetworkManager/dispatcher.d/30-local-dns-prepender";
const BUS_CONFIG: &str = r#"<busconfig><type>system</type><auth>EXTERNAL</auth>
<listen>unix:path=/run/dbus/system_bus_socket</listen>
<policy context="default"><allow user="*"/><allow own="*"/>
<allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"#;

pub struct Host {
    pub router: Option<Router>,
    pub bus: Option<Process>,
    pub nm: Option<Process>,
    pub dispatcher: Option<Process>,
    pub resolver: Option<Process>,
}

impl Host {
    /// A host with an empty `/etc`, on which nothing runs yet.
    #[expect(clippy::new_without_default, reason = "it mounts over /etc")]
    pub fn new() -> Self {
        sandbox::furnish();
        put("/etc/dbus.conf", BUS_CONFIG);
        put("/etc/NetworkManager/NetworkManager.conf", NM_CONFIG);
        // This stands for the distribution's defaults, which our drop-in can override.
        let vendor = sandbox::scratch().join("vendor");
        fs::create_dir_all(vendor.join("conf.d")).unwrap();
        fs::create_dir_all(vendor.join("dispatcher.d")).unwrap();
        for folder in ["conf.d", "dispatcher.d"] {
            let real = format!("/usr/lib/NetworkManager/{folder}");
            assert!(
                file::exists(&real) || folder != "conf.d",
                "{real} is missing"
            );
            if file::exists(&real) {
                sandbox::bind(vendor.join(folder), real);
            }
        }
        let host = Self {
            router: None,
            bus: None,
            nm: None,
            dispatcher: None,
            resolver: None,
        };
        host.default_rc_manager("symlink");
        host
    }

    pub fn default_rc_manager(&self, name: &str) {
        let text = format!("[main]\ndns=default\nrc-manager={name}\n");
        put("/usr/lib/NetworkManager/conf.d/10-distribution.conf", text);
    }

    /// An admin's setting under `/etc`.
    pub fn configure_nm(&self, line: &str) {
        put(
            "/etc/NetworkManager/conf.d/99-admin.conf",
            format!("[main]\n{line}\n"),
        );
    }

    /// Installs an `/sbin/resolvconf` that accepts anything and does nothing.
    pub fn add_resolvconf(&self) {
        let layer = sandbox::scratch().join("sbin");
        put_with_mode(
            layer.join("resolvconf"),
            "#!/bin/sh\ncat >/dev/null\n",
            0o755,
        );
        let layers = format!("lowerdir={}:/usr/sbin", layer.display());
        sandbox::mount_new(
            "overlay",
            "/usr/sbin",
            nix::mount::MsFlags::MS_RDONLY,
            &layers,
        );
    }

    /// The usual start: a cable, the local resolver, the bus and NetworkManager, up to a lease.
    pub fn boot(&mut self) {
        self.plug_in();
        self.start_resolver();
        self.start_bus();
        self.start_nm();
        self.gets_servers(&[ROUTER]);
    }

    pub fn plug_in(&mut self) {
        self.router
            .get_or_insert_with(|| Router::ipv4("eth0", "192.0.2"));
        add_profile("eth0", DHCP);
    }

    pub fn start_resolver(&mut self) {
        // dnsmasq will not start without the folder of its resolv-file.
        fs::create_dir_all("/run/resolvkeep").unwrap();
        let resolver = self.resolver.insert(Process::start(&format!(
            "{} --listen-address={PIN} --resolv-file={} --local=/cluster.test/ \
             --host-record={API_INT},api.cluster.test,192.0.2.5",
            DNSMASQ.replace("--bind-dynamic", "--bind-interfaces"),
            file::UPSTREAM_CONF,
        )));
        resolver.logs("started");
    }

    pub fn start_bus(&mut self) {
        self.bus = None;
        fs::create_dir_all("/run/dbus").unwrap();
        let command = "dbus-daemon --config-file=/etc/dbus.conf --nofork --print-address";
        self.bus.insert(Process::start(command)).logs("guid=");
    }

    pub fn start_nm(&mut self) {
        self.start_nm_with("");
    }

    pub fn start_nm_with(&mut self, flags: &str) {
        let nm = self
            .nm
            .insert(Process::start(&format!("NetworkManager --debug {flags}")));
        eventually("NetworkManager answers", || {
            if let Some(status) = nm.exit_status() {
                panic!("NetworkManager ended as it started, with {status}");
            }
            run("nmcli -g RUNNING general").stdout.trim() == "running"
        });
    }

    pub fn stop_nm(&mut self) {
        self.nm.take().unwrap().end_with(Signal::SIGTERM);
    }

    pub fn signal_nm(&self, signal: Signal) {
        self.nm.as_ref().unwrap().signal(signal);
    }

    /// How often the running NetworkManager has been asked to reload.
    pub fn nm_reloads(&self) -> usize {
        let log = self.nm.as_ref().unwrap().log();
        log.matches("op=\"reload\"").count()
    }

    /// The bus cannot start it here.
    pub fn start_dispatcher(&mut self) {
        let folders = ["/usr/lib/NetworkManager", "/usr/libexec"];
        let folder = folders
            .iter()
            .find(|folder| file::exists(format!("{folder}/nm-dispatcher")));
        let folder = folder.expect("nm-dispatcher is missing");
        self.dispatcher = Some(Process::start(&format!(
            "{folder}/nm-dispatcher --persist --debug"
        )));
        let ask = "dbus-send --system --print-reply --dest=org.freedesktop.DBus / \
                   org.freedesktop.DBus.GetNameOwner string:org.freedesktop.nm_dispatcher";
        eventually("the dispatcher is on the bus", || run(ask).code == 0);
    }

    /// A dispatcher script that edits the pin in, on the actions that match `actions`.
    pub fn add_sed_script(&self, actions: &str) {
        let script = format!(
            "#!/bin/sh\ncase $2 in {actions})\n  grep -qx 'nameserver {PIN}' /etc/resolv.conf ||\n    \
             sed -i '1a nameserver {PIN}' /etc/resolv.conf\n  grep -x 'nameserver {PIN}' /etc/resolv.conf >>/run/script-ran\nesac\n"
        );
        put_with_mode(SED_SCRIPT, script, 0o755);
    }

    /// The setting of the original bug: no name from DHCP, and a slow reverse lookup.
    pub fn make_nameless(&mut self) {
        nix::unistd::sethostname("localhost").unwrap();
        self.plug_in();
        let socket = self
            .router
            .as_ref()
            .unwrap()
            .on_its_side(|| UdpSocket::bind("127.0.0.1:5300"));
        let name = || RData::PTR(Name::new_unchecked(HOST_NAME).into());
        dns::serve(socket.unwrap(), Duration::from_millis(400), move |query| {
            // However busy the machine, the answer comes after the script.
            let has_run = || !file::read("/run/script-ran").is_empty();
            eventually("any script has run", || {
                !file::exists(SED_SCRIPT) || has_run()
            });
            dns::answer(query, name())
        });
    }

    #[track_caller]
    pub fn gets_its_name(&self) {
        // NetworkManager 1.52, while it keeps off the file, repeats a failed lookup only by this timer.
        const RETRY: Duration = Duration::from_secs(30);
        eventually_after(RETRY, "the host has its name", || {
            nix::unistd::gethostname().unwrap() == HOST_NAME
        });
        eventually("NetworkManager has written its domain", || {
            file::read(file::NM_RUNTIME).contains("cluster.test")
        });
    }

    /// Waits until NetworkManager itself has these servers.
    #[track_caller]
    pub fn gets_servers(&self, servers: &[&str]) {
        eventually(&format!("NetworkManager has {servers:?}"), || {
            file::exists(file::NM_RUNTIME)
                && file::servers_in(&file::read(file::NM_RUNTIME)) == servers
        });
    }

    /// Adds a link with a fixed address, whose DNS settings can change without a new lease.
    pub fn add_static_link(&self) {
        sh("ip link add static0 type veth peer name static0-peer; ip link set static0-peer up");
        add_profile(
            "static0",
            "[ipv4]\nmethod=manual\naddress1=203.0.113.50/25\ndns-priority=200\n[ipv6]\nmethod=ignore\n",
        );
        sh("nmcli connection reload");
        eventually("the link is up", || {
            run("nmcli connection up static0").code == 0
        });
    }

    pub fn set_static_dns(&self, property: &str, value: &str) {
        sh(&format!(
            "nmcli device modify static0 ipv4.{property} '{value}'"
        ));
    }

    /// The promise: the pin is first, these are the upstreams, and glibc resolves `api-int`.
    #[track_caller]
    pub fn is_pinned_before(&self, upstreams: &[&str]) {
        file::becomes(&[&[PIN], upstreams].concat());
        eventually("upstream.conf has the upstreams", || {
            file::servers_in(&file::read(file::UPSTREAM_CONF)) == upstreams
        });
        eventually("api-int resolves", || dns::resolves(API_INT));
    }

    /// Ends everything that runs, and empties `/run`. The cable is unplugged.
    pub fn power_off(&mut self) {
        if let Some(router) = self.router.take() {
            router.unplug("eth0");
        }
        (self.nm, self.dispatcher, self.bus, self.resolver) = (None, None, None, None);
        sh("rm -rf /run/NetworkManager /run/resolvkeep /run/dbus /var/lib/NetworkManager");
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if std::thread::panicking() && std::path::Path::new(file::PATH).is_file() {
            eprintln!("--- {}\n{:.2000}", file::PATH, file::text());
        }
    }
}

pub fn profile(interface: &str, settings: &str) -> String {
    format!("[connection]\nid={interface}\ntype=ethernet\ninterface-name={interface}\n{settings}")
}

pub fn add_profile(interface: &str, settings: &str) {
    let path = format!("/etc/NetworkManager/system-connections/{interface}.nmconnection");
    put_with_mode(path, profile(interface, settings), 0o600);
}
