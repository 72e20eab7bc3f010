//! `install --forwarder` sets a resolver up, and `uninstall` leaves it as it was.

use std::{
    net::{Ipv4Addr, UdpSocket},
    time::Duration,
};

use resolvkeep_lab::{machine::ROOT, *};

use super::recipe::{Resolver, Upstream, ask_the_pin, give_the_cable};

const DOMAIN: &str = "corp.test";
const OWN_NAME: &str = "api-int.corp.test";
const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 5);
/// Each file of the resolvers, with its owner, mode and text, and each link that enables one.
const CONFIGS: &str = r"cd etc; {
    find . \( -path '*dnsmasq*' -o -path '*coredns*' -o -path '*unbound*' -o -path '*resolvkeep*' \) \
      ! -type d -printf '%p %u:%g %m %l\n' -type f -exec md5sum {} \;
  } | sort";

/// A config that has a name of its own, and knows nothing of us.
fn give_it_a_name(resolver: Resolver) {
    let (path, text) = match resolver {
        Resolver::Dnsmasq => (
            "/etc/dnsmasq.d/cluster.conf",
            format!("host-record={OWN_NAME},{OWN_ADDRESS}\n"),
        ),
        Resolver::CoreDns => (
            "/etc/coredns/Corefile",
            format!(
                ". {{\n  bind {PIN}\n  cache\n  hosts {{\n    {OWN_ADDRESS} {OWN_NAME}\n    \
                 fallthrough\n  }}\n  forward . 192.0.2.1\n}}\n\
                 own.test {{\n  bind {PIN}\n  whoami\n}}\n"
            ),
        ),
        Resolver::Unbound => (
            "/etc/unbound/unbound.conf.d/cluster.conf",
            format!("server:\n  local-data: \"{OWN_NAME}. A {OWN_ADDRESS}\"\n"),
        ),
    };
    file::put_with_mode(format!("{ROOT}{path}"), text, 0o664);
    sh(&format!("chroot {ROOT} chgrp daemon {path}"));
}

/// Debian's unit, scripts and configs, around the root's own program.
fn add_debians_dnsmasq(package: &std::path::Path) {
    sh(&format!(
        "cd {}/..; cp -R --parents etc/dnsmasq.* etc/default/dnsmasq usr/share/dnsmasq \
           usr/lib/systemd/system/dnsmasq.service {ROOT}",
        package.display()
    ));
}

/// Debian's config names this trust anchor. The lab's servers sign nothing.
fn have_unbound_validate() {
    let anchor = format!(". IN DS 1 8 2 {}\n", "0".repeat(64));
    file::put(format!("{ROOT}/var/lib/unbound/root.key"), anchor);
    sh(&format!(
        "chroot {ROOT} chown unbound /var/lib/unbound/root.key"
    ));
}

fn configs(machine: &Machine) -> String {
    machine.sh(&format!("cd /; {CONFIGS}"))
}

#[track_caller]
fn the_same_name_comes_from(server: &Upstream) {
    eventually(&format!("the answer is {}'s", server.address), || {
        ask_the_pin("www.corp.test") == server.address.parse().ok()
    });
}

fn one_command_sets_it_up_and_one_undoes_that(resolver: Resolver) {
    let debians_dnsmasq = packages::unpacked(&["dnsmasq"]).unwrap();
    resolver.scenario(|host, mut machine, _| {
        let start = |address| Upstream::start(host, address, DOMAIN, Duration::ZERO);
        let [first, second] = ["192.0.2.2", "192.0.2.3"].map(start);
        let unit = resolver.unit();
        match resolver {
            Resolver::Dnsmasq => add_debians_dnsmasq(&debians_dnsmasq),
            Resolver::CoreDns => {}
            Resolver::Unbound => have_unbound_validate(),
        }
        give_it_a_name(resolver);
        machine.boot();
        give_the_cable(&machine, first.address);
        machine.sh(&format!("systemctl start {unit}"));
        let before = configs(&machine);

        let install = manual::block("install-forwarder").replacen("dnsmasq", unit, 1);
        machine.sh(&format!("PATH=$PATH:/root; {install}"));
        assert_eq!(ask_the_pin(OWN_NAME), Some(OWN_ADDRESS));
        assert_eq!(ask_the_pin("www.corp.test"), first.address.parse().ok());
        assert_eq!(
            machine.sh(&format!("systemctl is-enabled {unit}")),
            "enabled"
        );
        let pid = machine.property(unit, "MainPID");
        for flags in [&format!("--forwarder {unit}"), ""] {
            let again = machine.sh(&format!("resolvkeep install {flags}"));
            assert_eq!(again, "nothing to do");
        }

        give_the_cable(&machine, second.address);
        the_same_name_comes_from(&second);
        for pause in [0, 2, 5, 10, 20, 30] {
            file::rename_in("nameserver 192.0.2.9\n");
            std::thread::sleep(Duration::from_millis(pause));
            let server = if pause % 4 == 0 { &first } else { &second };
            file::rename_in(format!("nameserver {}\n", server.address));
            server.answers_through_the_pin(DOMAIN);
            the_same_name_comes_from(server);
        }
        // CoreDNS has a block of its own for the second domain.
        machine.sh(&format!(
            "nmcli general reload dns-rc
             nmcli connection add con-name vpn type tun mode tun ifname tun0 ipv4.method manual \
               ipv4.addresses 198.51.100.50/24 ipv4.dns {} ipv4.dns-search '~{DOMAIN},~own.test' \
               ipv4.never-default yes ipv6.method ignore",
            first.address
        ));
        // The second server stays in use, so dnsmasq would cache a reply that crossed the reload.
        first.answers_through_the_pin(DOMAIN);
        the_same_name_comes_from(&first);
        assert_eq!(ask_the_pin(OWN_NAME), Some(OWN_ADDRESS));
        assert_eq!(machine.property(unit, "MainPID"), pid);

        machine.sh("resolvkeep uninstall");
        assert_eq!(configs(&machine), before);
        assert!(!file::exists("/run/resolvkeep"));
        assert_ne!(machine.property(unit, "MainPID"), pid);
        eventually("it has its name", || ask_the_pin(OWN_NAME).is_some());
        assert_eq!(machine.sh("systemctl --failed --no-legend"), "");
    });
}

#[test]
fn with_dnsmasq() {
    one_command_sets_it_up_and_one_undoes_that(Resolver::Dnsmasq);
}

#[test]
#[ignore = "CoreDNS comes from conda-forge: `cargo xtask matrix` runs it"]
fn with_coredns() {
    one_command_sets_it_up_and_one_undoes_that(Resolver::CoreDns);
}

#[test]
#[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
fn with_unbound() {
    one_command_sets_it_up_and_one_undoes_that(Resolver::Unbound);
}

#[test]
#[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
fn a_switch_stops_the_last_forwarder_and_uninstall_brings_it_back() {
    Resolver::Dnsmasq.scenario(|host, mut machine, _| {
        let server = Upstream::start(host, "192.0.2.2", DOMAIN, Duration::ZERO);
        sh(&format!("chroot {ROOT} systemctl -q enable dnsmasq"));
        // It leaves unbound the other addresses.
        file::put(
            format!("{ROOT}/etc/dnsmasq.conf"),
            format!("listen-address={PIN}\nbind-interfaces\n"),
        );
        machine.boot();
        give_the_cable(&machine, server.address);
        let before = configs(&machine);
        let states =
            "systemctl is-active dnsmasq unbound || :; systemctl is-enabled dnsmasq unbound || :";
        let states = || machine.sh(states).replace('\n', " ");
        let to_unbound = "./resolvkeep install --forwarder unbound";
        machine.run(to_unbound).exits(1, "another program listens");
        machine.sh("./resolvkeep install --forwarder dnsmasq");

        let elsewhere = "/etc/unbound/unbound.conf.d/elsewhere.conf";
        file::put(
            elsewhere,
            "server:\n  interface: 127.0.0.9\n  module-config: iterator\n",
        );
        machine.sh("systemctl -q add-wants multi-user.target unbound; systemctl start unbound");
        machine.run(to_unbound).exits(1, "listen elsewhere");
        assert_eq!(states(), "active active enabled enabled");
        machine.sh(&format!(
            "systemctl stop unbound; rm {elsewhere} /etc/systemd/system/*.wants/unbound.service"
        ));

        file::put("/etc/unbound/unbound.conf.d/typo.conf", "sever:\n");
        machine.run(to_unbound).exits(1, "unbound.service");
        server.answers_through_the_pin(DOMAIN);
        machine.sh(&format!("rm /etc/unbound/*.d/typo.conf; {to_unbound}"));
        assert_eq!(states(), "inactive active disabled enabled");
        server.answers_through_the_pin(DOMAIN);

        machine.sh("resolvkeep uninstall");
        assert_eq!(states(), "active inactive enabled disabled");
        assert_eq!(configs(&machine), before);
    });
}

#[test]
fn a_failure_leaves_the_resolver_as_it_was_and_a_change_needs_no_bus_or_cap_kill() {
    Resolver::Dnsmasq.scenario(|host, mut machine, _| {
        let server = Upstream::start(host, "192.0.2.2", DOMAIN, Duration::ZERO);
        file::put(
            format!("{ROOT}/etc/systemd/system/resolvkeep.service.d/own.conf"),
            "[Service]\nCapabilityBoundingSet=~CAP_KILL\n",
        );
        machine.boot();
        let before = configs(&machine);
        let install = |name| machine.run(&format!("./resolvkeep install --forwarder {name}"));
        install("coredns").exits(1, "coredns.service is missing");
        install("bind").exits(2, "dnsmasq, coredns, unbound");
        assert_eq!(configs(&machine), before);

        file::put("/etc/dnsmasq.conf", "no-such-option\n");
        install("dnsmasq").exits(1, "journalctl -u dnsmasq.service");
        assert_eq!(file::read("/etc/dnsmasq.conf"), "no-such-option\n");
        machine
            .run("systemctl is-enabled dnsmasq")
            .exits(1, "disabled");

        // It starts, and then denies ordinary names.
        machine.sh("resolvkeep uninstall");
        file::put("/etc/dnsmasq.conf", "address=/com/org/test/\n");
        let denying = configs(&machine);
        install("dnsmasq").exits(1, "ordinary names no longer resolve");
        assert_eq!(configs(&machine), denying);
        assert_eq!(machine.property("dnsmasq", "ActiveState"), "inactive");
        file::becomes(&[ROUTER]);

        machine.sh("rm /etc/dnsmasq.conf");
        install("dnsmasq").output();
        let sockets = machine.sh("ss -Hlnu sport = 53 | awk '{ print $4 }'");
        assert_eq!(sockets, "127.0.0.1:53");
        machine
            .sh("systemctl stop NetworkManager; systemctl mask --runtime --now dbus.socket dbus");
        file::rename_in(format!("nameserver {}\n", server.address));
        server.answers_through_the_pin(DOMAIN);

        machine.sh("resolvkeep uninstall");
        assert_eq!(configs(&machine), before);
        assert_eq!(machine.property("dnsmasq", "ActiveState"), "inactive");
    });
}

/// An image with a resolver's unit and these files.
fn image(name: &str, files: &[(&str, &str)]) -> String {
    sh("rm -rf image; mkdir -p image/etc");
    let put = |path: &str, text: &str| file::put(sandbox::scratch().join("image").join(path), text);
    let unit = format!("[Service]\nExecStart=/usr/sbin/{name}\n");
    put(&format!("usr/lib/systemd/system/{name}.service"), &unit);
    for (path, text) in files {
        put(path, text);
    }
    sh(&format!("cd image; {CONFIGS}"))
}

#[test]
fn each_layout_gets_the_recipe_where_the_resolver_reads_it() {
    scenario(|_| {
        let (dnsmasq, unbound) = ("etc/dnsmasq.conf", "etc/unbound/unbound.conf");
        let red_hats_dnsmasq = "interface=lo\nconf-dir=/etc/dnsmasq.d,.rpmnew,.rpmsave,.rpmorig\n";
        let apparmor = "etc/apparmor.d/local/usr.sbin.unbound";
        let layouts: [(&str, &[_], &str); 7] = [
            (
                "dnsmasq",
                &[(dnsmasq, red_hats_dnsmasq)],
                "etc/dnsmasq.d/resolvkeep.conf",
            ),
            ("dnsmasq", &[(dnsmasq, "#conf-dir=/etc/dnsmasq.d")], dnsmasq),
            (
                "unbound",
                &[(unbound, "include: /etc/unbound/conf.d/*.conf\n")],
                "etc/unbound/conf.d/resolvkeep.conf",
            ),
            ("unbound", &[(unbound, "server:\n")], unbound),
            (
                "unbound",
                &[(unbound, ""), ("etc/apparmor.d/usr.sbin.unbound", "")],
                &format!("{apparmor}\n{unbound}"),
            ),
            ("coredns", &[], "etc/coredns/Corefile"),
            ("coredns", &[("etc/Corefile", ". {\n}\n")], "etc/Corefile"),
        ];
        for (name, files, expected) in layouts {
            let before = image(name, files);
            sh(&format!(
                "resolvkeep install --root image --forwarder {name}"
            ));
            assert_eq!(
                sh("cd image; grep -rl /run/resolvkeep/ etc | sort"),
                expected
            );
            sh("resolvkeep uninstall --root image");
            assert_eq!(sh(&format!("cd image; {CONFIGS}")), before);
            assert_eq!(sh("find image -name '*resolvkeep*'"), "");
        }
    });
}

#[test]
fn the_forwarder_can_be_dropped_while_resolvkeep_stays() {
    scenario(|_| {
        image("dnsmasq", &[("etc/dnsmasq.conf", "domain-needed\n")]);
        let files = || sh(&format!("cd image; {CONFIGS}"));
        let install = |flags| run(&format!("resolvkeep install --root image {flags}"));
        install("").output();
        let before = files();
        install("--forwarder dnsmasq").output();
        assert_ne!(files(), before);
        install("--without-forwarder").output();
        assert_eq!(files(), before);
        install("--without-forwarder").exits(0, "nothing to do");
        install("--without-forwarder --forwarder dnsmasq").exits(2, "cannot be used with");
    });
}

#[test]
fn a_backup_of_the_config_does_not_pass_for_the_recipe() {
    scenario(|_| {
        for (name, path, text) in [
            (
                "coredns",
                "etc/coredns/Corefile",
                ". {\n  forward . 192.0.2.1\n}\n",
            ),
            ("unbound", "etc/unbound/unbound.conf", "server:\n"),
        ] {
            image(name, &[(path, text)]);
            let install = format!("resolvkeep install --root image --forwarder {name}");
            sh(&format!(
                "{install}; cp image/{path} image/{path}.bak; {install}; cmp image/{path} image/{path}.bak"
            ));
        }
    });
}

#[test]
fn unbound_listens_at_another_pin_keeps_its_modules_and_outranks_openresolvs_zones() {
    scenario(|_| {
        let main = r#"include-toplevel: "/etc/unbound/unbound.conf.d/*.conf""#;
        let modules = "server:\n  module-config: \"dns64 validator iterator\"\n";
        let openresolvs = "etc/unbound/unbound.conf.d/resolvconf_resolvers.conf";
        let zone = "forward-zone:\n\tname: \".\"\n\tforward-addr: 192.0.2.1\n";
        image(
            "unbound",
            &[
                ("etc/unbound/unbound.conf", main),
                (openresolvs, zone),
                ("etc/unbound/unbound.conf.d/a.conf", modules),
            ],
        );
        sh("resolvkeep install --root image --forwarder unbound --nameserver 127.0.0.2");
        let addresses = sh("grep -h interface: image/etc/unbound/*.d/resolvkeep.conf");
        assert_eq!(addresses.trim(), "interface: 127.0.0.2");
        sh(r#"grep 'module-config: "dns64 iterator"' image/etc/unbound/*.d/resolvkeep.conf"#);
    });
}

#[test]
fn a_forwarder_never_goes_around_another_resolver_on_this_host() {
    Resolver::Dnsmasq.scenario(|_, mut machine, _| {
        sh(&format!(
            "cd {ROOT}; echo 'nameserver 127.0.2.1' > etc/resolv.conf
             printf '[main]\\ndns=none\\n' > etc/NetworkManager/conf.d/none.conf"
        ));
        machine.boot();
        let before = configs(&machine);
        let install = format!("{} install --forwarder dnsmasq", machine::DOWNLOAD);

        let encrypting_proxy = UdpSocket::bind("127.0.2.1:53").unwrap();
        machine.run(&install).exits(1, "the resolver at 127.0.2.1");
        // The daemon has switched that line off.
        file::put(
            "/etc/resolv.conf",
            machine.sh(&format!(
                "echo 'nameserver 127.0.2.1' > scratch.conf; echo 'max_nameservers = 1' > alone.toml
                 {} apply -q --config alone.toml --resolv-conf $PWD/scratch.conf; cat scratch.conf",
                machine::DOWNLOAD
            )) + "\n",
        );
        assert_eq!(file::servers(), [PIN]);
        machine.run(&install).exits(1, "the resolver at 127.0.2.1");
        file::put("/etc/resolv.conf", "nameserver 127.0.2.1\n");
        drop(encrypting_proxy);

        // As NetworkManager starts its own.
        machine.sh(
            "systemd-run -u cache -p Type=forking dnsmasq --listen-address=127.0.2.1 --bind-interfaces \\
             --conf-file=/dev/null --pid-file=/run/NetworkManager/dnsmasq.pid",
        );
        let names = "/etc/NetworkManager/dnsmasq.d/crc.conf";
        file::put(names, "server=/crc.testing/192.0.2.9\n");
        machine.run(&install).exits(1, "the resolver at 127.0.2.1");
        sh(&format!("rm {names}"));
        assert_eq!(configs(&machine), before);

        machine.sh(&install);
    });
}

#[test]
fn the_admins_own_upstreams_and_edits_are_never_lost() {
    scenario(|_| {
        let root_zone = "forward-zone:\n  name: \".\"\n  forward-addr: 192.0.2.9\n";
        for (name, path, text, cause) in [
            (
                "dnsmasq",
                "etc/dnsmasq.d/a",
                "\nserver=192.0.2.9",
                "dnsmasq.d/a:2",
            ),
            (
                "dnsmasq",
                "etc/dnsmasq.conf",
                "server=/#/192.0.2.9",
                "conf:1",
            ),
            (
                "dnsmasq",
                "etc/dnsmasq.conf",
                "resolv-file=/etc/proxy.conf",
                "conf:1",
            ),
            (
                "unbound",
                "etc/unbound/unbound.conf",
                root_zone,
                "forward-zone",
            ),
            (
                "coredns",
                "etc/coredns/Corefile",
                ". a.test {\n}",
                "no other zone",
            ),
        ] {
            let before = image(name, &[(path, text)]);
            run(&format!(
                "resolvkeep install --root image --forwarder {name}"
            ))
            .exits(1, cause);
            assert_eq!(sh(&format!("cd image; {CONFIGS}")), before);
        }

        let install = "resolvkeep install --root image --forwarder dnsmasq";
        let (main, ours) = (
            "image/etc/dnsmasq.conf",
            "image/etc/dnsmasq.d/resolvkeep.conf",
        );
        image("dnsmasq", &[("etc/dnsmasq.conf", "no-hosts\n")]);
        sh(&format!(
            "{install}; echo log-queries >> {main}; resolvkeep uninstall --root image"
        ));
        assert_eq!(sh(&format!("cat {main}")), "no-hosts\nlog-queries");

        sh(&format!("echo conf-dir=/etc/dnsmasq.d > {main}"));
        let edited = sh(&format!(
            "{install} >/dev/null; echo no-hosts >> {ours}; cat {ours}"
        ));
        assert_eq!(sh(install), "nothing to do");
        run("resolvkeep uninstall --root image").exits(0, "resolvkeep-standby stays");
        assert_eq!(sh(&format!("cat {ours}")), edited);
        sh("test -L image/etc/systemd/system/multi-user.target.wants/dnsmasq.service");
    });
}
