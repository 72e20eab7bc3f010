//! The choice of address as a table, with every fault that `runtimecfg` has shipped.
#![allow(
    clippy::unwrap_used,
    reason = "the helpers parse the table's own literals"
)]

use resolvkeep_core::settings::NodeIpSettings;
use resolvkeep_openshift::{cluster::InstallConfig, node_ip::*};

/// A host about whose addresses the kernel gives no details.
#[derive(Default)]
struct Network {
    addresses: Vec<Address>,
    routes: Vec<Route>,
}

impl Network {
    fn listing(&self) -> Listing {
        let plain = |address: &Address| (address.clone(), Details::default());
        Listing::new(
            self.addresses.iter().map(plain).collect(),
            self.routes.clone(),
        )
    }
}

/// The choice on a node whose kubelet has no address yet.
fn choose(network: &Network, inputs: &Inputs, remembered: &Remembered) -> Choice {
    let question = Question {
        inputs,
        kubelets: &[],
        goes_to_kubelet: false,
        remembered,
    };
    decide(&network.listing(), &question).choice
}

/// Reads `eth0 192.0.2.5/24 tentative, eth0 route 0.0.0.0/0 100 192.0.2.1, ...`.
/// Links are numbered in the order in which they appear, as the kernel would.
fn network(description: &str) -> Network {
    let (mut network, mut links) = (Network::default(), Vec::new());
    for item in description.split(", ") {
        let words: Vec<_> = item.split(' ').collect();
        let name = words[0].split(':').next();
        links.push(name);
        let link = links.iter().position(|known| *known == name).unwrap() as u32;
        if words[1] == "route" {
            let (destination, metric) = (words[2].parse().unwrap(), words[3].parse().unwrap());
            let gateway = words.get(4).map(|word| word.parse().unwrap());
            network.routes.push(Route {
                destination,
                gateway,
                link,
                metric,
            });
            continue;
        }
        let condition = match words.get(2) {
            Some(&"tentative") => Condition::Tentative,
            Some(&"deprecated") => Condition::Deprecated,
            Some(&"temporary") => Condition::Temporary,
            Some(&"duplicate") => Condition::Duplicate,
            _ => Condition::Usable,
        };
        let (net, label) = (words[1].parse().unwrap(), words[0].into());
        network.addresses.push(Address {
            net,
            link,
            label,
            condition,
        });
    }
    network
}

/// Like [`network`], with the words `down`, `secondary`, `managed`, `dynamic` and `later` after an address.
fn listing(description: &str) -> Listing {
    let Network { addresses, routes } = network(description);
    let items = description
        .split(", ")
        .filter(|item| !item.contains("route"));
    let details = items.zip(&addresses).map(|(item, address)| {
        let mut details = Details::default();
        details.cannot_carry_traffic = item.contains("down");
        details.is_secondary = item.contains("secondary");
        details.origin = Origin::of(
            address.net,
            item.contains("dynamic"),
            item.contains("managed"),
        );
        details.added_at = item.contains("later").into();
        details
    });
    Listing::new(addresses.iter().cloned().zip(details).collect(), routes)
}

/// The decision about the last of these hosts, each of which follows the one before.
fn after(hosts: &[&str], given: &str, kubelets: &str) -> Decision {
    let kubelets: Vec<_> = kubelets
        .split_whitespace()
        .map(|word| word.parse().unwrap())
        .collect();
    let (inputs, mut remembered) = (inputs(given), Remembered::default());
    let mut decision = Decision::default();
    for host in hosts {
        let question = Question {
            inputs: &inputs,
            kubelets: &kubelets,
            goes_to_kubelet: false,
            remembered: &remembered,
        };
        decision = decide(&listing(host), &question);
        remembered.record(&inputs, decision.to_remember.clone());
    }
    decision
}

fn inputs(description: &str) -> Inputs {
    let mut settings = NodeIpSettings::default();
    for (kind, value) in description
        .split(", ")
        .filter_map(|input| input.split_once(' '))
    {
        match kind {
            "net" => settings.machine_network.push(value.parse().unwrap()),
            "vip" => settings.vip.push(value.parse().unwrap()),
            _ => settings.hint.push(value.parse().unwrap()),
        }
    }
    Inputs::combine(&settings, InstallConfig::default(), None)
}

fn answer(choice: &Choice) -> String {
    choice
        .addresses()
        .map(|address| address.to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

const TWO_NICS: &str = "a 10.0.0.5/24, a route 0.0.0.0/0 100 10.0.0.1, b 10.1.0.5/24";
const DUAL: &str = "a 10.0.0.5/24, a fd00::5/64, a route 0.0.0.0/0 1, a route ::/0 1";

#[rustfmt::skip]
const TABLE: &[(&str, &str, &str, &str)] = &[
    ("no inputs", TWO_NICS, "", "10.0.0.5"),
    ("the default route is on the wrong NIC", TWO_NICS, "net 10.1.0.0/24", "10.1.0.5"),
    ("not in the first entry", TWO_NICS, "net 10.9.0.0/24, net 10.1.0.0/16", "10.1.0.5"),
    ("no match", TWO_NICS, "net 10.9.0.0/24", ""),
    ("a hint outside the machine network", TWO_NICS, "net 10.1.0.0/24, hint 10.0.0.5", "10.1.0.5"),
    ("a hint", TWO_NICS, "hint 10.1.0.0", "10.1.0.5"),
    ("a VIP's subnet", TWO_NICS, "vip 10.1.0.2", "10.1.0.5"),
    ("a VIP elsewhere", TWO_NICS, "vip 10.9.0.2", "10.0.0.5"),
    ("no default route", "a 10.0.0.5/24", "", ""),
    ("a VIP", "a 10.0.0.2/24, a 10.0.0.5/24", "vip 10.0.0.2", "10.0.0.5"),
    ("only a VIP", "a 10.0.0.2/24", "net 10.0.0.0/24, vip 10.0.0.2", ""),
    ("a VIP we were not told of", "a 10.0.0.2/32, a:vip 10.0.0.3/24, a 10.0.0.5/24", "net 10.0.0.0/24", "10.0.0.5"),
    ("an egress address", "a:eip 10.0.0.2/24, a 10.0.0.5/24", "net 10.0.0.0/24", "10.0.0.5"),
    ("link-local and loopback", "a 169.254.0.2/16, a fe80::1/64, lo 127.0.0.1/8", "net 0.0.0.0/0, net ::/0", ""),
    ("OVN's address", "a fd69::2/125, a fd70::5/64, a route ::/0 1", "", "fd70::5"),
    ("unfit IPv6", "a fd00::1/64 tentative, a fd00::2/64 deprecated, a fd00::3/64 temporary, a fd00::4/64 duplicate, a fd00::5/64", "net fd00::/64", "fd00::5"),
    ("a /128 in a /112", "a fd00::1:5/128, a route fd00::1:0/112 1, b fd00::2:5/128, b route fd00::2:0/112 1", "vip fd00::2:2", "fd00::2:5"),
    ("IPv4-mapped", "a ::ffff:10.0.0.2/128, a route ::/0 1, a 10.0.0.5/24", "net 10.0.0.0/24", "10.0.0.5"),
    ("dual stack, IPv4 first", DUAL, "net 10.0.0.0/24, net fd00::/64", "10.0.0.5 fd00::5"),
    ("dual stack, IPv6 first", DUAL, "net fd00::/64, net 10.0.0.0/24", "fd00::5 10.0.0.5"),
    ("dual stack by VIPs", DUAL, "vip fd00::2, vip 10.0.0.2", "fd00::5 10.0.0.5"),
    ("a single-stack cluster", DUAL, "net fd00::/64", "fd00::5"),
    ("the primary family is late", "a 10.0.0.5/24", "net fd00::/64, net 10.0.0.0/24", ""),
    ("the lower metric", "a 10.0.0.5/24, a route 0.0.0.0/0 9, b 10.1.0.5/24, b route 0.0.0.0/0 8", "", "10.1.0.5"),
    ("a tie", "a 10.1.0.5/24, a route 0.0.0.0/0 9, b 10.0.0.5/24, b route 0.0.0.0/0 9", "", "10.0.0.5"),
    ("two VLANs", "a 10.1.0.5/24, a route 0.0.0.0/0 400, b 10.0.0.5/24, b route 0.0.0.0/0 401", "net 10.0.0.0/8", "10.0.0.5"),
    ("the gateway's subnet", "a 10.0.0.5/24, a 10.1.0.5/24, a route 0.0.0.0/0 1 10.1.0.1", "", "10.1.0.5"),
    ("public before private", "a 10.0.0.5/24, a 192.0.2.5/24, a route 0.0.0.0/0 1", "", "192.0.2.5"),
];

#[test]
fn the_answer_is_right_in_whatever_order_the_links_came_up() {
    for (case, host, given, expected) in TABLE {
        let reversed = host.rsplit(", ").collect::<Vec<_>>().join(", ");
        for host in [network(host), network(&reversed)] {
            let choice = choose(&host, &inputs(given), &Remembered::default());
            assert_eq!(
                answer(&choice),
                *expected,
                "{case}: {:#?}",
                choice.explanation
            );
            assert_eq!(choice.explanation.len(), host.addresses.len(), "{case}");
        }
    }
}

#[test]
fn the_answer_stands_while_the_host_has_it_and_the_inputs_allow_it() {
    let mut remembered = Remembered::default();
    for (host, given, expected) in [
        ("b 10.1.0.5/24", "net 10.0.0.0/8", "10.1.0.5"),
        (TWO_NICS, "net 10.0.0.0/8", "10.1.0.5"),
        ("lo 127.0.0.1/8", "net 10.0.0.0/8", ""),
        (TWO_NICS, "net 10.0.0.0/8", "10.1.0.5"),
        (TWO_NICS, "", "10.1.0.5"),
        (TWO_NICS, "hint 10.0.0.9", "10.0.0.5"),
        (TWO_NICS, "net 10.0.0.0/8", "10.1.0.5"),
        (TWO_NICS, "net 10.0.0.0/8, vip 10.1.0.5", "10.0.0.5"),
        ("a 10.0.0.5/24", "net 10.0.0.0/8", "10.0.0.5"),
        // What matched no VIP was a stopgap.
        (
            "a 10.0.0.5/24, a route 0.0.0.0/0 1",
            "vip 10.1.0.2",
            "10.0.0.5",
        ),
        (TWO_NICS, "vip 10.1.0.2", "10.1.0.5"),
        ("a fd00::5/64, a route ::/0 1", "vip 10.0.0.2", "fd00::5"),
        (DUAL, "vip 10.0.0.2", "10.0.0.5 fd00::5"),
    ] {
        let choice = choose(&network(host), &inputs(given), &remembered);
        assert_eq!(answer(&choice), expected, "{host} with {given}");
        remembered.record(&inputs(given), choice.addresses().collect());
    }
}

#[test]
fn it_says_when_waiting_would_change_the_answer() {
    let choice = |host, given| choose(&network(host), &inputs(given), &Remembered::default());
    assert!(choice("a fd00::1/64 tentative, a fd00::5/64", "net fd00::/64").awaits_tentative);
    assert!(!choice("a fd00::9/64 tentative, a fd00::5/64", "net fd00::/64").awaits_tentative);
    assert!(choice("a 10.0.0.5/24", "net 10.0.0.0/24, net fd00::/64").lacks_a_family);
}

#[test]
fn choices_stored_by_the_first_release_still_count() {
    let stored = r#"{"choices":[{"inputs":"network 10.0.0.0/8, IPv4","addresses":["10.1.0.5"]}]}"#;
    let choice = choose(
        &network(TWO_NICS),
        &inputs("net 10.0.0.0/8"),
        &serde_json::from_str(stored).unwrap(),
    );
    assert_eq!(answer(&choice), "10.1.0.5");
}

#[test]
fn the_short_way_makes_the_same_choice_on_every_small_host() {
    let items = [
        "a 192.0.2.5/24",
        "a 192.0.2.4/24 tentative",
        "b 198.51.100.5/24",
        "a 2001:db8::5/128",
        "b 2001:db8:1::5/64",
        "b 2001:db8:1::4/64 tentative",
        "b fe80::5/64",
        "a route 0.0.0.0/0 100 192.0.2.1",
        "b route ::/0 50 fe80::1",
        "a route 2001:db8::/48 1",
        "b route 2001:db8::/64 1 fe80::1",
        "b route 192.0.2.0/25 1",
    ];
    for given in [
        "",
        "hint 2001:db8::9",
        "net 198.51.100.0/24, net 2001:db8::/32",
    ] {
        let inputs = inputs(given);
        // Each host inherits the choice of the one before.
        let mut remembered = Remembered::default();
        for subset in 1..1_usize << items.len() {
            let present = (0..items.len()).filter(|index| subset >> index & 1 == 1);
            let description = present
                .map(|index| items[index])
                .collect::<Vec<_>>()
                .join(", ");
            let mut network = network(&description);
            let kubelets = [[198, 51, 100, 5].into()];
            let question = Question {
                inputs: &inputs,
                kubelets: if subset % 3 == 0 { &kubelets } else { &[] },
                goes_to_kubelet: false,
                remembered: &remembered,
            };
            let mut expected = decide(&network.listing(), &question);
            expected.choice.explanation.clear();

            network.addresses.retain(Address::can_affect_the_choice);
            network.routes.retain(Route::can_affect_the_choice);
            let decision = decide_unexplained(&network.listing(), &question);
            assert_eq!(decision, expected, "{description}; {given}");
            remembered.record(&inputs, decision.to_remember);
        }
    }
}

#[test]
fn kubelets_address_beats_every_input_while_the_host_has_it() {
    for (host, given, kubelets, expected) in [
        (TWO_NICS, "net 10.0.0.0/24", "10.1.0.5", "10.1.0.5"),
        (TWO_NICS, "hint 10.0.0.5", "10.1.0.5", "10.1.0.5"),
        (TWO_NICS, "vip 10.0.0.2", "10.1.0.5", "10.1.0.5"),
        (TWO_NICS, "", "10.9.0.5", "10.0.0.5"),
        (
            DUAL,
            "net 10.0.0.0/24, net fd00::/64",
            "fd00::5",
            "fd00::5 10.0.0.5",
        ),
        (
            "a fd00::5/64, a fd00::6/64 deprecated",
            "net fd00::/64",
            "fd00::6",
            "fd00::6",
        ),
        (
            "a fd00::5/64, a fd00::6/64 duplicate",
            "net fd00::/64",
            "fd00::6",
            "fd00::5",
        ),
    ] {
        assert_eq!(
            answer(&after(&[host], given, kubelets).choice),
            expected,
            "{host} with {given}"
        );
    }
}

#[test]
fn a_choice_is_final_only_if_no_address_could_fit_the_inputs_better() {
    let both = "net 10.0.0.0/24, net 10.1.0.0/24";
    for (given, is_final, expected) in [
        (format!("{both}, vip 10.0.0.2"), false, "10.0.0.5"),
        (
            format!("{both}, hint 10.0.0.1, vip 10.1.0.2"),
            false,
            "10.0.0.5",
        ),
        (both.into(), false, "10.0.0.5"),
        (format!("{both}, vip 10.1.0.2"), true, "10.1.0.5"),
        ("net 10.0.0.0/8".into(), true, "10.1.0.5"),
    ] {
        let early = "b 10.1.0.5/24";
        assert_eq!(after(&[early], &given, "").is_final, is_final, "{given}");
        assert_eq!(
            answer(&after(&[early, TWO_NICS], &given, "").choice),
            expected,
            "{given}"
        );
        assert!(after(&[early], &given, "10.1.0.5").is_final);
    }
}

#[test]
fn an_address_that_floats_or_cannot_carry_traffic_loses_even_if_it_came_first() {
    let route = "a route fd00::/64 1";
    for (own, other) in [
        ("a 10.0.0.30/24", "a 10.0.0.20/24 secondary"),
        ("a 10.0.0.30/24", "b 10.0.0.20/32"),
        ("a 10.0.0.30/24", "b 10.0.0.20/24 down"),
        ("a fd00::30/64", "a fd00::20/128"),
        ("a fd00::30/128 managed", "a fd00::20/128"),
        ("a fd00::30/64", "b fd00::20/64 down"),
    ] {
        let given = if own.contains(':') {
            "net fd00::/64"
        } else {
            "net 10.0.0.0/24"
        };
        let hosts = [
            format!("{other}, {route}"),
            format!("{other}, {own}, {route}"),
        ];
        assert!(!after(&[&hosts[0]], given, "").is_final, "{other}");
        let choice = after(&[&hosts[0], &hosts[1]], given, "").choice;
        assert!(answer(&choice).ends_with("30"), "{:#?}", choice.explanation);
    }
    for own in [
        "a fd00::30/64",
        "a fd00::30/64 managed later",
        "a fd00::30/128 managed later",
    ] {
        let host = format!("a fd00::20/64 later, {own}, {route}");
        assert_eq!(
            answer(&after(&[&host], "net fd00::/64", "").choice),
            "fd00::30"
        );
    }
}

#[test]
fn an_earlier_choice_survives_a_lost_carrier_and_coming_back_as_a_secondary() {
    for later in [
        "a 10.0.0.30/24 down, b 10.0.0.20/24",
        "a 10.0.0.20/24, a 10.0.0.30/24 secondary",
    ] {
        let decision = after(&["a 10.0.0.30/24", later], "net 10.0.0.0/24", "");
        assert_eq!(answer(&decision.choice), "10.0.0.30");
    }
}

#[test]
fn an_address_added_by_hand_floats_beside_a_managed_one_whatever_the_kernel_calls_it() {
    for (host, given) in [
        (
            "a 10.0.0.20/24, a 10.0.0.30/24 managed secondary",
            "net 10.0.0.0/24",
        ),
        ("a 10.0.0.20/25, a 10.0.0.30/24 managed", "net 10.0.0.0/24"),
        ("a 10.0.0.20/25 later, a 10.0.0.30/24", "net 10.0.0.0/24"),
        (
            "a 10.0.0.20/24 managed secondary, a 10.0.0.30/24 managed",
            "net 10.0.0.0/24",
        ),
        (
            "a fd00::20/112, a fd00::30/64 managed later",
            "net fd00::/64",
        ),
    ] {
        assert!(
            answer(&after(&[host], given, "").choice).ends_with("30"),
            "{host}"
        );
    }
}

#[test]
fn a_lease_wins_its_subnet_whenever_it_comes_and_then_stays() {
    let (v4, v6) = (
        "a 10.0.0.30/24 managed dynamic",
        "a fd00::30/128 managed dynamic",
    );
    for (lease, other) in [
        (v4, "a 10.0.0.20/24"),
        (v4, "a 10.0.0.20/24 managed"),
        (v4, "a 10.0.0.20/24 dynamic"),
        (v4, "a 10.0.0.20/32 managed"),
        (&format!("{v4} secondary"), "a 10.0.0.20/24 managed"),
        (v6, "a fd00::20/64 managed dynamic"),
        (v6, "a fd00::20/64 dynamic"),
        (v6, "a fd00::20/64 managed"),
        (v6, "a fd00::20/64 temporary dynamic"),
    ] {
        let given = "net 10.0.0.0/24, net fd00::/64";
        let given = given.split(", ").nth(lease.contains(':').into()).unwrap();
        let [only_lease, only_other, both] = [lease, other, &format!("{other}, {lease}")]
            .map(|addresses| format!("{addresses}, a route fd00::/64 1"));
        for hosts in [
            &[&*both][..],
            &[&only_other, &both],
            &[&only_lease, &both],
            &[&both, &only_other, &both],
        ] {
            let decision = after(hosts, given, "");
            assert!(
                answer(&decision.choice).ends_with("30") && decision.is_final,
                "{hosts:?}"
            );
        }
    }
}

#[test]
fn with_no_lease_a_profile_beats_slaac_and_what_was_added_beside_it() {
    for host in [
        "a fd00::30/64 managed, a fd00::20/64 managed dynamic",
        "a fd00::30/64 managed, a fd00::20/128 managed",
        "a fd00::30/64 dynamic, a fd00::20/64",
        "a fd00::30/64 managed, b fd00::20/64",
    ] {
        let host = format!("{host}, a route fd00::/64 1");
        assert_eq!(
            answer(&after(&[&host], "net fd00::/64", "").choice),
            "fd00::30",
            "{host}"
        );
    }
}

#[test]
fn slaac_is_not_final_and_only_a_lease_ends_an_earlier_choice() {
    let (given, slaac) = ("net fd00::/64", "a fd00::30/64 managed dynamic");
    assert!(!after(&[slaac], given, "").is_final);
    for (first, second) in [
        (slaac, "a fd00::20/64 managed dynamic"),
        (slaac, "a fd00::20/64 managed"),
        ("a fd00::30/64", "a fd00::20/64 managed"),
    ] {
        let decision = after(&[first, &format!("{first}, {second}")], given, "");
        assert_eq!(answer(&decision.choice), "fd00::30", "{second}");
    }
}

#[test]
fn a_hint_and_kubelet_overrule_a_lease() {
    let host = "a 10.0.0.20/24 managed, a 10.0.0.30/24 managed dynamic secondary";
    for (given, kubelets) in [("hint 10.0.0.20", ""), ("net 10.0.0.0/24", "10.0.0.20")] {
        let decision = after(&[host], given, kubelets);
        assert!(answer(&decision.choice) == "10.0.0.20" && decision.is_final);
    }
}
