//! Lookups on hosts with real systemd-resolved and no setting of ours.

use std::{
    net::{Ipv4Addr, UdpSocket},
    sync::{Arc, Mutex},
    time::Duration,
};

use resolvkeep_lab::{router::Router, *};
use simple_dns::{Packet, RCODE, rdata::RData};

use crate::resolved::{DROP_IN, boot_without_local_resolver, starts_of_resolved};

const NO_SETTING: &str = "rm etc/resolvkeep/config.toml";
/// Neither NetworkManager nor anyone else gives resolved a server for the cable.
const NO_LINK_SERVERS: &str =
    r"printf '[main]\ndns=none\nsystemd-resolved=false\n' > etc/NetworkManager/conf.d/90-off.conf";
const ADMINS_FILE: &str = "/etc/systemd/resolved.conf.d/50-admin.conf";
/// DHCP gives the search domain `lab.test`, and its server denies this name.
const IN_THE_SEARCH_DOMAIN: &str = "api-int.lab.test";

const PINS_ANSWER: &str = "192.0.2.5";
const ROUTERS_ANSWER: &str = "203.0.113.9";
const OTHER: &str = "192.0.2.2";
const OTHERS_ANSWER: &str = "203.0.113.2";

/// A DNS server that notes each name that it is asked about.
struct Witness(Arc<Mutex<Vec<String>>>);

impl Witness {
    fn start(
        socket: UdpSocket,
        answer_for: impl Fn(&str) -> Result<&'static str, RCODE> + Send + 'static,
    ) -> Self {
        let names = Arc::new(Mutex::new(Vec::new()));
        let witness = Self(Arc::clone(&names));
        // The router's denial always comes first.
        dns::serve(socket, Duration::from_millis(5), move |query| {
            let mut reply = Packet::parse(query).unwrap().into_reply();
            let name = reply.questions[0].qname.to_string();
            names.lock().unwrap().push(name.clone());
            match answer_for(&name) {
                Ok(address) => {
                    let address: Ipv4Addr = address.parse().unwrap();
                    dns::answer(query, RData::A(address.into()))
                }
                Err(code) => {
                    *reply.rcode_mut() = code;
                    reply.build_bytes_vec().unwrap()
                }
            }
        });
        witness
    }

    fn has_seen(&self, word: &str) -> bool {
        let names = self.0.lock().unwrap();
        names.iter().any(|name| name.contains(word))
    }
}

fn start_refusing_pin() {
    Witness::start(UdpSocket::bind((PIN, 53)).unwrap(), |name| {
        if name.starts_with("api-int.") {
            Ok(PINS_ANSWER)
        } else {
            Err(RCODE::Refused)
        }
    });
}

/// It is beside the router.
fn start_other_server(host: &mut Host) -> Witness {
    host.plug_in();
    serve_corp_test(host.router.as_ref().unwrap(), OTHER, OTHERS_ANSWER)
}

fn serve_corp_test(router: &Router, address: &str, answer: &'static str) -> Witness {
    Witness::start(router.another_server(address), move |name| {
        if name.ends_with(".corp.test") && !name.starts_with("api-int.") {
            Ok(answer)
        } else {
            Err(RCODE::NameError)
        }
    })
}

/// As a program asks, and as one asks that does not use `nss-resolve`.
fn gives(machine: &Machine, name: &str, address: &str) -> bool {
    ["", "-s dns"].iter().all(|way| {
        let found = machine.run(&format!("getent {way} ahostsv4 {name}"));
        found.stdout.starts_with(&format!("{address} "))
    })
}

/// Once it does, it does each time, in whatever order the names are asked for.
#[track_caller]
fn resolves(machine: &Machine, expected: &[(&str, &str)]) {
    for (name, address) in expected {
        eventually(&format!("{name} is {address}"), || {
            gives(machine, name, address)
        });
    }
    machine.sh("resolvkeep wait --timeout 30");
    for _ in 0..3 {
        for (name, address) in expected {
            assert!(gives(machine, name, address), "{name} is not {address}");
        }
    }
}

#[track_caller]
fn all_is_well(machine: &Machine) {
    eventually("status finds nothing amiss", || {
        let status = machine.run("resolvkeep status --format json").json();
        status["in_order"] == true
            && status["nameservers"][0] == PIN
            && status["warnings"] == serde_json::json!([])
    });
}

fn configure(machine: &Machine, lines: &str) {
    file::put(ADMINS_FILE, format!("[Resolve]\n{lines}\n"));
    machine.sh("systemctl reset-failed; systemctl restart systemd-resolved");
}

#[test]
fn the_clusters_names_resolve_under_dhcps_domain_through_every_restart() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, NO_SETTING);
        // A pin that is down takes no name away.
        resolves(&machine, &[(UPSTREAM_NAME, ROUTERS_ANSWER)]);
        start_refusing_pin();
        let names = [
            (IN_THE_SEARCH_DOMAIN, PINS_ANSWER),
            ("api-int", PINS_ANSWER),
            (API_INT, PINS_ANSWER),
            (UPSTREAM_NAME, ROUTERS_ANSWER),
            ("registry", ROUTERS_ANSWER),
        ];
        resolves(&machine, &names);
        all_is_well(&machine);
        until_it_passes(|| {
            machine.run(&format!(
                "resolvkeep doctor --strict {IN_THE_SEARCH_DOMAIN}"
            ))
        });

        let before = starts_of_resolved(&machine);
        for change in [
            "systemctl stop resolvkeep; systemctl start resolvkeep",
            "systemctl restart NetworkManager",
            "ip link delete resolvkeep",
            "resolvectl revert resolvkeep",
        ] {
            machine.sh(change);
            resolves(&machine, &names);
        }
        machine.sh("nmcli networking off");
        resolves(&machine, &[(API_INT, PINS_ANSWER)]);
        machine.run("resolvkeep node-ip").exits(1, "");
        machine.sh("nmcli networking on");
        resolves(&machine, &names);
        assert_eq!(starts_of_resolved(&machine), before);

        configure(&machine, "");
        resolves(&machine, &names);
        machine.sh("rm /usr/local/bin/resolvkeep; systemctl kill -s KILL resolvkeep");
        eventually("the interface is gone", || {
            !machine.sh("ip link").contains("resolvkeep")
        });
        assert!(gives(&machine, UPSTREAM_NAME, ROUTERS_ANSWER));
    });
}

#[test]
fn a_refusing_pin_and_the_admins_own_routing_both_work() {
    systemd_scenario(|host| {
        start_other_server(host);
        let machine = boot_without_local_resolver(host, NO_SETTING);
        start_refusing_pin();
        let of_the_router = (UPSTREAM_NAME, ROUTERS_ANSWER);
        let of_the_other = ("www.corp.test", OTHERS_ANSWER);
        for (lines, ordinary_name) in [
            ("Domains=~.".into(), Some(of_the_router)),
            (format!("DNS={OTHER}"), Some(of_the_other)),
            (format!("DNS={OTHER}\nDomains=~."), Some(of_the_other)),
            (
                format!("DNS={OTHER}\nDomains=corp.test"),
                Some(("www", OTHERS_ANSWER)),
            ),
            // No server here speaks TLS, so no other name resolves, with us or without.
            ("DNSOverTLS=yes".into(), None),
        ] {
            configure(&machine, &lines);
            let mut names = vec![(API_INT, PINS_ANSWER), (IN_THE_SEARCH_DOMAIN, PINS_ANSWER)];
            names.extend(ordinary_name);
            let before = starts_of_resolved(&machine);
            resolves(&machine, &names);
            if ordinary_name.is_some() {
                all_is_well(&machine);
            } else {
                eventually("status finds only that", || {
                    let status = machine.run("resolvkeep status --format json").json();
                    status["in_order"] == true && status["warnings"][0]["code"] == "upstreams-down"
                });
            }
            assert_eq!(starts_of_resolved(&machine), before, "{lines}");
        }
        assert_eq!(file::servers_in(&file::read(file::UPSTREAM_CONF)), [""; 0]);
    });
}

#[test]
fn the_fallback_servers_are_asked_for_just_as_long_as_there_are_no_others() {
    systemd_scenario(|host| {
        let fallback = start_other_server(host);
        let prepare = format!(
            "{NO_SETTING}; {NO_LINK_SERVERS}; echo FallbackDNS={OTHER} >> etc/systemd/resolved.conf"
        );
        let machine = boot_without_local_resolver(host, &prepare);
        start_refusing_pin();
        let names = [(API_INT, PINS_ANSWER), ("www.corp.test", OTHERS_ANSWER)];
        resolves(&machine, &names);
        all_is_well(&machine);

        machine.sh(&format!("resolvectl dns eth0 {ROUTER}"));
        eventually("the drop-in is gone", || !file::exists(DROP_IN));
        eventually("resolved has forgotten it", || {
            !machine.run("resolvectl dns").stdout.contains(OTHER)
        });
        resolves(&machine, &[names[0], (UPSTREAM_NAME, ROUTERS_ANSWER)]);
        machine.run("getent hosts later.corp.test").exits(2, "");
        assert!(!fallback.has_seen("later"));

        machine.sh("resolvectl revert eth0");
        resolves(&machine, &names);
    });
}

#[test]
#[ignore = "it takes systemd 253: `cargo xtask matrix` runs it"]
fn the_servers_of_a_credential_and_of_the_kernel_stay() {
    systemd_scenario(|host| {
        start_other_server(host);
        // resolved reads a credential only if its config has no `DNS=` and no `Domains=`.
        let machine =
            boot_without_local_resolver(host, &format!("{NO_SETTING}; {NO_LINK_SERVERS}"));
        // Older versions read neither.
        if release::systemd_version(&machine) < 253 {
            return;
        }
        start_refusing_pin();
        let names = [(API_INT, PINS_ANSWER), ("www.corp.test", OTHERS_ANSWER)];
        for line in [
            format!("Environment=SYSTEMD_PROC_CMDLINE=nameserver={OTHER}"),
            format!("SetCredential=network.dns:{OTHER}"),
        ] {
            let path = "/etc/systemd/system/systemd-resolved.service.d/servers.conf";
            file::put(path, format!("[Service]\n{line}\n"));
            machine.sh("systemctl daemon-reload");
            configure(&machine, "FallbackDNS=192.0.2.99");
            resolves(&machine, &names);
            all_is_well(&machine);
            assert!(!file::exists(DROP_IN), "{line}");
        }

        // As an earlier release left it, with the credential out of sight.
        machine.sh("systemctl stop resolvkeep");
        file::put(DROP_IN, format!("[Resolve]\nDNS=\nDNS={PIN}\n"));
        machine.sh("systemctl restart systemd-resolved; systemctl start resolvkeep");
        resolves(&machine, &names);

        machine.sh("ln -sf /run/systemd/resolve/resolv.conf /etc/resolv.conf");
        file::becomes(&[PIN, OTHER]);
        machine.sh("systemctl restart resolvkeep");
        throughout("the credential's server stays", || {
            file::servers() == [PIN, OTHER]
        });
    });
}

#[test]
fn a_regular_files_search_line_and_servers_work_through_nss_resolve() {
    systemd_scenario(|host| {
        start_other_server(host);
        let prepare = format!(
            r"{NO_SETTING}; {NO_LINK_SERVERS}; rm etc/resolv.conf
              printf 'search corp.test\nnameserver {OTHER}\n' > etc/resolv.conf"
        );
        let machine = boot_without_local_resolver(host, &prepare);
        start_refusing_pin();
        let before = starts_of_resolved(&machine);
        resolves(
            &machine,
            &[("www", OTHERS_ANSWER), ("api-int", PINS_ANSWER)],
        );
        all_is_well(&machine);

        file::rename_in(format!("search lab.test\nnameserver {ROUTER}\n"));
        resolves(
            &machine,
            &[("registry", ROUTERS_ANSWER), ("api-int", PINS_ANSWER)],
        );
        assert_eq!(starts_of_resolved(&machine), before);
    });
}

#[test]
fn a_forwarding_pin_takes_no_name_of_a_later_link_to_another_server() {
    systemd_scenario(|host| {
        const VPN_SERVER: &str = "198.51.100.2";
        const VPNS_ANSWER: &str = "203.0.113.3";
        let cables = start_other_server(host);
        let far_end = Router::ipv4("vpn0", "198.51.100");
        let vpns = serve_corp_test(&far_end, VPN_SERVER, VPNS_ANSWER);
        let machine =
            boot_without_local_resolver(host, &format!("{NO_SETTING}; {NO_LINK_SERVERS}"));
        // The simplest kind: it knows nothing of domains, and asks every server in the list.
        machine.sh(&format!(
            "resolvectl dns eth0 {OTHER}
             systemd-run dnsmasq -k --bind-interfaces --listen-address={PIN} --all-servers \
               --resolv-file={} --address=/{API_INT}/api-int.corp.test/{PINS_ANSWER} --local=/cluster.test/
             nmcli device set vpn0 managed no
             ip link set vpn0 up; ip address add 198.51.100.50/24 dev vpn0",
            file::UPSTREAM_CONF
        ));
        let clusters = (API_INT, PINS_ANSWER);
        resolves(&machine, &[clusters, ("www.corp.test", OTHERS_ANSWER)]);

        for (domain, name) in [("~corp.test", "one.corp.test"), ("~.", "two.corp.test")] {
            machine.sh(&format!(
                "resolvectl domain vpn0 '{domain}'; resolvectl dns vpn0 {VPN_SERVER}
                 resolvkeep wait --timeout 30"
            ));
            resolves(&machine, &[clusters, (name, VPNS_ANSWER)]);
            assert!(!cables.has_seen(name), "{domain}");
        }
        all_is_well(&machine);
        let upstreams = file::servers_in(&file::read(file::UPSTREAM_CONF));
        assert_eq!(upstreams, [VPN_SERVER]);

        // As a second cable, it has a search domain in which the pin has a name.
        machine.sh("resolvectl domain vpn0 corp.test; resolvectl default-route vpn0 no");
        resolves(&machine, &[clusters, ("api-int.corp.test", PINS_ANSWER)]);
        let routes = file::read("/run/resolvkeep/upstream.dnsmasq");
        assert!(routes.contains(&format!("server=/corp.test/{VPN_SERVER}")));
        machine.run("getent hosts elsewhere.example.org");
        assert!(cables.has_seen("elsewhere") && !vpns.has_seen("elsewhere"));

        // Once its config shows that it has no routes, it loses that domain.
        file::put(
            "/etc/dnsmasq.conf",
            format!("resolv-file={}\n", file::UPSTREAM_CONF),
        );
        machine.sh("systemctl restart resolvkeep");
        eventually("the pin has lost the domain", || {
            !machine
                .sh("resolvectl domain resolvkeep")
                .contains("corp.test")
        });
        resolves(&machine, &[clusters, ("three.corp.test", VPNS_ANSWER)]);
        assert!(!cables.has_seen("three.corp.test"));
    });
}

#[test]
fn a_pin_on_any_address_and_the_list_of_servers_itself_work() {
    systemd_scenario(|host| {
        host.plug_in();
        let socket = host.router.as_ref().unwrap().another_server(OTHER);
        let answer_for = |name: &str| match name {
            API_INT => Ok(PINS_ANSWER),
            _ => Err(RCODE::Refused),
        };
        Witness::start(socket, answer_for);
        let machine = boot_without_local_resolver(host, "");
        Witness::start(UdpSocket::bind(("192.0.2.50", 53)).unwrap(), answer_for);
        start_refusing_pin();
        let names = [(API_INT, PINS_ANSWER), (UPSTREAM_NAME, ROUTERS_ANSWER)];
        for pin in [OTHER, "node-ip", PIN] {
            let config = format!("nameservers = ['{pin}']\nroute_domains = ['cluster.test']");
            file::put("/etc/resolvkeep/config.toml", config);
            machine.sh("resolvkeep reload; resolvkeep wait --timeout 30");
            resolves(&machine, &names);
        }

        machine.sh("ln -sf /run/systemd/resolve/resolv.conf /etc/resolv.conf");
        file::becomes(&[PIN, ROUTER]);
        resolves(&machine, &names);
        all_is_well(&machine);
    });
}

#[test]
fn the_interface_adds_no_family_of_addresses_to_the_host() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, NO_SETTING);
        start_refusing_pin();
        let has_only = |address: &str| {
            eventually(&format!("the interface has only {address}"), || {
                let listed = machine.run("ip -brief address show resolvkeep").stdout;
                listed.split_whitespace().skip(2).eq([address])
            });
            machine.sh(&format!("resolvectl query {API_INT}"));
        };
        machine.sh("resolvkeep wait --timeout 30");
        has_only("192.0.0.8/32");
        assert!(gives(&machine, "lab-machine", "192.0.2.50"));
        machine.sh("nmcli connection modify eth0 ipv4.method disabled \
               ipv6.method manual ipv6.addresses 2001:db8::50/64 ipv6.gateway 2001:db8::1
             nmcli connection up eth0");
        has_only("::192.0.0.8/128");
        assert_eq!(machine.sh("resolvkeep node-ip"), "2001:db8::50");
    });
}
