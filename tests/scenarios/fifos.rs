//! A FIFO, or something far too large, where we expect a file.

use resolvkeep_lab::*;

const UPSTREAM: &str = "192.0.2.11";

fn put_a_fifo_at(path: &str) {
    sh(&format!(
        "mkdir -p $(dirname {path}); rm -f {path}; mkfifo -m 644 {path}"
    ));
}

/// A command that hangs is killed, and so has exit code 137.
#[track_caller]
fn ends(arguments: &str) -> process::Ran {
    let ran = run(&format!("timeout -s KILL 25 resolvkeep {arguments}"));
    assert!(
        [0, 1, 78].contains(&ran.code),
        "`{arguments}` hung or crashed: {ran:?}"
    );
    ran
}

#[test]
fn at_any_path_that_we_use_it_hangs_nothing() {
    scenario(|_| {
        let state = "lock dispatch.lock upstream.conf status.json networkmanager.copy link.copy \
                     last-seen.conf node-ip.json dispatch.json";
        for name in state.split(' ') {
            put_a_fifo_at(&format!("/run/resolvkeep/{name}"));
        }
        for path in [
            file::NM_RUNTIME,
            file::DROP_IN,
            "/run/NetworkManager/no-stub-resolv.conf",
            "/etc/NetworkManager/NetworkManager.conf",
            "/etc/NetworkManager/conf.d",
            "/run/systemd/resolved.conf.d/90-resolvkeep.conf",
            "/run/nodeip-configuration/primary-ip",
            "/etc/default/nodeip-configuration",
            "/etc/NetworkManager/dispatcher.d/30-local-dns-prepender",
            "/etc/.resolv.conf.resolvkeep-ffff-0-0-0",
        ] {
            put_a_fifo_at(path);
        }
        file::put(
            "/etc/resolvkeep/config.toml",
            "nameservers = [\"127.0.0.1\", \"node-ip\"]",
        );
        file::put(file::PATH, format!("nameserver {UPSTREAM}\n"));

        let daemon = Daemon::start();
        file::becomes(&[PIN, UPSTREAM]);
        daemon.logs("/run/resolvkeep/lock: it is a FIFO");
        daemon.logs("/etc/default/nodeip-configuration: it is a FIFO");
        daemon.stop();

        for command in [
            "status",
            "check",
            "doctor",
            "wait --timeout 0",
            "apply",
            "release",
        ] {
            ends(command);
        }
        ends("node-ip").exits(1, "it is a FIFO");
        ends("dispatch").exits(1, "/run/resolvkeep/dispatch.lock: it is a FIFO");
    });
}

#[test]
fn one_named_in_the_config_does_not_hold_up_the_daemon() {
    scenario(|_| {
        put_a_fifo_at("/etc/install-config.yaml");
        let config =
            "nameservers = \"node-ip\"\nnode_ip.install_config = \"/etc/install-config.yaml\"";
        file::put("/etc/resolvkeep/config.toml", config);
        let daemon = Daemon::start();
        daemon.logs("/etc/install-config.yaml: it is a FIFO");
        daemon.stop();
        ends("doctor").exits(1, "no-node-ip");
    });
}

#[test]
fn one_named_by_a_flag_is_read_if_it_has_a_writer_and_refused_if_not() {
    scenario(|_| {
        put_a_fifo_at("/run/fifo");
        ends("config --config /run/fifo").exits(78, "it is a FIFO");
        for flag in [
            "node-ip --install-config",
            "ignition --no-binary",
            "ignition --binary",
        ] {
            ends(&format!("{flag} /run/fifo")).exits(1, "it is a FIFO");
        }

        let _writer = Process::start("sh -c 'echo keep_rotate = true > /run/fifo'");
        ends("config --config /run/fifo").exits(0, "keep_rotate = true");
        run("(sleep 3; echo keep_rotate = true) | resolvkeep config --config /dev/stdin")
            .exits(0, "keep_rotate = true");
    });
}

#[test]
fn another_programs_file_that_we_cannot_read_is_named() {
    scenario(|_| {
        file::put(file::PATH, format!("nameserver {UPSTREAM}\n"));
        let daemon = Daemon::start();
        let directory = "/etc/NetworkManager/conf.d";
        for (script, words) in [
            ("mkfifo 50.conf", "50.conf: it is a FIFO"),
            ("truncate -s 2M 50.conf", "50.conf: it is over 1 MiB"),
            (
                "seq 10001 | xargs touch",
                "conf.d: it has over 10000 entries",
            ),
        ] {
            sh(&format!(
                "mkdir /etc/next; cd /etc/next; {script}; mv /etc/next {directory}"
            ));
            assert!(daemon.warns("file-skipped").contains(words));
            run("resolvkeep check").exits(0, words);
            sh(&format!("mv {directory} /etc/done; rm -r /etc/done"));
            daemon.stops_warning("file-skipped");
        }
        sh(&format!(
            "mkdir {directory}; ln -s /dev/null {directory}/50.conf"
        ));
        assert!(!sh("resolvkeep check").contains("file-skipped"));
    });
}

#[test]
fn one_for_output_is_written_if_it_has_a_reader_and_refused_if_not() {
    scenario(|_| {
        put_a_fifo_at("/run/fifo");
        ends("ignition --no-binary -o /run/fifo").exits(1, "no reader for 2 s");
        run("resolvkeep ignition --no-binary -o /run/fifo & timeout 25 cat /run/fifo")
            .exits(0, "resolvkeep.service");
    });
}

#[test]
fn one_named_in_the_config_is_not_read_by_node_ip_even_if_it_has_a_writer() {
    scenario(|_| {
        put_a_fifo_at("/run/fifo");
        let _writer = Process::start("sh -c 'while echo; do sleep 1; done > /run/fifo'");
        for key in ["install_config", "network_config"] {
            file::put(
                "/etc/resolvkeep/config.toml",
                format!("node_ip.{key} = \"/run/fifo\""),
            );
            ends("node-ip").exits(1, "it is a FIFO, not a regular file");
        }
    });
}
