//! NetworkManager's rules for domains, `~.` and priorities, with and without a cache.
#![allow(
    clippy::unwrap_used,
    reason = "the helpers read the tests' own samples"
)]

use resolvkeep_core::{
    forwarding::{
        Evidence, NmDns, NmEntry, Resolved, Route, Routes, Upstreams, for_coredns_zones,
        for_dnsmasq,
    },
    text::Server,
};

#[derive(Clone, Copy, PartialEq)]
enum Host {
    Plain,
    BehindACache,
}

fn servers(words: &str) -> Vec<Server> {
    let parse = |word: &str| Server::parse(word.as_bytes()).unwrap();
    words.split_whitespace().map(parse).collect()
}

/// Reads `INTERFACE PRIORITY WORD…`, where a word is a server, a domain, `vpn` or `gateway`.
fn entry(line: &str) -> NmEntry {
    let mut words = line.split_whitespace();
    let mut entry = NmEntry {
        interface: words.next().unwrap().replace("global", ""),
        priority: words.next().unwrap().parse().unwrap(),
        ..NmEntry::default()
    };
    for word in words {
        match word {
            "vpn" => entry.is_vpn = true,
            "~." => entry.has_the_root_domain = true,
            "gateway" => entry.has_default_route = true,
            _ if word.contains("::") => entry.nameservers.push(word.into()),
            _ => entry.domains.push(word.into()),
        }
    }
    entry
}

fn next(earlier: &Upstreams, host: Host, listed: &str, entries: Option<&str>) -> Upstreams {
    let is_cached = host == Host::BehindACache;
    let nm = entries.map(|entries| NmDns::new(entries.split('|').map(entry).collect(), is_cached));
    let in_the_file = servers(if is_cached { "127.0.0.1" } else { listed });
    let evidence = Evidence {
        in_the_file: in_the_file.into_iter().collect(),
        in_nms_files: Default::default(),
        nm: nm.as_ref(),
        resolved: Resolved::NotInUse,
        own_addresses: &Default::default(),
        resolveds_scopes: None,
    };
    let is_this_host = |server: &Server| server.to_string() == "::5e1f";
    earlier.followed_by(servers(listed), &evidence, is_this_host)
}

fn upstreams(host: Host, listed: &str, entries: &str) -> Upstreams {
    next(&Upstreams::default(), host, listed, Some(entries))
}

/// As `server server | domain server`.
fn described(upstreams: &Upstreams) -> String {
    let words = |route: &Route| {
        let words = route.servers.iter().map(ToString::to_string);
        words.collect::<Vec<_>>().join(" ")
    };
    let routes = Routes::of(upstreams);
    let mut text = words(&routes.default);
    for (domain, route) in &routes.domains {
        text += &format!(" | {} {}", domain.as_str(), words(route));
    }
    text
}

#[track_caller]
fn check(host: Host, cases: &[(&str, &str, &str)]) {
    for (listed, entries, expected) in cases {
        assert_eq!(
            described(&upstreams(host, listed, entries)),
            *expected,
            "{entries}"
        );
    }
}

#[test]
fn a_plain_host_keeps_its_order_for_every_name_outside_the_domains() {
    check(
        Host::Plain,
        &[
            (
                "::a ::b",
                "tun0 50 ::a corp.test | eth0 100 ::b lab.test",
                "::a ::b | corp.test ::a | lab.test ::b",
            ),
            (
                "::b ::a",
                "eth0 100 ::b | tun0 200 ::a ~corp.test",
                "::b ::a | corp.test ::a",
            ),
            // The first cable's own domain may still fail over, unless a wider one would take it.
            ("::a ::b", "eth0 100 ::a lab.test | eth1 100 ::b", "::a ::b"),
            (
                "::a ::b",
                "tun0 100 vpn ::a corp.test | eth0 100 ::b",
                "::a ::b | corp.test ::a",
            ),
            (
                "::a ::b",
                "eth0 100 ::a a.lab.test | eth1 100 ::b lab.test",
                "::a ::b | a.lab.test ::a | lab.test ::b",
            ),
            // The better priority has a domain alone, and equal ones share it.
            (
                "::a ::b ::c",
                "eth0 100 ::a | eth1 110 ::b x.test y.test | eth2 110 ::c x.test | eth2 120 ::c y.test",
                "::a ::b ::c | x.test ::b ::c | y.test ::b",
            ),
            // A server that the host would not ask gets no name.
            (
                "::a",
                "tun0 -1 ::a corp.test | eth0 100 ::b lab.test",
                "::a",
            ),
            ("::9", "tun0 50 ::a corp.test ~.", "::9"),
            // Two interfaces have the same server.
            (
                "::a ::b",
                "eth0 100 ::a ::b | tun0 100 ::b corp.test",
                "::a ::b | corp.test ::b",
            ),
        ],
    );
}

#[test]
fn a_networks_search_domain_takes_no_name_from_a_vpn_that_had_them_all() {
    let cafe = "tun0 50 vpn ::a | eth0 100 gateway ::b corp.test ~lab.test";
    check(Host::Plain, &[("::a ::b", cafe, "::a ::b | lab.test ::b")]);
    // NetworkManager's own cache sends it there.
    let by_the_cache = "::a | corp.test ::b | lab.test ::b";
    check(Host::BehindACache, &[("::a ::b", cafe, by_the_cache)]);
    let inside = "tun0 50 vpn ::a corp.test | eth0 100 gateway ::b mail.corp.test lab.test";
    let split = "::a ::b | corp.test ::a | lab.test ::b";
    check(Host::Plain, &[("::a ::b", inside, split)]);
    let behind = "eth0 100 ::b | eth1 110 ::c corp.test | tun0 200 vpn ::a";
    let as_ever = "::b ::c ::a | corp.test ::c";
    check(Host::Plain, &[("::b ::c ::a", behind, as_ever)]);
}

#[test]
fn the_root_as_a_routing_domain_takes_the_other_names_unless_its_priority_is_worse() {
    for host in [Host::Plain, Host::BehindACache] {
        check(
            host,
            &[
                (
                    "::a ::b",
                    "wg0 50 ::a ~. | eth0 100 gateway ::b lab.test",
                    "::a | lab.test ::b",
                ),
                ("::b ::a", "eth0 100 gateway ::b | wg0 100 ::a ~.", "::a"),
                (
                    "::9 ::a ::b",
                    "wg0 50 ::a ~. | eth0 100 gateway ::b",
                    "::9 ::a",
                ),
            ],
        );
    }
    let worse = "eth0 100 gateway ::b | wg0 200 ::a ~.";
    check(Host::Plain, &[("::b ::a", worse, "::b ::a")]);
    check(Host::BehindACache, &[("::b ::a", worse, "::b")]);
}

#[test]
fn behind_a_cache_the_other_names_go_by_the_default_route() {
    check(
        Host::BehindACache,
        &[
            (
                "::a ::b",
                "tun0 50 ::a corp.test | eth0 100 gateway ::b",
                "::b | corp.test ::a",
            ),
            // systemd-resolved does not list such a server.
            (
                "::b",
                "tun0 50 ::a corp.test | eth0 100 gateway ::b",
                "::b | corp.test ::a",
            ),
            (
                "::a ::b",
                "tun0 50 gateway ::a corp.test | eth0 100 gateway ::b lab.test",
                "::a | lab.test ::b",
            ),
            (
                "::a ::b",
                "eth0 100 gateway ::a lab.test | eth1 100 gateway ::b",
                "::a ::b | lab.test ::a",
            ),
            ("::a ::b", "tun0 50 vpn ::a | eth0 100 gateway ::b", "::a"),
            (
                "::a ::b",
                "tun0 50 vpn ::a corp.test | eth0 100 ::b",
                "::b | corp.test ::a",
            ),
            (
                "::b",
                "br0 50 ::5e1f ::1 vm.test | eth0 100 gateway ::b",
                "::b",
            ),
            (
                "::7",
                "global 100 ::7 | global 100 ::8 corp.test | eth0 100 gateway ::b lab.test",
                "::7 | corp.test ::8",
            ),
        ],
    );
}

#[test]
fn a_negative_priority_shuts_out_what_lies_below_its_domains() {
    check(
        Host::BehindACache,
        &[
            (
                "::a",
                "tun0 -1 ::a corp.test | eth0 100 gateway ::b a.corp.test lab.test",
                "::b | corp.test ::a",
            ),
            (
                "::a",
                "tun0 -1 gateway ::a | eth0 100 gateway ::b lab.test",
                "::a",
            ),
            (
                "::a",
                "tun0 -1 ::a ~. | eth0 100 gateway ::b lab.test",
                "::a",
            ),
            (
                "::a ::b",
                "tun0 1 ::a corp.test | eth0 100 gateway ::b a.corp.test",
                "::b | corp.test ::a | a.corp.test ::b",
            ),
            (
                "::a ::b",
                "tun0 -1 ::a ~. | tun1 -1 ::b corp.test",
                "::a | corp.test ::b",
            ),
        ],
    );
}

#[test]
fn each_file_has_the_domains_and_one_that_needs_tls_goes_to_nobody_else() {
    let entries =
        "tun0 50 ::a ::c corp.test | tun1 50 dns+tls://[::d] tls.test | eth0 100 gateway ::b";
    let routes = Routes::of(&upstreams(Host::BehindACache, "::b", entries));
    let without_header = |text: String| text.split_once('\n').unwrap().1.to_owned();
    assert_eq!(
        without_header(for_dnsmasq(&routes)),
        "server=::b\nserver=/corp.test/::a\nserver=/corp.test/::c\nserver=/corp.test/::a\n\
         server=/tls.test/\n"
    );
    assert_eq!(
        without_header(for_coredns_zones(&routes)),
        "corp.test. {\n    import resolvkeep\n    forward . ::a ::c {\n        policy sequential\n    }\n}\n\
         tls.test. {\n    import resolvkeep\n}\n"
    );
}

#[test]
fn the_routes_outlast_a_restart_but_not_a_change_that_networkmanager_does_not_explain() {
    let host = Host::BehindACache;
    let known = upstreams(host, "::b", "tun0 50 ::a corp.test | eth0 100 gateway ::b");
    let loaded = Upstreams::published(servers("::b"), known.details());
    assert_eq!(next(&loaded, host, "::b", None), known);
    assert_eq!(described(&next(&loaded, host, "::c", None)), "::c");
}
