//! Whoever reads the log or the notifications has stopped, and the work goes on.

use std::{
    fs::File,
    io::{Read, Write},
    os::unix::{fs::OpenOptionsExt, net::UnixDatagram},
};

use resolvkeep_lab::{process::Signal, *};

use crate::dispatch::{OURS, add_script};

const PIPE: &str = "/run/log-pipe";

/// Sends until the receiver's queue takes nothing even from a sender with an empty buffer.
fn fill_queue_of(socket: &str) -> Vec<UnixDatagram> {
    let mut senders = Vec::new();
    loop {
        let sender = UnixDatagram::unbound().unwrap();
        sender.set_nonblocking(true).unwrap();
        let send = || sender.send_to(b"MESSAGE=filler\n", socket).ok();
        if std::iter::from_fn(send).count() == 0 {
            return senders;
        }
        senders.push(sender);
    }
}

/// Makes [`PIPE`], and returns its reader.
fn full_pipe() -> File {
    sh(&format!("mkfifo {PIPE}"));
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .custom_flags(nix::libc::O_NONBLOCK);
    let mut pipe = options.open(PIPE).unwrap();
    while pipe.write(b"\n").is_ok() {}
    pipe
}

#[track_caller]
fn ten_writes_are_repaired() {
    for last in 10..20 {
        let server = format!("192.0.2.{last}");
        file::rename_in(format!("nameserver {server}\n"));
        file::becomes(&[PIN, &server]);
    }
}

#[test]
fn a_frozen_journal_holds_up_no_repair_and_no_restart() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        let journald = machine.property("systemd-journald", "MainPID");
        machine.sh(&format!("kill -STOP {journald}"));
        let _senders = fill_queue_of("/run/systemd/journal/socket");
        // The watchdog would get a stuck daemon out of its trouble.
        let pid = machine.property("resolvkeep", "MainPID");
        ten_writes_are_repaired();
        assert_eq!(machine.property("resolvkeep", "MainPID"), pid);

        machine.sh("timeout 30 systemctl restart resolvkeep");
        file::rename_in("nameserver 192.0.2.99\n");
        file::becomes(&[PIN, "192.0.2.99"]);
        machine.sh(&format!("kill -CONT {journald}"));
        machine.journal_says("FIRST_BEFORE=192.0.2.99", "192.0.2.99 was first");
    });
}

#[test]
fn lines_that_a_full_pipe_has_no_room_for_are_counted() {
    scenario(|_| {
        const RELOADS: usize = 1200;
        let mut pipe = full_pipe();
        let mut daemon = Process::start(&format!("resolvkeep run 2>{PIPE}"));
        file::becomes(&[PIN]);
        ten_writes_are_repaired();
        for _ in 0..RELOADS {
            let receipt = || file::read("/run/resolvkeep/reload.json");
            let before = receipt();
            daemon.signal(Signal::SIGHUP);
            eventually("it has reloaded", || receipt() != before);
        }

        let mut log = String::new();
        let mut reads_up_to = |words: &str| {
            eventually(&format!("the log says {words:?}"), || {
                pipe.read_to_string(&mut log).unwrap_err();
                log.contains(words)
            });
            log.clone()
        };
        let log = reads_up_to(" log lines were lost");
        let (before, _) = log.split_once(" log lines were lost").unwrap();
        let lost: usize = before.rsplit(' ').next().unwrap().parse().unwrap();
        assert_eq!(log.matches("reloaded the").count() + lost, RELOADS);
        assert_eq!(daemon.end_with(Signal::SIGTERM), Some(0));
        reads_up_to("gave /etc/resolv.conf back");
    });
}

#[test]
fn a_stalled_notification_socket_holds_up_no_repair_and_loses_no_readiness() {
    scenario(|_| {
        let systemd = UnixDatagram::bind("/run/notify").unwrap();
        systemd.set_nonblocking(true).unwrap();
        let _senders = fill_queue_of("/run/notify");
        let _daemon = Daemon::start_as("env NOTIFY_SOCKET=/run/notify resolvkeep run");
        ten_writes_are_repaired();
        eventually("it says that it is ready", || {
            let mut message = [0; 256];
            systemd.recv(&mut message).is_ok() && message.starts_with(b"READY=1")
        });
    });
}

#[test]
fn scripts_run_and_dispatch_stops_although_nobody_reads_the_log() {
    scenario(|_| {
        let _pipe = full_pipe();
        add_script(&format!("{OURS}/50-talk"), "seq 50000; echo $2 >> /run/ran");
        file::put(file::PATH, format!("nameserver {PIN}\n"));
        let mut dispatch = Process::start(&format!("resolvkeep dispatch 2>{PIPE}"));
        eventually("the script has run", || {
            file::read("/run/ran") == "dns-change\n"
        });
        assert_eq!(dispatch.end_with(Signal::SIGTERM), Some(0));
    });
}

#[test]
fn a_log_that_is_read_gets_every_line_of_a_flood() {
    scenario(|_| {
        add_script(&format!("{OURS}/50-talk"), "seq 20000");
        file::put(file::PATH, format!("nameserver {PIN}\n"));
        let dispatch = Process::start("resolvkeep dispatch");
        dispatch.logs("50-talk: 20000\n");
        assert_eq!(dispatch.log().matches("50-talk: ").count(), 20000);
    });
}
