//! Each `MESSAGE_ID` still reaches the journal on its occasion, with its fields.

use resolvkeep_lab::{machine::ROOT, *};

use crate::resolved::NO_INTERFACE;

const STARTED: (&str, &[&str]) = ("5d0c8e1f6b7a4c39a2f14e83b9d07c61", &["VERSION", "ROLE"]);
const ROLE: (&str, &[&str]) = ("a7e3941c20d84f5b8c6e0f92d1b375e4", &["ROLE"]);
const WROTE: (&str, &[&str]) = (
    "3f96b2d7c4e1480a95d8721e6ac0b43f",
    &["CAUSE", "FIRST_BEFORE", "FIRST_NOW"],
);
const UPSTREAMS: (&str, &[&str]) = ("7b2e9f40c5a84d17be63a08d4f1c92e5", &[]);
const WARNING: (&str, &[&str]) = ("c18a5f30e97b4d62b3a4d95c07e82f16", &["CODE"]);
const RELOADED: (&str, &[&str]) = ("84b7d60a1c3f4e95a0e2c8f57d19b6a3", &[]);
const RELEASED: (&str, &[&str]) = ("e92f47b58a0d41c6873b1d6fa4c5e028", &[]);
const RESOLVED: (&str, &[&str]) = ("61d4a9c07f3e4b28b5907e2c8a6f1d43", &[]);
const SCRIPT_OUTPUT: (&str, &[&str]) = ("b05e7a3d92c64f81ae47d3096c1b58f2", &["SCRIPT"]);
const SCRIPT_FAILED: (&str, &[&str]) = ("2c8f16e4d7b9430ca9e35b70f82d6a19", &["SCRIPT"]);

#[track_caller]
fn is_logged(machine: &Machine, (id, fields): (&str, &[&str])) {
    let ask = format!("journalctl -q -b -n1 -o json MESSAGE_ID={id}");
    eventually(&format!("the journal has {id}"), || {
        !machine.run(&ask).stdout.is_empty()
    });
    let record = machine.run(&ask).json();
    for field in fields {
        assert!(record[field].is_string(), "no {field} in {record}");
    }
}

#[test]
fn each_message_keeps_its_id_and_fields() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "resolvkeep install --with-dispatch --root {ROOT}; cd {ROOT}
             chroot . systemctl -q enable systemd-resolved
             ln -s ../run/systemd/resolve/stub-resolv.conf etc/resolv.conf; {NO_INTERFACE}"
        ));
        let script = format!("{ROOT}/etc/resolvkeep/dispatcher.d/50-fail");
        file::put_with_mode(script, "#!/bin/sh\necho trouble; exit 1\n", 0o755);
        machine.boot();
        // The warning is that no domain is routed to the pin.
        for message in [STARTED, RESOLVED, WARNING, SCRIPT_OUTPUT, SCRIPT_FAILED] {
            is_logged(&machine, message);
        }
        file::rename_in("nameserver 192.0.2.11\n");
        is_logged(&machine, ROLE);
        is_logged(&machine, WROTE);
        is_logged(&machine, UPSTREAMS);
        machine.sh("systemctl reload resolvkeep");
        is_logged(&machine, RELOADED);
        machine.sh("systemctl stop resolvkeep");
        is_logged(&machine, RELEASED);
    });
}
