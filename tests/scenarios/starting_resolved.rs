//! A systemd-resolved that has read its config, and that systemd does not yet count as started.
//! Older versions of systemd pass over such a unit on `try-restart`.

use resolvkeep_lab::*;

use crate::resolved::{NO_INTERFACE, boot_without_local_resolver};

/// resolved's start does not end while `/run/hold` exists.
const ADD_A_HOLD: &str = r#"mkdir -p etc/systemd/system/systemd-resolved.service.d
    printf '%s\n' '[Service]' 'ExecStartPost=/bin/sh -c "while test -e /run/hold; do sleep 0.1; done"' \
        > etc/systemd/system/systemd-resolved.service.d/hold.conf"#;

fn boot(host: &mut Host) -> Machine {
    let machine = boot_without_local_resolver(host, &format!("{NO_INTERFACE}; {ADD_A_HOLD}"));
    resolved_has_the_pin(&machine, true);
    machine
}

fn hold_resolved_in_its_start(machine: &Machine) {
    machine.sh("systemctl stop systemd-resolved; touch /run/hold
         systemctl reset-failed; systemctl --no-block start systemd-resolved");
    eventually("resolved has read its config", || {
        machine.property("systemd-resolved", "SubState") == "start-post"
    });
}

#[track_caller]
fn resolved_has_the_pin(machine: &Machine, expected: bool) {
    eventually(&format!("resolved having the pin is {expected}"), || {
        let servers = machine.run("resolvectl dns");
        servers.code == 0 && servers.stdout.contains(PIN) == expected
    });
}

#[test]
fn it_gets_the_pin_from_a_daemon_that_starts() {
    systemd_scenario(|host| {
        let machine = boot(host);
        machine.sh("systemctl stop resolvkeep");
        resolved_has_the_pin(&machine, false);
        hold_resolved_in_its_start(&machine);
        machine.sh("systemctl start resolvkeep");
        resolved_has_the_pin(&machine, true);
    });
}

#[test]
fn it_loses_the_pin_when_the_daemon_stops() {
    systemd_scenario(|host| {
        let machine = boot(host);
        hold_resolved_in_its_start(&machine);
        machine.sh("systemctl stop resolvkeep");
        resolved_has_the_pin(&machine, false);
    });
}

#[test]
fn it_loses_the_pin_when_the_binary_is_gone() {
    systemd_scenario(|host| {
        let machine = boot(host);
        hold_resolved_in_its_start(&machine);
        machine.sh("rm /usr/local/bin/resolvkeep; systemctl kill -s KILL resolvkeep");
        resolved_has_the_pin(&machine, false);
    });
}
