//! Stories that make the binary store each kind of file. `tests/scenarios/released` reads them back.

use resolvkeep_lab::{host::KEEP_OFF, machine::ROOT, process::Signal, *};

/// It gives the paths to keep, as shell words relative to `/`.
type Story = fn(&mut Host) -> &'static str;

pub const ALL: [(&str, Story); 19] = [
    ("edited", edited),
    ("options", options),
    ("held", held),
    ("former-upstreams", former_upstreams),
    ("link", link),
    ("saved-symlink", saved_symlink),
    ("pinned-target", pinned_target),
    ("crashed", crashed),
    ("status", status),
    ("following", following),
    ("claimed", claimed),
    ("withdrawn", withdrawn),
    ("claimed-through-link", claimed_through_link),
    ("dispatch", dispatch),
    ("node-ip", node_ip),
    ("install", install),
    ("forwarder", forwarder),
    ("ignition", ignition),
    ("resolved", resolved),
];

const OLD_SCRIPT: &str = "/etc/NetworkManager/dispatcher.d/30-local-dns-prepender";

/// The marks `pinned`, `added` and `off`.
fn edited(_: &mut Host) -> &'static str {
    let original = "# Kept by hand.\nsearch lab.test\nnameserver 192.0.2.1\nnameserver 127.0.0.1\n\
                    options rotate ndots:2\n";
    file::put("/etc/resolv.conf.original", original);
    file::put(file::PATH, original);
    file::put(
        "/etc/resolvkeep/config.toml",
        "search = [\"cluster.test\"]\n",
    );
    sh("resolvkeep apply");
    "etc/resolv.conf etc/resolv.conf.original etc/resolvkeep"
}

fn options(_: &mut Host) -> &'static str {
    let original = "nameserver 192.0.2.1\noptions timeout:9 ndots:2\n";
    file::put("/etc/resolv.conf.original", original);
    file::put(file::PATH, original);
    file::put("/etc/resolvkeep/config.toml", "options = [\"timeout:1\"]\n");
    sh("resolvkeep apply");
    "etc/resolv.conf etc/resolv.conf.original etc/resolvkeep"
}

/// Someone empties the file.
fn held(_: &mut Host) -> &'static str {
    file::put(
        file::PATH,
        "search lab.test\nnameserver 192.0.2.11\nnameserver 2001:db8::53\noptions ndots:2\n",
    );
    let daemon = Daemon::start();
    file::rename_in("");
    eventually("the servers are held", || file::text().contains("held"));
    daemon.crash();
    "etc/resolv.conf run/resolvkeep"
}

fn former_upstreams(_: &mut Host) -> &'static str {
    const FORMER: &str = "/run/resolvkeep/former-upstreams.conf";
    file::put(file::PATH, "nameserver 192.0.2.13\n");
    let daemon = Daemon::start();
    eventually("it is published", || file::exists(file::UPSTREAM_CONF));
    file::rename_in("nameserver 192.0.2.14\n");
    eventually("the server that left is noted", || file::exists(FORMER));
    daemon.crash();
    "run/resolvkeep/former-upstreams.conf"
}

/// The target needs percent-encoding, and someone has added a server to the stand-in.
fn link(_: &mut Host) -> &'static str {
    file::put_as_a_users("/run/vpn 100%/nameserver.conf", "nameserver 192.0.2.21\n");
    sh("ln -s '../run/vpn 100%/nameserver.conf' /etc/resolv.conf");
    let daemon = Daemon::start();
    file::becomes(&[PIN, "192.0.2.21"]);
    sh("echo nameserver 192.0.2.22 >> /etc/resolv.conf");
    eventually("it has seen the edit", || {
        file::read(file::UPSTREAM_CONF).contains("192.0.2.22")
    });
    daemon.crash();
    "etc/resolv.conf run/resolvkeep run/vpn*"
}

/// The copy of the symlink that lies beside a stand-in.
fn saved_symlink(_: &mut Host) -> &'static str {
    file::put_as_a_users("/run/users.conf", "nameserver 192.0.2.24\n");
    sh("ln -s ../run/users.conf /etc/resolv.conf");
    let daemon = Daemon::start();
    file::becomes(&[PIN, "192.0.2.24"]);
    eventually("the symlink is saved", || {
        file::link_target("/etc/.resolv.conf.resolvkeep.link").is_some()
    });
    daemon.crash();
    "etc/resolv.conf etc/.resolv.conf.resolvkeep.link run/users.conf"
}

/// The state directory names the symlink's target that has our lines.
fn pinned_target(_: &mut Host) -> &'static str {
    file::put("/etc/resolvkeep/target.conf", "nameserver 192.0.2.25\n");
    sh("ln -s resolvkeep/target.conf /etc/resolv.conf");
    let daemon = Daemon::start();
    file::becomes(&[PIN, "192.0.2.25"]);
    eventually("the target is noted", || {
        file::exists("/run/resolvkeep/pinned-target")
    });
    daemon.crash();
    "etc/resolvkeep run/resolvkeep/pinned-target"
}

/// Another writer gets in just before the exchange, and we die just after it.
fn crashed(_: &mut Host) -> &'static str {
    file::put(file::PATH, "nameserver 192.0.2.31\n");
    // Otherwise the first rename, which strace holds up, would be that of the state folder.
    sh("mkdir -p /run/resolvkeep");
    // The name holds our process id, which no process of a later test should have.
    file::put("/proc/sys/kernel/ns_last_pid", "30000");
    let strace = Process::start(
        "strace -e trace=renameat2 -e inject=renameat2:delay_enter=3s:delay_exit=60s resolvkeep apply",
    );
    strace.logs("RENAME_EXCHANGE");
    file::rename_in("nameserver 192.0.2.32\n");
    file::becomes(&[PIN, "192.0.2.31"]);
    sh(&format!("kill -KILL $(pgrep -P {})", strace.pid()));
    "etc/resolv.conf etc/.resolv.conf.*"
}

/// A snapshot with a setting, a repair and a warning in it.
fn status(_: &mut Host) -> &'static str {
    file::put(file::PATH, "nameserver 192.0.2.11\n");
    let daemon = Daemon::start_as("resolvkeep run --nameserver 127.0.0.2");
    daemon.reload_with("mode = 1");
    daemon.logs("config-rejected");
    sh("rm /etc/resolvkeep/config.toml");
    daemon.warns("config-rejected");
    daemon.crash();
    "etc/resolv.conf run/resolvkeep/status.json"
}

fn following(host: &mut Host) -> &'static str {
    host.configure_nm(KEEP_OFF);
    host.boot();
    let daemon = Daemon::start();
    daemon.takes_role("following");
    host.is_pinned_before(&[ROUTER]);
    daemon.crash();
    "etc/resolv.conf"
}

/// Another program has written the file since NetworkManager last had news.
fn claimed(host: &mut Host) -> &'static str {
    host.boot();
    let daemon = Daemon::claiming();
    file::rename_in("nameserver 192.0.2.11\n");
    host.is_pinned_before(&["192.0.2.11"]);
    daemon.crash();
    "etc/resolv.conf run/resolvkeep run/NetworkManager/conf.d run/NetworkManager/resolv.conf"
}

/// A release dies while it waits for NetworkManager.
fn withdrawn(host: &mut Host) -> &'static str {
    host.boot();
    Daemon::claiming().crash();
    host.signal_nm(Signal::SIGSTOP);
    let mut release = Process::start("resolvkeep release");
    eventually("the claim is withdrawn", || !file::exists(file::DROP_IN));
    release.end_with(Signal::SIGKILL);
    "run/NetworkManager/conf.d/*"
}

fn claimed_through_link(host: &mut Host) -> &'static str {
    host.default_rc_manager("file");
    sh("touch /etc/target.conf; chown 65534 /etc/target.conf; ln -s target.conf /etc/resolv.conf");
    host.boot();
    Daemon::claiming().crash();
    host.default_rc_manager("symlink");
    "etc/resolv.conf etc/target.conf run/NetworkManager/conf.d"
}

fn dispatch(host: &mut Host) -> &'static str {
    host.configure_nm(KEEP_OFF);
    file::put(file::PATH, "nameserver 127.0.0.1\nnameserver 192.0.2.11\n");
    host.boot();
    eventually("the link is up", || {
        sh("nmcli -g GENERAL.STATE device show eth0").starts_with("100")
    });
    let _dispatch = Process::start("resolvkeep dispatch");
    eventually("it has announced everything", || {
        let announced = file::read("/run/resolvkeep/dispatch.json");
        announced.contains("ActiveConnection")
            && !announced.contains(r#""dns":null"#)
            && announced.contains(r#""unfinished":[]"#)
    });
    "etc/resolv.conf run/resolvkeep"
}

/// Two choices with different inputs. Each is made while its address is the only one.
fn node_ip(_: &mut Host) -> &'static str {
    file::put(
        "/etc/network.yaml",
        "kind: Network\nspec: {serviceNetwork: [172.30.0.0/16]}\n",
    );
    file::put(
        "/etc/resolvkeep/config.toml",
        "[node_ip]\nmachine_network = \"192.0.2.0/24\"\nvip = \"192.0.2.5\"\nhint = \"192.0.2.9\"\n\
         network_config = \"/etc/network.yaml\"\n",
    );
    sh(
        "ip link add nic type veth peer name nic-peer; ip link set nic-peer up; ip link set nic up
        ip address add dev nic 192.0.2.60/24
        resolvkeep node-ip
        ip address del dev nic 192.0.2.60/24
        ip address add dev nic 192.0.2.50/24
        resolvkeep node-ip --config /dev/null --hint 192.0.2.50
        ip link delete nic",
    );
    "etc/network.yaml etc/resolvkeep run/resolvkeep"
}

/// The old script brings `mode = "follow"`, and is retired.
fn install(_: &mut Host) -> &'static str {
    file::put(
        format!("/run/image{OLD_SCRIPT}"),
        "#!/bin/sh\nsed '1a nameserver 127.0.0.1' /run/NetworkManager/resolv.conf > /etc/resolv.conf\n",
    );
    file::put(
        "/run/given.toml",
        "search = \"cluster.test\"\nkeep_rotate = true\nmax_nameservers = 3\nnode_ip.vip = \"192.0.2.5\"\n",
    );
    sh(
        "resolvkeep install --root /run/image --config /run/given.toml --nameserver 127.0.0.2
        cp -R /run/image/etc/resolvkeep /etc",
    );
    "etc/resolvkeep"
}

/// Our marks in a resolver's config, and the note of how `install` found that resolver.
fn forwarder(_: &mut Host) -> &'static str {
    let corefile = ".:53 {\n    forward . /etc/resolv.conf\n    cache\n}\n";
    file::put("/run/Corefile.original", corefile);
    file::put("/run/forwarder/etc/coredns/Corefile", corefile);
    file::put(
        "/run/forwarder/etc/systemd/system/coredns.service",
        "[Service]\nExecStart=/usr/bin/coredns -conf /etc/coredns/Corefile\n",
    );
    sh("resolvkeep install --root /run/forwarder --forwarder coredns");
    "run/Corefile.original run/forwarder/etc"
}

fn ignition(_: &mut Host) -> &'static str {
    let installers = r#"{
        "ignition": { "version": "3.2.0" },
        "storage": { "files": [
            { "path": "/etc/motd", "contents": { "source": "data:,Bootstrap" } },
            { "path": "/usr/local/bin/kubelet.sh", "mode": 493, "contents": {
                "source": "data:,%23!/bin/bash%0A/usr/bin/kubelet%20%5C%0A%20%20--v=2%0A" } }
        ] },
        "systemd": { "units": [{ "name": "kubelet.service", "enabled": true }] }
    }"#;
    file::put("/run/installers.ign", installers);
    sh(
        "resolvkeep ignition /run/installers.ign -o /run/bootstrap.ign \
          --no-binary --node-ip --with-dispatch --nameserver 127.0.0.2",
    );
    "run/bootstrap.ign"
}

fn resolved(host: &mut Host) -> &'static str {
    const DROP_IN: &str = "/run/systemd/resolved.conf.d/90-resolvkeep.conf";
    let config = "search = [\"lab.test\"]\nroute_domains = [\"cluster.test\"]\n";
    let mut machine = Machine::prepare(host);
    file::put(format!("{ROOT}/etc/resolvkeep/config.toml"), config);
    // A daemon that can make its interface stores nothing for resolved.
    file::put(
        format!("{ROOT}/etc/systemd/system/resolvkeep.service.d/less.conf"),
        "[Service]\nCapabilityBoundingSet=~CAP_NET_ADMIN\n",
    );
    sh(&format!(
        "resolvkeep install --root {ROOT}; cd {ROOT}; chroot . systemctl -q enable systemd-resolved
         ln -s ../run/systemd/resolve/stub-resolv.conf etc/resolv.conf"
    ));
    machine.boot();
    machine.sh("resolvkeep wait --timeout 30");
    let drop_in = file::read(DROP_IN);
    // The machine's files go with it, so they are put at the same paths outside.
    drop(machine);
    file::put(DROP_IN, drop_in);
    file::put("/etc/resolvkeep/config.toml", config);
    "etc/resolvkeep run/systemd/resolved.conf.d"
}
