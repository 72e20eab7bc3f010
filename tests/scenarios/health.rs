//! `status`, the metrics and `doctor` are green only while names resolve.

use std::{
    net::{Ipv4Addr, UdpSocket},
    sync::{Arc, Mutex},
    time::Duration,
};

use resolvkeep_lab::{router::DNSMASQ, *};
use simple_dns::{RCODE, rdata::RData};

const CONFIG: &str = "/etc/resolvkeep/config.toml";

#[track_caller]
fn is_green() {
    eventually("`status` and `doctor --strict` pass", || {
        run("resolvkeep status && resolvkeep doctor --strict").code == 0
    });
}

/// Each output calls it a failure.
#[track_caller]
fn fails_with(code: &str, words: &str) {
    let row = format!("\nfailure      {code}: ");
    eventually(&format!("`status` fails with {code}: {words}"), || {
        let ran = run("resolvkeep status");
        ran.code == 1 && ran.stdout.contains(&row) && ran.stdout.contains(words)
    });
    let sample = format!("\nresolvkeep_warnings{{code=\"{code}\",severity=\"failure\"}} 1\n");
    eventually("the metrics show it", || {
        let metrics = run("resolvkeep status --format prometheus").stdout;
        metrics.contains(&sample) && metrics.contains("\nresolvkeep_ok 0\n")
    });
    eventually("`doctor` fails", || {
        let ran = run("resolvkeep doctor");
        ran.code == 1 && ran.stdout.contains(code)
    });
}

/// A dnsmasq at the pin that has only these flags to go by.
pub fn resolver_with(flags: &str) -> Process {
    let dnsmasq = DNSMASQ.replace("--bind-dynamic", "--bind-interfaces");
    let resolver = Process::start(&format!(
        "{dnsmasq} --listen-address={PIN} --no-resolv {flags}"
    ));
    resolver.logs("started");
    resolver
}

#[test]
fn a_pin_that_is_dead_hangs_or_denies_every_name() {
    scenario(|host| {
        host.boot();
        file::put(CONFIG, "ignore_warnings = ['resolver-down']");
        let _daemon = Daemon::claiming();
        is_green();
        host.resolver.as_ref().unwrap().paused_during(|| {
            fails_with("resolver-down", "127.0.0.1 does not answer");
        });
        host.resolver = None;
        fails_with("resolver-down", "nothing listens on 127.0.0.1");
        run("resolvkeep status --format prometheus").exits(
            1,
            "\nresolvkeep_server_up{kind=\"pin\",address=\"127.0.0.1\"} 0\n",
        );
        // These are about the file.
        sh("resolvkeep wait --timeout 30; resolvkeep is-keeping; resolvkeep check");

        // The router knows no name that we could guess, so only the count of packets tells.
        let denier = resolver_with("--local=/#/");
        assert!(!dns::resolves(UPSTREAM_NAME));
        fails_with("pin-cannot-forward", "ordinary names no longer resolve");
        drop(denier);
        // Programs go on to the router.
        let _refuser = resolver_with("");
        assert!(dns::resolves(UPSTREAM_NAME));
        is_green();
    });
}

#[test]
fn a_pin_that_denies_every_name_is_no_way_out_for_resolved() {
    systemd_scenario(|host| {
        let machine =
            crate::resolved::boot_without_local_resolver(host, ": > etc/resolvkeep/config.toml");
        machine.outside(|| host.resolver = Some(resolver_with("--local=/#/")));
        let status_becomes = |code, words| {
            eventually(&format!("`status` exits {code}"), || {
                let ran = machine.run("resolvkeep status");
                ran.code == code && ran.stdout.contains(words)
            });
        };
        status_becomes(0, "");
        assert!(dns::resolves(UPSTREAM_NAME));

        machine
            .sh("nmcli connection modify eth0 ipv4.ignore-auto-dns yes; nmcli connection up eth0");
        status_becomes(1, "upstreams-down: there is no upstream server");
        assert!(!dns::resolves(UPSTREAM_NAME));
    });
}

#[test]
fn upstreams_that_are_dead_or_gone() {
    scenario(|host| {
        host.boot();
        file::put(CONFIG, "hold_upstreams = false");
        let _daemon = Daemon::claiming();
        let router = host.router.as_ref().unwrap();
        router.paused_during(|| fails_with("upstreams-down", "192.0.2.1 (silent)"));
        is_green();

        let servfail = |query: &[u8]| dns::error(query, RCODE::ServerFailure);
        dns::serve(router.another_server("192.0.2.2"), Duration::ZERO, servfail);
        file::rename_in("nameserver 192.0.2.2\n");
        fails_with("upstreams-down", "192.0.2.2 (failed: SERVFAIL)");
        file::rename_in("nameserver 192.0.2.1\nnameserver 192.0.2.2\n");
        eventually("one of two is only a warning", || {
            let ran = run("resolvkeep status");
            ran.code == 0 && ran.stdout.contains("\nwarning      server-failing: ")
        });
        sh("nmcli connection down eth0");
        fails_with("upstreams-down", "there is no upstream server");
    });
}

#[test]
fn an_upstream_with_only_a_link_local_address() {
    scenario(|host| {
        host.router = Some(router::Router::ipv6_only("eth0"));
        sh("ip link set eth0 up");
        file::put(file::PATH, "nameserver fe80::1%eth0\n");
        file::put(CONFIG, "nameservers = ['::1']");
        let _resolver = resolver_with("--listen-address=::1 --server=fe80::1%eth0");
        let _daemon = Daemon::start();
        is_green();
        host.router.as_mut().unwrap().stop_serving();
        fails_with("upstreams-down", "fe80::1%eth0 (closed)");
    });
}

#[test]
fn required_names_are_looked_up_and_a_private_one_stays_private() {
    scenario(|host| {
        host.boot();
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&asked);
        let upstream = host.router.as_ref().unwrap().another_server("192.0.2.2");
        dns::serve(upstream, Duration::ZERO, move |query| {
            log.lock().unwrap().push(dns::name_in(query));
            dns::as_the_internet_does(query)
        });
        file::put(
            CONFIG,
            format!("search = 'cluster.test'\nmust_resolve = ['{API_INT}', 'api']"),
        );
        let daemon = Daemon::claiming();
        file::rename_in("nameserver 192.0.2.2\n");
        host.is_pinned_before(&["192.0.2.2"]);
        throughout("the daemon asks nothing", || {
            asked.lock().unwrap().is_empty()
        });

        eventually("both resolve", || {
            let status = daemon.status();
            let resolves = |index: usize| status["names"][index]["addresses"][0] == "192.0.2.5";
            status["ok"] == true && resolves(0) && resolves(1)
        });
        assert!(daemon.status()["names"][0]["milliseconds"].is_f64());
        let asked_so_far = asked.lock().unwrap().join(" ");
        assert!(asked_so_far.contains("example.org") && !asked_so_far.contains("cluster.test"));

        daemon.reload_with("must_resolve = ['gone.cluster.test.']");
        fails_with("name-unresolved", "gone.cluster.test. does not resolve");
        run("resolvkeep status --format prometheus")
            .exits(
                1,
                "\nresolvkeep_name_resolves{name=\"gone.cluster.test.\"} 0\n",
            )
            .exits(
                1,
                "\nresolvkeep_name_lookup_seconds{name=\"gone.cluster.test.\"} ",
            );

        run("resolvkeep doctor 192.0.2.5").exits(2, "is an address, not a name");
        run("resolvkeep wait --resolves 127.1").exits(2, "is an address, not a name");
    });
}

#[test]
fn an_upstreams_denial_that_beats_the_pin() {
    scenario(|host| {
        host.boot();
        host.resolver = None;
        let pin = UdpSocket::bind((PIN, 53)).unwrap();
        dns::serve(pin, Duration::from_millis(20), |query| {
            if dns::name_in(query) == API_INT {
                dns::answer(query, RData::A(Ipv4Addr::new(192, 0, 2, 5).into()))
            } else {
                dns::as_the_internet_does(query)
            }
        });
        let _daemon = Daemon::claiming();
        let doctor = || run(&format!("resolvkeep doctor --strict {API_INT}"));
        eventually("`doctor` sees the race", || {
            let ran = doctor();
            ran.code == 1 && ran.stdout.contains("musl-race: 192.0.2.1 says NXDOMAIN")
        });
        file::put(CONFIG, "max_nameservers = 1");
        sh("resolvkeep reload");
        eventually("the cure ends it", || doctor().code == 0);
    });
}

#[test]
fn one_lost_packet_is_no_failure() {
    scenario(|host| {
        host.boot();
        host.resolver = None;
        let pin = UdpSocket::bind((PIN, 53)).unwrap();
        std::thread::spawn(move || {
            let (mut seen, mut buffer) = (Vec::new(), [0; 512]);
            while let Ok((size, client)) = pin.recv_from(&mut buffer) {
                let query = buffer[..size].to_vec();
                if seen.contains(&query) {
                    pin.send_to(&dns::as_the_internet_does(&query), client)
                        .unwrap();
                }
                seen.push(query);
            }
        });
        let _daemon = Daemon::claiming();
        until_it_passes(|| run("resolvkeep status"));
    });
}

#[test]
fn a_zone_of_the_pins_own_neither_hides_a_fault_nor_is_one() {
    scenario(|host| {
        host.boot();
        let upstream = host.router.as_ref().unwrap().another_server("192.0.2.2");
        dns::serve(upstream, Duration::ZERO, dns::as_the_internet_does);
        let daemon = Daemon::claiming();
        file::rename_in("nameserver 192.0.2.2\n");
        host.is_pinned_before(&["192.0.2.2"]);
        host.resolver = None;
        let resolver = resolver_with("--local=/example.org/");
        until_it_passes(|| run("resolvkeep status"));
        drop(resolver);

        daemon.reload_with("max_nameservers = 1");
        file::becomes(&[PIN]);
        for zone in ["example.org", "example.com"] {
            let _resolver = resolver_with(&format!("--address=/{zone}/192.0.2.5"));
            fails_with("pin-cannot-forward", "a made-up name (refused)");
        }
    });
}

#[test]
fn a_glibc_that_asks_no_server() {
    scenario(|host| {
        host.boot();
        let _daemon = Daemon::claiming();
        file::put("/etc/nsswitch.conf", "hosts: files\n");
        fails_with("nsswitch-no-dns", "glibc can use only `files`");
        file::put("/etc/nsswitch.conf", "hosts: files dns\n");
        file::rename_in("nameserver 192.0.2.1\noptions attempts:0\n");
        fails_with("option-harmful", "glibc asks no server");
        file::rename_in("nameserver 192.0.2.1\noptions attempts:0 attempts:1\n");
        is_green();
    });
}
