//! Giving the file back.

use std::{fs::File, os::unix::fs::OpenOptionsExt};

use resolvkeep_lab::{process::Signal, *};

use crate::failed_reads::failing_on;

const THEIRS: &str = "nameserver 192.0.2.11";

#[track_caller]
fn networkmanager_writes_again(host: &Host) {
    eventually("the file is NetworkManager's", file::is_networkmanagers);
    networkmanager_is_free_to_write(host);
}

/// Leaves open whose text is in the file until NetworkManager next writes.
#[track_caller]
fn networkmanager_is_free_to_write(host: &Host) {
    assert_eq!(sh("ls /run/NetworkManager/conf.d"), "");
    sh("rm /etc/resolv.conf");
    host.signal_nm(Signal::SIGHUP);
    eventually("it writes the file", file::is_networkmanagers);
}

#[test]
fn a_stop_gives_the_file_back_with_todays_servers() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        host.add_static_link();
        host.set_static_dns("dns", "203.0.113.53");
        run("resolvkeep release").exits(1, &format!("already running, with pid {}", daemon.pid()));
        daemon.stop();
        assert_eq!(file::servers(), [ROUTER, "203.0.113.53"]);
        networkmanager_writes_again(host);
    });
}

#[test]
fn another_programs_text_outlasts_the_claim_until_networkmanager_has_a_change() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let endings: [fn(Daemon); 3] = [
            Daemon::stop,
            |daemon| {
                daemon.crash();
                sh("resolvkeep release");
            },
            |daemon| {
                daemon.reload_with("mode = 'repair'");
                daemon.takes_role("repairing");
                daemon.stop();
                sh("rm /etc/resolvkeep/config.toml");
            },
        ];
        for (round, end_the_claim) in endings.into_iter().enumerate() {
            for write in [
                format!("echo '{THEIRS}' > /etc/resolv.conf"),
                format!("echo '{THEIRS}' >> /etc/resolv.conf"),
            ] {
                sh("nmcli general reload dns-rc");
                let before = file::text();
                sh(&write);
                let without_us = file::text();
                file::put(file::PATH, before);

                let daemon = Daemon::claiming();
                sh(&write);
                eventually("it is pinned", || file::text().contains(PIN));
                end_the_claim(daemon);
                throughout(&format!("`{write}` stands"), || file::text() == without_us);
            }
            host.set_static_dns("dns", &format!("203.0.113.{}", round + 1));
            eventually("the file is NetworkManager's", file::is_networkmanagers);
        }
    });
}

#[test]
fn another_programs_text_outlasts_a_stop_of_the_unit() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        for ending in ["systemctl stop resolvkeep", "resolvkeep uninstall"] {
            machine.sh("systemctl start resolvkeep");
            crate::units::holds_the_claim(&machine);
            file::rename_in(format!("{THEIRS}\n"));
            file::becomes(&[PIN, "192.0.2.11"]);
            machine.sh(ending);
            throughout(ending, || file::text() == format!("{THEIRS}\n"));
        }
    });
}

#[test]
fn a_change_that_no_daemon_saw_wins_over_an_earlier_text_at_a_release() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        file::rename_in(format!("{THEIRS}\n"));
        file::becomes(&[PIN, "192.0.2.11"]);
        daemon.crash();
        host.set_static_dns("dns", "203.0.113.53");
        host.gets_servers(&[ROUTER, "203.0.113.53"]);
        sh("resolvkeep release");
        assert!(file::is_networkmanagers());
    });
}

#[test]
fn a_stop_with_no_connection_leaves_the_last_servers() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        sh("nmcli connection down eth0");
        daemon.stop();
        throughout("the last server stays", || file::servers() == [ROUTER]);
    });
}

#[test]
fn after_a_crash_a_new_daemon_carries_on() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        Daemon::claiming().crash();
        run("resolvkeep status").exits(1, "NetworkManager to stop writing it");
        host.set_static_dns("dns", "203.0.113.53");
        let daemon = Daemon::claiming();
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        daemon.stop();
        networkmanager_writes_again(host);
    });
}

#[test]
fn after_a_crash_release_alone_cleans_up() {
    scenario(|host| {
        host.boot();
        Daemon::claiming().crash();
        run("resolvkeep release").exits(0, "NetworkManager writes it again");
        networkmanager_writes_again(host);
        run("resolvkeep release").exits(0, "nothing to undo");
    });
}

#[test]
fn a_release_that_was_cut_short_is_finished() {
    scenario(|host| {
        host.boot();
        Daemon::claiming().crash();
        sh("cd /run/NetworkManager/conf.d; mv 99-resolvkeep.conf 99-resolvkeep.withdrawn");
        sh("resolvkeep release");
        networkmanager_writes_again(host);
    });
}

#[test]
fn keep_on_exit_keeps_the_pin_and_the_claim() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::start_as("resolvkeep run --keep-on-exit");
        sh("resolvkeep wait --timeout 30");
        daemon.stop();
        sh("nmcli general reload dns-rc");
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn a_hung_networkmanager_delays_no_repair_and_gets_the_file_back() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        host.signal_nm(Signal::SIGSTOP);
        daemon.crash();
        let daemon = Daemon::start();
        daemon.warns("nm-unresponsive");
        file::rename_in("nameserver 192.0.2.11\n");
        host.is_pinned_before(&["192.0.2.11"]);
        host.signal_nm(Signal::SIGCONT);
        daemon.stops_warning("nm-unresponsive");

        host.signal_nm(Signal::SIGSTOP);
        daemon.stop();
        assert_eq!(file::servers(), ["192.0.2.11"]);
        host.signal_nm(Signal::SIGCONT);
        networkmanager_writes_again(host);
    });
}

#[test]
fn a_networkmanager_that_lost_its_bus_gets_the_file_back() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        host.start_bus();
        file::rename_in("nameserver 192.0.2.11\n");
        host.is_pinned_before(&["192.0.2.11"]);
        daemon.stop();
        throughout("the text stands", || file::servers() == ["192.0.2.11"]);
        networkmanager_is_free_to_write(host);
    });
}

#[test]
fn a_failed_search_for_networkmanagers_process_is_tried_again() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        host.start_bus();
        let failing_once = failing_on("/proc", "ENFILE:when=1");
        let strace = Process::start(&format!("{failing_once} -p {}", daemon.pid()));
        strace.logs("attached");
        daemon.stop();
        // Unlike SIGHUP, this has it write the file without reading its config again.
        sh("rm /etc/resolv.conf");
        host.signal_nm(Signal::SIGUSR1);
        eventually("it writes the file", file::is_networkmanagers);
    });
}

#[test]
fn we_reconnect_to_a_restarted_bus() {
    scenario(|host| {
        host.start_bus();
        let daemon = Daemon::start();
        host.bus = None;
        file::rename_in("nameserver 192.0.2.11\n");
        file::becomes(&[PIN, "192.0.2.11"]);
        host.boot();
        daemon.takes_role("claimed");
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn a_stop_with_no_connection_leaves_servers_also_where_networkmanager_writes_through_a_link() {
    scenario(|host| {
        host.default_rc_manager("file");
        sh("touch /etc/target.conf; ln -s target.conf /etc/resolv.conf");
        host.boot();
        let daemon = Daemon::claiming();
        sh("nmcli connection down eth0");
        daemon.stop();
        throughout("the last server stays", || file::servers() == [ROUTER]);
    });
}

/// Until NetworkManager has set up its handlers, a SIGHUP ends it.
#[test]
fn a_release_does_not_kill_a_networkmanager_that_is_starting() {
    scenario(|host| {
        host.boot();
        Daemon::claiming().crash();
        host.stop_nm();
        // It reads its pid file early on, and a FIFO holds it there.
        sh("mkfifo /run/nm.pid");
        let mut nm = Process::start("NetworkManager --debug --pid-file=/run/nm.pid");
        let mut fifo = None;
        eventually("NetworkManager is reading its pid file", || {
            let mut options = File::options();
            options.write(true).custom_flags(nix::libc::O_NONBLOCK);
            fifo = options.open("/run/nm.pid").ok();
            fifo.is_some()
        });
        sh("rm /run/nm.pid; resolvkeep release");
        drop(fifo);

        eventually("NetworkManager answers", || {
            if let Some(status) = nm.exit_status() {
                panic!("NetworkManager ended, with {status}");
            }
            run("nmcli -g RUNNING general").stdout.trim() == "running"
        });
        host.nm = Some(nm);
        networkmanager_is_free_to_write(host);
    });
}
