//! Any user may address a signal to our name on the bus. None of them is believed.

use resolvkeep_lab::*;

const NM: &str = "org.freedesktop.NetworkManager";

fn ask_the_bus(method: &str, arguments: &str) -> process::Ran {
    run(&format!(
        "dbus-send --system --print-reply=literal --dest=org.freedesktop.DBus / \
         org.freedesktop.DBus.{method} {arguments}"
    ))
}

/// The unique name under which `process` is on the bus.
fn bus_name_of(process: &Process) -> String {
    let belongs_to_it = |name: &&str| {
        let answer = ask_the_bus("GetConnectionUnixProcessID", &format!("string:{name}"));
        answer.stdout.trim() == format!("uint32 {}", process.pid())
    };
    let names = ask_the_bus("ListNames", "").output();
    let mut unique_names = names
        .split_whitespace()
        .filter(|name| name.starts_with(':'));
    unique_names
        .find(belongs_to_it)
        .expect("it is not on the bus")
        .to_owned()
}

fn forge(recipient: &str, signal: &str) {
    sh(&format!(
        "{AS_NOBODY} dbus-send --system --type=signal --dest={recipient} {signal}"
    ));
}

fn forge_a_new_owner(recipient: &str) {
    let signal = format!(
        "/org/freedesktop/DBus org.freedesktop.DBus.NameOwnerChanged \
         string:{NM} string: string::1.999"
    );
    forge(recipient, &signal);
}

#[test]
fn dispatch_runs_no_script_for_them() {
    scenario(|host| {
        let script = "#!/bin/sh\n[ \"$1\" = eth0 ] && echo \"$2 $CONNECTION_ID\" >> /run/ran\ntrue";
        file::put_with_mode("/etc/resolvkeep/dispatcher.d/50-record", script, 0o755);
        host.boot();
        let dispatch = Process::start("resolvkeep dispatch");
        let ups_and_downs = || -> Vec<String> {
            let ran = file::read("/run/ran");
            ran.lines()
                .filter(|line| !line.starts_with("dhcp"))
                .map(String::from)
                .collect()
        };
        eventually("the real `up` has run", || ups_and_downs() == ["up eth0"]);

        let recipient = bus_name_of(&dispatch);
        let device = sh("nmcli -g GENERAL.DBUS-PATH device show eth0");
        let connection = sh("nmcli -g GENERAL.CON-PATH device show eth0");
        // dbus-send cannot put a variant in a dictionary.
        sh(&format!(
            "{AS_NOBODY} busctl emit --destination={recipient} {connection} \
             org.freedesktop.DBus.Properties PropertiesChanged \
             'sa{{sv}}as' {NM}.Connection.Active 1 Id s forged 0"
        ));
        for (new, old) in [(30, 100), (100, 30)] {
            let state = format!("{NM}.Device.StateChanged uint32:{new} uint32:{old} uint32:0");
            forge(&recipient, &format!("{device} {state}"));
        }
        forge_a_new_owner(&recipient);

        // Events run in order, so any forged one would come before these.
        sh("nmcli connection down eth0; nmcli connection up eth0");
        eventually("three have run", || ups_and_downs().len() >= 3);
        assert_eq!(ups_and_downs(), ["up eth0", "down eth0", "up eth0"]);
    });
}

#[test]
fn the_daemon_does_not_wake_for_them() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::start_as("resolvkeep run -v");
        daemon.takes_role("claimed");
        host.is_pinned_before(&[ROUTER]);
        let recipient = bus_name_of(&daemon);
        let passes = || daemon.log().matches("looking again").count();

        // The real NetworkManager may still have news, so one quiet round is what counts.
        eventually("forged signals cause no pass", || {
            let before = passes();
            for _ in 0..10 {
                let state = format!("/org/freedesktop/NetworkManager {NM}.StateChanged uint32:20");
                forge(&recipient, &state);
                forge_a_new_owner(&recipient);
            }
            passes() == before
        });
    });
}
