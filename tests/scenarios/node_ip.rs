//! The node's address, on real links.

use resolvkeep_lab::*;

pub fn add_link(name: &str, addresses: &[&str]) {
    sh(&format!(
        "ip link add {name} type veth peer name {name}-peer; ip link set {name}-peer up; ip link set {name} up"
    ));
    for address in addresses {
        sh(&format!("ip address add dev {name} {address}"));
    }
}

pub fn two_nics() {
    add_link("nic-a", &["192.0.2.50/24"]);
    add_link("nic-b", &["198.51.100.50/24"]);
    sh("ip route add default via 192.0.2.1");
}

#[test]
fn the_machine_network_beats_the_default_route() {
    scenario(|_| {
        two_nics();
        assert_eq!(sh("resolvkeep node-ip"), "192.0.2.50");
        run(manual::block("node-ip")).exits(0, "192.0.2.50/24 on nic-a is the primary address");
        run("resolvkeep node-ip --explain --machine-network 198.51.100.9/24")
            .exits(
                0,
                "198.51.100.50\n  198.51.100.50/24 on nic-b is the primary address",
            )
            .exits(0, "192.0.2.50/24 on nic-a is outside the machine network");
        let none = run("resolvkeep node-ip --machine-network 203.0.113.0/24")
            .exits(1, "198.51.100.50/24 on nic-b");
        assert_eq!(none.stdout, "");

        let mut waiting =
            Process::start("resolvkeep node-ip --machine-network 203.0.113.0/24 --wait 30");
        throughout("it waits", || waiting.is_running());
        add_link("nic-c", &["203.0.113.50/24"]);
        assert_eq!(
            (waiting.ends(), waiting.log()),
            (Some(0), "203.0.113.50\n".into())
        );
    });
}

#[test]
fn with_no_inputs_it_looks_where_nodes_have_them_also_without_root() {
    scenario(|_| {
        two_nics();
        sandbox::mount_new("tmpfs", "/opt", nix::mount::MsFlags::empty(), "");
        file::put(
            "/etc/default/nodeip-configuration",
            "NODEIP_HINT=198.51.100.1\n",
        );
        let as_nobody = "cp bin/resolvkeep .; setpriv --reuid=65534 --regid=65534 --clear-groups ./resolvkeep node-ip";
        assert_eq!(sh(as_nobody), "198.51.100.50");

        sh("rm /etc/default/nodeip-configuration");
        let config = "networking: {machineNetwork: [{cidr: 198.51.100.0/24}]}";
        file::put_with_mode(
            "/opt/openshift/manifests/cluster-config.yaml",
            config,
            0o600,
        );
        assert_eq!(sh("resolvkeep node-ip"), "198.51.100.50");
        assert_eq!(sh(as_nobody), "198.51.100.50");
        run("resolvkeep node-ip --install-config /dev/zero").exits(1, "over 16 MiB");
    });
}

#[test]
fn dual_stack_follows_the_service_network_and_writes_runtimecfgs_files() {
    scenario(|_| {
        let unfit = ["2001:db8::1/64 nodad preferred_lft 0", "169.254.0.2/16"];
        add_link(
            "nic-a",
            &[&["192.0.2.50/24", "2001:db8::50/64"][..], &unfit].concat(),
        );
        let node_ip = "resolvkeep node-ip --all --write --wait 30 --network-config net.yml \
                       --machine-network 192.0.2.0/24 --machine-network 2001:db8::/64";
        for (services, primary, secondary) in [
            ("172.30.0.0/16, 'fd02::/112'", "192.0.2.50", "2001:db8::50"),
            ("'fd02::/112', 172.30.0.0/16", "2001:db8::50", "192.0.2.50"),
        ] {
            file::put(
                sandbox::scratch().join("net.yml"),
                format!("spec: {{serviceNetwork: [{services}]}}\nstatus: {{}}"),
            );
            sh("rm -f /run/nodeip-configuration/primary-ip");
            assert_eq!(sh(node_ip), format!("{primary}\n{secondary}"));
            let drop_in = |unit| {
                file::read(format!(
                    "/etc/systemd/system/{unit}.service.d/20-nodenet.conf"
                ))
            };
            assert_eq!(
                drop_in("kubelet"),
                format!(
                    "[Service]\nEnvironment=\"KUBELET_NODE_IP={primary}\" \"KUBELET_NODE_IPS={primary},{secondary}\"\n"
                )
            );
            assert_eq!(
                drop_in("crio"),
                format!("[Service]\nEnvironment=\"CONTAINER_STREAM_ADDRESS={primary}\"\n")
            );
            let bare = ["primary-ip", "ipv4", "ipv6"]
                .map(|name| file::read(format!("/run/nodeip-configuration/{name}")));
            assert_eq!(bare, [primary, "192.0.2.50", "2001:db8::50"]);
        }
        sh(
            "rm /run/nodeip-configuration/primary-ip; resolvkeep node-ip --write --machine-network 192.0.2.0/24",
        );
        assert!(!file::exists("/run/nodeip-configuration/ipv6"));
    });
}

#[test]
fn a_flapping_link_and_a_late_vip_do_not_move_the_answer() {
    scenario(|_| {
        let node_ip = "resolvkeep node-ip --machine-network 198.18.0.0/15 --vip 198.18.2.5";
        add_link("nic-b", &["198.18.2.50/24"]);
        assert_eq!(sh(node_ip), "198.18.2.50");
        for change in [
            "ip link add nic-a type veth; ip address add 198.18.2.40/24 dev nic-a; ip link set nic-a up",
            "ip link set nic-b down",
            "ip link set nic-b up; ip link set nic-a down; ip link set nic-a up",
            "ip address add 198.18.2.5/24 dev nic-b",
            "ip address add 198.18.2.6/32 dev nic-b",
        ] {
            sh(change);
            assert_eq!(sh(node_ip), "198.18.2.50", "after {change}");
        }
        sh("ip address del 198.18.2.5/24 dev nic-b; ip address del 198.18.2.50/24 dev nic-b");
        assert_eq!(sh(node_ip), "198.18.2.40");
    });
}

#[test]
fn leases_beat_the_profiles_address_slaac_and_keepaliveds() {
    scenario(|host| {
        host.boot();
        let _router = router::Router::dhcp6_and_slaac("eth1");
        host::add_profile(
            "eth1",
            "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=auto\nip6-privacy=2\ntoken=::2\naddr-gen-mode=eui64\n",
        );
        sh("nmcli connection reload; nmcli connection up eth1
            nmcli connection modify eth0 ipv4.addresses 192.0.2.20/24; nmcli connection up eth0");
        eventually("every address is there", || {
            let addresses = sh("ip address");
            [
                "192.0.2.20/",
                "192.0.2.50/",
                "2001:db8::2/",
                "2001:db8::50/",
            ]
            .iter()
            .all(|address| addresses.contains(address))
        });
        sh("ip address add 192.0.2.10/24 dev eth0 noprefixroute
            ip address add 2001:db8::10/128 dev eth1 nodad noprefixroute");
        let networks = "--machine-network 192.0.2.0/24 --machine-network 2001:db8::/64";
        assert_eq!(
            sh(&format!("resolvkeep node-ip --all --wait 30 {networks}")),
            "192.0.2.50\n2001:db8::50"
        );
    });
}

#[test]
fn the_pin_follows_the_nodes_address_and_every_edit_is_reversible() {
    scenario(|_| {
        let text =
            "search lab.test\nnameserver 192.0.2.1\nnameserver 192.0.2.2\nnameserver 192.0.2.3\n";
        file::put(file::PATH, text);
        let config = "nameservers = ['node-ip']\nsearch = ['cluster.test']\nmax_nameservers = 3\n\
                      [node_ip]\nmachine_network = ['198.51.100.0/24']";
        file::put("/etc/resolvkeep/config.toml", config);
        let daemon = Daemon::start();
        daemon.shows("no-node-ip");
        assert_eq!(file::servers(), ["192.0.2.1", "192.0.2.2", "192.0.2.3"]);
        run("resolvkeep wait --timeout 0.2").exits(1, "no address to put first");

        two_nics();
        sh("resolvkeep wait --timeout 30");
        assert_eq!(file::servers(), ["198.51.100.50", "192.0.2.1", "192.0.2.2"]);
        assert!(file::text().contains("\nsearch cluster.test lab.test\n"));
        sh("ip address flush dev nic-b; ip address add 198.51.100.51/24 dev nic-b");
        file::becomes(&["198.51.100.51", "192.0.2.1", "192.0.2.2"]);

        file::rename_in(
            "nameserver 198.51.100.50\nnameserver 198.51.100.51\nnameserver 192.0.2.9\n",
        );
        eventually("no address of the node is forwarded to", || {
            file::servers_in(&file::read(file::UPSTREAM_CONF)) == ["192.0.2.9"]
        });
        file::rename_in(text);
        file::becomes(&["198.51.100.51", "192.0.2.1", "192.0.2.2"]);
        daemon.stop();
        assert_eq!(file::read_existing(file::PATH), text);
    });
}

fn start_with_node_ip() -> Daemon {
    file::put(file::PATH, "nameserver 192.0.2.1\n");
    file::put("/etc/resolvkeep/config.toml", "nameservers = ['node-ip']");
    Daemon::start_as("resolvkeep -v run")
}

#[test]
fn pods_and_their_routes_do_not_wake_the_loop() {
    scenario(|_| {
        two_nics();
        let daemon = start_with_node_ip();
        file::becomes(&["192.0.2.50", ROUTER]);
        add_link("pod", &["169.254.1.1/32"]);
        sh(
            "ip route add 10.128.0.0/23 via 192.0.2.7; ip route add 10.129.0.5 dev pod
            ip route add default via 192.0.2.9 table 7; ip route del 10.128.0.0/23
            ip route add 2001:db8:5::/64 via fe80::1 dev pod; ip link del pod",
        );
        let has_looked = || daemon.log().contains("after a change of address");
        throughout("the loop sleeps", || !has_looked());
        sh("ip link set nic-a down");
        eventually("the loss of the default route wakes it", has_looked);
    });
}

#[test]
fn a_new_address_is_not_lost_in_a_storm_of_routes() {
    scenario(|_| {
        two_nics();
        let daemon = start_with_node_ip();
        file::becomes(&["192.0.2.50", ROUTER]);
        // The socket overflows, and the notices that matter are among those dropped.
        daemon.paused_during(|| {
            sh("for i in $(seq 0 4999); do echo route add 10.$((i / 250)).$((i % 250)).0/24 dev nic-b; done | ip -batch -
                ip address flush dev nic-a; ip route add default via 198.51.100.1");
        });
        file::becomes(&["198.51.100.50", ROUTER]);
    });
}
