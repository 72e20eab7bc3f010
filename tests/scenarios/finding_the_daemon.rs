//! Commands find the one daemon, whatever has become of its state directory.

use resolvkeep_lab::{process::Signal, *};

use crate::dispatch::start_dispatch;

fn fill_run() {
    sh("mount -o remount,size=1m /run");
    let error = std::fs::write("/run/filler", vec![1; 2 << 20]).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
}

#[track_caller]
fn every_command_finds(daemon: &Daemon, has_its_lists: bool) {
    assert!(daemon.warns("state-unwritable").contains("No space left"));
    assert_eq!(daemon.status()["pid"], daemon.pid());
    let for_a_user = run(&format!("{AS_NOBODY} resolvkeep status --format json")).json();
    assert!(for_a_user["running"] == true && for_a_user["pid"] == daemon.pid());
    if has_its_lists {
        until_it_passes(|| run("resolvkeep status")).exits(0, "state-unwritable");
    } else {
        run("resolvkeep status").exits(1, "state-unwritable");
    }
    sh("resolvkeep wait --timeout 30");
    assert!(
        !run("resolvkeep doctor")
            .stdout
            .contains("daemon-not-running")
    );
    for command in ["release", "run"] {
        run(&format!("resolvkeep {command}")).exits(1, &format!("with pid {}", daemon.pid()));
    }
    file::put("/etc/resolvkeep/config.toml", "nameservers = 5");
    run("resolvkeep reload").exits(78, "config-rejected");
    file::put("/etc/resolvkeep/config.toml", "search = ['new.test']");
    sh("resolvkeep reload");
    assert!(file::text().contains("new.test"));
}

#[test]
fn a_daemon_that_restarts_while_run_is_full_is_found() {
    scenario(|host| {
        host.boot();
        Daemon::claiming().crash();
        fill_run();
        let daemon = Daemon::start();
        every_command_finds(&daemon, true);
        run("resolvkeep is-keeping").exits(0, "yes");

        sh("rm /run/filler");
        daemon.stops_warning("state-unwritable");
        sh("resolvkeep reload");
        let for_a_user = run(&format!("{AS_NOBODY} resolvkeep status --format json")).json();
        assert_eq!(for_a_user["role"], "claimed");
    });
}

#[test]
fn the_first_daemon_of_a_boot_is_found_while_run_is_full() {
    scenario(|host| {
        host.boot();
        fill_run();
        let daemon = Daemon::start();
        every_command_finds(&daemon, false);
        daemon.crash();
        for user in ["", AS_NOBODY] {
            run(&format!("{user} resolvkeep status")).exits(1, "daemon-not-running");
        }
    });
}

#[test]
fn the_unit_reloads_while_run_is_full() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        // Only our directory, since systemd itself needs room in /run.
        machine.sh(
            "mount -t tmpfs -o size=4k,mode=755 tmpfs /run/resolvkeep; echo > /run/resolvkeep/filler
             systemctl restart resolvkeep; systemctl reload resolvkeep",
        );
        machine
            .run("resolvkeep status")
            .exits(1, "state-unwritable");
    });
}

#[test]
fn removing_the_state_directory_lets_no_second_process_in() {
    scenario(|_| {
        let (daemon, dispatch) = (Daemon::start(), start_dispatch());
        daemon.paused_during(|| {
            eventually("it is removed", || run("rm -r /run/resolvkeep*").code == 0);
            for (command, holder) in [
                ("run", daemon.pid()),
                ("release", daemon.pid()),
                ("dispatch", dispatch.pid()),
            ] {
                run(&format!("timeout 20 resolvkeep {command}"))
                    .exits(1, &format!("already running, with pid {holder}"));
            }
        });
        daemon.takes_role("repairing");
        // Taking one lock again must not let go of the other.
        daemon.paused_during(|| {
            sh("rm /run/resolvkeep/lock");
            run("timeout 20 resolvkeep run").exits(1, "already running");
        });
    });
}

#[test]
fn a_user_who_puts_a_lock_file_in_the_way_neither_stops_the_daemon_nor_passes_for_it() {
    scenario(|_| {
        let other = Process::start("resolvkeep run --resolv-conf /etc/other.conf");
        other.logs(" started on ");
        sh("mkdir -m 1777 /run/shared");
        let theirs = std::fs::File::create("/run/shared/.state.lock").unwrap();
        theirs.set_len(other.pid().into()).unwrap();
        sh("chmod 600 /run/shared/.state.lock; chown 65534 /run/shared/.state.lock");
        rustix::fs::fcntl_lock(&theirs, rustix::fs::FlockOperation::LockExclusive).unwrap();

        run("resolvkeep status --state-dir /run/shared/state").exits(1, "daemon-not-running");
        let mut daemon = Daemon::start_as("resolvkeep run --state-dir /run/shared/state");
        assert_eq!(daemon.end_with(Signal::SIGTERM), Some(0));
        Daemon::start().stop();
        run(&format!("{AS_NOBODY} cat /run/.resolvkeep.lock")).exits(1, "Permission denied");
    });
}
