//! Hosts with real systemd-resolved: its settings, and our reader of its config.

use std::net::UdpSocket;

use resolvkeep_lab::*;

use super::*;
use crate::resolved::{NO_INTERFACE, boot_without_local_resolver};

const ADMINS_FILE: &str = "/etc/systemd/resolved.conf.d/50-admin.conf";
const RESTART: &str = "systemctl reset-failed; systemctl restart systemd-resolved";

fn boot(host: &mut Host, prepare: &str) -> Machine {
    let machine = boot_without_local_resolver(host, prepare);
    serve(UdpSocket::bind((PIN, 53)).unwrap(), |name, _| match name {
        "api-int.ocp.example.org" | "api-int.lab.test" => Reply::Address(API_ADDRESS),
        name => sound_reply(name),
    });
    machine
}

fn configure(machine: &Machine, line: &str) {
    file::put(ADMINS_FILE, format!("[Resolve]\n{line}\n"));
    machine.sh(RESTART);
}

#[test]
fn a_resolved_that_insists_on_tls() {
    systemd_scenario(|host| {
        let machine = boot(host, NO_INTERFACE);
        let shell = |script: &str| machine.run(script);
        is_healthy(&shell, API_INT, API_ADDRESS);
        configure(&machine, "DNSOverTLS=yes");
        shell("resolvkeep status").exits(1, "resolved-bypasses-pin");
        shell(&format!(
            "resolvkeep wait --timeout 0.5 --resolves {API_INT}"
        ))
        .exits(1, "DNSOverTLS");
        let said =
            shell(&format!("resolvkeep doctor {API_INT}")).exits(1, "(through systemd-resolved)");
        assert!(!said.stdout.contains("never asked"), "{}", said.stdout);

        let case = Case {
            name: API_INT,
            address: API_ADDRESS,
            code: "name-unresolved",
            words: ADMINS_FILE,
        };
        is_diagnosed_and_cured(&shell, &case, |cure| {
            file::put(
                ADMINS_FILE,
                format!("[Resolve]\n{}\n", cure.split(' ').nth(1).unwrap()),
            );
            run_quoted(&shell, cure);
        });
    });
}

#[test]
fn a_resolved_that_validates_or_routes_the_name_elsewhere() {
    systemd_scenario(|host| {
        let machine = boot(
            host,
            "echo \"route_domains = ['ocp.example.org']\" > etc/resolvkeep/config.toml",
        );
        let shell = |script: &str| machine.run(script);

        // The link has the search domain lab.test, which is none of ours.
        let name = "api-int.lab.test";
        shell(&format!("resolvkeep wait --timeout 1 --resolves {name}"))
            .exits(1, "programs get no address");
        let case = Case {
            name,
            address: API_ADDRESS,
            code: "resolved-bypasses-pin",
            words: "eth0",
        };
        is_diagnosed_and_cured(&shell, &case, |cure| {
            let domain = cure.split('"').nth(1).unwrap();
            file::put(
                "/etc/resolvkeep/config.toml",
                format!("route_domains = ['ocp.example.org', '{domain}']"),
            );
            shell("resolvkeep reload").exits(0, "");
        });

        configure(&machine, "DNSSEC=yes");
        let name = "api-int.ocp.example.org";
        let case = Case {
            name,
            address: API_ADDRESS,
            code: "resolved-validates",
            words: ADMINS_FILE,
        };
        is_diagnosed_and_cured(&shell, &case, |_| configure(&machine, "DNSSEC=no"));
    });
}

#[test]
fn a_resolved_that_gives_up_on_its_config_before_our_drop_in() {
    systemd_scenario(|host| {
        let machine = boot(host, NO_INTERFACE);
        let shell = |script: &str| machine.run(script);
        for (text, mode) in [
            (&b"[Resolve\n"[..], 0o644),
            (b"[Resolve]\nDomains=caf\xe9\n", 0o644),
            (b"[Resolve]\nDNS=192.0.2.77#secret.test\n", 0o600),
        ] {
            is_healthy(&shell, API_INT, API_ADDRESS);
            machine.sh("systemctl stop resolvkeep");
            file::put_with_mode(ADMINS_FILE, text, mode);
            machine.sh(&format!("{RESTART}; systemctl start resolvkeep"));
            eventually("the daemon has stopped trying", || {
                let status = machine.run("resolvkeep status --format json").json();
                let saved = file::read("/run/resolvkeep/status.json");
                status["running"] == true && saved.contains("and should have")
            });
            shell("resolvkeep status").exits(1, "resolved-config-broken");
            let case = Case {
                name: API_INT,
                address: API_ADDRESS,
                code: "name-unresolved",
                words: ADMINS_FILE,
            };
            holds_on(&shell, &case);
            shell("grep -r secret /run/systemd/resolved.conf.d").exits(1, "");
            file::put_with_mode(ADMINS_FILE, "[Resolve]\n", 0o644);
            machine.sh(RESTART);
        }
        is_healthy(&shell, API_INT, API_ADDRESS);
    });
}

#[test]
fn a_resolved_whose_stub_is_deaf_or_that_validates_a_name_of_no_domain_of_ours() {
    systemd_scenario(|host| {
        let machine = boot(host, "echo 'hosts: files dns' > etc/nsswitch.conf");
        let shell = |script: &str| machine.run(script);
        for (setting, name, code) in [
            ("DNSStubListener=tcp", API_INT, "resolved-bypasses-pin"),
            (
                "DNSSEC=yes",
                "api-int.ocp.example.org",
                "resolved-validates",
            ),
        ] {
            configure(&machine, setting);
            let case = Case {
                name,
                address: API_ADDRESS,
                code,
                words: ADMINS_FILE,
            };
            holds_on(&shell, &case);
            configure(&machine, "");
            is_healthy(&shell, API_INT, API_ADDRESS);
        }
    });
}

/// The main file, and the drop-ins by their paths.
type Config = (&'static [u8], &'static [(&'static str, &'static str)]);

const CONFIGS: [Config; 4] = [
    (
        b"DNS=192.0.2.10\n[Resolve]\nDNS=192.0.2.53 \\\n  192.0.2.54\\\n# a comment \\\n; another\n192.0.2.55\n\
          # DNS=192.0.2.11 \\\nDNS=192.0.2.56\nLLMNR=no \\\nDNS=192.0.2.12\ndns=192.0.2.13\n\
          \t DNS = 192.0.2.57 # 192.0.2.58\nDNS=\"192.0.2.14\" 192.0.2.15,192.0.2.16 192.0.2.5\\9\n\
          DNS=192.0.2.17\\ 192.0.2.18 192.0.2.60:5353 2001:db8::1#name.test\nDNS=192.0.2.19\\\\\nDNS=192.0.2.61\n\
          [resolve]\nDNS=192.0.2.20\n[Other]\nDNS=192.0.2.21\n [Resolve] \nDNS=192.0.2.62 \\\n\nDNS=192.0.2.63 \\",
        &[],
    ),
    (
        b"\xef\xbb\xbf[Resolve]\r\nDNS=192.0.2.10\r\nDNS= \r\nDNS=192.0.2.53 \\\r\n192.0.2.54\rDNS=192.0.2.55\r\n# caf\xe9\r\nDNS=192.0.2.56",
        &[],
    ),
    (
        b"[Resolve]\nDNS=192.0.2.53\n",
        &[
            ("/usr/lib/systemd/resolved.conf.d/10-a.conf", "[Resolve]\nDNS=192.0.2.10\n"),
            ("/etc/systemd/resolved.conf.d/10-a.conf", "[Resolve]\nDNS=192.0.2.54\n"),
            ("/usr/local/lib/systemd/resolved.conf.d/20-b.conf", "[Resolve]\nDNS=192.0.2.55\n"),
            ("/run/systemd/resolved.conf.d/30-c.conf", "DNS=192.0.2.11\n"),
            ("/etc/systemd/resolved.conf.d/.40-d.conf", "[Resolve]\nDNS=192.0.2.12\n"),
            ("/etc/systemd/resolved.conf.d/50-e.conf.bak", "[Resolve]\nDNS=192.0.2.13\n"),
            ("/etc/systemd/resolved.conf.d/99-f.conf", "[Resolve]\nDNS=192.0.2.56\n"),
        ],
    ),
    (
        b"[Resolve]\nDNS=192.0.2.10\n",
        &[("/etc/systemd/resolved.conf.d/10-a.conf", "[Resolve]\nDNS=\nDNS=192.0.2.53\n")],
    ),
];

#[test]
fn behind_the_pin_resolved_has_exactly_the_servers_that_it_had_without_us() {
    systemd_scenario(|host| {
        let machine = boot(host, NO_INTERFACE);
        let global_servers = || {
            let said = machine.run("resolvectl dns").stdout;
            let global = said.split("Link").next().unwrap_or_default();
            global
                .split_whitespace()
                .skip(1)
                .map(String::from)
                .collect::<Vec<_>>()
        };
        for (main_file, drop_ins) in CONFIGS {
            machine.sh("systemctl stop resolvkeep");
            file::put("/etc/systemd/resolved.conf", main_file);
            for (path, text) in drop_ins {
                file::put(path, text);
            }
            machine.sh(RESTART);
            let without_us = global_servers();
            assert_eq!(without_us[0], "192.0.2.53");

            machine.sh("systemctl start resolvkeep");
            let mut with_us = Vec::new();
            eventually("resolved has the pin", || {
                with_us = global_servers();
                with_us.first().is_some_and(|first| first == PIN)
            });
            assert_eq!(with_us[1..], without_us);
            for (path, _) in drop_ins {
                std::fs::remove_file(path).unwrap();
            }
        }
    });
}
