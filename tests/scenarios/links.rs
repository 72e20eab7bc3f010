//! Where we may not pin the target, a link survives what it would have survived without us, and nothing else.

use resolvkeep_lab::{host::KEEP_OFF, *};

const MINE: &str = "192.0.2.77";
const BY_HAND: &str = "nameserver 192.0.2.77\n";

fn link_to_my_file() {
    file::put_as_a_users("/etc/mine.conf", BY_HAND);
    sh("ln -s mine.conf /etc/resolv.conf");
}

fn stand_in_under_a_claim(host: &mut Host) -> Daemon {
    link_to_my_file();
    host.boot();
    let daemon = Daemon::claiming();
    host.is_pinned_before(&[MINE]);
    daemon
}

#[track_caller]
fn a_stop_leaves_a_link_to(target: &str, daemon: Daemon) {
    daemon.stop();
    assert_eq!(file::link_target(file::PATH).as_deref(), Some(target));
    assert_eq!(sh("ls -A /etc | grep -F .resolvkeep. || true"), "");
}

#[track_caller]
fn a_stop_leaves_a_regular_file(daemon: Daemon) {
    daemon.stop();
    assert_eq!(file::link_target(file::PATH), None);
    assert_eq!(sh("ls -A /etc | grep -F .resolvkeep. || true"), "");
}

/// NetworkManager writes before the daemon can react, as it may whenever the machine is busy.
fn reconfigure_nm_behind_our_back(host: &Host, daemon: &Daemon, line: &str) {
    daemon.paused_during(|| {
        host.configure_nm(line);
        sh("nmcli general reload conf; nmcli general reload dns-rc");
    });
}

fn stand_in_and_cut_the_power(host: &mut Host) {
    link_to_my_file();
    host.boot();
    // NetworkManager may have put a file of root's there.
    sh("chown 65534 /etc/mine.conf");
    let daemon = Daemon::claiming();
    eventually("a pinned file stands in for the link", || {
        file::link_target(file::PATH).is_none() && file::text().contains(PIN)
    });
    daemon.crash();
    host.power_off();
}

#[test]
fn it_is_kept_beside_the_stand_in_until_a_stop() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        assert_eq!(
            file::link_target(file::KEPT_LINK).as_deref(),
            Some("mine.conf")
        );
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn it_survives_our_start_before_a_networkmanager_that_writes_through_links() {
    scenario(|host| {
        host.default_rc_manager("file");
        link_to_my_file();
        let daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);
        host.boot();
        host.is_pinned_before(&[ROUTER]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn it_survives_an_opt_out_and_an_opt_in() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        host.configure_nm(KEEP_OFF);
        sh("nmcli general reload conf");
        eventually("the claim is over", || {
            sh("ls /run/NetworkManager/conf.d").is_empty()
        });
        reconfigure_nm_behind_our_back(host, &daemon, "");
        daemon.takes_role("claimed");
        host.is_pinned_before(&[MINE]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn it_survives_a_setting_under_etc_that_beats_the_claim() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        reconfigure_nm_behind_our_back(host, &daemon, "rc-manager=symlink");
        // No claim can take now, so only the link itself keeps NetworkManager off.
        eventually("the link is back", || {
            file::link_target(file::PATH).is_some()
        });
        a_stop_leaves_a_link_to("mine.conf", daemon);
        assert_eq!(file::text(), BY_HAND);
    });
}

#[test]
fn it_survives_a_power_cut_after_which_networkmanager_starts_first() {
    scenario(|host| {
        stand_in_and_cut_the_power(host);
        host.boot();
        let daemon = Daemon::claiming();
        host.is_pinned_before(&[MINE]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn it_survives_a_power_cut_where_networkmanager_writes_through_links() {
    scenario(|host| {
        host.default_rc_manager("file");
        stand_in_and_cut_the_power(host);
        host.boot();
        let daemon = Daemon::claiming();
        host.is_pinned_before(&[ROUTER]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn it_survives_a_networkmanager_built_to_ignore_resolvconf() {
    scenario(|host| {
        host.add_resolvconf();
        // The daemon does not look in /etc/built-in, so to it the setting is a compiled-in one.
        sh("mkdir /etc/built-in; mv /usr/lib/NetworkManager/conf.d/* /etc/built-in");
        link_to_my_file();
        let daemon = Daemon::start();
        host.plug_in();
        host.start_resolver();
        host.start_bus();
        // Otherwise the daemon may hear from NetworkManager before that first writes.
        daemon.paused_during(|| {
            host.start_nm_with("--system-config-dir=/etc/built-in");
            host.gets_servers(&[ROUTER]);
        });
        daemon.takes_role("claimed");
        host.is_pinned_before(&[MINE]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn one_to_networkmanagers_file_survives_a_stop_with_no_connection() {
    scenario(|host| {
        sh(&format!("ln -s {} /etc/resolv.conf", file::NM_RUNTIME));
        host.boot();
        let daemon = Daemon::claiming();
        host.is_pinned_before(&[ROUTER]);
        sh("nmcli connection down eth0");
        daemon.shows("upstreams-held");
        a_stop_leaves_a_link_to(file::NM_RUNTIME, daemon);
    });
}

#[test]
fn it_survives_an_overwrite_in_place() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        sh("echo nameserver 192.0.2.11 > /etc/resolv.conf");
        host.is_pinned_before(&["192.0.2.11"]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn its_copy_counts_as_it_was_while_it_cannot_be_read() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        let strace = Process::start(&format!(
            "strace -f -o /dev/null -P {} -e trace=readlink -e inject=readlink:error=EIO -p {}",
            file::KEPT_LINK,
            daemon.pid()
        ));
        strace.logs("attached");
        sh("echo nameserver 192.0.2.11 > /etc/resolv.conf");
        host.is_pinned_before(&["192.0.2.11"]);
        assert!(daemon.warns("read-failed").contains(file::KEPT_LINK));
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn a_rename_over_it_ends_it() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        file::rename_in("nameserver 192.0.2.11\n");
        host.is_pinned_before(&["192.0.2.11"]);
        a_stop_leaves_a_regular_file(daemon);
    });
}

#[test]
fn sed_in_place_ends_it() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        // This too is a rename, but of a text that still has our marks.
        sh(&format!("sed -i s/{MINE}/192.0.2.11/ /etc/resolv.conf"));
        host.is_pinned_before(&["192.0.2.11"]);
        a_stop_leaves_a_regular_file(daemon);
        assert_eq!(file::read("/etc/mine.conf"), BY_HAND);
    });
}

#[test]
fn it_survives_apply_on_a_stand_in_that_networkmanager_has_overwritten() {
    scenario(|host| {
        stand_in_under_a_claim(host).crash();
        host.power_off();
        host.boot();
        file::becomes(&[ROUTER]);
        sh("resolvkeep apply");
        let daemon = Daemon::start();
        host.is_pinned_before(&[MINE]);
        a_stop_leaves_a_link_to("mine.conf", daemon);
    });
}

#[test]
fn moving_it_away_and_writing_it_anew_ends_it_and_the_edit_stays() {
    scenario(|host| {
        let daemon = stand_in_under_a_claim(host);
        let edited = file::text() + "nameserver 192.0.2.11\n";
        sh("mv /etc/resolv.conf /etc/resolv.conf~");
        eventually("it has seen that", || !file::exists(file::KEPT_LINK));
        file::put(file::PATH, edited);
        host.is_pinned_before(&[MINE, "192.0.2.11"]);
        throughout("the edit stays", || {
            file::servers() == [PIN, MINE, "192.0.2.11"]
        });
        a_stop_leaves_a_regular_file(daemon);
    });
}

#[test]
fn a_users_file_is_not_overwritten_when_a_reload_ends_the_claim() {
    scenario(|host| {
        host.default_rc_manager("file");
        host.boot();
        let daemon = Daemon::claiming();
        file::put_as_a_users("/etc/mine.conf", BY_HAND);
        sh("ln -sfn mine.conf /etc/resolv.conf");
        host.is_pinned_before(&[MINE]);
        daemon.reload_with("mode = 'repair'");
        daemon.warns("link-left-alone");
        throughout("its text stays", || file::read("/etc/mine.conf") == BY_HAND);
    });
}

#[test]
fn edits_through_one_to_networkmanagers_file_end_up_there() {
    scenario(|host| {
        sh(&format!("ln -s {} /etc/resolv.conf", file::NM_RUNTIME));
        host.boot();
        let daemon = Daemon::claiming();
        let mut expected = file::read(file::NM_RUNTIME);
        for round in 0..25 {
            let line = format!("options attempts:{round}");
            file::add_line_with_vim(file::PATH, &line);
            expected += &format!("{line}\n");
        }
        sh("echo options ndots:3 >> /etc/resolv.conf");
        expected += "options ndots:3\n";
        host.is_pinned_before(&[ROUTER]);
        a_stop_leaves_a_link_to(file::NM_RUNTIME, daemon);
        throughout("the edits stay", || file::text() == expected);
    });
}
