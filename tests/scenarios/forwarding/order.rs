//! A forwarder asks in the host's order, so a VPN's names go to the VPN's server alone.

use std::time::Duration;

use resolvkeep_lab::*;

use super::recipe::{Resolver, Upstream, ask_the_pin, give_the_cable};
use crate::units::holds_the_claim;

const NAMES: usize = 40;

fn private_names_go_to_the_vpn_alone(resolver: Resolver) {
    resolver.scenario(|host, mut machine, recipe| {
        // The public server is the faster one, and so the one that a forwarder would favour.
        let vpn = Upstream::start(host, "192.0.2.3", "corp.test", Duration::from_millis(30));
        let public = Upstream::start(host, "192.0.2.2", "home.test", Duration::ZERO);
        machine.boot();
        machine.sh("./resolvkeep install");
        holds_the_claim(&machine);
        machine.sh("nmcli connection modify eth0 ipv4.dns-search '~home.test'");
        give_the_cable(&machine, public.address);
        // The VPN names no domain, so only the order can send its names there.
        machine.sh(&format!(
            "nmcli connection add con-name vpn type tun mode tun ifname tun0 ipv4.method manual \
               ipv4.addresses 198.51.100.50/24 ipv4.dns {} ipv4.dns-priority 50 ipv6.method ignore",
            vpn.address
        ));
        file::becomes(&[PIN, vpn.address, public.address]);
        eventually("both are published", || {
            super::FILES
                .iter()
                .map(file::read)
                .all(|text| text.contains(vpn.address) && text.contains(public.address))
        });
        recipe.follow(&machine);
        vpn.answers_through_the_pin("corp.test");

        let names = (0..NAMES).map(|number| format!("private{number}.corp.test"));
        let resolved = names.filter(|name| ask_the_pin(name).is_some()).count();
        let seen = [&vpn, &public].map(|server| server.has_seen("private"));
        assert_eq!((resolved, seen), (NAMES, [NAMES, 0]));

        if resolver == Resolver::Unbound {
            public.answers_through_the_pin("home.test");
            let published = machine.sh("stat -c '%i %z' /run/resolvkeep/upstream.unbound");
            machine.sh("systemctl restart resolvkeep");
            throughout("a restart leaves unbound's file alone", || {
                machine.sh("stat -c '%i %z' /run/resolvkeep/upstream.unbound") == published
            });
        }
        machine.sh("nmcli connection down vpn");
        public.answers_through_the_pin("home.test");
    });
}

#[test]
fn with_dnsmasq() {
    private_names_go_to_the_vpn_alone(Resolver::Dnsmasq);
}

#[test]
#[ignore = "CoreDNS comes from conda-forge: `cargo xtask matrix` runs it"]
fn with_coredns() {
    private_names_go_to_the_vpn_alone(Resolver::CoreDns);
}

#[test]
#[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
fn with_unbound() {
    private_names_go_to_the_vpn_alone(Resolver::Unbound);
}

#[test]
fn a_domain_from_the_network_stays_text() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let _daemon = Daemon::claiming();
        host.set_static_dns("dns", "203.0.113.53");
        host.set_static_dns(
            "dns-search",
            r#"a"include:"/etc/shadow,b\c,d#e,~Good.Test."#,
        );
        let expected = "forward-zone:\n    name: \".\"\n    forward-addr: 192.0.2.1\n\
                        forward-zone:\n    name: \"good.test.\"\n    forward-addr: 203.0.113.53\n\
                        forward-zone:\n    name: \"lab.test.\"\n    forward-addr: 192.0.2.1\n";
        eventually("only the true domain has a zone", || {
            let text = file::read(super::FILES[2]);
            text.split_once('\n')
                .is_some_and(|(_, zones)| zones == expected)
        });
        assert!(file::read(file::NM_RUNTIME).contains("include:"));
    });
}
