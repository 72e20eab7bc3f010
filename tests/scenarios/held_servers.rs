//! Servers that we keep after their source has dropped them, and when we let them go.

use std::time::{Duration, Instant};

use resolvkeep_lab::*;

const HOLD: Duration = Duration::from_secs(60);
const VPN: &str = "192.0.2.11";
const EXCLUDE_THE_ROUTER: &str =
    "nmcli connection modify eth0 ipv4.ignore-auto-dns yes; nmcli connection up eth0";

fn claim_and_exclude_the_router(host: &mut Host) -> Daemon {
    host.boot();
    let daemon = Daemon::claiming();
    sh(EXCLUDE_THE_ROUTER);
    host.gets_servers(&[]);
    daemon.shows("upstreams-held");
    daemon
}

/// One scenario for both kinds of writer, and for the warnings that wait, since it takes the minute.
#[test]
fn held_servers_go_after_a_minute_however_often_the_file_is_emptied() {
    scenario(|host| {
        let started = Instant::now();
        let daemon = claim_and_exclude_the_router(host);
        let (scratch, state) = ("/etc/other.conf", "/run/other");
        file::put(scratch, format!("nameserver {VPN}\n"));
        let _other = Daemon::start_as(&format!(
            "resolvkeep run --resolv-conf {scratch} --state-dir {state}"
        ));
        let config = "nameservers = ['node-ip']\nnode_ip.machine_network = '198.51.100.0/24'";
        file::put("/etc/third.toml", config);
        let with_no_address = Daemon::start_as(
            "resolvkeep run --resolv-conf /etc/third.conf --config /etc/third.toml",
        );
        let mut emptied_at = started;
        file::put(scratch, "search a.test\n");
        eventually_after(HOLD, "the held servers are gone", || {
            if emptied_at.elapsed() > HOLD / 6 {
                file::put(scratch, "search a.test\n");
                emptied_at = Instant::now();
            }
            let forwarders = file::read(format!("{state}/upstream.conf"));
            file::servers() == [PIN]
                && file::servers_in(&file::read(scratch)) == [PIN]
                && file::servers_in(&forwarders).is_empty()
        });
        // A loaded machine can only make this longer.
        assert!(started.elapsed() >= HOLD, "they went early");
        is_forwarded_to(&[]);
        daemon.logs("warning: upstreams-held");
        with_no_address.logs("failure: no-node-ip");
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
        machine.journal_says("-u resolvkeep", "named no server");
        machine.sh("resolvkeep uninstall");
        assert_eq!(file::servers(), [""; 0]);
        assert!(file::exists(file::PATH));
    });
}

/// It writes its server, and on its exit leaves a file with none.
fn a_vpn_comes_and_goes(host: &Host) {
    file::rename_in(format!("nameserver {VPN}\n"));
    host.is_pinned_before(&[VPN]);
    file::rename_in("search a.test\n");
}

#[track_caller]
fn is_forwarded_to(servers: &[&str]) {
    eventually(&format!("upstream.conf has {servers:?}"), || {
        file::exists(file::UPSTREAM_CONF)
            && file::servers_in(&file::read(file::UPSTREAM_CONF)) == servers
    });
}

#[test]
fn networkmanagers_present_servers_take_the_place_of_a_vpns() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        for mode in ["auto", "repair"] {
            file::put("/etc/resolvkeep/config.toml", format!("mode = '{mode}'"));
            let daemon = Daemon::start();
            sh("resolvkeep wait --timeout 30");
            a_vpn_comes_and_goes(host);
            host.is_pinned_before(&[ROUTER]);
            is_forwarded_to(&[ROUTER]);
            assert!(file::text().ends_with("search a.test\n"));
            daemon.stop();
            assert_eq!(file::servers(), [ROUTER], "{mode}");
        }
    });
}

#[test]
fn a_vpn_that_leaves_the_pin_alone_is_not_forwarded_to() {
    scenario(|host| {
        host.boot();
        let _daemon = Daemon::claiming();
        file::rename_in(format!("nameserver {VPN}\n"));
        is_forwarded_to(&[VPN]);
        file::rename_in(format!("nameserver {PIN}\n"));
        is_forwarded_to(&[ROUTER]);
        assert_eq!(file::servers(), [PIN]);
    });
}

#[test]
fn a_vpns_server_does_not_outlive_a_crash_and_a_release() {
    scenario(|host| {
        let daemon = claim_and_exclude_the_router(host);
        a_vpn_comes_and_goes(host);
        eventually("its server is held", || {
            file::text().contains("a.test") && file::servers() == [PIN, VPN]
        });
        daemon.crash();
        sh("resolvkeep release");
        assert_eq!(file::servers(), [""; 0]);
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
        is_forwarded_to(&[]);
        sh("nmcli connection up eth0");
        host.is_pinned_before(&[ROUTER]);
    });
}
