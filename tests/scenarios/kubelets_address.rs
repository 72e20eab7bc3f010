//! The node's address is the one that kubelet has, and it is steady.

use resolvkeep_lab::*;

use crate::node_ip::{add_link, two_nics};

const PRIMARY_IP: &str = "/run/nodeip-configuration/primary-ip";
const REMOTE_WORKER: &str = "/run/nodeip-configuration/remote-worker";
const KUBELETS_DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/20-nodenet.conf";
const TWO_NETWORKS: &str =
    "machine_network = ['192.0.2.0/24', '198.51.100.0/24']\nvip = ['192.0.2.5']";

fn start_with(node_ip_keys: &str) -> Daemon {
    file::put(file::PATH, "nameserver 192.0.2.1\n");
    let config = format!("nameservers = ['node-ip']\n[node_ip]\n{node_ip_keys}");
    file::put("/etc/resolvkeep/config.toml", config);
    Daemon::start()
}

#[test]
fn primary_ip_and_the_hint_file_count_beside_any_other_input() {
    scenario(|_| {
        two_nics();
        file::put(
            "/etc/default/nodeip-configuration",
            "NODEIP_HINT=198.51.100.1\n",
        );
        let _daemon = start_with("vip = ['192.0.2.5']");
        file::becomes(&["198.51.100.50", ROUTER]);
        assert_eq!(sh("resolvkeep node-ip --hint 192.0.2.1"), "192.0.2.50");

        file::put(PRIMARY_IP, "192.0.2.50");
        file::becomes(&["192.0.2.50", ROUTER]);
        for flags in ["--hint 198.51.100.50", "--machine-network 198.51.100.0/24"] {
            assert_eq!(
                sh(&format!("resolvkeep node-ip --write {flags}")),
                "192.0.2.50"
            );
            assert_eq!(file::read(PRIMARY_IP), "192.0.2.50");
        }
    });
}

#[test]
fn an_early_choice_yields_to_the_vips_network() {
    scenario(|_| {
        add_link("nic-b", &["198.51.100.50/24"]);
        let _daemon = start_with(TWO_NETWORKS);
        file::becomes(&["198.51.100.50", ROUTER]);
        let mut asking = Process::start("resolvkeep node-ip --wait 30");
        throughout("it waits for a better address", || asking.is_running());
        add_link("nic-a", &["192.0.2.50/24"]);
        assert_eq!(
            (asking.ends(), asking.log()),
            (Some(0), "192.0.2.50\n".into())
        );
        file::becomes(&["192.0.2.50", ROUTER]);
    });
}

#[test]
fn what_kubelet_was_given_is_final() {
    scenario(|_| {
        add_link("nic-b", &["198.51.100.50/24"]);
        let _daemon = start_with(TWO_NETWORKS);
        assert_eq!(sh("resolvkeep node-ip --for-kubelet"), "198.51.100.50");
        add_link("nic-a", &["192.0.2.50/24"]);
        assert_eq!(sh("resolvkeep node-ip"), "198.51.100.50");
        throughout("the pin stays", || {
            file::servers() == ["198.51.100.50", ROUTER]
        });
    });
}

#[test]
fn a_floating_or_dead_address_loses_to_a_links_own_in_both_families() {
    scenario(|_| {
        let ipv4 = ["192.0.2.30/24", "192.0.2.20/24", "192.0.2.21/32"];
        let ipv6 = [
            "2001:db8::30/64 nodad",
            "2001:db8::20/64 nodad",
            "2001:db8::21/128 nodad",
        ];
        add_link("nic-a", &[ipv4, ipv6].concat());
        add_link("unplugged", &["192.0.2.10/24", "2001:db8::10/64 nodad"]);
        add_link("scoped", &["192.0.2.9/24 scope link"]);
        sh("ip link set unplugged-peer down");
        assert_eq!(
            sh(
                "resolvkeep node-ip --all --machine-network 192.0.2.0/24 --machine-network 2001:db8::/64"
            ),
            "192.0.2.30\n2001:db8::30"
        );
    });
}

#[test]
fn the_pin_moves_to_a_better_link_once_that_has_a_carrier() {
    scenario(|_| {
        add_link("nic-a", &["192.0.2.50/24"]);
        add_link("nic-b", &["198.51.100.50/24"]);
        sh("ip link set nic-a-peer down");
        let _daemon = start_with(TWO_NETWORKS);
        file::becomes(&["198.51.100.50", ROUTER]);
        sh("ip link set nic-a-peer up");
        file::becomes(&["192.0.2.50", ROUTER]);
    });
}

#[test]
fn a_remote_worker_is_marked_only_on_bare_metal_with_the_clusters_load_balancer() {
    scenario(|_| {
        two_nics();
        let elsewhere = "apiVIPs: [203.0.113.5]";
        let users_own = "loadBalancer: {type: UserManaged}";
        for (platform, flags, is_remote) in [
            (format!("baremetal: {{{elsewhere}}}"), "", true),
            (
                format!("baremetal: {{{elsewhere}, {users_own}}}"),
                "",
                false,
            ),
            (
                "none: {}".into(),
                "--vip 203.0.113.5 --platform BareMetal",
                true,
            ),
            ("baremetal: {apiVIPs: [192.0.2.5]}".into(), "", false),
            (
                format!("baremetal: {{{elsewhere}}}"),
                "--user-managed-lb",
                false,
            ),
            (format!("vsphere: {{{elsewhere}}}"), "", false),
        ] {
            file::put("/run/config.yaml", format!("platform: {{{platform}}}"));
            sh(&format!(
                "resolvkeep node-ip --write --install-config /run/config.yaml {flags}"
            ));
            let label = "\nEnvironment=\"CUSTOM_KUBELET_LABELS=node.openshift.io/remote-worker\"\n";
            let has_label = file::read_existing(KUBELETS_DROP_IN).ends_with(label);
            assert_eq!(
                (file::exists(REMOTE_WORKER), has_label),
                (is_remote, is_remote),
                "{platform}"
            );
        }
        run("resolvkeep node-ip --write --vip 203.0.113.5").exits(0, "--platform baremetal");
        sh(
            "resolvkeep node-ip --write --vip 203.0.113.5 --platform baremetal; resolvkeep node-ip --write",
        );
        assert!(
            file::exists(REMOTE_WORKER),
            "a run that cannot tell leaves the mark"
        );
    });
}

#[test]
fn a_choice_that_failed_is_tried_again_with_no_event() {
    scenario(|_| {
        two_nics();
        file::put("/run/config.yaml", "networking: [");
        // A write through another name raises no event at the path that the daemon watches.
        sh("mkdir /run/elsewhere; ln /run/config.yaml /run/elsewhere/config.yaml");
        let daemon = start_with("install_config = '/run/config.yaml'");
        assert!(daemon.warns("no-node-ip").contains("address"));
        file::put(
            "/run/elsewhere/config.yaml",
            "networking: {machineCIDR: 198.51.100.0/24}",
        );
        file::becomes(&["198.51.100.50", ROUTER]);
    });
}

#[test]
fn the_last_pin_stays_until_another_address_replaces_it() {
    scenario(|_| {
        add_link("nic-a", &["192.0.2.50/24"]);
        let daemon = start_with(TWO_NETWORKS);
        file::becomes(&["192.0.2.50", ROUTER]);
        sh("ip address flush dev nic-a");
        daemon.shows("no-node-ip");
        assert_eq!(file::servers(), ["192.0.2.50", ROUTER]);
        run("resolvkeep check").exits(1, "192.0.2.50 stays");

        daemon.crash();
        file::rename_in("nameserver 192.0.2.2\n");
        let daemon = Daemon::start();
        assert_eq!(file::servers(), ["192.0.2.50", "192.0.2.2"]);
        add_link("bridge", &["192.0.2.51/24"]);
        file::becomes(&["192.0.2.51", "192.0.2.2"]);
        daemon.stops_warning("no-node-ip");
    });
}

#[test]
fn with_no_address_we_leave_the_file_to_another_writer() {
    scenario(|host| {
        host.configure_nm(host::KEEP_OFF);
        host.boot();
        let config = "nameservers = ['node-ip']\nmode = 'follow'\nnode_ip.machine_network = '198.51.100.0/24'";
        file::put("/etc/resolvkeep/config.toml", config);
        let daemon = Daemon::start();
        file::becomes(&[ROUTER]);

        let theirs = "nameserver 192.0.2.50\nnameserver 192.0.2.1\noptions rotate\n";
        file::rename_in(theirs);
        daemon.takes_role("repairing");
        host.add_static_link();
        host.set_static_dns("dns", "192.0.2.2");
        host.gets_servers(&[ROUTER, "192.0.2.2"]);
        throughout("their text stays", || file::text() == theirs);

        file::put(PRIMARY_IP, "192.0.2.50");
        file::becomes(&["192.0.2.50", ROUTER, "192.0.2.2"]);
    });
}

#[test]
fn while_kubelets_address_moves_another_link_takes_neither_the_pin_nor_its_file() {
    scenario(|_| {
        two_nics();
        file::put(PRIMARY_IP, "192.0.2.50");
        file::put(
            "/etc/default/nodeip-configuration",
            "NODEIP_HINT=192.0.2.0/24\n",
        );
        let daemon = start_with(TWO_NETWORKS);
        file::becomes(&["192.0.2.50", ROUTER]);
        sh("ip address flush dev nic-a");
        assert!(daemon.shows("no-node-ip").contains("192.0.2.50 stays"));
        assert_eq!(file::servers(), ["192.0.2.50", ROUTER]);
        for flag in ["--write", "--for-kubelet"] {
            run(&format!("resolvkeep node-ip {flag}")).exits(0, "we change no file");
            assert_eq!(file::read(PRIMARY_IP), "192.0.2.50");
        }
        add_link("bridge", &["192.0.2.50/24"]);
        daemon.stops_warning("no-node-ip");
        assert_eq!(sh("resolvkeep node-ip"), "192.0.2.50");
    });
}

#[test]
fn kubelet_is_not_given_an_earlier_choice_whose_link_is_down() {
    scenario(|_| {
        add_link("nic-a", &["192.0.2.10/24"]);
        add_link("nic-b", &["192.0.2.30/24"]);
        let node_ip = "resolvkeep node-ip --machine-network 192.0.2.0/24";
        assert_eq!(sh(node_ip), "192.0.2.10");
        assert_eq!(
            sh(&format!("ip link set nic-a down; {node_ip} --for-kubelet")),
            "192.0.2.30"
        );
    });
}
