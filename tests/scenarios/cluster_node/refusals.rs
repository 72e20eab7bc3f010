//! What would harm a cluster node, and the safe way to turn us off on one.

use resolvkeep_lab::{machine::ROOT, *};
use resolvkeep_openshift::{
    ignition::Config,
    node::{CURRENT_CONFIG, SIGNS},
};
use serde_json::json;

use super::{
    NODE, kubelet_starts_with_the_pin, machine_config, node, operator, stock,
    the_prepender_keeps_the_file, with_the_pin_always_first,
};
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
        let mut machine = Machine::prepare_rhcos(host);
        stock::lay_out();
        file::put("/run/follow.toml", "mode = 'follow'");
        sh(&format!(
            "cp {ROOT}/root/resolvkeep {ROOT}/usr/bin
             resolvkeep ignition --no-binary --config /run/follow.toml -o {ROOT}/root/out.ign"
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

#[test]
fn an_admins_own_machine_config_is_not_undone_either() {
    scenario(|_| {
        let current = |unit: &str| {
            let units = json!([{ "name": unit, "enabled": true }]);
            let resource = json!({ "spec": { "config": { "systemd": { "units": units } } } });
            file::put(format!("/run/image{CURRENT_CONFIG}"), resource.to_string());
        };
        let install = "resolvkeep install --root /run/image --nameserver node-ip";
        let uninstall = "resolvkeep uninstall --root /run/image";
        current("kubelet.service");
        sh(install);
        let before = sh("find /run/image | sort");

        current("resolvkeep.service");
        run(uninstall).exits(1, "oc delete machineconfig NAME");
        run(install).exits(1, "from a MachineConfig");
        assert_eq!(sh("find /run/image | sort"), before);

        current("kubelet.service");
        run(uninstall).exits(0, "done: ");
    });
}

#[test]
fn uninstall_is_refused_and_the_off_switch_outlasts_a_reboot_and_degrades_nothing() {
    systemd_scenario(|host| {
        let owned = operator::files(&machine_config());
        let is_not_degraded = |machine: &Machine| {
            for (path, text) in &owned {
                assert_eq!(file::read(path), *text, "{path}");
            }
            assert_eq!(machine.sh("systemctl is-enabled resolvkeep"), "enabled");
        };
        let off = manual::block("switch-off").trim();
        let on = manual::block("switch-on").trim();

        let mut machine = node(host, "true");
        machine.power_on();
        kubelet_starts_with_the_pin(&machine);
        for flags in ["", "--dry-run", "--root /"] {
            machine
                .run(&format!("resolvkeep uninstall {flags}"))
                .exits(1, "oc delete machineconfig 99-POOL-resolvkeep")
                .exits(1, off);
        }
        assert_eq!(machine.property("resolvkeep", "ActiveState"), "active");
        with_the_pin_always_first(|| {
            machine.sh(off);
            the_prepender_keeps_the_file(&machine);
        });
        is_not_degraded(&machine);

        machine.power_off();
        sh("ip link delete br-ex || true");
        machine.power_on();
        kubelet_starts_with_the_pin(&machine);
        assert_eq!(machine.property("resolvkeep", "ExecMainPID"), "0");
        assert!(file::text().starts_with(stock::HEADER), "{}", file::text());
        is_not_degraded(&machine);
        machine.run("resolvkeep status").exits(1, on);

        with_the_pin_always_first(|| {
            machine.sh(&format!("{on}; resolvkeep wait --timeout 30"));
        });
        assert!(file::text().contains("# resolvkeep: following"));
        assert_eq!(file::servers(), [NODE, ROUTER]);
    });
}

#[test]
fn the_rescue_script_stands_back_on_a_cluster_node_unless_its_pin_was_named() {
    scenario(|_| {
        file::put(CURRENT_CONFIG, "");
        // For `node-ip` the script would pin 127.0.0.1, which nobody has named.
        for (flags, stands_back) in [
            ("", true),
            ("--nameserver node-ip", true),
            ("--nameserver 127.0.0.1", false),
        ] {
            let output = sh(&format!("resolvkeep ignition --no-binary {flags}"));
            let config = Config::parse(output.as_bytes()).unwrap();
            let script = config.file("/usr/local/bin/resolvkeep-rescue").unwrap();
            file::put("/run/rescue", script.unwrap());
            let said = sh("sh /run/rescue");
            assert_eq!(said.contains("does nothing"), stands_back, "{flags}");
        }
    });
}
