//! Programs that keep the file open for writing.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::net::UnixDatagram,
    thread::sleep,
    time::{Duration, Instant},
};

use resolvkeep_lab::*;

/// How long the daemon waits for a writer to close the file.
const WRITERS_TIME: Duration = Duration::from_secs(2);

/// The file is open from the moment at which it appears at the path.
fn rename_in_and_keep_open(server: &str) -> File {
    let mut writer = File::create("/etc/resolv.conf.new").unwrap();
    writeln!(writer, "nameserver {server}").unwrap();
    fs::rename("/etc/resolv.conf.new", file::PATH).unwrap();
    writer
}

#[track_caller]
fn is_right_or_warned_of(daemon: &Process) {
    let servers = file::servers();
    let forwarders = file::servers_in(&file::read(file::UPSTREAM_CONF));
    let is_right = servers == [PIN, ROUTER] && forwarders == [ROUTER];
    assert!(
        is_right || daemon.log().contains(". Cure: "),
        "it is ready and gave no warning, with {servers:?}, and {forwarders:?} in upstream.conf"
    );
}

#[test]
fn the_log_says_started_only_with_a_right_file_or_a_warning() {
    scenario(|_| {
        let _writer = rename_in_and_keep_open(ROUTER);
        let daemon = Daemon::start();
        is_right_or_warned_of(&daemon);
        file::becomes(&[PIN, ROUTER]);
    });
}

#[test]
fn systemd_hears_ready_only_with_a_right_file_or_a_warning() {
    scenario(|_| {
        let _writer = rename_in_and_keep_open(ROUTER);
        let socket = UnixDatagram::bind("/run/notify").unwrap();
        socket.set_nonblocking(true).unwrap();
        let daemon = Process::start("env NOTIFY_SOCKET=/run/notify resolvkeep run");
        eventually("it says that it is ready", || {
            let mut message = [0; 4096];
            let size = socket.recv(&mut message).unwrap_or(0);
            String::from_utf8_lossy(&message[..size]).contains("READY=1")
        });
        is_right_or_warned_of(&daemon);
        file::becomes(&[PIN, ROUTER]);
    });
}

#[test]
fn a_writer_gets_its_full_time_after_a_link_ended_the_wait_for_another() {
    scenario(|_| {
        file::put("/etc/resolvkeep/config.toml", "mode = \"repair\"");
        file::put_as_a_users("/etc/mine.conf", "nameserver 192.0.2.77\n");
        let daemon = Daemon::start();
        let first = rename_in_and_keep_open("192.0.2.11");
        sleep(WRITERS_TIME / 4);
        sh("ln -s mine.conf /etc/new; mv /etc/new /etc/resolv.conf");
        daemon.warns("link-left-alone");
        drop(first);
        // The first writer's time runs out.
        sleep(WRITERS_TIME);

        let opened = Instant::now();
        let _second = rename_in_and_keep_open("192.0.2.12");
        file::becomes(&[PIN, "192.0.2.12"]);
        // A loaded machine can only make this longer.
        let waited = opened.elapsed();
        assert!(waited >= WRITERS_TIME, "it was passed after {waited:?}");
    });
}

#[test]
fn a_stop_during_the_wait_for_a_writer_loses_no_line() {
    scenario(|_| {
        let daemon = Daemon::start();
        let mut writer = rename_in_and_keep_open("192.0.2.11");
        sleep(WRITERS_TIME / 4);
        writeln!(writer, "nameserver 192.0.2.12").unwrap();
        daemon.stop();
        assert_eq!(file::servers(), ["192.0.2.11", "192.0.2.12"]);
        assert_eq!(file::leftovers(), [""; 0]);
    });
}
