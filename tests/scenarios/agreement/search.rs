//! Hosts whose fault is in the search list, and searching as glibc does.

use resolvkeep_lab::*;

use super::{
    hosts::{Patient, SERVFAIL, about_api},
    *,
};

pub fn use_file(lines: &str) {
    file::rename_in(format!("nameserver {ROUTER}\n{lines}\n"));
    eventually("the file is pinned", || file::servers() == [PIN, ROUTER]);
}

#[test]
fn a_search_domain_that_answers_for_other_names() {
    scenario(|host| {
        let _patient = Patient::with(host, |name, _| {
            let is_wild = name.ends_with(".wild.test") || name == "api-int.cluster.test.exact.test";
            is_wild.then_some(Reply::Address(WRONG_ADDRESS))
        });
        for (lines, name, code, words) in [
            (
                "search wild.test\noptions ndots:5",
                API_INT,
                "name-hijacked",
                "wild.test",
            ),
            ("search wild.test", API_INT, "search-harmful", "wild.test"),
            (
                "search wild.test cluster.test",
                "api-int",
                "name-hijacked",
                "wild.test",
            ),
            (
                "search exact.test\noptions ndots:5",
                API_INT,
                "name-hijacked",
                "exact.test",
            ),
            ("search exact.test", API_INT, "search-harmful", "exact.test"),
            (
                "search a.test,cluster.test",
                "api-int",
                "search-faulty",
                "comma",
            ),
            ("search cluster.test .", "api-int", "search-faulty", "musl"),
        ] {
            use_file(lines);
            let case = Case {
                name,
                address: API_ADDRESS,
                code,
                words,
            };
            is_diagnosed_and_cured(&run, &case, |_| {
                use_file("search cluster.test\noptions ndots:5")
            });
        }

        use_file("search wild.test\noptions ndots:5");
        run(&format!("resolvkeep wait --timeout 1 --resolves {API_INT}")).exits(1, "wild.test");

        use_file("search wild.test");
        run("resolvkeep doctor --strict").exits(1, "search-harmful");
        run("resolvkeep doctor no.such.test").exits(1, "name-hijacked");
        until_it_passes(|| run("resolvkeep doctor console")).exits(0, "as console.wild.test");
    });
}

#[test]
fn a_wildcard_behind_a_pin_that_is_slow_to_fail() {
    scenario(|host| {
        let late = Reply::After(Duration::from_millis(3600), &SERVFAIL);
        let _patient = Patient::with(host, move |name, _| {
            name.ends_with(".wild.test").then_some(late)
        });
        serve(UdpSocket::bind("127.0.0.8:53").unwrap(), |_, _| {
            Reply::Address(WRONG_ADDRESS)
        });
        file::rename_in("nameserver 127.0.0.8\nsearch wild.test\noptions ndots:5\n");
        file::becomes(&[PIN, "127.0.0.8"]);
        is_diagnosed_and_cured(&run, &about_api("name-hijacked", "wild.test"), |_| {
            use_file("")
        });
    });
}

#[test]
fn a_search_domain_that_does_not_deny_other_names() {
    scenario(|host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _patient = Patient::with(host, |name, _| match name.rsplit('.').nth(1)? {
            "empty" => Some(Reply::Code(RCODE::NoError)),
            "failing" => Some(SERVFAIL),
            "refusing" => Some(Reply::Code(RCODE::Refused)),
            _ => None,
        });
        let search = |domains: &str| {
            file::rename_in(format!("nameserver {ROUTER}\nsearch {domains}\n"));
            file::becomes(&[PIN]);
        };
        for (domain, name, code) in [
            ("empty.test", API_INT, "search-harmful"),
            ("failing.test", API_INT, "search-harmful"),
            ("refusing.test", "api-int", "name-unresolved"),
        ] {
            search(&format!("{domain} cluster.test"));
            let advice = format!("take {domain} off");
            let case = Case {
                name,
                ..about_api(code, &advice)
            };
            is_diagnosed_and_cured(&run, &case, |_| search("cluster.test"));
        }
    });
}

#[test]
fn we_find_a_short_name_exactly_when_glibc_does() {
    scenario(|host| {
        let _patient = Patient::sound(host);
        nix::unistd::sethostname("node.cluster.test").unwrap();
        let mut outcomes = Vec::new();
        for (lines, environment) in [
            ("", ""),
            ("search", ""),
            ("search other.test", ""),
            ("search other.test", "LOCALDOMAIN='a.test cluster.test'"),
            ("", "LOCALDOMAIN=other.test"),
            (" search other.test", ""),
            ("domain other.test cluster.test", ""),
            ("search other.test\ndomain cluster.test.", ""),
            ("search .cluster.test", ""),
            ("search . cluster.test", ""),
            ("search a..test cluster.test", ""),
            ("search a,b # cluster.test", ""),
        ] {
            use_file(lines);
            let shell = |script: &str| run(&format!("{environment} {script}"));
            let is_found = glibc_gets(&shell, "api-int", API_ADDRESS);
            let pins_row = &report(&shell, "api-int")["lookups"][0]["servers"][0];
            assert_eq!(
                pins_row["result"] == "answer",
                is_found,
                "{lines:?} {environment}"
            );
            let timeout = if is_found { 30 } else { 0 };
            let waited = shell(&format!(
                "resolvkeep wait --resolves api-int --timeout {timeout}"
            ));
            assert_eq!(waited.code == 0, is_found, "{lines:?} {environment}");
            outcomes.push(is_found);
        }
        assert!(outcomes[0] && !outcomes[2]);
    });
}
