//! The pin through everything that NetworkManager does.

use std::time::Duration;

use resolvkeep_lab::{
    host::{DHCP, KEEP_OFF, add_profile},
    process::Signal,
    router::Router,
    *,
};

/// The daemon repeats a call to NetworkManager after 2 s at most.
const PAST_ANY_RETRY: Duration = Duration::from_secs(3);

#[test]
fn an_up_script_loses_its_line_to_the_late_hostname_lookup() {
    scenario(|host| {
        host.make_nameless();
        host.add_sed_script("up");
        host.start_bus();
        host.start_dispatcher();
        host.start_resolver();
        host.start_nm();
        eventually("the script has added its line", || {
            !file::read("/run/script-ran").is_empty()
        });
        host.gets_its_name();

        throughout("the line is gone", || file::servers() == [ROUTER]);
        assert!(!dns::resolves(API_INT));
    });
}

#[test]
fn the_pin_outlasts_the_late_hostname_lookup() {
    scenario(|host| {
        host.make_nameless();
        let _daemon = Daemon::start();
        host.boot();
        host.gets_its_name();
        eventually("the file has the host's domain", || {
            file::text().contains("cluster.test")
        });
        host.is_pinned_before(&[ROUTER]);
        assert!(dns::resolves(UPSTREAM_NAME));
    });
}

#[test]
fn the_host_gets_its_name_although_the_first_write_is_slow() {
    scenario(|host| {
        host.make_nameless();
        host.configure_nm(KEEP_OFF);
        host.boot();
        throughout("the host has no name", || {
            sh("uname -n").starts_with("localhost")
        });
        let _daemon = Daemon::start();
        host.gets_its_name();
        host.is_pinned_before(&[ROUTER]);
        eventually("NetworkManager is asked", || host.nm_reloads() > 0);
        throughout_for(PAST_ANY_RETRY, "it was asked once", || {
            host.nm_reloads() == 1
        });
    });
}

#[test]
fn the_daemon_may_start_before_the_bus() {
    scenario(|host| {
        let daemon = Daemon::start();
        file::becomes(&[PIN]);
        host.boot();
        daemon.takes_role("claimed");
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn the_daemon_may_start_before_networkmanager() {
    scenario(|host| {
        host.plug_in();
        host.start_resolver();
        host.start_bus();
        let daemon = Daemon::start();
        daemon.logs("in the role repairing: NetworkManager is not on the bus");
        host.start_nm();
        daemon.takes_role("claimed");
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn the_pin_holds_through_restart_reconnect_and_sighup() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        let reader = Reader::start();
        host.stop_nm();
        host.start_nm();
        host.gets_servers(&[ROUTER]);
        sh("nmcli connection up eth0; nmcli connection down eth0; nmcli connection up eth0");
        host.signal_nm(Signal::SIGHUP);
        sh("nmcli general reload");
        host.is_pinned_before(&[ROUTER]);
        reader.never_failed();
        daemon.takes_role("claimed");
    });
}

#[test]
fn dns_changes_and_a_second_nic_get_through() {
    scenario(|host| {
        host.default_rc_manager("file");
        host.boot();
        let daemon = Daemon::claiming();
        host.add_static_link();
        host.set_static_dns("dns", "203.0.113.53");
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        daemon.logs("a change in NetworkManager");
        sh("nmcli connection down static0");

        let _second = Router::ipv4("eth1", "198.51.100");
        add_profile("eth1", &DHCP.replace("auto\n", "auto\ndns-priority=200\n"));
        sh("nmcli connection reload; nmcli connection up eth1");
        host.is_pinned_before(&[ROUTER, "198.51.100.1"]);
        sh("nmcli connection down eth1");
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn an_ipv6_only_network_may_have_a_link_local_server() {
    scenario(|host| {
        let _router = Router::ipv6_only("eth0");
        add_profile("eth0", "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=auto\n");
        let daemon = Daemon::start();
        host.start_resolver();
        host.start_bus();
        host.start_nm();
        daemon.takes_role("claimed");
        host.is_pinned_before(&["fe80::1%eth0"]);
        eventually("the local resolver forwards", || {
            dns::resolves(UPSTREAM_NAME)
        });
    });
}

#[test]
fn a_claim_beaten_from_etc_is_removed_and_we_repair() {
    scenario(|host| {
        host.configure_nm("rc-manager=file");
        host.boot();
        let daemon = Daemon::start();
        assert!(
            daemon
                .warns("claim-failed")
                .contains("/etc/NetworkManager/conf.d/99-admin.conf")
        );
        daemon.takes_role("repairing");
        eventually("the drop-in is gone", || {
            sh("ls /run/NetworkManager/conf.d").is_empty()
        });
        sh("nmcli general reload dns-rc; resolvkeep wait --timeout 30");
        host.is_pinned_before(&[ROUTER]);
        let reloads = host.nm_reloads();
        throughout_for(PAST_ANY_RETRY, "we do not ask again", || {
            !file::exists(file::DROP_IN) && host.nm_reloads() == reloads
        });

        host.configure_nm("");
        daemon.takes_role("claimed");
        daemon.stops_warning("claim-failed");
    });
}

#[test]
fn with_networkmanager_kept_off_we_follow_it_across_a_reboot() {
    scenario(|host| {
        host.configure_nm(KEEP_OFF);
        let daemon = Daemon::start();
        host.boot();
        host.is_pinned_before(&[ROUTER]);
        daemon.takes_role("following");
        daemon.stop();
        assert_eq!(file::servers(), [ROUTER]);

        host.power_off();
        let _elsewhere = Router::ipv4("eth0", "198.51.100");
        let daemon = Daemon::start();
        host.start_resolver();
        host.start_bus();
        host.start_nm();
        host.is_pinned_before(&["198.51.100.1"]);
        daemon.takes_role("following");
    });
}

#[test]
fn follow_mode_takes_over_a_file_that_the_old_script_built() {
    scenario(|host| {
        host.configure_nm(KEEP_OFF);
        host.boot();
        file::put(file::PATH, "nameserver 127.0.0.1\nnameserver 192.0.2.99\n");
        file::put("/etc/resolvkeep/config.toml", "mode = \"follow\"");
        let _daemon = Daemon::start();
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn the_last_upstreams_stay_while_networkmanager_has_none() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        let reader = Reader::start();
        sh("nmcli connection down eth0");
        daemon.shows("upstreams-held");
        host.is_pinned_before(&[ROUTER]);
        sh("nmcli connection up eth0");
        daemon.stops_warning("upstreams-held");
        reader.never_failed();
    });
}

#[test]
fn a_caching_plugins_real_servers_reach_upstream_conf() {
    scenario(|host| {
        host.configure_nm("dns=systemd-resolved");
        host.plug_in();
        host.start_bus();
        host.start_nm();
        let _daemon = Daemon::start();
        eventually("the real server is published", || {
            file::servers_in(&file::read(file::UPSTREAM_CONF)) == [ROUTER]
        });
        file::becomes(&[PIN, "127.0.0.53"]);
    });
}

#[test]
fn repair_mode_gives_up_a_claim() {
    scenario(|host| {
        host.boot();
        let daemon = Daemon::claiming();
        daemon.reload_with("mode = \"repair\"");
        daemon.takes_role("repairing");
        eventually("the claim is over", || {
            sh("ls /run/NetworkManager/conf.d").is_empty()
        });
        let repairs = daemon.status()["repairs"].as_u64();
        sh("nmcli general reload dns-rc");
        eventually("NetworkManager's write is repaired", || {
            daemon.status()["repairs"].as_u64() > repairs
        });
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn no_lookup_fails_through_200_rewrites() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let _daemon = Daemon::claiming();
        let reader = Reader::start();
        for round in 0..200 {
            let domain = format!("round{round}.test");
            host.set_static_dns("dns-search", &domain);
            eventually("the change is in the file", || {
                file::text().contains(&domain)
            });
        }
        reader.never_failed();
    });
}

#[test]
fn a_bus_with_no_networkmanager_on_it_is_no_cause_for_a_warning() {
    scenario(|host| {
        file::put(file::PATH, "nameserver 192.0.2.7\n");
        host.start_bus();
        let daemon = Daemon::start();
        sh("resolvkeep wait --timeout 30");
        // Longer than the daemon takes to give up on a call that keeps failing.
        throughout_for(
            std::time::Duration::from_secs(4),
            "nothing is amiss",
            || !daemon.log().contains(". Cure: ") && !daemon.log().contains("warning"),
        );
    });
}
