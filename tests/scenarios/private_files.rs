//! Root reads for nobody: what an ordinary user cannot read never reaches a file of ours.

use resolvkeep_lab::{process::Signal, *};

const VPN: &str = "192.0.2.21";
/// It has a server and a search line too, since those are what we remember of a text.
const SECRET: &str = "password hunter2\nsearch hunter2.test\nnameserver 192.0.2.66\n";

/// `/etc/resolv.conf` links into a directory that an ordinary user owns.
fn link_to_a_users_file() {
    file::put("/run/vpn/public", format!("nameserver {VPN}\n"));
    sh("ln -s public /run/vpn/resolv.conf; chown -Rh 65534 /run/vpn
        ln -sfn /run/vpn/resolv.conf /etc/resolv.conf");
}

fn user_points_it_at(target: &str) {
    sh(&format!(
        "{AS_NOBODY} ln -sfn {target} /run/vpn/resolv.conf"
    ));
}

#[track_caller]
fn nothing_has_leaked(daemon_log: &str) {
    let ours = run("find /etc/resolv.conf /run/resolvkeep -type f -exec cat {} +").stdout;
    let shown = run("resolvkeep status || resolvkeep check || resolvkeep apply --dry-run");
    for text in [&ours, &shown.stdout, &shown.stderr, daemon_log] {
        assert!(
            !text.contains("hunter2") && !text.contains("192.0.2.66"),
            "{text}"
        );
    }
}

/// Mode 0644, and an entry that shuts out one user.
fn shut_out_by_acl(path: &str) {
    let entries: [(u16, u16, u32); 5] = [
        (0x01, 6, !0),
        (0x02, 0, 65534),
        (0x04, 4, !0),
        (0x10, 4, !0),
        (0x20, 4, !0),
    ];
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        acl.extend([tag.to_le_bytes(), permissions.to_le_bytes()].concat());
        acl.extend(id.to_le_bytes());
    }
    xattr::set(path, "system.posix_acl_access", &acl).unwrap();
}

#[test]
fn a_private_target_is_not_followed_and_the_last_servers_stay() {
    scenario(|host| {
        file::put_with_mode("/etc/secret", SECRET, 0o600);
        file::put_with_mode("/etc/not-for-a-group", SECRET, 0o604);
        file::put("/etc/not-for-a-user", SECRET);
        shut_out_by_acl("/etc/not-for-a-user");
        file::put("/etc/closed/open/readable", SECRET);
        sh("chmod 700 /etc/closed; ln -s closed/open /etc/shortcut");
        host.boot();
        link_to_a_users_file();
        let daemon = Daemon::claiming();

        for (target, private_part) in [
            ("/etc/secret", "/etc/secret"),
            ("/etc/not-for-a-group", "/etc/not-for-a-group"),
            ("/etc/not-for-a-user", "/etc/not-for-a-user"),
            ("../../etc/closed/open/readable", "/etc/closed"),
            ("/etc/shortcut/readable", "/etc/closed"),
            // Whether a file exists in there is private too.
            ("/etc/closed/missing", "/etc/closed"),
            ("/proc/self/root/etc/secret", "/proc"),
            ("/proc/self/maps", "/proc"),
        ] {
            host.is_pinned_before(&[VPN]);
            user_points_it_at(target);
            let warning = daemon.warns("private-target");
            assert!(warning.contains(&format!(" {private_part},")), "{warning}");
            assert_eq!(file::servers(), [PIN, VPN], "{target}");
            nothing_has_leaked(&daemon.log());
            user_points_it_at("public");
            daemon.stops_warning("private-target");
        }

        user_points_it_at("/etc/closed/open/readable");
        daemon.warns("private-target");
        host.add_static_link();
        host.set_static_dns("dns", "203.0.113.53");
        host.gets_servers(&[ROUTER, "203.0.113.53"]);
        throughout("the last servers stay", || file::servers() == [PIN, VPN]);
        sh("chmod 755 /etc/closed");
        file::becomes(&[PIN, "192.0.2.66"]);
        daemon.stop();
        assert_eq!(sh("readlink /etc/resolv.conf"), "/run/vpn/resolv.conf");
    });
}

#[test]
fn a_target_that_is_swapped_without_pause_never_leaks() {
    scenario(|_| {
        file::put_with_mode("/etc/secret", SECRET, 0o600);
        link_to_a_users_file();
        let daemon = Daemon::start();
        file::becomes(&[PIN, VPN]);
        for round in 0..rounds(20_000) {
            let target = ["/etc/secret", "public"][round % 2];
            std::os::unix::fs::symlink(target, "/run/vpn/next").unwrap();
            std::fs::rename("/run/vpn/next", "/run/vpn/resolv.conf").unwrap();
            assert!(!file::text().contains("hunter2"));
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        nothing_has_leaked(&daemon.log());
    });
}

#[test]
fn the_commands_do_not_read_a_private_target_either() {
    scenario(|_| {
        file::put_with_mode("/etc/secret", format!(" {SECRET} search hunter2\n"), 0o600);
        link_to_a_users_file();
        let trace = Process::start("resolvkeep trace");
        trace.logs("following");
        user_points_it_at("/etc/secret");
        trace.logs(&format!("-nameserver {VPN}"));
        run("resolvkeep check").exits(1, "private-target");
        nothing_has_leaked(&trace.log());
    });
}

#[test]
fn a_release_does_not_put_a_private_target_in_place_of_an_emptied_file() {
    scenario(|host| {
        host.default_rc_manager("file");
        host.boot();
        Daemon::claiming().crash();
        sh("nmcli connection down eth0");
        host.gets_servers(&[]);
        // NetworkManager writes through the link, which by then leads somewhere harmless.
        file::put_with_mode("/etc/secret", SECRET, 0o600);
        link_to_a_users_file();
        user_points_it_at("/etc/secret");
        host.signal_nm(Signal::SIGSTOP);
        let mut release = Process::start("resolvkeep release");
        eventually("the claim is withdrawn", || !file::exists(file::DROP_IN));
        file::put("/run/vpn/public", "# Generated by NetworkManager\n");
        user_points_it_at("public");
        assert_eq!(release.ends(), Some(0));
        nothing_has_leaked(&release.log());
    });
}

#[test]
fn a_link_between_private_files_works_where_the_copy_is_as_private() {
    scenario(|_| {
        file::put("/run/home/mine", format!("nameserver {VPN}\n"));
        sh("chmod 700 /run/home; ln -s mine /run/home/resolv.conf");
        let _daemon = Daemon::start_as("resolvkeep run --resolv-conf /run/home/resolv.conf");
        eventually("it is followed", || {
            file::servers_in(&file::read("/run/home/resolv.conf")) == [PIN, VPN]
        });
    });
}

#[test]
fn a_private_file_that_a_user_could_have_moved_into_place_is_not_opened_up() {
    scenario(|_| {
        file::put_with_mode("/run/users/roots-own", SECRET, 0o600);
        sh(&format!(
            "chown 65534 /run/users; {AS_NOBODY} mv /run/users/roots-own /run/users/resolv.conf"
        ));
        file::put_with_mode("/run/secret", SECRET, 0o600);
        sh("mkdir -m 1777 /run/shared; ln /run/secret /run/shared/resolv.conf");
        for path in ["/run/users/resolv.conf", "/run/shared/resolv.conf"] {
            run(&format!("resolvkeep apply --resolv-conf {path}")).exits(1, "file-unusable");
            sh(&format!("resolvkeep release --resolv-conf {path} || true"));
            assert_eq!(sh(&format!("stat -c %a {path}")), "600");
        }
        sh("rm /run/secret; resolvkeep apply --resolv-conf /run/shared/resolv.conf");
    });
}

#[test]
fn a_link_in_the_state_directory_is_not_read() {
    scenario(|_| {
        file::put_with_mode("/run/secret", SECRET, 0o600);
        sh("mkdir /run/resolvkeep; cd /run/resolvkeep
            ln -s ../secret upstream.conf; ln ../secret last-seen.conf");
        let daemon = Daemon::start();
        file::becomes(&[PIN]);
        eventually("the state is saved", || daemon.status()["running"] == true);
        nothing_has_leaked(&daemon.log());
    });
}

#[test]
fn doctor_does_not_quote_a_private_file_that_a_container_has_as_its_own() {
    scenario(|_| {
        file::put(file::PATH, format!("nameserver {PIN}\n"));
        file::put_with_mode("/run/secret", SECRET, 0o600);
        let container = Process::start(
            "unshare --mount sh -c 'mount --bind /run/secret /etc/resolv.conf; echo up; sleep 999'",
        );
        container.logs("up");
        let doctor = run("resolvkeep doctor").exits(1, "ok   containers");
        assert!(!doctor.stdout.contains("192.0.2.66"));
    });
}

#[test]
fn without_proc_a_link_is_followed_and_an_acl_still_counts() {
    scenario(|_| {
        file::put(
            "/run/target",
            format!("nameserver {PIN}\nnameserver {VPN}\n"),
        );
        sh("ln -sfn /run/target /etc/resolv.conf");
        let check =
            "unshare --mount sh -c 'mount -t tmpfs -o size=1m none /proc; resolvkeep check'";
        run(check).exits(0, "is right");
        shut_out_by_acl("/run/target");
        run(check).exits(1, "private-target");
    });
}

#[test]
fn a_file_that_only_an_acl_closes_is_not_opened_up_either() {
    scenario(|_| {
        file::put("/run/users/roots-own", SECRET);
        shut_out_by_acl("/run/users/roots-own");
        sh(&format!(
            "chown 65534 /run/users; {AS_NOBODY} mv /run/users/roots-own /run/users/resolv.conf"
        ));
        run("resolvkeep apply --resolv-conf /run/users/resolv.conf").exits(1, "file-unusable");
        sh(&format!("! {AS_NOBODY} cat /run/users/resolv.conf"));
    });
}

#[test]
fn an_ordinary_user_has_their_link_to_their_own_private_file_followed() {
    scenario(|_| {
        file::put_with_mode("/run/home/mine", format!("nameserver {VPN}\n"), 0o600);
        sh("ln -s mine /run/home/resolv.conf; chown -Rh 65534 /run/home
            install -m 755 $(command -v resolvkeep) /run/resolvkeep-for-all");
        let _daemon = Process::start(&format!(
            "{AS_NOBODY} /run/resolvkeep-for-all run --resolv-conf /run/home/resolv.conf"
        ));
        eventually("it is followed", || {
            file::servers_in(&file::read("/run/home/resolv.conf")) == [PIN, VPN]
        });
    });
}

#[test]
fn a_target_in_a_closed_directory_is_copied_only_to_a_state_directory_behind_it() {
    scenario(|_| {
        file::put_as_a_users("/run/home/mine", SECRET);
        sh("chmod 700 /run/home; ln -s mine /run/home/resolv.conf");
        let command = "resolvkeep run --resolv-conf /run/home/resolv.conf --state-dir";
        let daemon = Daemon::start_as(&format!("{command} /run/state"));
        eventually("it warns", || {
            file::read("/run/state/status.json").contains("private-target")
        });
        assert!(!sh("cat /run/state/*").contains("hunter2"));
        daemon.stop();

        let _daemon = Daemon::start_as(&format!("{command} /run/home/state"));
        eventually("it is copied", || {
            file::read("/run/home/state/link.copy") == SECRET
        });
    });
}

#[test]
fn a_users_link_in_place_of_a_config_does_not_have_a_private_file_quoted() {
    scenario(|_| {
        // An error names a key that it does not know.
        file::put_with_mode("/etc/secret", "hunter2 = true\n", 0o600);
        sh("mkdir -p /etc/resolvkeep/config.d; chown 65534 /etc/resolvkeep/config.d");
        let daemon = Daemon::start();
        let link = "/etc/resolvkeep/config.d/x.toml";
        sh(&format!("{AS_NOBODY} ln -s /etc/secret {link}"));
        daemon.signal(Signal::SIGHUP);
        eventually("it warns", || {
            file::read("/run/resolvkeep/status.json").contains("not everyone may read it")
        });
        nothing_has_leaked(&daemon.log());
        run(&format!("resolvkeep config --config {link}")).exits(78, "not everyone may read it");
    });
}

#[test]
fn a_private_config_is_read_where_only_its_owner_could_have_put_it() {
    scenario(|_| {
        for path in [
            "/etc/resolvkeep/config.toml",
            "/run/home/own.toml",
            "/run/tmp/own.toml",
        ] {
            file::put_with_mode(path, "keep_rotate = true", 0o600);
        }
        sh("chown -R 65534 /run/home; chmod 770 /run/home; chmod 1777 /run/tmp");
        for flags in [
            "",
            "--config /run/home/own.toml",
            "--config /run/tmp/own.toml",
        ] {
            run(&format!("resolvkeep config {flags}")).exits(0, "keep_rotate = true");
        }
    });
}

#[test]
fn a_user_does_not_choose_a_private_file_for_node_ip() {
    scenario(|_| {
        file::put_with_mode("/etc/secret", SECRET, 0o600);
        link_to_a_users_file();
        user_points_it_at("/etc/secret");
        let config = "/etc/resolvkeep/config.toml";
        for key in ["node_ip.install_config", "node_ip.network_config"] {
            file::put_with_mode(config, format!("{key} = \"/etc/secret\""), 0o666);
            run("resolvkeep node-ip").exits(78, "users other than root can change");
            file::put_with_mode(config, format!("{key} = \"/run/vpn/resolv.conf\""), 0o644);
            run("resolvkeep node-ip").exits(1, "not everyone may read it");
        }
    });
}

#[test]
fn a_users_status_file_does_not_choose_what_root_reads() {
    scenario(|_| {
        file::put_with_mode("/etc/secret", SECRET, 0o600);
        let _daemon = Daemon::start();
        eventually("it is saved", || {
            file::exists("/run/resolvkeep/status.json")
        });
        let forged = file::read("/run/resolvkeep/status.json").replace(file::PATH, "/etc/secret");
        for users_part in ["/run/forged/status.json", "/run/forged"] {
            file::put("/run/forged/status.json", &forged);
            sh(&format!("chown -R 0 /run/forged; chown 65534 {users_part}"));
            let status = run("resolvkeep status --state-dir /run/forged").exits(1, file::PATH);
            assert!(!status.stdout.contains("192.0.2.66"), "{status:?}");
        }
    });
}
