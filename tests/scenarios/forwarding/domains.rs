//! The resolvers' files route each domain as NetworkManager does, and the log tells of each change once.

use resolvkeep_lab::*;

const VPN: &str = "203.0.113.53";
const FOR_DNSMASQ: &str = "/run/resolvkeep/upstream.dnsmasq";

#[track_caller]
fn dnsmasq_gets(expected: &[&str]) {
    eventually(&format!("dnsmasq's file has {expected:?}"), || {
        let text = file::read(FOR_DNSMASQ);
        let values = text.lines().filter_map(|line| line.strip_prefix("server="));
        values.eq(expected.iter().copied())
    });
}

/// In one change, as when a VPN connects.
fn give_the_vpn(domains: &str, priority: i32) {
    sh(&format!(
        "nmcli device modify static0 ipv4.dns {VPN} ipv4.dns-search '{domains}' \
           ipv4.dns-priority {priority}"
    ));
}

#[test]
fn each_change_of_servers_or_domains_is_one_line_in_the_log() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        let mut expected = vec![ROUTER.to_owned()];
        let mut logs_once = |line: String| {
            expected.push(line);
            eventually(&format!("the log has {expected:?}"), || {
                let log = daemon.log();
                let lines = log.lines();
                let told = lines.filter_map(|line| Some(line.split_once("upstreams are now ")?.1));
                told.eq(&expected)
            });
        };

        give_the_vpn("~corp.test", 200);
        logs_once(format!("{ROUTER}, {VPN}; for corp.test {VPN}"));
        dnsmasq_gets(&[ROUTER, VPN, ROUTER, &format!("/corp.test/{VPN}")]);

        sh("nmcli general reload dns-rc");
        give_the_vpn("~.", 50);
        logs_once(format!("{VPN}; for lab.test {ROUTER}"));
        give_the_vpn("~corp.test", -1);
        logs_once(VPN.into());
        dnsmasq_gets(&[VPN]);
        sh("nmcli connection down static0");
        logs_once(ROUTER.into());
    });
}

#[test]
fn behind_networkmanagers_dnsmasq_a_vpn_gets_other_names_only_with_a_default_route() {
    scenario(|host| {
        host.configure_nm("dns=dnsmasq");
        host.plug_in();
        host.start_bus();
        host.start_nm();
        host.gets_servers(&["127.0.0.1"]);
        host.add_static_link();
        file::put(
            "/etc/resolvkeep/config.toml",
            r#"nameservers = ["127.0.0.2"]"#,
        );
        let daemon = Daemon::start();

        // The negative priority takes the cable's server out of NetworkManager's files.
        give_the_vpn("~corp.test", -1);
        let split = [ROUTER, &format!("/corp.test/{VPN}")];
        dnsmasq_gets(&split);
        assert_eq!(file::servers_in(&file::read(file::UPSTREAM_CONF)), [VPN]);

        let version = sh(&format!("stat -c '%i %z' {FOR_DNSMASQ}"));
        daemon.crash();
        let _daemon = Daemon::start();
        assert_eq!(sh(&format!("stat -c '%i %z' {FOR_DNSMASQ}")), version);

        sh("nmcli device modify static0 ipv4.gateway 203.0.113.1 ipv4.route-metric 900");
        // NetworkManager 1.30 takes neither a route nor a priority for a change of DNS.
        give_the_vpn("~other.test", -1);
        dnsmasq_gets(&[VPN]);
    });
}

#[test]
fn another_network_with_the_same_servers_changes_the_files_and_so_empties_the_cache() {
    scenario(|host| {
        host.boot();
        let _daemon = Daemon::claiming();
        dnsmasq_gets(&[ROUTER]);
        let changes_the_files = |step: &str| {
            let before = super::FILES[1..].iter().chain([&FOR_DNSMASQ]);
            let before: Vec<_> = before.map(|path| (path, file::read(path))).collect();
            sh(step);
            eventually("each file has changed", || {
                before.iter().all(|(path, text)| file::read(path) != *text)
            });
            dnsmasq_gets(&[ROUTER]);
        };
        changes_the_files("nmcli connection down eth0; nmcli connection up eth0");

        host.add_static_link();
        let with_domain = |domain| {
            format!("nmcli device modify static0 ipv4.dns {ROUTER} ipv4.dns-search {domain}")
        };
        sh(&with_domain("office.test"));
        eventually("the daemon knows the domain", || {
            file::read("/run/resolvkeep/sources.json").contains("office.test")
        });
        changes_the_files(&with_domain("cafe.test"));
    });
}

#[test]
fn no_domain_from_the_network_takes_names_from_a_zone_of_the_resolvers_own() {
    scenario(|host| {
        for (path, text) in [
            ("/etc/dnsmasq.d/own", "server=/x.test/Lab.Test/192.0.2.9\n"),
            ("/etc/coredns/conf.d/own", "lab.test:53 {\n  whoami\n}\n"),
            ("/etc/coredns/Corefile.bak", "corp.test {\n}\n"),
            (
                "/etc/unbound/conf.d/own.conf",
                "stub-zone:\n  name: \"lab.test.\"\n",
            ),
            (
                "/etc/unbound/conf.d/own.conf.bak",
                "stub-zone:\n  name: corp.test\n",
            ),
        ] {
            file::put(path, text);
        }
        host.boot();
        host.add_static_link();
        let _daemon = Daemon::claiming();
        give_the_vpn("ocp.lab.test,corp.test", 200);
        for name in ["dnsmasq", "coredns-zones", "unbound"] {
            let text = || file::read(format!("/run/resolvkeep/upstream.{name}"));
            eventually("it has the other domain", || text().contains("corp.test"));
            assert!(!text().contains("lab.test"), "{}", text());
        }
    });
}
