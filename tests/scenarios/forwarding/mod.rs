//! The local resolver always has today's upstreams, and never this host.

mod boot;
mod containers;
mod domains;
mod installing;
mod link_local;
mod order;
pub mod recipe;
mod stale;
mod standby;
mod tls;

use std::{net::Ipv4Addr, time::Duration};

use resolvkeep_lab::{router::Router, *};
use simple_dns::rdata::RData;

use crate::node_ip::add_link;

const FILES: [&str; 3] = [
    file::UPSTREAM_CONF,
    "/run/resolvkeep/upstream.coredns",
    "/run/resolvkeep/upstream.unbound",
];
const NEW_SERVER: &str = "192.0.2.2";
/// With the pin alone in the file, whatever resolves has gone through it.
const PIN_ALONE: &str = "max_nameservers = 1\nhold_upstreams = false";

#[track_caller]
fn each_file_lists(expected: &[&str]) {
    let listed = |path: &&str| {
        let text = file::read(path);
        // unbound's file repeats them for each domain, after its zone for the root.
        let addresses = text
            .split("forward-zone:")
            .take(2)
            .flat_map(str::split_whitespace)
            .filter(|word| word.starts_with("fe80:") || word.parse::<std::net::IpAddr>().is_ok());
        // Only unbound's file gives an interface by its number.
        let without_zone = |word: &str| word.split('%').next().map(String::from);
        let expected = expected.iter().copied().map(without_zone);
        file::exists(path) && addresses.map(without_zone).eq(expected)
    };
    eventually(&format!("each file lists {expected:?}"), || {
        FILES.iter().all(listed)
    });
}

/// It knows every name.
fn start_the_new_server(router: &Router) {
    let socket = router.another_server(NEW_SERVER);
    dns::serve(socket, Duration::ZERO, |query| {
        dns::answer(query, RData::A(Ipv4Addr::new(203, 0, 113, 7).into()))
    });
}

/// Each call asks about a new name, so that no cache answers.
#[track_caller]
fn a_name_of_the_new_server_resolves() {
    eventually("a name of the new server's resolves", || {
        dns::resolves(&format!("n{}.example.org", sh("date +%s%N")))
    });
}

#[test]
fn no_file_lists_an_address_of_this_host_whenever_that_comes() {
    scenario(|_| {
        add_link("nic", &["192.0.2.50/24", "2001:db8::50/64 nodad"]);
        let servers = [
            "192.0.2.50",
            "2001:db8::50",
            "::ffff:192.0.2.50",
            "192.0.2.1",
            "192.0.2.2",
        ];
        file::put(
            file::PATH,
            servers
                .map(|server| format!("nameserver {server}\n"))
                .concat(),
        );
        let _daemon = Daemon::start();
        each_file_lists(&["192.0.2.1", "192.0.2.2"]);
        sh("ip address add 192.0.2.2/32 dev nic");
        each_file_lists(&["192.0.2.1"]);
        sh("ip address del 192.0.2.2/32 dev nic; rm /run/resolvkeep/upstream.coredns");
        each_file_lists(&["192.0.2.1", "192.0.2.2"]);

        file::rename_in("nameserver 127.0.0.1\n");
        sh("ip address add 192.0.2.1/32 dev nic");
        each_file_lists(&["192.0.2.2"]);

        let by_number = format!("fe80::50%{}", sh("ip -o link show nic | cut -d: -f1"));
        file::rename_in(format!(
            "nameserver fe80::50%nic\nnameserver {by_number}\nnameserver 192.0.2.2\n"
        ));
        each_file_lists(&["fe80::50%nic", &by_number, "192.0.2.2"]);
        sh("ip address add fe80::50/64 dev nic nodad");
        each_file_lists(&["192.0.2.2"]);
    });
}

#[test]
fn the_pin_can_stand_alone_and_the_upstreams_come_back_on_release() {
    scenario(|host| {
        host.boot();
        file::put("/etc/resolvkeep/config.toml", manual::block("pin-alone"));
        let daemon = Daemon::claiming();
        assert_eq!(file::servers(), [PIN]);
        each_file_lists(&[ROUTER]);
        eventually("an upstream's name resolves", || {
            dns::resolves(UPSTREAM_NAME)
        });
        until_it_passes(|| {
            run(&format!(
                "resolvkeep doctor --strict {API_INT} {UPSTREAM_NAME}"
            ))
        });

        file::rename_in("nameserver 192.0.2.2\nnameserver 192.0.2.3\n");
        each_file_lists(&["192.0.2.2", "192.0.2.3"]);
        file::rename_in("options ndots:2\n");
        eventually("the text is pinned", || {
            file::text().contains("# resolvkeep: held")
        });
        assert_eq!(file::servers(), [PIN]);
        each_file_lists(&[ROUTER]);
        daemon.stop();
        file::becomes(&[ROUTER]);
    });
}

#[test]
#[ignore = "CoreDNS comes from conda-forge: `cargo xtask matrix` runs it"]
fn coredns_starts_with_no_upstream_and_follows_dhcp() {
    let coredns = packages::from_conda_forge("coredns").unwrap();
    scenario(|host| {
        file::put("/etc/resolvkeep/config.toml", PIN_ALONE);
        let _daemon = Daemon::start();
        each_file_lists(&[]);
        let corefile =
            ". {\n    bind 127.0.0.1\n    reload 2s\n    import /run/resolvkeep/*.coredns\n}\n";
        file::put("/etc/Corefile", corefile);
        let mut coredns = Process::start(&format!("{} -conf /etc/Corefile", coredns.display()));
        coredns.logs("CoreDNS-");
        run("resolvkeep doctor a.example.org").exits(1, "refused");

        host.plug_in();
        let router = host.router.as_mut().unwrap();
        start_the_new_server(router);
        router.lease_briefly(ROUTER);
        host.start_bus();
        host.start_nm();
        eventually("the router's name resolves", || {
            dns::resolves(UPSTREAM_NAME)
        });
        assert!(!dns::resolves("old.example.org"));
        host.router.as_ref().unwrap().paused_during(|| {
            eventually("`status` blames the upstream alone", || {
                let said = run("resolvkeep status").stdout;
                said.contains("upstreams-down") && !said.contains("resolver-down")
            });
        });

        host.router.as_mut().unwrap().lease_briefly(NEW_SERVER);
        a_name_of_the_new_server_resolves();

        let many: String = (2..40)
            .map(|host| format!("nameserver 192.0.2.{host}\n"))
            .collect();
        let old_lines = coredns.lines_logged();
        host.stop_nm();
        file::rename_in(format!(
            "nameserver fe80::1%eth0\nnameserver 2001:db8::1\n{many}"
        ));
        coredns.logs_after(old_lines, "Reloading complete");
        assert!(coredns.is_running() && file::servers() == [PIN]);
    });
}

#[test]
#[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
fn unbound_follows_dhcp_and_keeps_that_across_its_restart() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        host.resolver = None;
        let router = host.router.as_mut().unwrap();
        start_the_new_server(router);
        router.lease_briefly(ROUTER);
        let root = machine::ROOT;
        file::put(format!("{root}/etc/resolvkeep/config.toml"), PIN_ALONE);
        file::put(
            format!("{root}/etc/unbound/unbound.conf.d/resolvkeep.conf"),
            "server:\n    module-config: iterator\n    local-zone: test nodefault\n    use-systemd: no\n\
             include: \"/run/resolvkeep/*.unbound\"\n",
        );
        sh(&format!(
            "resolvkeep install --root {root}; cd {root}; rm etc/unbound/unbound.conf.d/root-*
             chroot . systemctl -q enable unbound.service resolvkeep-unbound.path"
        ));
        machine.boot();
        eventually("the router's name resolves", || {
            dns::resolves(UPSTREAM_NAME)
        });
        assert!(!dns::resolves("old.example.org"));

        machine.outside(|| router.lease_briefly(NEW_SERVER));
        a_name_of_the_new_server_resolves();
        machine.sh("systemctl restart unbound");
        a_name_of_the_new_server_resolves();

        machine.sh("nmcli connection down eth0; systemctl stop NetworkManager");
        file::rename_in("nameserver 127.0.0.1\n");
        each_file_lists(&[]);
        machine.sh("unbound-checkconf");
        eventually("unbound fails at once", || {
            machine
                .run("resolvkeep doctor a.example.org")
                .stdout
                .contains("SERVFAIL")
        });
        file::rename_in("nameserver fe80::1%eth0\nnameserver 2001:db8::1\n");
        eventually("the file has them", || {
            file::read(FILES[2]).contains("fe80::1%")
        });
        machine.sh("unbound-checkconf");

        machine.run("resolvkeep uninstall").exits(0, "still-in-use");
        assert_eq!(machine.sh("find /etc/systemd -name 'resolvkeep*'"), "");
    });
}
