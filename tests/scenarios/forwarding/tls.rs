//! A server that the host reaches only over TLS gets no query in plain text.

use std::time::Duration;

use resolvkeep_lab::*;

use super::{
    FILES, each_file_lists,
    recipe::{Upstream, give_the_cable},
};
use crate::{
    resolved::boot_without_local_resolver,
    units::{boot_with_resolvkeep, holds_the_claim},
};

const STRICT: &str = "192.0.2.2";

/// Runs `act`, and fails if any file names the strict server meanwhile, however briefly.
#[track_caller]
fn is_never_published_during(act: impl FnOnce()) {
    let is_published = || FILES.iter().any(|path| file::read(path).contains(STRICT));
    std::thread::scope(|scope| {
        let (acting, done) = std::sync::mpsc::channel::<()>();
        scope.spawn(move || {
            let pause = Duration::from_micros(200);
            while done.recv_timeout(pause) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                assert!(!is_published(), "the strict server was published");
            }
        });
        act();
        throughout("it is not published", || !is_published());
        drop(acting);
    });
}

#[track_caller]
fn resolved_lists_the_strict_server(expected: bool) {
    eventually(&format!("resolved listing it is {expected}"), || {
        file::read("/run/systemd/resolve/resolv.conf").contains(STRICT) == expected
    });
}

/// For resolved's next start.
fn insist_on_tls() {
    file::put(
        "/etc/systemd/resolved.conf.d/10-tls.conf",
        "[Resolve]\nDNSOverTLS=yes\n",
    );
}

#[test]
fn a_strict_interfaces_server_is_neither_published_nor_held() {
    systemd_scenario(|host| {
        host.plug_in();
        let strict = Upstream::start(host, STRICT, "example.org", Duration::ZERO);
        let machine = boot_without_local_resolver(host, "");
        machine.sh(&format!(
            "systemd-run dnsmasq -k --bind-interfaces --listen-address={PIN} --resolv-file={}",
            file::UPSTREAM_CONF
        ));
        each_file_lists(&[ROUTER]);

        // NetworkManager 1.30 has no such setting, so this interface is left to `resolvectl`.
        is_never_published_during(|| {
            machine.sh(&format!(
                "ip link add tls0 type veth peer name tls0-peer; ip link set tls0-peer up
                 ip link set tls0 up; ip address add 198.51.100.50/24 dev tls0
                 resolvectl dnsovertls tls0 yes; resolvectl dns tls0 {STRICT}"
            ));
            resolved_lists_the_strict_server(true);
            each_file_lists(&[ROUTER]);
            machine.sh("nmcli connection down eth0; systemctl restart resolvkeep");
            each_file_lists(&[]);
            machine.sh("resolvectl revert tls0");
            resolved_lists_the_strict_server(false);
        });

        // The server stays the same, and only the setting changes.
        give_the_cable(&machine, STRICT);
        strict.answers_through_the_pin("example.org");
        machine.sh("resolvectl dnsovertls eth0 yes");
        each_file_lists(&[]);
        machine.run("resolvkeep doctor secret.example.org");
        machine.run("resolvkeep status").exits(1, "upstreams-down");
        assert_eq!(strict.has_seen("resolvkeep-"), 0);
        machine.run("timeout 2 getent hosts secret.example.org");
        assert_eq!(strict.has_seen("secret"), 0);
        machine.sh("resolvectl dnsovertls eth0 opportunistic");
        each_file_lists(&[STRICT]);
    });
}

#[test]
fn a_strict_profiles_server_is_never_published_wherever_the_file_leads() {
    systemd_scenario(|host| {
        // Older versions have no such setting.
        if release::nm_minor_version() < 34 {
            return;
        }
        let machine = boot_without_local_resolver(host, "");
        each_file_lists(&[ROUTER]);
        is_never_published_during(|| {
            machine.sh("nmcli connection modify eth0 connection.dns-over-tls yes");
            give_the_cable(&machine, STRICT);
            // After a restart, resolved has to learn the setting again.
            for change in [
                "for round in $(seq 10); do nmcli connection up eth0; done",
                "systemctl stop resolvkeep; systemctl restart systemd-resolved; systemctl start resolvkeep",
                "rm /etc/resolv.conf; cp /run/NetworkManager/no-stub-resolv.conf /etc/resolv.conf",
                "systemctl stop resolvkeep; systemctl start resolvkeep",
            ] {
                machine.sh(&format!("{change}; resolvkeep wait --timeout 30"));
                machine.sh("nmcli connection up eth0");
                resolved_lists_the_strict_server(true);
                each_file_lists(&[]);
            }
        });
    });
}

#[test]
fn a_regular_file_that_names_the_stub_leads_to_resolved_too() {
    systemd_scenario(|host| {
        host.plug_in();
        let strict = Upstream::start(host, STRICT, "example.org", Duration::ZERO);
        let machine = boot_without_local_resolver(
            host,
            "echo 'hosts: files dns' > etc/nsswitch.conf
             rm etc/resolv.conf
             printf '[main]\\ndns=systemd-resolved\\n' > etc/NetworkManager/conf.d/stub.conf",
        );
        file::becomes(&[PIN, "127.0.0.53"]);
        give_the_cable(&machine, STRICT);
        each_file_lists(&[STRICT]);
        insist_on_tls();
        machine.sh("systemctl restart systemd-resolved");
        resolved_lists_the_strict_server(true);
        each_file_lists(&[]);
        is_never_published_during(|| drop(machine.sh("systemctl restart resolvkeep")));
        machine.run("resolvkeep status");
        machine.run("resolvkeep doctor secret.example.org");
        assert_eq!(
            strict.has_seen("resolvkeep-") + strict.has_seen("secret"),
            0
        );
    });
}

#[test]
fn without_networkmanager_a_file_that_names_the_stub_leaves_every_other_name_to_it() {
    systemd_scenario(|host| {
        let machine =
            boot_without_local_resolver(host, "echo 'hosts: files dns' > etc/nsswitch.conf");
        machine.sh(
            "systemctl stop resolvkeep NetworkManager; rm -r /run/NetworkManager /run/resolvkeep
             rm /etc/resolv.conf; echo 'nameserver 127.0.0.53' > /etc/resolv.conf
             ip link add tls0 type veth peer name tls0-peer; ip link set tls0-peer up
             ip link set tls0 up; ip address add 198.51.100.50/24 dev tls0",
        );
        machine.sh(&format!("resolvectl dns tls0 {STRICT}"));
        resolved_lists_the_strict_server(true);
        // We do not know its domains, so a forwarder could not keep each to its own servers.
        is_never_published_during(|| drop(machine.sh("systemctl start resolvkeep")));
    });
}

#[test]
fn a_pin_with_upstreams_of_its_own_gets_no_name_that_would_have_gone_by_tls() {
    systemd_scenario(|host| {
        host.plug_in();
        let elsewhere = Upstream::start(host, "192.0.2.3", "example.org", Duration::ZERO);
        let machine = boot_without_local_resolver(
            host,
            &format!(
                ": > etc/resolvkeep/config.toml
                 printf '%s\\n' no-resolv server=192.0.2.3 listen-address={PIN} bind-interfaces > etc/dnsmasq.conf
                 printf '[Service]\\nExecStart=/usr/sbin/dnsmasq -k\\n' > etc/systemd/system/dnsmasq.service
                 chroot . systemctl -q add-wants multi-user.target dnsmasq.service"
            ),
        );
        eventually("resolved asks the pin too", || {
            machine.run("timeout 2 getent hosts open.example.org");
            elsewhere.has_seen("open") > 0
        });

        // A resolver that is not in service says nothing about the pin.
        file::put("/etc/coredns/Corefile", manual::block("coredns-config"));
        machine.sh("resolvectl dnsovertls eth0 yes");
        eventually("status says why the pin gets no name", || {
            let status = machine.run("resolvkeep status").stdout;
            status.contains("resolved-no-domain") && !status.contains("resolved-not-configured")
        });
        machine.run("timeout 2 getent hosts secret.example.org");
        assert_eq!(elsewhere.has_seen("secret"), 0);
    });
}

#[test]
fn resolveds_global_setting_counts_too() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, "");
        each_file_lists(&[ROUTER]);
        is_never_published_during(|| {
            insist_on_tls();
            machine.sh("systemctl reload-or-restart systemd-resolved");
            // The cable has no setting of its own.
            each_file_lists(&[]);
            machine.sh(&format!(
                "echo DNS={STRICT} >> /etc/systemd/resolved.conf.d/10-tls.conf
                 systemctl restart systemd-resolved"
            ));
            resolved_lists_the_strict_server(true);
        });
    });
}

#[test]
#[ignore = "it takes NetworkManager 1.52: `cargo xtask matrix` runs it"]
fn a_server_that_becomes_a_tls_uri_is_held_nowhere() {
    systemd_scenario(|host| {
        // Older versions refuse the URI.
        if release::nm_minor_version() < 52 {
            return;
        }
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        give_the_cable(&machine, STRICT);
        each_file_lists(&[STRICT]);
        give_the_cable(&machine, &format!("dns+tls://{STRICT}#dns.test"));
        each_file_lists(&[]);
        file::becomes(&[PIN]);
        is_never_published_during(|| drop(machine.sh("systemctl restart resolvkeep")));
    });
}
