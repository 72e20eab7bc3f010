//! Each list stays current while it can be written, and `status` fails while one cannot.

use resolvkeep_lab::{fault::set_immutable, *};

use super::{FILES, each_file_lists};

const STATE: &str = "/run/resolvkeep";

fn start_on_a_state_folder_of_its_own() -> Daemon {
    sh(&format!(
        "mkdir {STATE}; mount -t tmpfs -o size=256k,nr_inodes=64,mode=755 tmpfs {STATE}"
    ));
    file::put(file::PATH, "nameserver 192.0.2.1\n");
    let daemon = Daemon::start();
    each_file_lists(&[ROUTER]);
    daemon
}

#[track_caller]
fn is_called_stale(expected: bool) {
    for user in ["", AS_NOBODY] {
        eventually(
            &format!("{user:?} is told that stale is {expected}"),
            || {
                let status = run(&format!("{user} resolvkeep status --format json"));
                let warnings = status.json()["warnings"].as_array().unwrap().clone();
                let stale = warnings.iter().find(|warning| {
                    warning["code"] == "state-unwritable" && warning["severity"] == "failure"
                });
                stale.is_some() == expected && (!expected || status.code == 1)
            },
        );
    }
}

#[test]
fn the_lists_follow_in_a_folder_that_takes_no_new_file() {
    scenario(|_| {
        let daemon = start_on_a_state_folder_of_its_own();
        for (fault, cure) in [
            ("! cat /dev/zero > filler", "rm filler"),
            (
                "for n in $(seq 64); do touch filler$n || true; done",
                "rm filler*",
            ),
            ("chattr +i .", "chattr -i ."),
        ] {
            sh(&format!("cd {STATE}; {fault}"));
            for servers in [&["192.0.2.100", "192.0.2.101"][..], &["192.0.2.2"]] {
                let lines = servers
                    .iter()
                    .map(|server| format!("nameserver {server}\n"));
                file::rename_in(lines.collect::<String>());
                each_file_lists(servers);
            }
            daemon.warns("state-unwritable");
            is_called_stale(false);
            sh(&format!("cd {STATE}; {cure}"));
            daemon.stops_warning("state-unwritable");
        }

        // A list that outgrows its blocks stays whole.
        sh(&format!("! cat /dev/zero > {STATE}/filler"));
        let many = (0..400).map(|last| format!("nameserver 2001:db8::{last}\n"));
        file::rename_in(many.collect::<String>());
        is_called_stale(true);
        assert_eq!(file::servers_in(&file::read(FILES[0])), ["192.0.2.2"]);
        sh(&format!("rm {STATE}/filler"));
        is_called_stale(false);
    });
}

#[test]
fn a_list_that_cannot_be_written_is_a_failure_until_it_can() {
    scenario(|_| {
        let daemon = start_on_a_state_folder_of_its_own();
        let first_to_be_written = "/run/resolvkeep/upstream.dnsmasq";
        set_immutable(first_to_be_written, true);
        file::rename_in("nameserver 192.0.2.2\n");
        each_file_lists(&["192.0.2.2"]);
        assert!(
            daemon
                .warns("state-unwritable")
                .contains("bring upstream.dnsmasq in")
        );
        is_called_stale(true);
        set_immutable(first_to_be_written, false);
        is_called_stale(false);
        assert!(file::read(first_to_be_written).contains("server=192.0.2.2\n"));

        sh(&format!("mount --bind -o ro {STATE} {STATE}"));
        file::rename_in("nameserver 192.0.2.3\n");
        is_called_stale(true);
        assert!(daemon.warns("state-unwritable").contains("read-write"));
        sh(&format!("mount -o remount,bind,rw {STATE}"));
        each_file_lists(&["192.0.2.3"]);
        is_called_stale(false);
    });
}

#[test]
fn the_lists_follow_networkmanager_whatever_becomes_of_the_file() {
    scenario(|host| {
        // If this fails, no immutable file must stay on the disk.
        sh("mkdir /run/etc; cp -a /etc/. /run/etc; mount --bind /run/etc /etc");
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        for (fault, code, cure) in [
            (
                "chattr +i resolv.conf",
                "immutable",
                "chattr -i resolv.conf",
            ),
            (
                "mount -o remount,bind,ro .",
                "read-only",
                "mount -o remount,bind,rw .",
            ),
            (
                "mkfifo new; mv new resolv.conf",
                "file-unusable",
                "rm resolv.conf",
            ),
        ] {
            sh(&format!("cd /etc; {fault}"));
            host.set_static_dns("dns", "203.0.113.53");
            eventually("upstream.conf has the new server", || {
                file::servers_in(&file::read(file::UPSTREAM_CONF)) == [ROUTER, "203.0.113.53"]
            });
            daemon.warns(code);
            run("resolvkeep status").exits(1, code);
            sh(&format!("cd /etc; {cure}"));
            daemon.stops_warning(code);
            host.set_static_dns("dns", "");
            host.is_pinned_before(&[ROUTER]);
        }
    });
}

#[test]
fn a_rival_shows_in_the_status_and_the_lists_follow_it() {
    scenario(|_| {
        let daemon = Daemon::start();
        let text = std::sync::Mutex::new("nameserver 192.0.2.1\n");
        crate::races::with_a_rival(
            || file::rename_in(*text.lock().unwrap()),
            || {
                eventually("the file is often wrong", || {
                    daemon.status()["wrong_ratio"].as_f64().unwrap() > 0.05
                });
                *text.lock().unwrap() = "nameserver 192.0.2.2\n";
                each_file_lists(&["192.0.2.2"]);
            },
        );
    });
}
