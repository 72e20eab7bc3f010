//! What NetworkManager's stop leaves in the file, where it has a cache in front of its servers.

use nix::sys::signal::Signal;
use resolvkeep_lab::*;

const OWN_PIN: &str = "127.0.0.2";

/// This NetworkManager has been under our claim from its start, so it has never written the file.
fn restart_under_our_claim(host: &mut Host, dns: &str, cache: &str) -> Daemon {
    host.configure_nm(&format!("dns={dns}"));
    // NetworkManager's dnsmasq drops to this group, which Debian builds in.
    sh("echo dip:x:30: >> /etc/group; ln -s /usr/share/dbus-1 /etc/dbus-1");
    file::put(
        "/etc/resolvkeep/config.toml",
        format!("nameservers = '{OWN_PIN}'"),
    );
    host.plug_in();
    host.start_bus();
    host.start_nm();
    let daemon = Daemon::claiming();
    host.stop_nm();
    sh("rm /run/NetworkManager/no-stub-resolv.conf");
    host.start_nm();
    eventually("NetworkManager has its server", || {
        file::read("/run/NetworkManager/no-stub-resolv.conf").contains(ROUTER)
    });
    file::becomes(&[OWN_PIN, cache]);
    daemon
}

#[test]
fn with_its_dnsmasq_the_real_servers_come_back() {
    scenario(|host| {
        let daemon = restart_under_our_claim(host, "dnsmasq", "127.0.0.1");
        host.stop_nm();
        file::becomes(&[OWN_PIN, ROUTER]);
        sh("kill $(cat /run/NetworkManager/dnsmasq.pid) || true");
        eventually("names resolve", || dns::resolves(UPSTREAM_NAME));

        host.start_nm();
        file::becomes(&[OWN_PIN, "127.0.0.1"]);
        host.stop_nm();
        file::becomes(&[OWN_PIN, ROUTER]);
        daemon.stop();
        assert_eq!(file::servers(), [ROUTER]);
    });
}

#[test]
fn one_that_has_only_lost_the_bus_keeps_its_dnsmasq() {
    scenario(|host| {
        let daemon = restart_under_our_claim(host, "dnsmasq", "127.0.0.1");
        let has_the_cache = || file::servers() == [OWN_PIN, "127.0.0.1"];
        // So the daemon finds the next bus at its first try, as it would under systemd.
        daemon.paused_during(|| host.start_bus());
        throughout("the cache stays", has_the_cache);

        daemon.signal(Signal::SIGKILL);
        drop(daemon);
        let _daemon = Daemon::start();
        throughout("the next daemon leaves it too", has_the_cache);
    });
}

#[test]
fn one_that_has_stopped_between_two_daemons_leaves_the_real_servers() {
    scenario(|host| {
        let daemon = restart_under_our_claim(host, "dnsmasq", "127.0.0.1");
        daemon.signal(Signal::SIGKILL);
        drop(daemon);
        host.stop_nm();
        let _daemon = Daemon::start();
        file::becomes(&[OWN_PIN, ROUTER]);
    });
}

#[test]
fn with_resolved_the_stub_stays_as_it_does_without_us() {
    scenario(|host| {
        let stub = "127.0.0.53";
        let daemon = restart_under_our_claim(host, "systemd-resolved", stub);
        host.stop_nm();
        throughout("the stub stays", || file::servers() == [OWN_PIN, stub]);

        daemon.stop();
        sh("rm /etc/resolv.conf");
        host.start_nm();
        file::becomes(&[stub]);
        host.stop_nm();
        assert_eq!(file::servers(), [stub]);
    });
}
