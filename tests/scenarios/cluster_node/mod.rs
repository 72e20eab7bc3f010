//! The MachineConfig on a booted cluster node: its roll-out, our faults, and its roll-back.

mod commands;
mod fetching;
mod operator;
mod refusals;
mod server;
mod stock;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use resolvkeep_lab::{machine::ROOT, *};
use serde_json::Value;

const NODE: &str = "192.0.2.50";
const FRAGMENT: &str = "etc/resolvkeep/config.d/60-cluster-node.toml";

fn machine_config() -> Value {
    machine_config_with("")
}

fn machine_config_with(flags: &str) -> Value {
    let example = workspace().join("dist/cluster-node/install-config.yaml");
    let command = "resolvkeep machineconfig --role worker --format json --install-config";
    run(&format!("{command} {} {flags}", example.display()))
        .exits(0, "")
        .json()
}

/// A node that has the layered image and the MachineConfig. `prepare` runs in its root.
fn node(host: &mut Host, prepare: &str) -> Machine {
    let machine = Machine::prepare_rhcos(host);
    stock::lay_out();
    sh(&format!("cd {ROOT}; cp root/resolvkeep usr/bin"));
    operator::roll_out(&machine_config());
    sh(&format!("cd {ROOT}; {prepare}"));
    machine
}

#[track_caller]
fn kubelet_starts_with_the_pin(machine: &Machine) {
    machine.settles();
    let kubelets = || file::read("/run/kubelets-resolv.conf");
    eventually("kubelet has started", || kubelets().ends_with('\n'));
    assert_eq!(file::servers_in(&kubelets()), [NODE, ROUTER]);
    assert!(
        kubelets().contains("\nsearch cluster.test"),
        "{}",
        kubelets()
    );
    machine.run("ip -o address show br-ex").exits(0, NODE);
}

#[track_caller]
fn the_prepender_keeps_the_file(machine: &Machine) {
    let is_stock =
        || file::text().starts_with(stock::HEADER) && !file::text().contains("resolvkeep");
    eventually("the file is the prepender's", is_stock);
    machine.give_networkmanager("192.0.2.3");
    eventually("it has the new server", || {
        // A change that comes while the prepender runs is lost, on a stock node too.
        if machine.property("on-prem-resolv-prepender", "ActiveState") == "inactive" {
            machine.sh("nmcli general reload dns-rc; sleep 0.5");
        }
        file::servers() == [NODE, "192.0.2.3"]
    });
    assert!(is_stock());
    machine.unit_becomes("on-prem-resolv-prepender", "inactive");
}

fn with_the_pin_always_first(act: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The limit ends this thread when `act` fails.
            eventually_after(Duration::from_secs(60), "the story ends", || {
                for _ in 0..200 {
                    let text = file::text();
                    assert_eq!(file::servers_in(&text)[0], NODE, "{text}");
                    std::thread::sleep(Duration::from_millis(1));
                }
                is_over.load(Ordering::Relaxed)
            });
        });
        act();
        is_over.store(true, Ordering::Relaxed);
    });
}

#[test]
fn the_prepender_stands_down_until_the_daemon_stops_and_the_pin_never_goes() {
    systemd_scenario(|host| {
        let mut machine = node(host, &format!("touch .{}", stock::HOLD_THE_MOVE));
        machine.power_on();
        file::becomes(&[NODE, ROUTER]);
        with_the_pin_always_first(|| {
            machine.sh(&format!("rm {}", stock::HOLD_THE_MOVE));
            kubelet_starts_with_the_pin(&machine);
            machine.journal_says("-u resolvkeep", "192.0.2.50 stays");
            crate::quiet::has_logged_no_warning(&machine);

            machine.give_networkmanager("192.0.2.2");
            file::becomes(&[NODE, "192.0.2.2"]);
            crate::units::comes_back_after(&machine, "systemctl restart resolvkeep");
            crate::units::comes_back_after(&machine, "systemctl kill -s KILL resolvkeep");
            machine.unit_becomes("resolvkeep-handover", "inactive");
            assert_eq!(file::read(stock::RUNS), "");
            let said = machine.run("resolvkeep doctor").stdout;
            assert!(said.contains("ok   dispatcher scripts"), "{said}");
            machine
                .run("resolvkeep install")
                .exits(1, "from a MachineConfig");

            machine.sh("systemctl stop resolvkeep");
            the_prepender_keeps_the_file(&machine);
            machine.sh("systemctl start resolvkeep; resolvkeep wait --timeout 30");
            assert!(file::text().contains("# resolvkeep: following"));
        });
        let ours = "/etc/systemd/system/resolvkeep*.service on-prem-resolv-prepender.service";
        let verified = machine.run(&format!("systemd-analyze verify --man=no {ours}"));
        assert_eq!(verified.exits(0, "").stderr, "");
    });
}

#[test]
fn deleting_the_machine_config_leaves_a_stock_node() {
    systemd_scenario(|host| {
        // The layered image stays, and has the package's units.
        let units = workspace().join("systemd/resolvkeep*.service");
        let mut machine = node(
            host,
            &format!("cp {} usr/lib/systemd/system", units.display()),
        );
        machine.power_on();
        kubelet_starts_with_the_pin(&machine);
        machine.power_off();
        sh("ip link delete br-ex || true");
        operator::roll_back(&machine_config());
        assert_eq!(
            sh(&format!("find {ROOT}/etc -path '*resolvkeep*' ! -type d")),
            ""
        );

        machine.power_on();
        kubelet_starts_with_the_pin(&machine);
        assert!(!file::exists("/run/resolvkeep"));
        the_prepender_keeps_the_file(&machine);
    });
}

fn comes_up_as_a_stock_node(host: &mut Host, fault: &str) -> Machine {
    let mut machine = node(host, fault);
    machine.power_on();
    kubelet_starts_with_the_pin(&machine);
    the_prepender_keeps_the_file(&machine);
    eventually("systemd has given up", || {
        ["failed", "inactive"].contains(&&*machine.property("resolvkeep", "ActiveState"))
    });
    let starts =
        || machine.sh("systemctl show -p InvocationID resolvkeep resolvkeep-handover kubelet");
    machine.unit_becomes("resolvkeep-handover", "inactive");
    let before = starts();
    throughout_for(Duration::from_millis(1200), "nothing restarts", || {
        starts() == before
    });
    machine
}

#[test]
fn with_no_binary_the_node_is_a_stock_one() {
    systemd_scenario(|host| {
        let machine = comes_up_as_a_stock_node(host, "rm usr/bin/resolvkeep");
        assert_eq!(machine.property("resolvkeep", "ActiveState"), "inactive");
    });
}

#[test]
fn with_an_empty_binary_the_node_is_a_stock_one() {
    systemd_scenario(|host| drop(comes_up_as_a_stock_node(host, ": > usr/bin/resolvkeep")));
}

#[test]
fn with_a_typo_in_the_config_the_node_is_a_stock_one() {
    systemd_scenario(|host| {
        let machine =
            comes_up_as_a_stock_node(host, &format!("sed -i s/search/serach/ {FRAGMENT}"));
        machine.journal_says("-u resolvkeep", "unknown key `serach`");
    });
}

#[test]
fn after_a_crash_loop_the_node_is_a_stock_one() {
    systemd_scenario(|host| {
        // Each daemon lives long enough to keep the file, and to have the prepender stand down.
        let crashing = r"printf '[Service]\nRuntimeMaxSec=1\nKillSignal=SIGKILL\n' \
            > etc/systemd/system/resolvkeep.service.d/90-crash.conf";
        let machine = comes_up_as_a_stock_node(host, crashing);
        machine.journal_says("-u resolvkeep", "repeated too quickly");
    });
}

#[test]
fn with_no_address_that_we_accept_the_node_is_a_stock_one() {
    systemd_scenario(|host| {
        let fault = format!(
            "sed -i s,192.0.2.0/24,198.51.100.0/24, {FRAGMENT}
             sed -i s,/primary-ip,/unseen, etc/systemd/system/nodeip-configuration.service"
        );
        let mut machine = node(host, &fault);
        machine.power_on();
        eventually("the prepender has written", || {
            file::text().starts_with(stock::HEADER)
        });
        with_the_pin_always_first(|| {
            // Each run of the prepender first gives the daemon 5 s, and a boot has about five runs.
            eventually_after(Duration::from_secs(25), "kubelet has started", || {
                file::exists("/run/kubelets-resolv.conf")
            });
            kubelet_starts_with_the_pin(&machine);
            the_prepender_keeps_the_file(&machine);
            assert_eq!(machine.property("resolvkeep", "NRestarts"), "0");

            machine.sh("cd /run/nodeip-configuration; mv unseen primary-ip");
            machine.sh("resolvkeep wait --timeout 30");
            assert!(file::text().contains("# resolvkeep: following"));
        });
    });
}

#[test]
fn where_networkmanager_writes_the_file_the_prepender_still_has_the_last_word() {
    systemd_scenario(|host| {
        // As in 4.12 and 4.13, which have no path unit.
        let prepare = "rm etc/NetworkManager/conf.d/99-platform.conf etc/systemd/system/*.wants/on-prem*.path";
        let mut machine = node(host, prepare);
        machine.power_on();
        kubelet_starts_with_the_pin(&machine);
        crate::units::holds_the_claim(&machine);
        // The stand-in's own reload would have NetworkManager write over it at once.
        machine.sh(
            "sed -i s/nmcli.*/true/ /usr/local/bin/resolv-prepender; systemctl stop resolvkeep",
        );
        eventually("the claim is over", || !file::exists(file::DROP_IN));
        machine.unit_becomes("resolvkeep-handover", "inactive");
        assert!(file::text().starts_with(stock::HEADER), "{}", file::text());
    });
}
