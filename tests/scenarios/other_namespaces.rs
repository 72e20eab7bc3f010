//! A process that has its own file mounted over `/etc/resolv.conf` keeps it.

use std::{fs, os::unix::fs::MetadataExt, time::Duration};

use resolvkeep_lab::{fault::Lack, process::Signal, *};

use crate::units::{boot_with_resolvkeep, holds_the_claim, networkmanager_has_the_file};

const VPNS_TEXT: &str = "nameserver 10.8.0.1\n";
const USERS_FILE: &str = "/etc/users.conf";
const IN_NETNS: &str = "ip netns exec vpn";
const UNDER_ANY_MOUNT: &str =
    "unshare --mount sh -c 'mount --bind /etc/vpn.conf /etc/resolv.conf; exec \"$@\"' -";

fn start_in_netns() -> Process {
    file::put("/etc/netns/vpn/resolv.conf", VPNS_TEXT);
    sh("ip netns add vpn");
    start_under(IN_NETNS)
}

fn start_under(wrapper: &str) -> Process {
    file::put("/etc/vpn.conf", VPNS_TEXT);
    let process = Process::start(&format!("{wrapper} sh -c 'echo up; exec sleep 600'"));
    process.logs("up");
    process
}

fn text_seen_by(pid: u32) -> String {
    file::read(format!("/proc/{pid}/root/etc/resolv.conf"))
}

/// Writes the file in place, and returns true if the repair has kept the inode.
fn is_repaired_in_place(server: &str) -> bool {
    let before = fs::File::open(file::PATH).unwrap();
    file::put(file::PATH, format!("nameserver {server}\n"));
    file::becomes(&[PIN, server]);
    before.metadata().unwrap().ino() == fs::metadata(file::PATH).unwrap().ino()
}

#[test]
fn any_mount_outlasts_a_start_a_repair_and_a_stop_and_then_rename_is_the_rule_again() {
    scenario(|_| {
        file::put(file::PATH, "nameserver 192.0.2.10\n");
        for start in [start_in_netns, || start_under(UNDER_ANY_MOUNT)] {
            let mut guest = start();
            let daemon = Daemon::start();
            assert!(is_repaired_in_place("192.0.2.11"));
            daemon.stop();
            assert_eq!(file::text(), "nameserver 192.0.2.11\n");
            assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);

            let daemon = Daemon::start();
            guest.end_with(Signal::SIGKILL);
            assert!(!is_repaired_in_place("192.0.2.12"));
            daemon.stop();
        }
    });
}

/// NetworkManager rewrites the file by a rename when a claim ends.
fn is_never_without_its_mount_through_a_claim(host: &mut Host) {
    host.boot();
    host.add_static_link();
    let guest = start_in_netns();
    std::thread::scope(|scope| {
        let claim = scope.spawn(|| Daemon::claiming().stop());
        while !claim.is_finished() {
            assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
            assert!(file::text().contains(ROUTER));
            std::thread::sleep(Duration::from_micros(200));
        }
    });
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
    assert_eq!(sh("ls -A /etc | grep resolv.conf"), "resolv.conf");

    // A change that came while no daemon ran still arrives.
    Daemon::claiming().crash();
    host.set_static_dns("dns", "203.0.113.53");
    eventually("NetworkManager has the change", || {
        file::read(file::NM_RUNTIME).contains("203.0.113.53")
    });
    sh("resolvkeep release");
    assert!(file::is_networkmanagers());
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);

    host.set_static_dns("dns", "203.0.113.54");
    file::becomes(&[ROUTER, "203.0.113.54"]);
}

#[test]
fn the_mount_outlasts_a_claim() {
    scenario(is_never_without_its_mount_through_a_claim);
}

#[test]
fn the_mount_outlasts_a_claim_where_networkmanager_writes_through_links() {
    scenario(|host| {
        host.default_rc_manager("file");
        is_never_without_its_mount_through_a_claim(host);
    });
}

/// A mount over a link lands on its target.
fn keeps_the_mount_on_a_links_target(host: &mut Host, rc_manager: &str) {
    host.default_rc_manager(rc_manager);
    file::put("/etc/target.conf", "nameserver 192.0.2.10\n");
    sh("ln -s target.conf /etc/resolv.conf");
    host.boot();
    let guest = start_in_netns();
    let daemon = Daemon::start();
    sh("resolvkeep wait --timeout 30");
    assert!(is_repaired_in_place("192.0.2.11"));
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
    daemon.stop();
    assert_eq!(file::servers(), ["192.0.2.11"]);
    assert_eq!(
        sh("find /etc -name '*resolvkeep*' -o -name target.conf -type l"),
        ""
    );
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
}

#[test]
fn a_mount_on_a_links_target_stays() {
    scenario(|host| keeps_the_mount_on_a_links_target(host, "symlink"));
}

#[test]
fn a_mount_on_a_links_target_stays_where_networkmanager_writes_through_links() {
    scenario(|host| keeps_the_mount_on_a_links_target(host, "file"));
}

/// Both kinds of target get a stand-in.
fn boot_with_a_link_to(host: &mut Host, target: &str) {
    host.boot();
    file::put(USERS_FILE, format!("nameserver {ROUTER}\n"));
    // An absolute link would lead `text_seen_by` out of the guest's namespace.
    sh(&format!(
        "chown 65534 {USERS_FILE}; ln -sf ..{target} /etc/resolv.conf"
    ));
}

fn leaves_the_link_until_the_mount_is_gone(host: &mut Host, target: &str) {
    boot_with_a_link_to(host, target);
    let mut guest = start_under(UNDER_ANY_MOUNT);
    let daemon = Daemon::start();
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
    assert!(daemon.warns("link-left-alone").contains("mounted"));
    assert!(!file::exists(file::DROP_IN));
    daemon.stop();
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);

    let daemon = Daemon::start();
    guest.end_with(Signal::SIGKILL);
    file::becomes(&[PIN, ROUTER]);
    daemon.stops_warning("link-left-alone");
}

#[test]
fn a_link_to_a_users_file_gets_no_stand_in_while_that_has_a_mount() {
    scenario(|host| leaves_the_link_until_the_mount_is_gone(host, USERS_FILE));
}

#[test]
fn a_link_to_networkmanagers_file_gets_no_stand_in_while_that_has_a_mount() {
    scenario(|host| leaves_the_link_until_the_mount_is_gone(host, file::NM_RUNTIME));
}

#[test]
fn a_target_that_is_our_own_read_only_mount_still_gets_a_stand_in() {
    scenario(|_| {
        file::put("/run/target.conf", "nameserver 192.0.2.10\n");
        sh("mount --bind -o ro /run/target.conf /run/target.conf");
        sh("ln -sf /run/target.conf /etc/resolv.conf");
        let _daemon = Daemon::start();
        file::becomes(&[PIN, "192.0.2.10"]);
    });
}

fn leaves_the_stand_in_until_the_mount_is_gone(host: &mut Host, target: &str) {
    boot_with_a_link_to(host, target);
    let daemon = Daemon::claiming();
    file::becomes(&[PIN, ROUTER]);
    let mut guest = start_under(UNDER_ANY_MOUNT);
    daemon.stop();
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
    assert_eq!(file::servers(), [ROUTER]);
    assert!(!file::exists(file::DROP_IN));
    run("resolvkeep release").exits(0, "mounted");
    assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);

    guest.end_with(Signal::SIGKILL);
    sh("resolvkeep release");
    assert_eq!(file::link_target(file::PATH), Some(format!("..{target}")));
    assert_eq!(sh("find /etc -name '*resolvkeep*'"), "");
}

#[test]
fn a_mount_on_a_stand_in_outlasts_a_stop() {
    scenario(|host| leaves_the_stand_in_until_the_mount_is_gone(host, file::NM_RUNTIME));
}

#[test]
fn a_mount_on_a_stand_in_outlasts_a_stop_where_networkmanager_writes_through_links() {
    scenario(|host| {
        host.default_rc_manager("file");
        leaves_the_stand_in_until_the_mount_is_gone(host, USERS_FILE);
    });
}

#[test]
fn a_link_whose_target_becomes_roots_waits_for_the_mount_on_its_stand_in() {
    scenario(|host| {
        boot_with_a_link_to(host, USERS_FILE);
        let _daemon = Daemon::claiming();
        file::becomes(&[PIN, ROUTER]);
        let mut guest = start_under(UNDER_ANY_MOUNT);
        sh(&format!("chown 0 {USERS_FILE}"));
        file::put(USERS_FILE, "nameserver 192.0.2.11\n");
        file::becomes(&[PIN, "192.0.2.11"]);
        assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);

        guest.end_with(Signal::SIGKILL);
        eventually("the link is back", || {
            file::link_target(file::PATH).is_some()
        });
        file::becomes(&[PIN, "192.0.2.11"]);
    });
}

/// `path` is the file that has the mount.
fn finishes_a_release_that_was_killed(host: &mut Host, path: &str) {
    host.boot();
    let _guest = start_in_netns();
    Daemon::claiming().crash();
    host.nm.as_ref().unwrap().paused_during(|| {
        let mut release = Process::start("resolvkeep release");
        eventually("the file is out of NetworkManager's way", || {
            file::link_target(path).is_some()
        });
        release.end_with(Signal::SIGKILL);
    });
    assert_eq!(file::servers(), [ROUTER]);
    sh("resolvkeep release");
    assert_eq!(file::link_target(path), None);
    assert_eq!(sh("find /etc -name '*resolvkeep*'"), "");
    assert!(file::is_networkmanagers());
}

#[test]
fn a_release_that_is_killed_halfway_is_finished_by_the_next() {
    scenario(|host| finishes_a_release_that_was_killed(host, file::PATH));
}

#[test]
fn a_release_that_is_killed_halfway_is_finished_for_a_links_target_too() {
    scenario(|host| {
        host.default_rc_manager("file");
        sh("touch /etc/target.conf; ln -s target.conf /etc/resolv.conf");
        finishes_a_release_that_was_killed(host, "/etc/target.conf");
    });
}

#[test]
fn an_old_kernel_keeps_the_mount_of_ip_netns() {
    scenario(|_| {
        let daemon = fault::without(Lack::Openat2, Daemon::start);
        assert!(!is_repaired_in_place("192.0.2.11"));
        let guest = start_in_netns();
        assert!(is_repaired_in_place("192.0.2.12"));
        daemon.stop();
        assert_eq!(text_seen_by(guest.pid()), VPNS_TEXT);
    });
}

/// Any user can make a mount namespace.
#[test]
fn a_mount_keeps_nobody_a_way_to_write_the_file() {
    scenario(|_| {
        file::put_with_mode(file::PATH, "nameserver 192.0.2.11\n", 0o666);
        let open_to_all = fs::File::open(file::PATH).unwrap();
        let _guest = start_under(UNDER_ANY_MOUNT);
        sh("resolvkeep apply");
        assert_eq!(open_to_all.metadata().unwrap().nlink(), 0);
    });
}

#[test]
fn a_mount_does_not_make_us_write_a_file_that_a_user_has_linked_in() {
    scenario(|_| {
        file::put("/run/precious", "as it was\n");
        sh("mkdir /run/user; chown 65534 /run/user; ln /run/precious /run/user/resolv.conf");
        let _guest = start_under(&UNDER_ANY_MOUNT.replace("/etc/resolv", "/run/user/resolv"));
        sh("resolvkeep apply --resolv-conf /run/user/resolv.conf");
        assert_eq!(file::read("/run/precious"), "as it was\n");
    });
}

#[test]
fn the_mount_outlasts_the_unit() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        assert!(!is_repaired_in_place("192.0.2.11"));
        // With no file in /etc/netns, only the kernel can tell the daemon.
        file::put("/etc/vpn.conf", VPNS_TEXT);
        machine.sh(&format!(
            "systemd-run --unit guest {UNDER_ANY_MOUNT} sleep 600"
        ));
        let guest = machine.property("guest", "MainPID").parse().unwrap();
        eventually("the guest has its file", || {
            text_seen_by(guest) == VPNS_TEXT
        });

        assert!(is_repaired_in_place("192.0.2.12"));
        machine.give_networkmanager("192.0.2.13");
        file::becomes(&[PIN, "192.0.2.13"]);
        machine.sh("systemctl stop resolvkeep");
        networkmanager_has_the_file();
        assert_eq!(text_seen_by(guest), VPNS_TEXT);
    });
}

#[test]
fn a_mount_on_a_stand_in_outlasts_our_stop_at_a_shutdown() {
    systemd_scenario(|host| {
        let link = "echo nameserver 192.0.2.10 > etc/users.conf; chown 65534 etc/users.conf; ln -s users.conf etc/resolv.conf";
        let mut machine = boot_with_resolvkeep(host, link);
        file::becomes(&[PIN, "192.0.2.10"]);
        file::put("/etc/vpn.conf", VPNS_TEXT);
        // Both get the shutdown's last SIGTERM. The guest outwaits us, and notes what it sees.
        let daemon = machine.property("resolvkeep", "MainPID");
        let note = format!("tail -s 0.05 --pid {daemon} -f /dev/null; cat /etc/resolv.conf");
        file::put(
            "/etc/guest.sh",
            format!("trap '{note}; exit' TERM; exec > /etc/seen; sleep 600 & wait"),
        );
        machine.sh(&format!(
            "systemd-run -p DefaultDependencies=no {UNDER_ANY_MOUNT} sh /etc/guest.sh"
        ));
        eventually("the guest has its file", || file::exists("/etc/seen"));
        machine.power_off();
        assert_eq!(file::read(format!("{}/etc/seen", machine::ROOT)), VPNS_TEXT);
    });
}
