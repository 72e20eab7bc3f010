//! Hosts with real systemd-resolved, under the shipped unit.

use std::{
    net::{Ipv4Addr, UdpSocket},
    time::Duration,
};

use resolvkeep_lab::{machine::ROOT, *};
use simple_dns::{Packet, RCODE, rdata::RData};

use crate::manual::as_typed;

const STUB_FILE: &str = "../run/systemd/resolve/stub-resolv.conf";
pub const DROP_IN: &str = "/run/systemd/resolved.conf.d/90-resolvkeep.conf";
/// Prepares a host on which the daemon may make no interface, and so has only its drop-in.
pub const NO_INTERFACE: &str = r"mkdir -p etc/systemd/system/resolvkeep.service.d
    printf '[Service]\nCapabilityBoundingSet=~CAP_NET_ADMIN\n' > etc/systemd/system/resolvkeep.service.d/less.conf";

/// The local resolver takes 10 ms, so the router's NXDOMAIN always comes first.
fn start_slow_local_resolver() {
    dns::serve(
        UdpSocket::bind((PIN, 53)).unwrap(),
        Duration::from_millis(10),
        |query| {
            let mut reply = Packet::parse(query).unwrap().into_reply();
            if reply.questions[0].qname.to_string() == API_INT {
                return dns::answer(query, RData::A(Ipv4Addr::new(192, 0, 2, 5).into()));
            }
            *reply.rcode_mut() = RCODE::Refused;
            reply.build_bytes_vec().unwrap()
        },
    );
}

fn boot_with_resolved(host: &mut Host, prepare: &str) -> Machine {
    let machine = boot_without_local_resolver(host, prepare);
    start_slow_local_resolver();
    machine
}

pub fn boot_without_local_resolver(host: &mut Host, prepare: &str) -> Machine {
    let mut machine = Machine::prepare(host);
    host.resolver = None;
    use_resolved();
    sh(&format!(
        "resolvkeep install --root {ROOT}; cd {ROOT}; {prepare}"
    ));
    machine.boot();
    machine
}

/// For a machine that has yet to boot.
pub fn use_resolved() {
    file::put(
        format!("{ROOT}/etc/nsswitch.conf"),
        "hosts: files resolve [!UNAVAIL=return] dns\n",
    );
    file::put(
        format!("{ROOT}/etc/systemd/resolved.conf"),
        "[Resolve]\nCache=no\nLLMNR=no\nMulticastDNS=no\nFallbackDNS=\n",
    );
    file::put(
        format!("{ROOT}/etc/resolvkeep/config.toml"),
        "route_domains = ['cluster.test']",
    );
    sh(&format!(
        "cd {ROOT}; chroot . systemctl -q enable systemd-resolved
         sed -i /systemd-resolved/d etc/NetworkManager/NetworkManager.conf
         ln -s {STUB_FILE} etc/resolv.conf"
    ));
}

#[track_caller]
fn takes_role(machine: &Machine, role: &str) {
    eventually(&format!("all is well in the role {role}"), || {
        let status = machine.run("resolvkeep status --format json").json();
        status["role"] == role
            && status["in_order"] == true
            && status["warnings"] == serde_json::json!([])
    });
}

/// The options with which `getent` gets the pin's answer from resolved.
///
/// systemd 247's NSS module rejects every answer that came from a loopback address. glibc then
/// goes on to `dns`, where the pin or resolved's stub is first.
fn through_resolved(machine: &Machine) -> &'static str {
    if release::systemd_version(machine) == 247 {
        ""
    } else {
        "-s resolve"
    }
}

pub fn has_the_interface() -> bool {
    file::exists("/sys/class/net/resolvkeep")
}

pub fn starts_of_resolved(machine: &Machine) -> String {
    machine.property("systemd-resolved", "InvocationID")
}

#[test]
fn both_names_resolve_200_times_through_nss_and_through_the_stub() {
    systemd_scenario(|host| {
        let machine = boot_with_resolved(host, "");
        machine.sh("resolvkeep wait --timeout 30; resolvkeep check");
        takes_role(&machine, "resolved");
        machine.sh(&format!(
            "for way in '{}' '-s dns'; do for name in {API_INT} {UPSTREAM_NAME}; do
               for round in $(seq 200); do getent $way ahostsv4 $name >/dev/null; done
             done; done",
            through_resolved(&machine)
        ));
        until_it_passes(|| {
            machine.run(&format!(
                "resolvkeep doctor --strict {API_INT} {UPSTREAM_NAME}"
            ))
        });
        assert_eq!(machine.sh("readlink /etc/resolv.conf"), STUB_FILE);
        assert_eq!(file::servers_in(&file::read(file::UPSTREAM_CONF)), [ROUTER]);

        let before = starts_of_resolved(&machine);
        machine.sh(
            "systemctl restart resolvkeep; systemctl reload resolvkeep; nmcli connection up eth0",
        );
        throughout("resolved is left running", || {
            starts_of_resolved(&machine) == before
        });

        machine.sh("systemctl stop resolvkeep");
        eventually("resolved forgets the pin", || {
            !machine.run("resolvectl dns").stdout.contains(PIN)
        });
        assert_eq!(starts_of_resolved(&machine), before);
        machine.run("ip link show resolvkeep").exits(1, "");
        machine.run(&format!("getent hosts {API_INT}")).exits(2, "");
        for command in ["check", "doctor", "wait --timeout 0", "status"] {
            machine
                .run(&format!("resolvkeep {command}"))
                .exits(1, "resolved-not-configured");
        }
    });
}

#[test]
fn the_role_moves_as_the_link_and_resolved_come_and_go() {
    systemd_scenario(|host| {
        let machine = boot_with_resolved(host, "");
        takes_role(&machine, "resolved");

        // glibc still asks resolved, so both are kept.
        file::rename_in(format!("nameserver {ROUTER}\n"));
        file::becomes(&[PIN, ROUTER]);
        takes_role(&machine, "claimed");
        machine.sh(&format!(
            "getent {} hosts {API_INT}; getent -s dns hosts {API_INT}",
            through_resolved(&machine)
        ));

        machine.sh(&format!("ln -sf {STUB_FILE} /etc/resolv.conf"));
        takes_role(&machine, "resolved");
        eventually("the claim is over", || !file::exists(file::DROP_IN));

        machine.sh("systemctl disable --now systemd-resolved");
        eventually("the pin is in the file", || {
            file::servers().first().is_some_and(|server| server == PIN)
        });
        eventually("the interface is gone", || !has_the_interface());
        machine.sh("systemctl enable --now systemd-resolved");
        takes_role(&machine, "resolved");
        assert_eq!(machine.sh("readlink /etc/resolv.conf"), STUB_FILE);
    });
}

#[test]
fn the_domain_comes_from_the_install_config_or_is_asked_for() {
    systemd_scenario(|host| {
        let machine = boot_with_resolved(
            host,
            &format!(
                "{NO_INTERFACE}; rm etc/resolvkeep/config.toml; echo DNS=192.0.2.1 >> etc/systemd/resolved.conf"
            ),
        );
        machine.journal_says("-u resolvkeep", "resolved-no-domain");
        assert!(
            machine
                .run("resolvkeep doctor")
                .stdout
                .contains("route_domains")
        );
        file::put(
            "/opt/openshift/manifests/cluster-config.yaml",
            "baseDomain: test\nmetadata: {name: cluster}\n",
        );
        eventually("the domain is routed", || {
            machine
                .run("resolvectl domain")
                .stdout
                .contains("Global: ~cluster.test")
        });
        machine
            .run("resolvectl dns")
            .exits(0, "Global: 127.0.0.1 192.0.2.1");
        eventually("api-int resolves", || {
            machine.run(&format!("getent hosts {API_INT}")).code == 0
        });

        let before = starts_of_resolved(&machine);
        machine.sh("rm -r /run/systemd/resolved.conf.d");
        eventually("the drop-in is back", || file::exists(DROP_IN));
        throughout("resolved is left running", || {
            starts_of_resolved(&machine) == before
        });

        // With both in one list, the pin's refusal moves resolved on for good.
        machine.sh("resolvectl query elsewhere.example.org || true");
        machine
            .run("resolvkeep status")
            .exits(1, "failure      resolved-strays");
    });
}

#[test]
fn a_later_drop_in_that_beats_ours_is_reported_and_not_fought() {
    systemd_scenario(|host| {
        let beat = r"mkdir etc/systemd/resolved.conf.d; printf '[Resolve]\nDNS=\n' > etc/systemd/resolved.conf.d/99.conf
                     rm etc/systemd/system/network-online.target.wants/resolvkeep-wait.service";
        let machine = boot_with_resolved(host, &format!("{NO_INTERFACE}; {beat}"));
        machine.journal_says("-u resolvkeep", "look for a later drop-in");
        let journal = machine.sh("journalctl -u resolvkeep");
        assert!(!journal.contains("search-faulty"), "{journal}");
        let status = machine.run("resolvkeep status").stdout;
        assert_eq!(status.matches("resolved-not-configured").count(), 1);
        let before = starts_of_resolved(&machine);
        machine.sh("nmcli connection up eth0");
        // The daemon lets a change settle for half a second.
        throughout_for(Duration::from_secs(2), "resolved is left running", || {
            starts_of_resolved(&machine) == before
        });
    });
}

#[test]
fn a_late_local_resolver_costs_neither_the_files_upstreams_nor_the_pins_turn() {
    systemd_scenario(|host| {
        let only_in_the_file = "rm etc/resolv.conf; echo systemd-resolved=false >> etc/NetworkManager/NetworkManager.conf";
        let machine = boot_without_local_resolver(host, only_in_the_file);
        let resolves = |name| machine.run(&format!("resolvectl query {name}")).code == 0;
        eventually("an upstream name resolves while the pin is down", || {
            resolves(UPSTREAM_NAME)
        });
        machine.sh("resolvkeep wait --timeout 30");
        start_slow_local_resolver();
        eventually("resolved is back on the pin", || resolves(API_INT));
    });
}

#[test]
fn resolved_has_exactly_the_present_domains() {
    systemd_scenario(|host| {
        let admins = "echo Domains=~admin.test >> etc/systemd/resolved.conf";
        let machine = boot_with_resolved(host, admins);
        let gets = |expected: &str| {
            eventually(&format!("our interface has {expected}"), || {
                let domains = machine.run("resolvectl domain resolvkeep").stdout;
                domains.trim_end().ends_with(&format!("): {expected}"))
            });
            let domains = machine.sh("resolvectl domain");
            assert_eq!(domains.lines().next(), Some("Global: ~admin.test"));
        };
        gets("~cluster.test");
        file::put(
            "/etc/resolvkeep/config.toml",
            manual::block("route-domains"),
        );
        machine.sh("systemctl reload resolvkeep");
        gets("~ocp.lab.test");

        machine.sh("rm /etc/resolvkeep/config.toml; systemctl reload resolvkeep");
        let index = machine.sh("cat /sys/class/net/resolvkeep/ifindex");
        let shown = manual::block("resolved-interface")
            .replace("Link 4", &format!("Link {index}"))
            .replace("ocp.lab.test", "lab.test");
        eventually(&format!("the terminal shows {shown}"), || {
            machine.run(&as_typed(&shown)).stdout == shown
        });

        machine.sh("resolvkeep uninstall");
        assert!(!has_the_interface());
    });
}
