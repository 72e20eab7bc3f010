//! Programs other than NetworkManager, each writing in its own way.

use std::time::{Duration, Instant};

use resolvkeep_lab::*;

/// How long the daemon leaves a missing file missing.
const GRACE: Duration = Duration::from_millis(250);

#[test]
fn every_kind_of_write_is_pinned_and_kept() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        let steps: [(&str, &[&str]); 5] = [
            (
                "echo nameserver 192.0.2.11 > new; cat new > $F",
                &["192.0.2.11"],
            ),
            (
                "for n in 2 3; do echo nameserver 192.0.2.1$n > $F.new; mv $F.new $F; done",
                &["192.0.2.13"],
            ),
            (
                "sed -i '/^nameserver 127/i nameserver 192.0.2.14' $F",
                &["192.0.2.14", "192.0.2.13"],
            ),
            ("sed -i '/127.0.0.1/d; /192.0.2.13/d' $F", &["192.0.2.14"]),
            (
                "echo nameserver 192.0.2.15 >> $F",
                &["192.0.2.14", "192.0.2.15"],
            ),
        ];
        for (script, upstreams) in steps {
            sh(&format!("F=/etc/resolv.conf; {script}"));
            host.is_pinned_before(upstreams);
        }
        daemon.logs("192.0.2.11 was first, 127.0.0.1 is first now");
        for script in [": > /etc/resolv.conf", "rm /etc/resolv.conf"] {
            sh(script);
            host.is_pinned_before(&[ROUTER]);
        }
    });
}

#[test]
fn with_no_source_an_emptied_file_gets_what_we_last_saw() {
    scenario(|host| {
        host.start_resolver();
        file::put(
            file::PATH,
            "search a.test\nnameserver 192.0.2.11\noptions ndots:2\n",
        );
        let daemon = Daemon::start();
        host.is_pinned_before(&["192.0.2.11"]);
        daemon.crash();
        sh("rm /etc/resolv.conf");
        let daemon = Daemon::start();
        host.is_pinned_before(&["192.0.2.11"]);
        assert!(
            file::text().contains("\nsearch a.test\n")
                && file::text().contains("\noptions ndots:2\n")
        );
        daemon.stop();
        assert_eq!(file::servers(), ["192.0.2.11"]);
    });
}

#[test]
fn a_link_to_a_users_file_is_followed_and_never_written_through() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        for (target, path, server) in [
            ("/run/a.conf", "/run/a.conf", "192.0.2.21"),
            ("../run/b.conf", "/run/b.conf", "192.0.2.22"),
        ] {
            file::put_as_a_users(path, format!("nameserver {server}\n"));
            sh(&format!("ln -sfn {target} /etc/resolv.conf"));
            host.is_pinned_before(&[server]);
            assert_eq!(file::read(path), format!("nameserver {server}\n"));
            file::put(path, "nameserver 192.0.2.23\n");
            host.is_pinned_before(&["192.0.2.23"]);
        }

        sh("ln -sfn /run/later/c.conf /etc/resolv.conf");
        host.is_pinned_before(&[ROUTER]);
        assert!(!file::exists("/run/later"));
        file::put("/run/later/c.conf", "nameserver 192.0.2.24\n");
        host.is_pinned_before(&["192.0.2.24"]);
        daemon.stop();
        assert_eq!(sh("readlink /etc/resolv.conf"), "/run/later/c.conf");
    });
}

#[test]
fn an_admin_can_remove_the_file_and_then_link_it() {
    scenario(|_| {
        let _daemon = Daemon::start();
        file::put("/run/a.conf", "nameserver 192.0.2.21\n");
        eventually("the link is made", || {
            let removed = Instant::now();
            std::fs::remove_file(file::PATH).unwrap();
            std::thread::sleep(Duration::from_millis(20));
            let linked = std::os::unix::fs::symlink("/run/a.conf", file::PATH);
            // On a busy machine we can be later than the daemon has to wait, and then try again.
            assert!(linked.is_ok() || removed.elapsed() >= GRACE, "{linked:?}");
            linked.is_ok()
        });
        file::becomes(&[PIN, "192.0.2.21"]);
    });
}

#[test]
fn repair_mode_and_apply_leave_a_link_to_a_users_file_alone() {
    scenario(|_| {
        file::put_as_a_users("/run/a.conf", "nameserver 192.0.2.21\n");
        sh("ln -s /run/a.conf /etc/resolv.conf");
        run("resolvkeep apply").exits(1, "is a symlink to /run/a.conf");
        let daemon = Daemon::start();
        file::becomes(&[PIN, "192.0.2.21"]);
        daemon.reload_with("mode = \"repair\"");
        daemon.warns("link-left-alone");
        assert_eq!(sh("readlink /etc/resolv.conf"), "/run/a.conf");
        assert_eq!(file::text(), "nameserver 192.0.2.21\n");
    });
}

#[test]
fn a_restart_keeps_another_programs_text() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        file::rename_in("nameserver 192.0.2.11\n");
        host.is_pinned_before(&["192.0.2.11"]);
        daemon.crash();
        let _daemon = Daemon::claiming();
        throughout("its text stays", || file::servers() == [PIN, "192.0.2.11"]);
    });
}

#[test]
fn a_host_that_leaves_the_file_to_resolvconf_is_never_claimed() {
    scenario(|host| {
        host.default_rc_manager("resolvconf");
        // Without such a program, NetworkManager would write the file after all.
        host.add_resolvconf();
        file::put("/run/resolvconf/resolv.conf", "nameserver 192.0.2.21\n");
        sh("ln -s /run/resolvconf/resolv.conf /etc/resolv.conf");
        let daemon = Daemon::start();
        host.boot();
        host.is_pinned_before(&["192.0.2.21"]);
        host.stop_nm();
        throughout("there is no claim", || !file::exists(file::DROP_IN));
        daemon.takes_role("repairing");
    });
}
