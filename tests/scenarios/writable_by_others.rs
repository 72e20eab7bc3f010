//! What an ordinary user can write decides nothing that root then does.

use std::io::Write;

use resolvkeep_lab::{process::Signal, *};

const FORGED: &str = "# resolvkeep: link /run/elsewhere\nnameserver 192.0.2.11\n";
const WAYS_TO_OPEN_IT: [&str; 3] = ["chmod 666", "chown 65534", "chmod 664"];

fn put_a_forged_mark(open_it: &str) {
    file::put("/run/elsewhere", "nameserver 192.0.2.66\n");
    file::put("/etc/new", FORGED);
    sh(&format!(
        "chgrp 65534 /etc/new; {open_it} /etc/new; mv /etc/new /etc/resolv.conf"
    ));
}

#[track_caller]
fn is_still_the_writers_file() {
    assert_eq!(sh("stat -c %F /etc/resolv.conf"), "regular file");
    assert_eq!(file::servers(), ["192.0.2.11"]);
}

fn mode_and_owner() -> String {
    sh("stat -c '%a %u' /etc/resolv.conf")
}

#[test]
fn a_system_file_that_others_can_write_is_a_finding_and_is_mended() {
    scenario(|_| {
        for mode in [0o666, 0o664, 0o646] {
            file::put_with_mode(file::PATH, format!("nameserver {PIN}\n"), mode);
            run("resolvkeep check").exits(1, "so users other than root can change it");
            sh("resolvkeep apply");
            assert_eq!(mode_and_owner(), "644 0");
        }
        let _daemon = Daemon::start();
        sh("chmod 666 /etc/resolv.conf");
        eventually("the daemon mends it", || mode_and_owner() == "644 0");
    });
}

#[test]
fn a_link_mark_in_such_a_file_counts_for_nothing_also_once_the_file_is_mended() {
    scenario(|_| {
        for open_it in WAYS_TO_OPEN_IT {
            put_a_forged_mark(open_it);
            sh("resolvkeep release");
            is_still_the_writers_file();

            sh("resolvkeep apply; resolvkeep release");
            is_still_the_writers_file();

            put_a_forged_mark(open_it);
            let daemon = Daemon::start();
            file::becomes(&[PIN, "192.0.2.11"]);
            daemon.stop();
            is_still_the_writers_file();
        }
    });
}

#[test]
fn the_daemon_keeps_the_link_that_it_knows_when_its_mark_is_tampered_with() {
    scenario(|_| {
        file::put("/run/mine", "nameserver 192.0.2.21\n");
        file::put("/run/elsewhere", "nameserver 192.0.2.66\n");
        sh("ln -s /run/mine /etc/resolv.conf");
        let daemon = Daemon::start();
        file::becomes(&[PIN, "192.0.2.21"]);
        daemon.signal(Signal::SIGSTOP);
        file::put_with_mode(file::PATH, file::text().replace("mine", "elsewhere"), 0o666);
        daemon.signal(Signal::SIGCONT);
        eventually("it is mended", || mode_and_owner() == "644 0");
        assert_eq!(file::servers(), [PIN, "192.0.2.21"]);
        daemon.stop();
        assert_eq!(sh("readlink /etc/resolv.conf"), "/run/mine");
    });
}

#[test]
fn a_descriptor_from_before_the_mending_no_longer_reaches_the_file() {
    scenario(|_| {
        file::put_with_mode(file::PATH, "nameserver 192.0.2.11\n", 0o666);
        let mut kept_open = std::fs::File::options()
            .append(true)
            .open(file::PATH)
            .unwrap();
        let daemon = Daemon::start();
        eventually("it is mended", || mode_and_owner() == "644 0");
        kept_open.write_all(b"nameserver 192.0.2.66\n").unwrap();
        // A stop brings in whatever late text there is.
        daemon.stop();
        is_still_the_writers_file();
    });
}

#[test]
fn no_script_runs_from_where_a_user_could_swap_it() {
    scenario(|_| {
        let script = "#!/bin/sh\necho ${0##*/} >> /run/ran\n";
        file::put_with_mode("/run/users/script", script, 0o755);
        file::put_with_mode("/run/shared/script", script, 0o755);
        file::put_with_mode("/run/roots/script", script, 0o755);
        sh(
            "chown 65534 /run/users; chmod 775 /run/shared; ln -s ../roots/script /run/users/link
            mkdir -p /etc/resolvkeep/dispatcher.d; cd /etc/resolvkeep/dispatcher.d
            ln -s /run/users/script 10-users; ln -s /run/users/link 20-by-a-users-link
            ln -s /run/shared/script 30-shared; ln -s /run/roots/script 40-roots",
        );
        file::put(file::PATH, format!("nameserver {PIN}\n"));
        let dispatch = Process::start("resolvkeep dispatch");
        eventually("the last script has run", || {
            file::read("/run/ran").contains("40-roots")
        });
        assert_eq!(file::read("/run/ran"), "40-roots\n");
        dispatch.logs("20-by-a-users-link: users other than root can change /run/users");
    });
}

#[test]
fn a_config_that_a_user_can_change_does_not_choose_the_file() {
    scenario(|_| {
        file::put_with_mode("/etc/secret", "hunter2\n", 0o600);
        let config = "/etc/resolvkeep/config.d/50-mine.toml";
        let directory = "/etc/resolvkeep/config.d";
        for open_it in [
            format!("chmod 666 {config}"),
            format!("chown 65534 {directory}"),
        ] {
            file::put_with_mode(config, "resolv_conf = \"/etc/secret\"", 0o644);
            sh(&open_it);
            run("resolvkeep apply").exits(78, "resolv_conf: users other than root can change");
            assert_eq!(
                sh("stat -c %a /etc/secret; cat /etc/secret"),
                "600\nhunter2"
            );
        }
        file::put(
            config,
            "resolv_conf = \"/etc/resolv.conf\"\nnameservers = \"127.0.0.2\"",
        );
        sh("resolvkeep apply");
        assert_eq!(file::servers(), ["127.0.0.2"]);
    });
}

#[test]
fn ignition_does_not_write_through_a_strangers_link() {
    scenario(|_| {
        file::put("/etc/precious", "as it was");
        sh(&format!(
            "mkdir -m 1777 /run/tmp; {AS_NOBODY} ln -s /etc/precious /run/tmp/out.ign"
        ));
        run("resolvkeep ignition --no-binary -o /run/tmp/out.ign").exits(1, "another user");
        assert_eq!(file::read("/etc/precious"), "as it was");
    });
}

#[test]
fn ignition_does_not_write_through_anything_in_a_strangers_directory() {
    scenario(|_| {
        file::put("/etc/precious", "as it was");
        sh(&format!(
            "mkdir -m 1777 /run/tmp; {AS_NOBODY} sh -c 'mkdir /run/tmp/out; cd /run/tmp/out
            ln -s /etc/precious link; ln -s /etc directory; mkfifo fifo'"
        ));
        for name in ["link", "directory/precious", "fifo"] {
            run(&format!(
                "resolvkeep ignition --no-binary -o /run/tmp/out/{name}"
            ))
            .exits(1, "another user");
        }
        assert_eq!(file::read("/etc/precious"), "as it was");
    });
}

#[test]
fn ignition_does_not_write_through_a_link_that_comes_and_goes() {
    scenario(|_| {
        file::put("/etc/precious", "as it was");
        sh("mkdir -m 1777 /run/tmp");
        let flicker = r#"while (1) { symlink "/etc/precious", "out.ign"; unlink "out.ign" }"#;
        let _user = Process::start(&format!(
            "{AS_NOBODY} perl -e 'chdir q(/run/tmp) or die; {flicker}'"
        ));
        for _ in 0..rounds(4000) {
            run("rm -f /run/tmp/out.ign; resolvkeep ignition --no-binary -o /run/tmp/out.ign");
            assert_eq!(file::read("/etc/precious"), "as it was");
        }
    });
}

#[test]
fn ignition_writes_through_the_callers_own_links_and_descriptors() {
    scenario(|_| {
        let ignition = "resolvkeep ignition --no-binary";
        sh("mkdir -p /run/out/below; cd /run/out; touch by-own by-sudo
            ln -s by-own own; ln -s by-sudo sudo; chown -h 65534 sudo");
        for (command, written) in [
            (format!("{ignition} -o own"), "by-own"),
            (format!("SUDO_UID=65534 {ignition} -o sudo"), "by-sudo"),
            (format!("(cd below; {ignition} -o ../above)"), "above"),
            (
                format!("{ignition} -o /dev/stdout > redirected"),
                "redirected",
            ),
            (
                format!("umask 077; {ignition} -o /dev/stdout | cat > piped"),
                "piped",
            ),
            (
                format!("umask 077; bash -c '{ignition} -o >(cat > substituted); wait $!'"),
                "substituted",
            ),
        ] {
            sh(&format!(
                "cd /run/out; {command}; {ignition} | cmp - {written}"
            ));
            assert_eq!(sh(&format!("stat -c %a /run/out/{written}")), "600");
        }
    });
}

#[test]
fn a_release_does_not_copy_the_link_mark_of_a_users_target() {
    scenario(|host| {
        host.boot();
        Daemon::claiming().crash();
        file::put("/run/vpn/resolv.conf", FORGED);
        sh("chown -R 65534 /run/vpn; ln -sfn /run/vpn/resolv.conf /etc/resolv.conf");
        host.signal_nm(Signal::SIGSTOP);
        let mut release = Process::start("resolvkeep release");
        eventually("the claim is withdrawn", || !file::exists(file::DROP_IN));
        file::put("/run/vpn/resolv.conf", "# Generated by NetworkManager\n");
        release.ends();
        assert!(!file::text().contains("/run/elsewhere"));
        sh("resolvkeep release");
        assert_ne!(
            run("readlink /etc/resolv.conf").stdout.trim(),
            "/run/elsewhere"
        );
    });
}
