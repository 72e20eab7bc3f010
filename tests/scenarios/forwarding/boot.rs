//! Units that wait for name resolution, or for the network, find the local resolver answering.

use resolvkeep_lab::{machine::ROOT, *};

use super::recipe::{Resolver, ask_the_pin};

const UNITS: &str = "etc/systemd/system";

/// A unit that fails unless the resolver's own name resolves once `target` is reached.
fn add_probe(target: &str) {
    file::put(
        format!("{ROOT}/{UNITS}/after-{target}.service"),
        format!(
            "[Unit]\nAfter={target}.target resolvkeep-wait.service\n[Service]\nType=oneshot\n\
             RemainAfterExit=yes\nExecStart=/usr/bin/getent hosts own.cluster.test\n"
        ),
    );
    sh(&format!(
        "chroot {ROOT} systemctl -q add-wants multi-user.target after-{target}.service"
    ));
}

#[test]
fn targets_wait_for_a_slow_resolver_unless_it_waits_for_them() {
    Resolver::Dnsmasq.scenario(|_, mut machine, _| {
        // systemd takes it for started at once. The first servers come while a signal would end it.
        file::put(
            format!("{ROOT}/{UNITS}/dnsmasq.service.d/slow.conf"),
            "[Service]\nExecStart=\nExecStart=/bin/sh -c 'sleep 2; exec /usr/sbin/dnsmasq -k'\n",
        );
        file::put(
            format!("{ROOT}/etc/dnsmasq.conf"),
            "host-record=own.cluster.test,192.0.2.5\n",
        );
        add_probe("nss-lookup");
        add_probe("network-online");
        sh(&format!(
            "resolvkeep install --root {ROOT} --forwarder dnsmasq"
        ));
        machine.boot();
        machine.unit_becomes("after-nss-lookup", "active");
        machine.unit_becomes("after-network-online", "active");
        eventually("it forwards", || ask_the_pin(UPSTREAM_NAME).is_some());

        // As in Debian 13, but by way of another unit.
        file::put(
            format!("/{UNITS}/dnsmasq.service.d/late.conf"),
            "[Unit]\nAfter=after-network-online.service\n",
        );
        machine.power_off();
        machine.boot();
        machine.unit_becomes("after-nss-lookup", "active");
        machine.journal_says("", "dnsmasq.service starts after network-online.target");
        let journal = machine.sh("journalctl --boot");
        assert!(!journal.contains("ordering cycle"), "{journal}");
        assert!(!journal.contains("does not answer\n"), "{journal}");
    });
}
