//! Off means off: a resolver that was set up by the manual goes on without us.

use std::time::Duration;

use resolvkeep_lab::{machine::ROOT, *};

use super::{
    FILES,
    containers::FOR_CONTAINERS,
    each_file_lists,
    recipe::{Recipe, Resolver, Upstream, give_the_cable},
};
use crate::{
    bootstrap::run_ignition,
    installing::{RPM, built},
    resolved::boot_without_local_resolver,
    units::{holds_the_claim, networkmanager_has_the_file},
};

const DOMAIN: &str = "corp.test";
const OUR_FILES: &str = "find /etc /usr -name '*resolvkeep*'";

/// A machine that forwards through the resolver, to one of two servers.
struct Forwarding {
    machine: Machine,
    unit: &'static str,
    /// The first is the one that NetworkManager has.
    servers: [Upstream; 2],
}

impl Forwarding {
    fn start(host: &Host, mut machine: Machine, recipe: &Recipe, install: &str) -> Self {
        let start = |address| Upstream::start(host, address, DOMAIN, Duration::ZERO);
        let servers = ["192.0.2.2", "192.0.2.3"].map(start);
        machine.boot();
        machine.sh(install);
        holds_the_claim(&machine);
        recipe.follow(&machine);
        let mut forwarding = Self {
            machine,
            unit: recipe.resolver.unit(),
            servers,
        };
        forwarding.follows_networkmanager();
        forwarding
    }

    /// Before the new server come two that would lead the resolver back to itself.
    #[track_caller]
    fn follows_networkmanager(&mut self) {
        self.servers.reverse();
        let next = &self.servers[0];
        give_the_cable(
            &self.machine,
            &format!("192.0.2.50 127.0.0.1 {}", next.address),
        );
        each_file_lists(&[next.address]);
        next.answers_through_the_pin(DOMAIN);
        eventually("containers have it too, and the search list", || {
            let text = file::read(FOR_CONTAINERS);
            file::servers_in(&text) == [next.address]
                && text.contains("search ") == file::text().contains("search ")
        });
    }

    #[track_caller]
    fn goes_on_after(&mut self, turning_off: &str) {
        self.machine.sh(turning_off);
        networkmanager_has_the_file();
        self.follows_networkmanager();
        self.machine.sh(&format!("systemctl restart {}", self.unit));
        self.servers[0].answers_through_the_pin(DOMAIN);

        self.machine.power_off();
        self.machine.boot();
        self.servers[0].answers_through_the_pin(DOMAIN);
        self.follows_networkmanager();
        assert_eq!(
            self.machine.property("resolvkeep", "ActiveState"),
            "inactive"
        );
        assert_eq!(self.machine.property(self.unit, "NRestarts"), "0");
        assert_eq!(self.machine.sh("systemctl --failed --no-legend"), "");
    }
}

fn outlasts_each_way_of_turning_us_off(resolver: Resolver) {
    resolver.scenario(|host, machine, recipe| {
        let mut forwarding = Forwarding::start(host, machine, &recipe, "./resolvkeep install");
        let turn_on = |forwarding: &mut Forwarding| {
            let machine = &forwarding.machine;
            machine.sh("systemctl unmask resolvkeep; systemctl enable --now resolvkeep");
            holds_the_claim(machine);
            forwarding.follows_networkmanager();
            assert!(file::read(FILES[0]).starts_with("# Written by resolvkeep:"));
        };
        forwarding.goes_on_after("systemctl disable --now resolvkeep");
        turn_on(&mut forwarding);
        forwarding.goes_on_after("systemctl mask --now resolvkeep");
        turn_on(&mut forwarding);
        forwarding.goes_on_after("resolvkeep uninstall");

        let machine = &forwarding.machine;
        let others = format!("{OUR_FILES} ! -type d ! -name '*standby*'");
        assert_eq!(machine.sh(&others), "");
        machine.sh(&format!("rm {}; ./resolvkeep uninstall", recipe.path()));
        assert_eq!(machine.sh(OUR_FILES), "");
        assert!(!file::exists("/run/resolvkeep"));
    });
}

#[test]
fn dnsmasq_outlasts_a_disable_a_mask_and_an_uninstall() {
    outlasts_each_way_of_turning_us_off(Resolver::Dnsmasq);
}

#[test]
#[ignore = "CoreDNS comes from conda-forge: `cargo xtask matrix` runs it"]
fn coredns_outlasts_a_disable_a_mask_and_an_uninstall() {
    outlasts_each_way_of_turning_us_off(Resolver::CoreDns);
}

#[test]
#[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
fn unbound_outlasts_a_disable_a_mask_and_an_uninstall() {
    outlasts_each_way_of_turning_us_off(Resolver::Unbound);
}

#[test]
fn dnsmasq_outlasts_a_mask_and_an_erase_of_the_rpm() {
    Resolver::Dnsmasq.scenario(|host, machine, recipe| {
        let by_hand = manual::block("remove-standby");
        sh(&format!("cp {} {ROOT}/root/new.rpm", built("dist/*.rpm")));
        let install = format!("{RPM} -i new.rpm; resolvkeep install");
        let mut forwarding = Forwarding::start(host, machine, &recipe, &install);
        forwarding.goes_on_after("systemctl mask --now resolvkeep");
        forwarding.goes_on_after(&format!("{RPM} -e resolvkeep"));

        let machine = &forwarding.machine;
        machine.sh("systemctl unmask resolvkeep");
        machine.sh(by_hand);
        assert_eq!(machine.sh(OUR_FILES), "");
    });
}

/// As on a host that followed the manual of release 0.2.0, and then upgrades.
#[test]
fn a_resolver_that_ran_before_the_install_outlasts_a_mask() {
    Resolver::Dnsmasq.scenario(|host, mut machine, recipe| {
        let server = Upstream::start(host, "192.0.2.2", DOMAIN, Duration::ZERO);
        machine.boot();
        file::put(
            "/etc/systemd/system/dnsmasq.service.d/override.conf",
            "[Unit]\nWants=resolvkeep.service\nAfter=resolvkeep.service\n",
        );
        machine.sh("mkdir /run/resolvkeep");
        file::put(
            recipe.path(),
            "listen-address=127.0.0.1\nbind-interfaces\nresolv-file=/run/resolvkeep/upstream.conf\n",
        );
        machine.sh("systemctl -q enable --now dnsmasq");
        machine.sh("./resolvkeep install; systemctl mask --now resolvkeep");
        give_the_cable(&machine, server.address);
        server.answers_through_the_pin(DOMAIN);
        machine.power_off();
        machine.boot();
        server.answers_through_the_pin(DOMAIN);
    });
}

#[test]
fn another_writers_servers_count_for_as_long_as_the_file_has_them() {
    Resolver::Dnsmasq.scenario(|host, machine, recipe| {
        let mut forwarding = Forwarding::start(host, machine, &recipe, "./resolvkeep install");
        let other = &forwarding.servers[1];
        file::rename_in(format!("nameserver {}\n", other.address));
        each_file_lists(&[other.address]);
        for command in ["restart", "stop"] {
            forwarding
                .machine
                .sh(&format!("systemctl {command} resolvkeep"));
            throughout_for(Duration::from_secs(2), "they stay", || {
                file::read(FILES[0]).contains(other.address)
            });
        }
        other.answers_through_the_pin(DOMAIN);

        file::rename_in(format!("nameserver {PIN}\nnameserver 192.0.2.9\n"));
        each_file_lists(&["192.0.2.9"]);
        forwarding.follows_networkmanager();
    });
}

#[test]
fn dnsmasq_outlasts_a_disable_on_a_host_from_ignition() {
    Resolver::Dnsmasq.scenario(|host, machine, recipe| {
        sh(&format!("resolvkeep ignition -o {ROOT}/root/out.ign"));
        run_ignition();
        let mut forwarding = Forwarding::start(host, machine, &recipe, "true");
        forwarding.goes_on_after("systemctl disable --now resolvkeep");
    });
}

#[test]
fn a_resolver_can_start_before_sysinit() {
    Resolver::Dnsmasq.scenario(|host, machine, recipe| {
        file::put(
            format!("{ROOT}/etc/systemd/system/dnsmasq.service"),
            "[Unit]\nDefaultDependencies=no\nBefore=sysinit.target\n\
             [Service]\nExecStart=/usr/sbin/dnsmasq --keep-in-foreground\n\
             [Install]\nWantedBy=sysinit.target\n",
        );
        let mut forwarding = Forwarding::start(host, machine, &recipe, "./resolvkeep install");
        forwarding.goes_on_after("systemctl disable --now resolvkeep");
        let journal = forwarding.machine.sh("journalctl --boot");
        assert!(!journal.contains("ordering cycle"), "{journal}");
    });
}

#[test]
fn it_publishes_no_server_that_takes_only_tls() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, "");
        each_file_lists(&[ROUTER]);
        machine.sh("systemctl stop resolvkeep");
        eventually("resolved is back", || {
            let servers = machine.run("resolvectl dns").stdout;
            servers.contains(ROUTER) && !servers.contains(PIN)
        });
        machine.sh("resolvectl dnsovertls eth0 yes; systemctl start resolvkeep-standby");
        each_file_lists(&[]);
        machine.unit_becomes("resolvkeep-standby", "inactive");
        machine.sh("resolvectl dnsovertls eth0 no");
        each_file_lists(&[ROUTER]);

        // A resolved that does not answer may have strict servers.
        machine.sh(
            "mount --bind /bin/false /usr/bin/resolvectl; systemctl restart resolvkeep-standby",
        );
        each_file_lists(&[]);
        machine.sh("umount -l /usr/bin/resolvectl");
        each_file_lists(&[ROUTER]);
    });
}

#[test]
fn the_script_passes_shellcheck() {
    systemd_scenario(|_| {
        let script = workspace().join("systemd/resolvkeep-standby.sh");
        let root = machine::base_root().unwrap();
        sh(&format!(
            "chroot {} shellcheck - < {}",
            root.display(),
            script.display()
        ));
    });
}
