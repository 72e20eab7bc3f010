//! The gravest mistake would be to replace a hand-kept file with NetworkManager's.

use resolvkeep_lab::*;

const MINE: &str = "192.0.2.77";
const BY_HAND: &str = "# by hand\nsearch hand.test\nnameserver 192.0.2.77\n";

fn change_networkmanagers_dns(host: &Host) {
    host.add_static_link();
    host.set_static_dns("dns", "203.0.113.53");
    host.gets_servers(&[ROUTER, "203.0.113.53"]);
}

#[track_caller]
fn survives_changes_and_stop(host: &Host, daemon: Daemon) {
    host.is_pinned_before(&[MINE]);
    change_networkmanagers_dns(host);
    throughout("the file is still the admin's", || {
        file::servers() == [PIN, MINE]
    });
    daemon.stop();
    throughout("the file is as it was", || file::text() == BY_HAND);
}

#[test]
fn under_dns_none() {
    scenario(|host| {
        host.configure_nm("dns=none");
        file::put(file::PATH, BY_HAND);
        let daemon = Daemon::start();
        host.boot();
        survives_changes_and_stop(host, daemon);
    });
}

#[test]
fn under_a_networkmanager_with_no_devices() {
    scenario(|host| {
        host.default_rc_manager("file");
        file::put(file::PATH, BY_HAND);
        host.start_resolver();
        host.start_bus();
        host.start_nm();
        let daemon = Daemon::start();
        host.is_pinned_before(&[MINE]);
        throughout("there is no claim", || !file::exists(file::DROP_IN));
        daemon.stop();
        throughout("the file is as it was", || file::text() == BY_HAND);
    });
}

#[test]
fn behind_a_link() {
    scenario(|host| {
        file::put_as_a_users("/etc/mine.conf", BY_HAND);
        sh("ln -s mine.conf /etc/resolv.conf");
        host.boot();
        survives_changes_and_stop(host, Daemon::start());
        assert_eq!(sh("readlink /etc/resolv.conf"), "mine.conf");
    });
}

#[test]
fn behind_a_link_across_a_power_cut() {
    scenario(|host| {
        file::put_as_a_users("/etc/mine.conf", BY_HAND);
        sh("ln -s mine.conf /etc/resolv.conf");
        let daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);
        daemon.crash();
        host.power_off();

        let daemon = Daemon::start();
        host.boot();
        survives_changes_and_stop(host, daemon);
        assert_eq!(sh("readlink /etc/resolv.conf"), "mine.conf");
    });
}

#[test]
fn behind_a_link_when_networkmanager_writes_before_it_has_read_the_claim() {
    scenario(|host| {
        file::put_as_a_users("/etc/mine.conf", BY_HAND);
        sh("ln -s mine.conf /etc/resolv.conf");
        let daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);
        daemon.signal(process::Signal::SIGSTOP);
        sh(&format!("mv {} /run/unread", file::DROP_IN));
        host.boot();
        file::becomes(&[ROUTER]);
        sh(&format!("mv /run/unread {}", file::DROP_IN));
        daemon.signal(process::Signal::SIGCONT);
        survives_changes_and_stop(host, daemon);
    });
}

#[test]
fn when_it_holds_only_the_pin() {
    scenario(|host| {
        host.configure_nm("dns=none");
        file::put(file::PATH, "nameserver 127.0.0.1\n");
        host.boot();
        let daemon = Daemon::start();
        change_networkmanagers_dns(host);
        throughout("it is untouched", || {
            file::text() == "nameserver 127.0.0.1\n"
        });
        assert_eq!(daemon.status()["writes"], 0);
        daemon.stop();
        assert_eq!(file::text(), "nameserver 127.0.0.1\n");
    });
}

#[test]
fn when_the_admin_opts_out_while_we_hold_the_claim() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        host.configure_nm(host::KEEP_OFF);
        file::put(file::PATH, BY_HAND);
        daemon.takes_role("repairing");
        eventually("the claim is over", || !file::exists(file::DROP_IN));
        survives_changes_and_stop(host, daemon);
    });
}

#[test]
fn while_the_admin_is_still_typing_it() {
    scenario(|host| {
        host.configure_nm("dns=none");
        file::put(file::PATH, BY_HAND);
        host.boot();
        let daemon = Daemon::start();
        let mut cat = std::fs::File::create(file::PATH).unwrap();
        daemon.warns("writer-stuck");
        std::io::Write::write_all(&mut cat, BY_HAND.as_bytes()).unwrap();
        drop(cat);
        eventually("the typed text is in", || !file::text().contains("held"));
        survives_changes_and_stop(host, daemon);
    });
}

#[test]
fn behind_a_link_where_no_claim_can_take() {
    scenario(|host| {
        host.configure_nm("rc-manager=symlink");
        file::put_as_a_users("/etc/mine.conf", BY_HAND);
        sh("ln -s mine.conf /etc/resolv.conf");
        let daemon = Daemon::start();
        host.boot();
        daemon.warns("link-left-alone");
        host.stop_nm();
        throughout("the link stays", || file::text() == BY_HAND);
        host.start_nm();
        change_networkmanagers_dns(host);
        assert_eq!(file::text(), BY_HAND);
    });
}

#[test]
fn behind_a_link_across_a_shutdown() {
    systemd_scenario(|host| {
        let link = format!(
            "printf '{BY_HAND}' > etc/mine.conf; chown 65534 etc/mine.conf; ln -s mine.conf etc/resolv.conf"
        );
        let mut machine = crate::units::boot_with_resolvkeep(host, &link);
        file::becomes(&[PIN, MINE]);
        machine.power_off();
        assert_eq!(
            sh(&format!("readlink {}/etc/resolv.conf", machine::ROOT)),
            "mine.conf"
        );
    });
}
