//! A read that fails says nothing of the file, so nothing changes on its account.

use resolvkeep_lab::*;

use crate::resolved::{boot_without_local_resolver, has_the_interface, starts_of_resolved};

const OTHER: &str = "203.0.113.53";

/// Put before a command, it makes each attempt to open `path` fail.
pub fn failing_on(path: &str, error: &str) -> String {
    format!("strace -f -o /dev/null -P {path} -e trace=openat -e inject=openat:error={error}")
}

/// The daemon cannot open `path` for as long as the result lives.
fn hide_from(daemon: &Daemon, path: &str, error: &str) -> Process {
    let strace = Process::start(&format!("{} -p {}", failing_on(path, error), daemon.pid()));
    strace.logs("attached");
    strace
}

/// A script after which the process can open only `spare` more files. The limit is on their numbers.
fn leave_descriptors(pid: impl std::fmt::Display, spare: usize) -> String {
    let is_free = |number: &u32| !file::exists(format!("/proc/{pid}/fd/{number}"));
    let limit = (0..).filter(is_free).nth(spare).unwrap();
    format!("prlimit --pid {pid} --nofile={limit}:")
}

#[test]
fn running_out_of_descriptors_ends_neither_the_claim_nor_the_pin() {
    scenario(|host| {
        file::put("/run/mine/resolv.conf", format!("nameserver {OTHER}\n"));
        sh("chown -R 65534 /run/mine; ln -s /run/mine/resolv.conf /etc/resolv.conf");
        host.boot();
        let daemon = Daemon::claiming();
        host.is_pinned_before(&[OTHER]);
        let (text, reloads) = (file::text(), host.nm_reloads());
        let pid = daemon.pid();
        for spare in [4, 3, 2, 1, 0] {
            sh(&leave_descriptors(pid, spare));
            sh("touch /etc/NetworkManager/NetworkManager.conf");
            throughout("the claim and the file stay", || {
                file::exists(file::DROP_IN) && file::text() == text
            });
        }
        daemon.logs("read-failed");
        file::put("/run/mine/resolv.conf", "nameserver 203.0.113.54\n");
        sh(&format!("prlimit --pid {pid} --nofile=1024:"));
        host.is_pinned_before(&["203.0.113.54"]);
        daemon.stops_warning("read-failed");
        assert_eq!(host.nm_reloads(), reloads);
    });
}

#[test]
fn a_source_that_stays_unreadable_counts_as_it_was_and_stops_no_repair() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        let mut failure = hide_from(&daemon, file::NM_RUNTIME, "EIO");
        host.set_static_dns("dns", OTHER);
        assert!(daemon.warns("read-failed").contains(file::NM_RUNTIME));
        file::rename_in("nameserver 192.0.2.66\n");
        host.is_pinned_before(&["192.0.2.66"]);
        sh("rm /etc/resolv.conf");
        host.is_pinned_before(&[ROUTER]);
        assert!(file::exists(file::DROP_IN));

        failure.end_with(process::Signal::SIGTERM);
        host.is_pinned_before(&[ROUTER, OTHER]);
        daemon.stops_warning("read-failed");
    });
}

#[test]
fn an_unreadable_claim_is_neither_ended_nor_made_again() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        let identity = || sh(&format!("stat -c '%i %y' {}", file::DROP_IN));
        let before = identity();
        let _failure = hide_from(&daemon, file::DROP_IN, "EACCES");
        sh("touch /etc/NetworkManager/NetworkManager.conf");
        throughout("the drop-in is left alone", || identity() == before);
        daemon.warns("read-failed");
        daemon.stop();
        assert!(!file::exists(file::DROP_IN) && file::is_networkmanagers());
    });
}

#[test]
fn a_command_that_cannot_read_a_source_does_not_say_fine() {
    scenario(|host| {
        host.boot();
        let _daemon = Daemon::claiming();
        let failing = failing_on(file::NM_RUNTIME, "ENOMEM");
        for command in ["check", "status", "doctor", "wait --timeout 0.2"] {
            run(&format!("{failing} resolvkeep {command}")).exits(1, "read-failed");
        }
    });
}

#[test]
fn resolved_keeps_the_pin_while_descriptors_have_run_out() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, "");
        machine.sh("resolvkeep wait --timeout 30");
        let (starts, pid) = (
            starts_of_resolved(&machine),
            machine.property("resolvkeep", "MainPID"),
        );
        for spare in [2, 0] {
            machine.sh(&leave_descriptors(&pid, spare));
            machine.sh("touch /etc/nsswitch.conf");
            throughout("our interface stays", has_the_interface);
        }
        machine.journal_says("-u resolvkeep", "read-failed");
        machine.sh(&format!("prlimit --pid {pid} --nofile=1024:"));
        machine.sh("resolvkeep wait --timeout 30");
        assert_eq!(starts_of_resolved(&machine), starts);
    });
}

/// The daemon may give up, as long as systemd would start another.
#[test]
fn one_open_that_fails_anywhere_in_a_restart_changes_nothing() {
    scenario(|host| {
        file::put("/etc/resolvkeep/config.toml", "search = ['lab.test']");
        host.boot();
        let daemon = Daemon::claiming();
        file::rename_in(format!("nameserver {OTHER}\n"));
        host.is_pinned_before(&[OTHER]);
        daemon.crash();
        let text = file::text();
        // That reaches past the config, the state and the first look.
        for nth in 1..=50 {
            // With `-D`, the daemon itself is our child.
            let mut daemon = Process::start(&format!(
                "strace -D -o /dev/null -e trace=openat -e inject=openat:error=ENFILE:when={nth} \
                 resolvkeep run --keep-on-exit"
            ));
            eventually("it has started, or given up", || {
                !daemon.is_running() || daemon.log().contains(" started on ")
            });
            if daemon.is_running() {
                assert!(daemon.log().contains("role claimed"), "at open {nth}");
            } else {
                assert_eq!(daemon.ends(), Some(1), "at open {nth}");
            }
            assert!(file::exists(file::DROP_IN), "at open {nth}");
            assert_eq!(file::text(), text, "at open {nth}");
        }
    });
}
