//! However often we restart or signal another service, it is left running.

use resolvkeep_lab::*;

use crate::{
    resolved::{NO_INTERFACE, boot_without_local_resolver, starts_of_resolved},
    units::{boot_with_resolvkeep, holds_the_claim, networkmanager_has_the_file},
};

/// systemd's usual five starts, in a span that no busy machine can outlast.
const FIVE_STARTS: &str = r"[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=5\n";

fn boot_with_a_strict_resolved(host: &mut Host) -> Machine {
    let prepare = format!(
        r"{NO_INTERFACE}; cd etc/systemd/system; mkdir systemd-resolved.service.d
          printf '{FIVE_STARTS}' > systemd-resolved.service.d/limit.conf
          printf '{FIVE_STARTS}Requires=systemd-resolved.service\n[Service]\nExecStart=/bin/sleep infinity\n' > user.service"
    );
    let machine = boot_without_local_resolver(host, &prepare);
    resolved_has_the_pin(&machine, true);
    machine
}

/// It reads resolved's file, since a call on the bus would start a resolved that has failed.
#[track_caller]
fn resolved_has_the_pin(machine: &Machine, expected: bool) {
    eventually(&format!("resolved having the pin is {expected}"), || {
        file::read("/run/systemd/resolve/resolv.conf").contains(PIN) == expected
            && machine.property("systemd-resolved", "ActiveState") == "active"
    });
}

#[test]
fn stops_and_starts_leave_resolved_and_what_requires_it_running() {
    systemd_scenario(|host| {
        let machine = boot_with_a_strict_resolved(host);
        machine.sh("systemctl start user");
        for _ in 0..4 {
            machine.sh("systemctl stop resolvkeep");
            resolved_has_the_pin(&machine, false);
            machine.sh("systemctl start resolvkeep");
            resolved_has_the_pin(&machine, true);
        }
        machine.unit_becomes("user", "active");
        assert_eq!(machine.sh("systemctl --failed --no-legend"), "");
        eventually("a name resolves", || {
            machine.run(&format!("getent hosts {UPSTREAM_NAME}")).code == 0
        });
    });
}

#[test]
fn the_fallback_restarts_a_resolved_that_has_used_up_its_starts() {
    systemd_scenario(|host| {
        let machine = boot_with_a_strict_resolved(host);
        machine.sh("systemctl reset-failed systemd-resolved
             for start in 1 2 3 4 5; do systemctl restart systemd-resolved; done");
        let before = starts_of_resolved(&machine);
        machine.sh("rm /usr/local/bin/resolvkeep; systemctl kill -s KILL resolvkeep");
        resolved_has_the_pin(&machine, false);
        assert_ne!(starts_of_resolved(&machine), before);
    });
}

#[test]
fn the_fallback_does_not_kill_a_networkmanager_that_is_starting() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        // Like NetworkManager in its first moments, this shell has no handler for SIGHUP.
        file::put(
            "/etc/systemd/system/NetworkManager.service.d/slow.conf",
            "[Service]\nExecStart=\nExecStart=/bin/sh -c 'touch /run/hold; \
             while test -e /run/hold; do sleep 0.1; done; exec NetworkManager --no-daemon'\n",
        );
        machine.sh("systemctl daemon-reload; systemctl --no-block restart NetworkManager");
        eventually("its start has begun", || file::exists("/run/hold"));
        let pid = machine.property("NetworkManager", "MainPID");
        machine.sh("rm /usr/local/bin/resolvkeep; systemctl kill -s KILL resolvkeep");
        eventually("the claim is over", || !file::exists(file::DROP_IN));
        throughout("it lives", || {
            machine.property("NetworkManager", "MainPID") == pid
        });
        machine.sh("rm /run/hold");
        machine.unit_becomes("NetworkManager", "active");
        networkmanager_has_the_file();
    });
}

#[test]
fn many_changes_leave_an_unbound_that_cannot_reload_running() {
    systemd_scenario(|host| {
        // All that matters here is a unit of that name with no `ExecReload=`.
        let prepare = format!(
            r"printf '{FIVE_STARTS}[Service]\nExecStart=/bin/sleep infinity\n' > etc/systemd/system/unbound.service"
        );
        let machine = boot_with_resolvkeep(host, &prepare);
        holds_the_claim(&machine);
        machine.sh("systemctl start unbound; systemctl enable --now resolvkeep-unbound.path");
        for host in 10..17 {
            let before = machine.property("unbound", "MainPID");
            file::rename_in(format!("nameserver 192.0.2.{host}\n"));
            eventually("unbound runs anew", || {
                ![&*before, "0"].contains(&&*machine.property("unbound", "MainPID"))
            });
        }
        assert_eq!(machine.sh("systemctl --failed --no-legend"), "");
    });
}
