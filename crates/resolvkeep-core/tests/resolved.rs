//! Which names systemd-resolved sends to the pin, and when that takes a drop-in.
#![allow(
    clippy::unwrap_used,
    reason = "the helpers read the tests' own samples"
)]

use std::net::IpAddr;

use resolvkeep_core::{
    observed::ResolvedFiles,
    resolved::{Answer, Global, Network, Plan, Request, Routing, Scope, ServerWord},
    text::Server,
};

fn address(word: &str) -> IpAddr {
    word.parse().unwrap()
}

/// Each word is a server, a domain or a trait of the scope.
fn scope(words: &str) -> Scope {
    let mut scope = Scope {
        name: "link".into(),
        is_default_route: true,
        ..Scope::default()
    };
    for word in words.split_whitespace() {
        match word {
            "aside" => scope.is_default_route = false,
            "down" => scope.is_down = true,
            "strict" => scope.is_strict = true,
            "tunnel" => scope.is_tunnel = true,
            "validates" => scope.validates_alone = true,
            _ if word.contains(':') => scope.servers.push(address(word)),
            _ => scope.domains.push(word.into()),
        }
    }
    scope
}

/// The file is resolved's, and the interfaces are separated by `|`.
fn host(links: &str, route_domain: Option<&str>) -> (Request, Answer) {
    let links = links.split('|').map(scope);
    let answer = Answer {
        links: links.filter(|link| !link.servers.is_empty()).collect(),
        ..Answer::default()
    };
    let routes = Vec::from_iter(route_domain.map(String::from));
    let listed = answer.links.iter().filter(|link| link.is_default_route);
    let servers = listed.flat_map(|link| link.servers.clone());
    let request = Request {
        pins: Global::wanted(&[address("127.0.0.1")], &[], &routes, || None),
        names_every_domain: route_domain.is_some(),
        forwarders: servers.map(Server::from).collect(),
        ..Request::default()
    };
    (request, answer)
}

/// A `*` stands for being a default route.
fn pins_domains(request: &Request, answer: &Answer) -> String {
    let files = ResolvedFiles::default();
    let plan = Plan::new(request, &files, answer, Network::default());
    let interface = plan.interface.unwrap();
    let mut words = interface.routing.domains;
    words.extend(interface.is_default_route.then(|| "*".into()));
    words.join(" ")
}

#[test]
fn with_no_setting_the_pin_gets_every_name_that_it_cannot_leak() {
    for (links, expected) in [
        ("", "*"),
        ("1::1 lab", "lab *"),
        ("1::1 ~lab | 1::1 lab", "lab *"),
        ("1::1 lab | 2::1 rack", "lab rack *"),
        ("1::1 lab | 2::1 rack aside", "lab rack *"),
        ("1::1 lab | 2::1 rack down", "lab *"),
        ("1::1 lab | 2::1 ~corp aside", "lab *"),
        ("1::1 lab | 2::1 corp tunnel", "lab *"),
        ("1::1 lab | 2::1 lab tunnel aside", "lab *"),
        ("1::1 lab | 2::1 corp ~. tunnel", "lab corp ~. *"),
        ("1::1 lab strict", "lab *"),
        ("1::1 lab strict | 2::1 rack", "rack *"),
        ("1::1 lab validates", ""),
    ] {
        let (request, answer) = host(links, None);
        assert_eq!(pins_domains(&request, &answer), expected, "{links}");
    }
}

#[test]
fn a_pin_whose_domains_are_known_gets_no_other_domain_and_no_private_name() {
    for (links, expected) in [
        ("1::1 lab", "~ocp *"),
        ("1::1 ocp rack.ocp", "ocp rack.ocp *"),
        ("1::1 | 2::1 ~. tunnel", "~ocp"),
        ("1::1 strict", "~ocp"),
    ] {
        let (request, answer) = host(links, Some("ocp"));
        assert_eq!(pins_domains(&request, &answer), expected, "{links}");
    }
}

#[test]
fn a_regular_files_servers_get_other_names_unless_one_of_them_has_the_root() {
    for (links, in_the_file, flat_list, domains) in [
        ("1::1 lab | 2::1 ~.", "1::1 2::1", "2::1", "lab ~. *"),
        ("1::1 lab | 2::1 ~.", "1::1", "1::1", "lab"),
        ("1::1 lab | 2::1", "2::1", "2::1", "lab *"),
    ] {
        let (mut request, answer) = host(links, None);
        let servers = |words: &str| Vec::from_iter(words.split(' ').map(address).map(Server::from));
        request.file_names_upstreams = true;
        request.forwarders = servers(in_the_file);
        assert_eq!(pins_domains(&request, &answer), domains, "{links}");
        let routing = Routing::new(&request, &answer);
        assert_eq!(routing.servers, servers(flat_list), "{links}");
        // Whether or not the file lists its server, the domain is routed to that.
        assert_eq!(routing.interfaces()[0].servers, servers("1::1"));
    }
}

#[test]
fn the_drop_in_keeps_whatever_servers_it_displaces() {
    let network = Network::default();
    let drop_in = |request: &Request, answer: &Answer| {
        let plan = Plan::new(request, &ResolvedFiles::default(), answer, network);
        let text = plan.drop_in?.text();
        Some(text.split_once("DNS=\n")?.1.replace('\n', " "))
    };
    let (mut request, mut answer) = host("", None);
    assert_eq!(drop_in(&request, &answer), None);
    answer.fallback.push(ServerWord {
        address: address("f::1"),
        word: "f::1#name".into(),
    });
    // The host has no address yet, so only one on loopback is of use.
    assert_eq!(drop_in(&request, &answer), None);
    answer.fallback.push(ServerWord {
        address: address("::1"),
        word: "::1#name".into(),
    });
    assert_eq!(drop_in(&request, &answer).unwrap(), "DNS=::1#name ");

    request.pins.servers = vec![address("9::1")];
    assert_eq!(drop_in(&request, &answer).unwrap(), "DNS=9::1 ::1#name ");
    request.from_the_file = Global {
        servers: vec![address("3::1")],
        domains: vec!["lab".into()],
    };
    let with_the_file = drop_in(&request, &answer).unwrap();
    assert_eq!(with_the_file, "DNS=9::1 3::1 Domains=lab ");
}

#[test]
fn the_drop_in_of_0_2_0_stays_beside_the_interface_until_it_is_out_of_date() {
    let header = "# Written by resolvkeep. `resolvkeep release` removes it.\n[Resolve]\nDNS=\n";
    for (lines, links, admins, in_the_file, domain, stays) in [
        ("DNS=127.0.0.1", "1::1", "", "", None, true),
        (
            "DNS=127.0.0.1\nDomains=~ocp",
            "1::1",
            "",
            "",
            Some("ocp"),
            true,
        ),
        (
            "DNS=127.0.0.1\nDomains=~old",
            "1::1",
            "",
            "",
            Some("ocp"),
            false,
        ),
        ("DNS=127.0.0.2", "1::1", "", "", None, false),
        ("DNS=127.0.0.1 a::1", "1::1", "a::1", "", None, true),
        ("DNS=127.0.0.1 a::1", "1::1", "a::2", "", None, false),
        ("DNS=127.0.0.1", "1::1", "", "1::1", None, true),
        ("DNS=127.0.0.1 f::1", "", "", "f::1", None, true),
        ("DNS=127.0.0.1 f::1", "", "", "f::2", None, false),
    ] {
        let (mut request, answer) = host(links, domain);
        request.from_the_file.servers = in_the_file.split_whitespace().map(address).collect();
        let files = ResolvedFiles {
            drop_in: Some(format!("{header}{lines}\n")),
            admins_servers: admins.split_whitespace().map(String::from).collect(),
            ..ResolvedFiles::default()
        };
        let plan = Plan::new(&request, &files, &answer, Network::default());
        assert!(plan.interface.is_some());
        let text = plan.drop_in.map(|drop_in| drop_in.text());
        assert_eq!(text, files.drop_in.filter(|_| stays), "{lines}");
    }
}

#[test]
fn a_credentials_servers_stay_although_the_drop_in_then_hides_them() {
    let (mut request, mut answer) = host("", None);
    request.pins.servers = vec![address("9::1")];
    answer.global.servers = vec![address("c::1")];
    answer.global_words = vec![ServerWord {
        address: address("c::1"),
        word: "[c::1]:5353".into(),
    }];
    let mut files = ResolvedFiles::default();
    for _ in 0..2 {
        let plan = Plan::new(&request, &files, &answer, Network::default());
        let text = plan.drop_in.unwrap().text();
        assert!(text.contains("\nDNS=9::1 [c::1]:5353\n"), "{text}");
        files.drop_in = Some(text);
        answer.global_words.clear();
    }
}

#[test]
fn a_domain_in_a_regular_file_stays_with_the_interface_that_brought_it() {
    let (mut request, mut answer) = host("1::1 lab | 2::1 corp", None);
    answer.global.servers = request.pins.servers.clone();
    request.file_names_upstreams = true;
    request.is_the_file_read = true;
    request.from_the_file = Global {
        servers: vec![address("1::1"), address("2::1")],
        domains: vec!["lab".into(), "corp".into(), "own".into()],
    };
    let interfaces = Routing::new(&request, &answer).interfaces();
    let domains = interfaces.iter().flat_map(|interface| &interface.domains);
    let names: Vec<_> = domains.map(|domain| domain.as_str()).collect();
    assert_eq!(names, ["lab", "corp", "own"]);
}
