//! A healthy host hears nothing from us: no warning in the journal, and no word of clusters.

use std::{os::unix::net::UnixDatagram, time::Duration};

use resolvkeep_lab::{machine::ROOT, *};

use crate::{resolved::boot_without_local_resolver, units::comes_back_after};

/// Every boot of the machine counts.
#[track_caller]
pub fn has_logged_no_warning(machine: &Machine) {
    machine.sh("journalctl --sync");
    // The first has systemd's own words on our units. The second has a process that ended too soon
    // for the journal to learn its unit.
    for filter in ["-u 'resolvkeep*'", "-t resolvkeep"] {
        assert_eq!(
            machine.sh(&format!("journalctl -q -p warning {filter}")),
            ""
        );
    }
    // What a command prints has no priority of its own.
    let printed = machine.run("journalctl -q | grep -E 'resolvkeep: (warning|error)'");
    assert_eq!(printed.stdout, "");
}

#[track_caller]
pub fn says_nothing_of_clusters(output: &str) {
    // That is the lab's domain, which we only quote.
    let output = output.to_lowercase().replace("cluster.test", "");
    let of_clusters = [
        "cluster",
        "node",
        "pod",
        "kubelet",
        "openshift",
        "bootstrap",
        "machineconfig",
    ];
    let mut words = output.split(|letter: char| !letter.is_alphabetic());
    let found = words.find(|word| of_clusters.contains(&word.trim_end_matches('s')));
    assert_eq!(found, None, "{output}");
}

#[track_caller]
fn is_well(machine: &Machine) {
    eventually("the host is connected, and has no finding", || {
        let status = machine.run("resolvkeep status --format json").json();
        machine
            .run("nmcli -g STATE general")
            .stdout
            .starts_with("connected")
            && status["upstreams"] == serde_json::json!([ROUTER])
            && status["warnings"] == serde_json::json!([])
    });
}

/// All that happens to a healthy host, from its second boot to its third.
fn lives_quietly(host: &mut Host, mut machine: Machine) {
    let router = host.router.as_mut().unwrap();
    is_well(&machine);
    machine.power_off();
    router.lease_briefly(ROUTER);
    router.paused_during(|| {
        machine.power_on();
        machine.unit_becomes("NetworkManager", "active");
        throughout_for(Duration::from_secs(1), "DHCP is slow", || {
            !file::read(file::NM_RUNTIME).contains(ROUTER)
        });
    });
    machine.settles();
    is_well(&machine);
    let lease = || machine.sh("nmcli -g DHCP4.OPTION device show eth0");
    for script in [
        "nmcli connection up eth0",
        "nmcli connection down eth0; nmcli connection up eth0",
        "systemctl restart NetworkManager",
        "systemctl reload NetworkManager resolvkeep",
        "systemctl daemon-reexec",
        "systemctl stop resolvkeep; systemctl start resolvkeep",
    ] {
        machine.sh(script);
        is_well(&machine);
    }
    comes_back_after(&machine, "systemctl restart resolvkeep");
    let before_renewal = lease();
    eventually("the lease is renewed", || lease() != before_renewal);
    machine.power_off();
    machine.boot();
    is_well(&machine);
    has_logged_no_warning(&machine);
    says_nothing_of_clusters(&machine.sh("journalctl -o cat -u 'resolvkeep*'"));
    says_nothing_of_clusters(&until_it_passes(|| machine.run("resolvkeep status")).stdout);
}

#[test]
fn a_host_with_a_forwarder_and_scripts_logs_no_warning() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        host.resolver = None;
        file::put(
            format!("{ROOT}/usr/lib/systemd/system/dnsmasq.service"),
            "[Unit]\nAfter=network.target\n[Service]\nExecStart=/usr/sbin/dnsmasq -k\n\
             [Install]\nWantedBy=multi-user.target\n",
        );
        machine.boot();
        let install = "install --forwarder dnsmasq --with-dispatch";
        for command in [
            install,
            install,
            "status",
            "doctor",
            "check",
            "reload",
            "wait",
            "uninstall",
        ] {
            let script = format!("./resolvkeep -q {command} 2>&1");
            if ["status", "doctor"].contains(&command) {
                eventually(&format!("{command} passes in silence"), || {
                    let ran = machine.run(&script);
                    ran.code == 0 && ran.stdout.is_empty()
                });
            } else {
                assert_eq!(machine.sh(&script), "", "{command}");
            }
        }
        machine
            .run("./resolvkeep -q status")
            .exits(1, "daemon-not-running");
        machine
            .run("./resolvkeep -q install --dry-run")
            .exits(0, "would: ");
        says_nothing_of_clusters(&machine.sh(&format!("./resolvkeep {install} 2>&1")));
        says_nothing_of_clusters(&until_it_passes(|| machine.run("resolvkeep doctor 2>&1")).stdout);
        lives_quietly(host, machine);
    });
}

#[test]
fn a_host_with_resolved_logs_no_warning() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, "rm etc/resolvkeep/config.toml");
        machine.outside(|| host.start_resolver());
        machine.sh("systemctl restart systemd-resolved");
        lives_quietly(host, machine);
    });
}

/// In a real shutdown, the journal ends too soon to show this each time.
#[test]
fn a_systemd_that_no_longer_listens_is_no_warning() {
    scenario(|_| {
        let systemd = UnixDatagram::bind("/run/notify").unwrap();
        let mut daemon = Daemon::start_as("env NOTIFY_SOCKET=/run/notify resolvkeep run");
        drop(systemd);
        assert_eq!(daemon.end_with(process::Signal::SIGTERM), Some(0));
        assert!(!daemon.log().contains("warning"), "{}", daemon.log());
    });
}
