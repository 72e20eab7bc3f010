//! What outlasts a restart of `dispatch`, or a full queue: a script's helpers, and the final state.

use resolvkeep_lab::{process::Signal, *};

use crate::dispatch::{OURS, add_recorder, add_script, recorded, start_dispatch};

const TICKER: &str = "(while echo tick; do echo >> /run/ticks; sleep 0.05; done) &";

/// While `/run/hold` exists, each event waits behind this script.
fn add_gate() {
    add_script(
        &format!("{OURS}/10-gate"),
        "while test -e /run/hold; do touch /run/held; sleep 0.05; done",
    );
}

#[track_caller]
fn hold_up_the_queue() {
    sh("touch /run/hold");
    nix::unistd::sethostname("holder").unwrap();
    eventually("the queue is held up", || file::exists("/run/held"));
}

#[track_caller]
fn is_told(action: &str, times: usize) {
    eventually(
        &format!("scripts have had `{action}` {times} times"),
        || recorded("resolvkeep", action).len() == times,
    );
}

/// A host with a pinned file and two links, of which scripts have been told.
fn start_on_a_settled_host(host: &mut Host) -> (Daemon, Process) {
    add_recorder();
    add_gate();
    host.boot();
    host.add_static_link();
    let daemon = Daemon::claiming();
    let dispatch = Process::start("resolvkeep -v dispatch");
    for action in ["up [eth0]", "up [static0]", "dns-change"] {
        is_told(action, 1);
    }
    (daemon, dispatch)
}

#[track_caller]
fn goes_on_ticking() {
    let before = file::read("/run/ticks").len();
    eventually("the helper goes on", || {
        file::read("/run/ticks").len() > before + 5
    });
}

#[test]
fn a_helper_outlives_a_restart_of_the_unit_and_is_still_logged() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        add_script(
            &format!("{OURS}/50-helper"),
            "test $1$2 = eth0up || exit 0
             (until test -e /run/go; do sleep 0.05; done; echo still here; touch /run/done) &",
        );
        add_script(&format!("{OURS}/60-note"), "touch /run/$1$2");
        machine.sh("resolvkeep install --with-dispatch");
        eventually("the script has run", || file::exists("/run/eth0up"));
        machine.sh("systemctl restart resolvkeep-dispatch; touch /run/go");
        eventually("the helper has ended well", || file::exists("/run/done"));
        machine.journal_says("-t 50-helper", "50-helper: still here");
        eventually("its relay has ended too", || {
            machine.run("pgrep -f '^resolvkeep relay-output'").code == 1
        });
    });
}

#[test]
fn helpers_cost_no_descriptor_and_outlive_a_crash() {
    scenario(|_| {
        add_script(&format!("{OURS}/50-helper"), "sleep 600 &");
        add_recorder();
        let mut dispatch = start_dispatch();
        let descriptors = || {
            sh(&format!("ls /proc/{}/fd", dispatch.pid()))
                .lines()
                .count()
        };
        let before = descriptors();
        for count in 1..=10 {
            if count == 10 {
                add_script(&format!("{OURS}/50-helper"), TICKER);
            }
            nix::unistd::sethostname(format!("host{count}")).unwrap();
            is_told("hostname", count);
        }
        // It may not have had its four for the file watcher and the mount table when we counted.
        eventually("it holds no more than before", || {
            descriptors() <= before + 4
        });
        dispatch.end_with(Signal::SIGKILL);
        goes_on_ticking();
    });
}

#[test]
fn a_helper_outlives_a_stop_that_kills_its_script() {
    scenario(|_| {
        let script = format!("{OURS}/no-wait.d/50-helper");
        add_script(
            &script,
            &format!("setsid sh -c '{TICKER}'; touch /run/forked; sleep 600"),
        );
        sh(&format!("ln -s {script} {OURS}"));
        let mut dispatch = start_dispatch();
        nix::unistd::sethostname("renamed").unwrap();
        eventually("the helper is on its own", || file::exists("/run/forked"));
        assert_eq!(dispatch.end_with(Signal::SIGTERM), Some(0));
        goes_on_ticking();
    });
}

#[test]
fn changes_that_find_the_queue_full_are_told_in_the_end() {
    scenario(|host| {
        let (_daemon, dispatch) = start_on_a_settled_host(host);
        hold_up_the_queue();
        // The events that fill the queue need not take the time to run any script.
        sh(&format!("mv {OURS}/10-gate {OURS}/50-record /etc"));
        let mut names = 0..;
        eventually("the queue is full", || {
            for name in names.by_ref().take(100) {
                nix::unistd::sethostname(format!("host{name}")).unwrap();
                std::thread::sleep(std::time::Duration::from_micros(500));
            }
            dispatch.log().contains(" events are waiting")
        });
        add_recorder();
        let old_lines = dispatch.lines_logged();
        sh("nmcli connection down static0");
        file::rename_in("nameserver 192.0.2.66\n");
        dispatch.logs_after(old_lines, "event: down static0");
        dispatch.logs_after(old_lines, "event: dns-change");

        sh("rm /run/hold");
        is_told("down [static0]", 1);
        is_told("dns-change", 2);
        is_told("hostname", 2);
    });
}

#[test]
fn events_that_were_queued_at_a_crash_run_afterwards() {
    scenario(|host| {
        let (_daemon, mut dispatch) = start_on_a_settled_host(host);
        hold_up_the_queue();
        sh("nmcli connection down static0");
        dispatch.logs("event: down static0");
        dispatch.end_with(Signal::SIGKILL);
        sh("rm /run/hold");
        let _dispatch = start_dispatch();
        is_told("hostname", 1);
        is_told("down [static0]", 1);
        is_told("up [eth0]", 1);
    });
}

#[test]
fn a_change_back_to_what_is_on_record_is_not_lost_in_a_restart() {
    scenario(|_| {
        add_recorder();
        add_script(
            &format!("{OURS}/60-hang"),
            "! grep -q 192.0.2.2 /etc/resolv.conf || { touch /run/held; sleep 600; }",
        );
        let write = |server| file::rename_in(format!("nameserver {PIN}\nnameserver {server}\n"));
        write("192.0.2.1");
        let mut dispatch = start_dispatch();
        eventually("that is on record", || {
            file::exists("/run/resolvkeep/dispatch.json")
        });
        is_told("dns-change", 1);
        write("192.0.2.2");
        eventually("the queue is held up", || file::exists("/run/held"));
        dispatch.end_with(Signal::SIGTERM);
        write("192.0.2.1");
        let _dispatch = start_dispatch();
        eventually("scripts hear of it", || {
            recorded("resolvkeep", "dns-change").len() > 2
        });
    });
}

#[test]
fn what_changed_while_dispatch_was_stopped_is_told_at_its_start() {
    scenario(|host| {
        host.plug_in();
        host.router.as_mut().unwrap().lease_briefly(ROUTER);
        let (_daemon, mut dispatch) = start_on_a_settled_host(host);
        dispatch.end_with(Signal::SIGTERM);
        sh("nmcli connection down static0");
        nix::unistd::sethostname("renamed").unwrap();
        host.router.as_mut().unwrap().lease_briefly("192.0.2.9");
        host.gets_servers(&["192.0.2.9"]);
        // No later renewal is to tell of this lease.
        host.router = None;

        let _dispatch = start_dispatch();
        is_told("down [static0]", 1);
        is_told("hostname", 1);
        eventually("scripts have the new lease", || {
            let leases = recorded("resolvkeep", "dhcp4-change").concat();
            leases.contains("DHCP4_DOMAIN_NAME_SERVERS=192.0.2.9|")
        });
        let down = recorded("resolvkeep", "down").concat();
        assert!(
            down.contains("CONNECTION_ID=static0|") && !down.contains("IP4_"),
            "{down}"
        );
    });
}

#[test]
fn stored_events_that_a_user_could_have_written_never_run() {
    scenario(|_| {
        add_recorder();
        let record = r#"{"unfinished": [{"interface": "x", "action": "up", "environment": {}}]}"#;
        for (owner, ups) in [(0, 1), (65534, 0)] {
            file::put("/run/resolvkeep.events", "");
            file::put("/run/state/dispatch.json", record);
            sh(&format!("chown {owner} /run/state"));
            let mut dispatch = Process::start("resolvkeep dispatch --state-dir /run/state");
            dispatch.logs("dispatching");
            nix::unistd::sethostname(format!("host{owner}")).unwrap();
            is_told("hostname", 1);
            is_told("up", ups);
            dispatch.end_with(Signal::SIGTERM);
        }
    });
}

#[test]
fn an_event_that_finds_no_descriptor_runs_once_there_is_one() {
    scenario(|_| {
        add_recorder();
        let dispatch = Process::start("resolvkeep -v dispatch");
        dispatch.logs("dispatching");
        let pid = dispatch.pid();
        sh(&format!("prlimit --pid {pid} --nofile=3:"));
        nix::unistd::sethostname("renamed").unwrap();
        dispatch.logs("Too many open files");
        dispatch.logs("event: hostname");
        sh(&format!("prlimit --pid {pid} --nofile=1024:"));
        is_told("hostname", 1);
    });
}
