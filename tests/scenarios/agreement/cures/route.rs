//! The last links: the upstreams, and the route to them.

use super::*;

pub fn upstreams_that_deny_fail_or_lack_the_name(course: Course) {
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        start_second_server(host);
        write_servers(&[ROUTER, SECOND_SERVER]);
        let in_order = format!("{}\nstrict-order", pin::OUR_LIST);
        host.resolver = Some(pin::start_dnsmasq(&in_order));
        course.cures(WIKI, "the upstreams", "is asked before", |_| {
            pin::restart_with(
                host,
                &format!("{in_order}\nserver=/{}/{SECOND_SERVER}", WIKI.0),
            );
        });

        let router = host.router.as_ref().unwrap();
        serve(router.another_server("192.0.2.9"), |_, _| {
            Reply::Code(RCODE::ServerFailure)
        });
        write_servers(&["192.0.2.9"]);
        let new = Name("new.lab.test", WRONG_ADDRESS);
        eventually("the list is new", || {
            file::read(file::UPSTREAM_CONF).contains("192.0.2.9")
        });
        sh("rm /run/resolvkeep/former-upstreams.conf");
        course.cures(REGISTRY, "the upstreams", "SERVFAIL", |_| {
            write_servers(&[ROUTER])
        });

        // Every link holds.
        course.cures(new, new.0, "no server in use", |_| {
            pin::restart_with(
                host,
                &format!("{in_order}\nhost-record={},{}", new.0, new.1),
            );
        });
    });
}

pub fn a_link_that_is_down_or_leads_elsewhere(course: Course) {
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        sh("ip link set eth0 down");
        // Of two faults, the one earlier in the chain comes first.
        let causes = &report(&run, API_INT)["causes"];
        let codes = [&causes[0]["code"], &causes[1]["code"]];
        assert_eq!(codes, ["resolver-down", "server-unreachable"], "{causes:#}");

        host.start_resolver();
        course.cures(REGISTRY, "the route", "eth0 is down", run_its_command);

        sh("ip -n router-eth0 link set lan down");
        course.cures(REGISTRY, "the route", "eth0 has no carrier", |_| {
            sh("ip -n router-eth0 link set lan up");
        });

        sh("ip route del 192.0.2.0/24");
        course.cures(REGISTRY, "the route", "no route", |_| {
            sh("ip route add 192.0.2.0/24 dev eth0");
        });
    });
}

pub fn networkmanager_drops_the_server_of_a_dead_link(course: Course) {
    course.on_a_host(|course, host| {
        // By default it waits 5 s for the carrier to come back.
        file::put(
            "/etc/NetworkManager/conf.d/carrier.conf",
            "[device]\ncarrier-wait-timeout=1\n",
        );
        file::put("/etc/resolvkeep/config.toml", "hold_upstreams = false");
        host.boot();
        let _daemon = Daemon::claiming();
        sh("ip -n router-eth0 link set lan down");
        host.gets_servers(&[]);
        course.cures(REGISTRY, "the route", "eth0 has no carrier", |_| {
            sh("ip -n router-eth0 link set lan up");
        });
    });
}

pub fn a_firewall_here_or_on_the_way(course: Course) {
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        host.start_resolver();
        super::super::search::use_file("search lab.test");
        for (ip, rule, words) in [
            (
                "ip",
                "to 192.0.2.1 dport 53 prohibit",
                "a firewall blocks port 53",
            ),
            (
                "ip -n router-eth0",
                "sport 53 blackhole",
                "a firewall drops port 53",
            ),
        ] {
            sh(&format!("{ip} rule add {rule}"));
            course.cures(REGISTRY, "the route", words, |_| {
                // The search domain's silence follows from it, and has no cure of its own.
                let said = run(&format!("resolvkeep doctor {API_INT}")).exits(1, "search-harmful");
                assert!(
                    !said.stdout.contains("off the search list"),
                    "{}",
                    said.stdout
                );
                sh(&format!("{ip} rule del {rule}"));
            });
        }
    });
}
