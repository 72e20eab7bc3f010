//! What would harm a cluster node, and the safe way to turn us off on one.

use resolvkeep_lab::{machine::ROOT, *};
use resolvkeep_openshift::node::{CURRENT_CONFIG, SIGNS};

use super::{kubelet_starts_with_the_pin, stock, the_prepender_keeps_the_file};
use crate::bootstrap::run_ignition;

const CONFIG: &str = "/etc/resolvkeep/config.toml";
const STOCK: &str = "nameserver 192.0.2.1\n";

#[test]
fn loopback_is_pinned_on_a_cluster_node_only_if_the_admin_has_named_it() {
    scenario(|_| {
        file::put(file::PATH, STOCK);
        // A node that was bootstrapped in place has this too.
        file::put("/etc/systemd/system/bootkube.service", "");
        for sign in SIGNS {
            file::put(sign, "");
            for command in ["apply", "apply --dry-run", "run", "run --config /dev/null"] {
                run(&format!("timeout 20 resolvkeep {command}"))
                    .exits(78, &format!("cluster node, since it has {sign}"))
                    .exits(78, "--nameserver node-ip");
            }
            assert_eq!(file::text(), STOCK);
            sh(&format!("rm {sign}"));
        }

        file::put(CURRENT_CONFIG, "");
        run("resolvkeep status").exits(78, "this is a cluster node");
        sh("cp /etc/resolv.conf /run/scratch; resolvkeep apply --resolv-conf /run/scratch");
        sh("resolvkeep apply --nameserver 127.0.0.1");
        assert_eq!(file::servers(), [PIN, ROUTER]);
        sh("resolvkeep release");
        assert_eq!(file::text(), STOCK);

        file::put(CONFIG, "nameservers = ['192.0.2.7']");
        let _daemon = Daemon::start();
        file::put(CONFIG, "");
        run("resolvkeep reload").exits(78, "this is a cluster node");
        assert_eq!(file::servers(), ["192.0.2.7", ROUTER]);
    });
}

#[test]
fn a_bootstrap_node_does_not_pass_for_a_cluster_node() {
    scenario(|_| {
        file::put(file::PATH, STOCK);
        file::put("/etc/ignition-machine-config-encapsulated.json", "{}");
        file::put("/etc/machine-config-daemon/noorig/etc/motd.mcdnoorig", "");
        sh("resolvkeep apply");
        assert_eq!(file::servers(), [PIN, ROUTER]);
    });
}

#[test]
fn a_bootstrap_nodes_config_that_lands_on_a_cluster_node_leaves_it_a_stock_one() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        stock::lay_out();
        file::put("/run/follow.toml", "mode = 'follow'");
        sh(&format!(
            "resolvkeep ignition --no-compress --config /run/follow.toml -o {ROOT}/root/out.ign"
        ));
        run_ignition();
        machine.power_on();
        kubelet_starts_with_the_pin(&machine);
        machine.journal_says("-u resolvkeep", "this is a cluster node");
        machine.journal_says("-u resolvkeep-rescue", "so this script does nothing");
        machine.unit_becomes("resolvkeep-rescue", "inactive");
        machine.unit_becomes("resolvkeep-fallback", "inactive");
        let said = machine.sh("journalctl -b -o cat -u 'resolvkeep*'");
        assert!(!said.contains("links to NetworkManager"), "{said}");
        the_prepender_keeps_the_file(&machine);
    });
}
