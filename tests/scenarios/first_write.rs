//! NetworkManager's first write of a boot, and what claiming ahead of it must not cost.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use resolvkeep_lab::{machine::ROOT, *};

use crate::units::{holds_the_claim, networkmanager_has_the_file};

const VENDOR_CONFIG: &str = "usr/lib/NetworkManager/conf.d/10-distribution.conf";
/// NetworkManager would be up long before this daemon.
const SLOW_DAEMON: &str = r"mkdir etc/systemd/system/resolvkeep.service.d
    printf '[Service]\nExecStartPre=/bin/sleep 0.7\n' > etc/systemd/system/resolvkeep.service.d/a.conf";

fn prepared(host: &mut Host, prepare: &str) -> Machine {
    let machine = Machine::prepare(host);
    sh(&format!(
        "resolvkeep install --root {ROOT}; cd {ROOT}; {prepare}"
    ));
    machine
}

/// The first server of each text that has the router's, while `act` runs.
fn first_servers_during(act: impl FnOnce()) -> BTreeSet<String> {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut seen = BTreeSet::new();
            loop {
                let is_last = is_over.load(Ordering::Relaxed);
                let servers = file::servers();
                if servers.iter().any(|server| server == ROUTER) {
                    seen.insert(servers[0].clone());
                }
                if is_last {
                    return seen;
                }
                std::thread::sleep(Duration::from_micros(200));
            }
        });
        let acted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(act));
        is_over.store(true, Ordering::Relaxed);
        acted.unwrap();
        reader.join().unwrap()
    })
}

#[track_caller]
fn boots_with_the_pin_first(machine: &mut Machine) {
    machine.power_on();
    let first_servers = first_servers_during(|| {
        machine.settles();
        holds_the_claim(machine);
        machine.sh("systemctl restart NetworkManager");
        machine.settles();
        file::becomes(&[PIN, ROUTER]);
    });
    assert_eq!(Vec::from_iter(first_servers), [PIN]);
    // A reader can miss a short gap, and NetworkManager's own word cannot.
    let log = "journalctl -o cat -u NetworkManager --since @$(stat -c %Y /run/systemd/private)";
    let ways = machine.sh(&format!("{log} | grep -o 'rc-manager=[a-z]*' | sort -u"));
    assert_eq!(ways, "rc-manager=unmanaged");
    machine.power_off();
}

#[test]
fn the_pin_is_first_on_a_first_boot_and_on_later_ones() {
    systemd_scenario(|host| {
        let from_the_image = "echo nameserver 192.0.2.77 > etc/resolv.conf";
        let mut machine = prepared(host, &format!("{from_the_image}; {SLOW_DAEMON}"));
        boots_with_the_pin_first(&mut machine);
        // As on RHEL, where only NetworkManager's build says how it writes.
        sh(&format!(
            "cd {ROOT}; rm -f {VENDOR_CONFIG} usr/sbin/resolvconf"
        ));
        boots_with_the_pin_first(&mut machine);
        sh(&format!(
            "cd {ROOT}; ln -sf {} etc/resolv.conf",
            file::NM_RUNTIME
        ));
        boots_with_the_pin_first(&mut machine);
    });
}

#[test]
fn a_daemon_that_hangs_or_keeps_crashing_does_not_stop_networkmanager() {
    systemd_scenario(|host| {
        let no_wait = "rm etc/systemd/system/network-online.target.wants/resolvkeep-wait.service";
        let mut machine = prepared(host, no_wait);
        for fault in ["kill -SEGV $$", "exec sleep 600"] {
            let binary = format!("{ROOT}/usr/local/bin/resolvkeep");
            file::put_with_mode(binary, format!("#!/bin/sh\n{fault}\n"), 0o755);
            sh(&format!("rm -f {ROOT}/etc/resolv.conf"));
            machine.power_on();
            machine.unit_becomes("network-online.target", "active");
            networkmanager_has_the_file();
            assert_eq!(file::servers(), [ROUTER]);
            machine.sh(": > /usr/local/bin/resolvkeep; systemctl kill -s KILL resolvkeep || true");
            machine.power_off();
        }
    });
}

const HAND_KEPT: &str = "nameserver 192.0.2.77\n";

fn enable_networkmanager() {
    let link = "/etc/systemd/system/multi-user.target.wants/NetworkManager.service";
    file::put(link, "");
}

/// NetworkManager is enabled, and has no device, so it will never write.
fn claims_ahead_of_an_idle_networkmanager(host: &mut Host) -> Daemon {
    enable_networkmanager();
    file::put(
        "/etc/NetworkManager/conf.d/idle.conf",
        "[keyfile]\nunmanaged-devices=*\n",
    );
    let daemon = Daemon::start();
    daemon.takes_role("claimed");
    host.start_nm();
    daemon
}

#[test]
fn a_hand_kept_file_outlasts_a_claim_on_a_networkmanager_that_never_writes() {
    scenario(|host| {
        host.start_bus();
        nix::unistd::sethostname("host.lab.test").unwrap();
        file::rename_in(HAND_KEPT);
        claims_ahead_of_an_idle_networkmanager(host).crash();
        let daemon = Daemon::start();
        throughout("the file is the admin's", || {
            file::text().ends_with(&format!("nameserver {PIN}\n{HAND_KEPT}"))
        });
        daemon.stop();
        assert_eq!(file::text(), HAND_KEPT);
    });
}

#[test]
fn a_hand_kept_file_outlasts_such_a_claim_when_the_binary_is_gone() {
    systemd_scenario(|host| {
        let idle =
            r"printf '[keyfile]\nunmanaged-devices=*\n' > etc/NetworkManager/conf.d/idle.conf";
        let keep = format!("printf '{HAND_KEPT}' > etc/resolv.conf");
        let mut machine = prepared(host, &format!("{idle}; {keep}"));
        machine.power_on();
        machine.unit_becomes("network-online.target", "active");
        holds_the_claim(&machine);
        machine.sh("rm /usr/local/bin/resolvkeep; systemctl kill -s KILL resolvkeep");
        machine.journal_says("-u NetworkManager", "SIGHUP");
        eventually("the fallback is done", || {
            machine.property("resolvkeep-fallback", "MainPID") == "0"
        });
        assert_eq!(file::servers(), [PIN, "192.0.2.77"]);
    });
}

#[test]
fn there_is_no_claim_ahead_of_a_networkmanager_that_would_not_write_the_file() {
    scenario(|host| {
        host.start_bus();
        enable_networkmanager();
        file::rename_in(format!("nameserver {PIN}\n{HAND_KEPT}"));
        let role_at_the_start = || {
            let daemon = Daemon::start();
            let role = daemon.status()["role"].clone();
            daemon.stop();
            role
        };
        assert_eq!(role_at_the_start(), "claimed");

        sh("chattr +i /etc/resolv.conf");
        let role = role_at_the_start();
        sh("chattr -i /etc/resolv.conf");
        assert_eq!(role, "repairing");

        let mask = "/etc/systemd/system/NetworkManager.service";
        sh(&format!("ln -s /dev/null {mask}"));
        assert_eq!(role_at_the_start(), "repairing");
        sh(&format!("rm {mask}"));

        host.default_rc_manager("auto");
        host.add_resolvconf();
        assert_eq!(role_at_the_start(), "repairing");
    });
}

/// A later NetworkManager would leave the host nameless for 30 s, if its lookup came before our write.
#[test]
fn a_nameless_host_gets_its_name_although_the_daemon_is_slow() {
    scenario(|host| {
        host.make_nameless();
        host.start_bus();
        enable_networkmanager();
        let daemon = Daemon::start();
        let repeats_the_lookup = release::nm_minor_version() <= 42;
        assert_eq!(daemon.status()["role"] == "claimed", repeats_the_lookup);
        daemon.paused_during(|| {
            host.start_nm();
            host.gets_servers(&[ROUTER]);
        });
        host.gets_its_name();
        daemon.takes_role("claimed");

        // From the second boot on, the file has servers for that lookup.
        daemon.crash();
        host.power_off();
        nix::unistd::sethostname("localhost").unwrap();
        assert_eq!(Daemon::start().status()["role"], "claimed");
    });
}
