//! Under a claim, another writer's text lasts as long as it would without us.

use std::time::{Duration, Instant};

use resolvkeep_lab::{process::Signal, *};

const FOREIGN: &str = "192.0.2.99";
const FOREIGN_TEXT: &str = "nameserver 192.0.2.99\n";

/// The daemon asks for reloads of its own as it claims, and a scenario's must not blend with them.
fn wait_for_the_last_reload(host: &Host) {
    let mut reloads = host.nm_reloads();
    let mut changed = Instant::now();
    eventually("the reloads end", || {
        if host.nm_reloads() != reloads {
            reloads = host.nm_reloads();
            changed = Instant::now();
        }
        changed.elapsed() > Duration::from_secs(1)
    });
}

fn claim_and_overwrite(host: &mut Host, command_line: &str) -> Daemon {
    host.boot();
    let daemon = Daemon::start_as(command_line);
    daemon.takes_role("claimed");
    sh("resolvkeep wait --timeout 30");
    wait_for_the_last_reload(host);
    file::put(file::PATH, FOREIGN_TEXT);
    host.is_pinned_before(&[FOREIGN]);
    daemon
}

#[track_caller]
fn the_foreign_text_stays(host: &Host) {
    wait_for_the_last_reload(host);
    throughout("the other writer's server stays", || {
        file::servers() == [PIN, FOREIGN]
    });
}

#[test]
fn a_reload_of_dns_brings_networkmanagers_text_back() {
    scenario(|host| {
        let _daemon = claim_and_overwrite(host, "resolvkeep run");
        sh("nmcli general reload dns-rc");
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn a_sighup_to_networkmanager_brings_its_text_back() {
    scenario(|host| {
        let _daemon = claim_and_overwrite(host, "resolvkeep run");
        host.signal_nm(Signal::SIGHUP);
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn a_restart_of_networkmanager_brings_its_text_back() {
    scenario(|host| {
        let _daemon = claim_and_overwrite(host, "resolvkeep run");
        host.stop_nm();
        host.start_nm();
        host.is_pinned_before(&[ROUTER]);
    });
}

#[test]
fn a_reload_that_we_asked_for_leaves_a_foreign_text() {
    scenario(|host| {
        let _daemon = claim_and_overwrite(host, "resolvkeep run");
        // Only a reload makes NetworkManager write this file again, so the daemon asks for one.
        std::fs::remove_file(file::NM_RUNTIME).unwrap();
        host.gets_servers(&[ROUTER]);
        the_foreign_text_stays(host);
    });
}

#[test]
fn our_own_restart_or_reload_leaves_a_foreign_text() {
    scenario(|host| {
        claim_and_overwrite(host, "resolvkeep run --keep-on-exit").stop();
        let daemon = Daemon::claiming();
        the_foreign_text_stays(host);

        daemon.crash();
        let daemon = Daemon::claiming();
        the_foreign_text_stays(host);

        daemon.reload_with("");
        daemon.logs("reloaded");
        the_foreign_text_stays(host);
    });
}

#[test]
fn a_change_while_run_is_full_is_reported_and_arrives_later() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        wait_for_the_last_reload(host);
        sh("mount -o remount,size=1m /run");
        let error = std::fs::write("/run/filler", vec![1; 2 << 20]).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);

        host.set_static_dns("dns", "203.0.113.53");
        daemon.warns("run-full");
        eventually("it is a failure", || {
            daemon.status()["warnings"][0]["severity"] == "failure"
        });
        sh("rm /run/filler");
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        daemon.stops_warning("run-full");
    });
}
