//! From what the host says about its servers, to each resolver's file.
#![allow(
    clippy::unwrap_used,
    reason = "the helpers read the tests' own samples"
)]

use std::sync::LazyLock;

use resolvkeep_core::{
    forwarding::{
        Evidence, NmDns, NmEntry, Resolved, ResolvedTransports, Routes, Upstreams, as_resolv_conf,
        for_coredns, for_dnsmasq, for_unbound,
    },
    observed::OwnAddresses,
    text::{self, Server},
};

static NO_ADDRESSES: LazyLock<OwnAddresses> = LazyLock::new(OwnAddresses::default);

fn servers(words: &str) -> Vec<Server> {
    let parse = |word: &str| Server::parse(word.as_bytes()).unwrap();
    words.split_whitespace().map(parse).collect()
}

/// Each entry has an interface, its servers and its domains.
fn nm(entries: &[(&str, &str, &[&str])]) -> NmDns {
    let entry = |&(interface, servers, domains): &(&str, &str, &[&str])| NmEntry {
        interface: interface.into(),
        priority: 100,
        nameservers: servers.split(' ').map(String::from).collect(),
        domains: domains.iter().map(|&domain| domain.into()).collect(),
        ..NmEntry::default()
    };
    NmDns::new(entries.iter().map(entry).collect(), false)
}

fn evidence<'a>(nm: Option<&'a NmDns>, resolved: Resolved<'a>) -> Evidence<'a> {
    Evidence {
        in_the_file: Default::default(),
        in_nms_files: Default::default(),
        nm,
        resolved,
        own_addresses: &NO_ADDRESSES,
        resolveds_scopes: None,
    }
}

fn upstreams(words: &str, nm: &NmDns) -> Upstreams {
    Upstreams::default().followed_by(
        servers(words),
        &evidence(Some(nm), Resolved::NotInUse),
        |_| false,
    )
}

/// unbound's file as `zone server server | zone server`.
fn zones(upstreams: &Upstreams) -> String {
    let text = for_unbound(&Routes::of(upstreams)).replace("forward-zone:", "zone: |");
    let values = text
        .lines()
        .skip(2)
        .map(|line| line.split_once(": ").unwrap().1);
    values.collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn only_remote_servers_with_harmless_zones_are_named() {
    let words = "127.0.0.53 0xc0.0.2.1 fe80::1%eth0.7 fe80::2%{$HOME} ::ffff:192.0.2.2";
    let upstreams = upstreams(words, &nm(&[]));
    assert!(
        for_coredns(&Routes::of(&upstreams)).ends_with(
            "\nforward . 192.0.2.1 fe80::1%eth0.7 192.0.2.2 {\n    policy sequential\n}\n"
        )
    );
    assert_eq!(zones(&upstreams), ". 192.0.2.1 fe80::1%eth0.7 192.0.2.2");
}

#[test]
fn unbound_gets_the_first_interface_and_the_others_by_their_domains() {
    let nm = nm(&[
        ("tun0", "::a", &["corp.test", "both.test", "vpn.lab.test"]),
        ("eth0", "::b ::c", &["~Lab.Test.", "both.test"]),
        ("tun0", "::d", &[]),
        ("eth1", "::e", &["lab.test", "other.test"]),
    ]);
    for (words, expected) in [
        (
            "::a ::b ::c ::d ::e",
            ". ::a ::d | vpn.lab.test. ::a ::d | lab.test. ::b ::c | other.test. ::e | corp.test. ::a ::d | both.test. ::a ::d",
        ),
        // A negative priority takes the others out of the host's list.
        (
            "::a ::d",
            ". ::a ::d | corp.test. ::a ::d | both.test. ::a ::d | vpn.lab.test. ::a ::d",
        ),
        // Another program has put its servers around NetworkManager's.
        (
            "::8 ::9 ::e ::7",
            ". ::8 ::9 | lab.test. ::e | other.test. ::e",
        ),
        ("", "."),
    ] {
        assert_eq!(zones(&upstreams(words, &nm)), expected, "{words}");
    }
}

#[test]
fn a_domain_that_is_no_name_reaches_no_file() {
    let long = "a".repeat(64);
    let domains = [
        "a\"\ninclude: \"/etc/shadow",
        "a b",
        "a#",
        "a\\",
        "a..b",
        "",
        &long,
        "ok",
    ];
    let nm = nm(&[("tun0", "::a", &[]), ("eth0", "::b", &domains)]);
    assert_eq!(zones(&upstreams("::a ::b", &nm)), ". ::a | ok. ::b");
}

#[test]
fn servers_stay_apart_until_networkmanager_answers_and_together_once_it_is_gone() {
    let unanswered = Evidence {
        in_nms_files: servers("::a ::b ::c").into_iter().collect(),
        ..evidence(None, Resolved::NotInUse)
    };
    let next =
        |earlier: &Upstreams| earlier.followed_by(servers("::a ::b ::c"), &unanswered, |_| false);
    assert_eq!(zones(&next(&Upstreams::default())), ". ::a");

    let nm = nm(&[("tun0", "::a ::b", &[]), ("eth0", "::c", &["lab.test"])]);
    let known = upstreams("::a ::b ::c", &nm);
    assert_eq!(next(&known), known);
}

#[test]
fn a_server_is_published_only_while_it_is_known_to_take_plain_text() {
    let said = |strict: &str, others: &str, is_strict_by_default| ResolvedTransports {
        strict: servers(strict)
            .iter()
            .map(|server| server.address)
            .collect(),
        others: servers(others)
            .iter()
            .map(|server| server.address)
            .collect(),
        is_strict_by_default,
    };
    let (strict, plain) = (said("::a", "::a", false), said("", "::a", true));
    let (unlisted, all_strict) = (said("", "", false), said("", "", true));
    let (by_uri, by_address) = (
        nm(&[("a", "dns+tls://[::a]", &[])]),
        nm(&[("a", "::a", &[])]),
    );

    let mut upstreams = Upstreams::default();
    for (step, (nm, resolved, is_published)) in [
        (Some(&by_address), Resolved::Awaited, false),
        (Some(&by_address), Resolved::Silent, false),
        (None, Resolved::Says(&unlisted), false),
        (Some(&by_address), Resolved::Says(&plain), true),
        (Some(&by_address), Resolved::Silent, true),
        (Some(&by_address), Resolved::Says(&strict), false),
        // Its interface has gone, and it is held.
        (None, Resolved::Says(&unlisted), false),
        (None, Resolved::NotInUse, false),
        (Some(&by_address), Resolved::NotInUse, true),
        (Some(&by_uri), Resolved::NotInUse, false),
        (Some(&by_uri), Resolved::Says(&plain), false),
        (None, Resolved::Says(&plain), true),
        (None, Resolved::Says(&all_strict), false),
    ]
    .into_iter()
    .enumerate()
    {
        upstreams = upstreams.followed_by(servers("::a"), &evidence(nm, resolved), |_| false);
        let published = [
            !text::servers(&as_resolv_conf(&upstreams)).is_empty(),
            for_dnsmasq(&Routes::of(&upstreams)).contains("::a"),
            for_coredns(&Routes::of(&upstreams)).contains("::a"),
            for_unbound(&Routes::of(&upstreams)).contains("::a"),
        ];
        assert_eq!(published, [is_published; 4], "step {step}");
    }
}
