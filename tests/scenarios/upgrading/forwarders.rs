//! A host whose local resolver was set up by the manual of 0.2.0.

use std::time::Duration;

use resolvkeep_lab::{earlier::V0_2_0, machine::ROOT, *};

use super::{
    INSTALL_BY_HAND, download, install_by_rpm, no_lookup_fails, runs_todays_binary,
    upgrade_by_hand, upgrade_by_rpm,
};
use crate::{
    forwarding::recipe::{Resolver, Upstream, give_the_cable},
    units::{comes_back_after, holds_the_claim},
};

const DNSMASQ: &str = "listen-address=127.0.0.1
bind-interfaces
local=/cluster.test/
host-record=api-int.cluster.test,192.0.2.5
resolv-file=/run/resolvkeep/upstream.conf
";
const COREDNS: &str = ". {
    bind 127.0.0.1
    reload 2s
    hosts {
        192.0.2.5 api-int.cluster.test
        fallthrough
    }
    import /run/resolvkeep/*.coredns
}
";
const UNBOUND: &str = r#"server:
    chroot: ""
    local-data: "api-int.cluster.test. A 192.0.2.5"
    local-zone: "test." transparent
    domain-insecure: "test."
include: "/run/resolvkeep/*.unbound"
"#;

fn follow_the_recipe(machine: &Machine, resolver: Resolver, path: &str) {
    let (config, dependencies) = match resolver {
        Resolver::Dnsmasq => (
            DNSMASQ,
            "Wants=resolvkeep.service\nAfter=resolvkeep.service",
        ),
        Resolver::CoreDns => (COREDNS, "After=resolvkeep.service"),
        Resolver::Unbound => (UNBOUND, "After=resolvkeep.service"),
    };
    let unit = resolver.unit();
    file::put(path, config);
    file::put(
        format!("/etc/systemd/system/{unit}.service.d/override.conf"),
        format!("[Unit]\n{dependencies}\n"),
    );
    if resolver == Resolver::Unbound {
        machine.sh("systemctl enable --now resolvkeep-unbound.path");
    }
    machine.sh(&format!(
        "systemctl daemon-reload; systemctl enable --now {unit}"
    ));
}

fn goes_on_forwarding(resolver: Resolver, install: &str, upgrade: &str) {
    V0_2_0.dist().unwrap();
    resolver.scenario(|host, mut machine, recipe| {
        let next = Upstream::start(host, "192.0.2.2", "corp.test", Duration::ZERO);
        download(&V0_2_0);
        // The lab's servers sign nothing.
        sh(&format!("rm -f {ROOT}/etc/unbound/unbound.conf.d/root-*"));
        machine.boot();
        // With the pin alone in the file, no upstream hides a failure of the resolver's.
        file::put(
            "/etc/resolvkeep/config.d/mine.toml",
            "max_nameservers = 1\n",
        );
        machine.sh(install);
        follow_the_recipe(&machine, resolver, recipe.path());

        no_lookup_fails(&machine, "''", || {
            comes_back_after(&machine, upgrade);
            holds_the_claim(&machine);
            machine.unit_becomes("resolvkeep-standby.path", "active");
            eventually("no job is left", || {
                machine.sh("systemctl list-jobs --no-legend").is_empty()
            });
        });
        runs_todays_binary(&machine);
        assert_eq!(file::servers(), [PIN]);
        until_it_passes(|| machine.run("resolvkeep status"));

        give_the_cable(&machine, next.address);
        next.answers_through_the_pin("corp.test");
        assert_eq!(machine.sh("systemctl --failed --no-legend"), "");
    });
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn dnsmasq_by_hand() {
    goes_on_forwarding(Resolver::Dnsmasq, INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn dnsmasq_by_rpm() {
    goes_on_forwarding(Resolver::Dnsmasq, &install_by_rpm(), &upgrade_by_rpm());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn coredns_by_hand() {
    goes_on_forwarding(Resolver::CoreDns, INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn coredns_by_rpm() {
    goes_on_forwarding(Resolver::CoreDns, &install_by_rpm(), &upgrade_by_rpm());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn unbound_by_hand() {
    goes_on_forwarding(Resolver::Unbound, INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn unbound_by_rpm() {
    goes_on_forwarding(Resolver::Unbound, &install_by_rpm(), &upgrade_by_rpm());
}
