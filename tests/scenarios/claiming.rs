//! Making and keeping the claim when NetworkManager, its config or the drop-in is in the way.

use std::{thread::sleep, time::Duration};

use resolvkeep_lab::{process::Signal, *};

/// Gives a daemon that has heard from NetworkManager, and claims at its next `reload_with("")`.
fn start_without_claiming() -> Daemon {
    file::put("/etc/resolvkeep/config.toml", "mode = \"repair\"");
    let daemon = Daemon::start();
    daemon.takes_role("repairing");
    daemon
}

fn claim_during_a_stall(host: &Host) -> Daemon {
    let daemon = start_without_claiming();
    host.nm.as_ref().unwrap().paused_during(|| {
        daemon.reload_with("");
        // Longer than the daemon waits for a reply.
        sleep(Duration::from_millis(1500));
    });
    daemon
}

#[track_caller]
fn the_claim_takes(daemon: &Daemon) {
    eventually("NetworkManager keeps off the file", || {
        let ask = "dbus-send --system --print-reply --dest=org.freedesktop.NetworkManager \
                   /org/freedesktop/NetworkManager/DnsManager org.freedesktop.DBus.Properties.Get \
                   string:org.freedesktop.NetworkManager.DnsManager string:RcManager";
        run(ask).stdout.contains("\"unmanaged\"") && file::exists(file::DROP_IN)
    });
    daemon.takes_role("claimed");
    daemon.stops_warning("claim-failed");
}

#[test]
fn a_stall_is_no_refusal() {
    scenario(|host| {
        host.boot();
        let daemon = claim_during_a_stall(host);
        the_claim_takes(&daemon);
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn a_stall_does_not_cost_a_link_its_pin() {
    scenario(|host| {
        file::put_as_a_users("/etc/mine.conf", "nameserver 192.0.2.77\n");
        sh("ln -s mine.conf /etc/resolv.conf");
        host.boot();
        let daemon = claim_during_a_stall(host);
        host.is_pinned_before(&["192.0.2.77"]);
        the_claim_takes(&daemon);
    });
}

#[test]
fn a_reload_that_the_bus_turns_away_is_tried_again() {
    scenario(|host| {
        host.boot();
        let configure_bus = |config: &str| {
            file::put("/etc/dbus.conf", config);
            sh(
                "dbus-send --system --print-reply --dest=org.freedesktop.DBus / \
                org.freedesktop.DBus.ReloadConfig",
            );
        };
        let usual = file::read_existing("/etc/dbus.conf");
        let deny =
            r#"<deny send_interface="org.freedesktop.NetworkManager" send_member="Reload"/>"#;
        configure_bus(&usual.replace("</policy>", &format!("{deny}</policy>")));
        let daemon = Daemon::start();
        host.bus.as_ref().unwrap().logs("member=\"Reload\"");
        file::rename_in("nameserver 192.0.2.11\n");
        host.is_pinned_before(&["192.0.2.11"]);

        configure_bus(&usual);
        the_claim_takes(&daemon);
    });
}

#[test]
fn a_withdrawal_ends_although_networkmanager_restarts_during_it() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        host.signal_nm(Signal::SIGSTOP);
        daemon.reload_with("mode = \"repair\"");
        eventually("the withdrawal has begun", || !file::exists(file::DROP_IN));
        host.nm.take().unwrap().end_with(Signal::SIGKILL);
        host.start_nm();
        eventually("the claim is over", || {
            sh("ls /run/NetworkManager/conf.d").is_empty()
        });
        daemon.takes_role("repairing");
        host.add_static_link();
        host.set_static_dns("dns", "203.0.113.53");
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
    });
}

/// Without a drop-in, NetworkManager stays unmanaged until someone makes it reload.
fn crash_and_remove_the_drop_in(host: &mut Host) {
    host.boot();
    host.add_static_link();
    Daemon::claiming().crash();
    std::fs::remove_file(file::DROP_IN).unwrap();
}

#[test]
fn a_drop_in_removed_while_we_are_down_freezes_nothing() {
    scenario(|host| {
        crash_and_remove_the_drop_in(host);
        let _daemon = Daemon::start();
        host.set_static_dns("dns", "203.0.113.53");
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        until_it_passes(|| run("resolvkeep status"));
    });
}

#[test]
fn a_drop_in_removed_before_a_release_freezes_nothing() {
    scenario(|host| {
        crash_and_remove_the_drop_in(host);
        sh("resolvkeep release");
        host.set_static_dns("dns", "203.0.113.53");
        file::becomes(&[ROUTER, "203.0.113.53"]);
    });
}

#[test]
fn a_drop_in_removed_just_before_a_stop_freezes_nothing() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let mut daemon = Daemon::claiming();
        daemon.paused_during(|| {
            std::fs::remove_file(file::DROP_IN).unwrap();
            daemon.signal(Signal::SIGTERM);
        });
        assert_eq!(daemon.ends(), Some(0));
        host.set_static_dns("dns", "203.0.113.53");
        file::becomes(&[ROUTER, "203.0.113.53"]);
    });
}

#[test]
fn an_opt_out_for_other_versions_of_networkmanager_does_not_count() {
    scenario(|host| {
        host.configure_nm("dns=none\n[.config]\nenable=nm-version-max:1.20");
        host.boot();
        // NetworkManager itself ignores the snippet.
        file::becomes(&[ROUTER]);
        let daemon = Daemon::start();
        the_claim_takes(&daemon);
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn an_opt_out_for_this_version_of_networkmanager_counts() {
    scenario(|host| {
        host.configure_nm("dns=none\n[.config]\nenable=nm-version-min:1.2");
        file::put(file::PATH, "nameserver 192.0.2.77\n");
        host.boot();
        let daemon = Daemon::start();
        host.is_pinned_before(&["192.0.2.77"]);
        daemon.takes_role("repairing");
        throughout("there is no claim", || !file::exists(file::DROP_IN));
    });
}
