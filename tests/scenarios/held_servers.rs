//! Servers that we keep after their source has dropped them, and when we let them go.

use std::time::{Duration, Instant};

use resolvkeep_lab::*;

const HOLD: Duration = Duration::from_secs(60);
const EXCLUDE_THE_ROUTER: &str =
    "nmcli connection modify eth0 ipv4.ignore-auto-dns yes; nmcli connection up eth0";

fn claim_and_exclude_the_router(host: &mut Host) -> Daemon {
    host.boot();
    let daemon = Daemon::claiming();
    sh(EXCLUDE_THE_ROUTER);
    host.gets_servers(&[]);
    daemon.warns("upstreams-held");
    daemon
}

#[track_caller]
fn nothing_is_forwarded_to() {
    eventually("upstream.conf has no server", || {
        file::exists(file::UPSTREAM_CONF)
            && file::servers_in(&file::read(file::UPSTREAM_CONF)).is_empty()
    });
}

#[test]
fn an_excluded_server_goes_after_a_minute() {
    scenario(|host| {
        let started = Instant::now();
        let daemon = claim_and_exclude_the_router(host);
        eventually_after(HOLD, "the excluded server is gone", || {
            file::servers() == [PIN]
        });
        // A loaded machine can only make this longer.
        assert!(started.elapsed() >= HOLD, "it went early");
        nothing_is_forwarded_to();
        daemon.stops_warning("upstreams-held");
    });
}

#[test]
fn an_excluded_server_goes_at_a_stop() {
    scenario(|host| {
        claim_and_exclude_the_router(host).stop();
        assert_eq!(file::servers(), [""; 0]);
        assert!(file::exists(file::PATH));
    });
}

#[test]
fn an_excluded_server_does_not_outlive_uninstall() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        crate::units::holds_the_claim(&machine);
        machine.sh(EXCLUDE_THE_ROUTER);
        machine.journal_says("-u resolvkeep", "upstreams-held");
        machine.sh("resolvkeep uninstall");
        assert_eq!(file::servers(), [""; 0]);
        assert!(file::exists(file::PATH));
    });
}

#[test]
fn a_server_held_from_another_writer_stays_at_a_stop() {
    scenario(|host| {
        let daemon = claim_and_exclude_the_router(host);
        file::rename_in("nameserver 192.0.2.11\n");
        host.is_pinned_before(&["192.0.2.11"]);
        file::rename_in("search a.test\n");
        host.is_pinned_before(&["192.0.2.11"]);
        daemon.stop();
        throughout("its server stays", || file::servers() == ["192.0.2.11"]);
    });
}

#[test]
fn nothing_is_held_with_hold_upstreams_off() {
    scenario(|host| {
        file::put("/etc/resolvkeep/config.toml", "hold_upstreams = false");
        sh("resolvkeep config");
        host.boot();
        let _daemon = Daemon::claiming();
        host.is_pinned_before(&[ROUTER]);
        sh("nmcli connection down eth0");
        file::becomes(&[PIN]);
        nothing_is_forwarded_to();
        sh("nmcli connection up eth0");
        host.is_pinned_before(&[ROUTER]);
    });
}
