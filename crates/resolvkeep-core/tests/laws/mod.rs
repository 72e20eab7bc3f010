//! What must hold for any text. The property tests and the fuzzer share it, and it reads the
//! editor's output without the editor's own parser.

use std::net::IpAddr;

use resolvkeep_core::text::{self, Memory, Origin, Rules};

const OPTION: &str = "timeout:1";

/// Every bit of `choice` turns one setting.
pub fn rules(choice: u8) -> Rules {
    let bit = |index: u8| choice >> index & 1 == 1;
    let first = IpAddr::from(if bit(0) {
        [192, 0, 2, 7]
    } else {
        [127, 0, 0, 1]
    });
    let second = bit(1).then_some(IpAddr::from(std::net::Ipv6Addr::LOCALHOST));
    let search = if bit(3) { "nameserver.test" } else { "c.test" };
    Rules {
        pins: [first]
            .into_iter()
            .chain(second)
            .filter(|_| choice < 0xf0)
            .collect(),
        search: bit(2).then(|| search.to_owned()).into_iter().collect(),
        options: bit(7).then(|| OPTION.to_owned()).into_iter().collect(),
        keep_rotate: bit(4),
        max_nameservers: bit(5).then_some(if bit(6) {
            3
        } else {
            1 + usize::from(second.is_some())
        }),
    }
}

pub fn check(text: &[u8], rules: &Rules) {
    let pinned = text::pin(text, rules, &Memory::default());
    check_order(&pinned, rules);
    let bare = text::unpin(text);
    assert_eq!(
        shown(&text::unpin(&pinned)),
        shown(&bare),
        "pinning is reversible"
    );
    assert_eq!(
        shown(&text::unpin(&bare)),
        shown(&bare),
        "unpinning twice changes nothing"
    );
    if !shown(text).contains("resolvkeep: ") {
        assert_eq!(bare, text, "a text without marks is all its writer's");
    }

    let seen = b"search held.test\nnameserver 192.0.2.99\noptions rotate ndots:2\n";
    for seen in [&seen[..], text] {
        let memory = Memory::learn(seen, rules).unwrap_or_default();
        let holding = text::pin(text, rules, &memory);
        check_order(&holding, rules);
        if text::has_own_server(text) {
            assert_eq!(holding, pinned, "a text with its own server holds nothing");
        }
    }

    let origin = Origin {
        following: true,
        link: Some("../a b".into()),
    };
    let marked = text::pin(&origin.mark(text), rules, &Memory::default());
    assert_eq!(
        Origin::read(&text::unpin(&marked)),
        origin,
        "an origin outlives a release"
    );
    assert_eq!(
        text::upstreams(&marked, rules),
        text::upstreams(text, rules)
    );
    assert!(
        text::lint(text)
            .iter()
            .all(|finding| !finding.message.contains(char::is_control))
    );
}

fn check_order(pinned: &[u8], rules: &Rules) {
    let again = text::pin(pinned, rules, &Memory::default());
    assert_eq!(
        shown(&again),
        shown(pinned),
        "pinning twice changes nothing"
    );

    let text = String::from_utf8_lossy(pinned);
    let lines = || text.split_inclusive('\n');
    let starting = |word| lines().filter(move |line| line.split_whitespace().next() == Some(word));
    let mut servers = starting("nameserver");
    for pin in &rules.pins {
        assert_eq!(
            servers.next(),
            Some(format!("nameserver {pin}\n").as_str()),
            "{text}"
        );
    }
    let later: Vec<IpAddr> = servers
        .filter_map(|line| line.split_whitespace().nth(1)?.parse().ok())
        .collect();
    assert!(
        later.iter().all(|server| !rules.pins.contains(server)),
        "a pin appears once"
    );
    assert!(later.len() + rules.pins.len() <= rules.max_nameservers.unwrap_or(usize::MAX));

    let rotates = starting("options")
        .flat_map(str::split_whitespace)
        .any(|option| option == "rotate");
    assert!(rules.keep_rotate || !rotates, "{text}");
    if let Some(domain) = rules.search.first() {
        assert!(
            text::as_glibc_reads(pinned).1[0]
                .to_lowercase()
                .starts_with(domain),
            "{text}"
        );
    }
    if !rules.options.is_empty() {
        let timeouts = |line: &str| -> Vec<String> {
            let words = line.split_whitespace().map(String::from);
            words.filter(|word| word.contains("timeout:")).collect()
        };
        let last = starting("options").next_back().unwrap_or_default();
        assert!(last.starts_with("options"), "glibc reads it: {text}");
        assert_eq!(timeouts(last), [OPTION], "{text}");
        let for_musl = pinned
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.len() < 256)
            .map(String::from_utf8_lossy)
            .rfind(|line| line.starts_with("options ") || line.starts_with("options\t"));
        assert_eq!(timeouts(&for_musl.unwrap_or_default()), [OPTION], "{text}");
    }
    if let Some(pin) = rules.pins.first() {
        let above = lines().take_while(|line| *line != format!("nameserver {pin}\n"));
        let is_edit = |line: &&str| {
            ["pinned ", "held ", "added ", "off "].iter().any(|verb| {
                let value = line
                    .strip_prefix("# resolvkeep: ")
                    .and_then(|rest| rest.strip_prefix(verb));
                let first_word = value.and_then(|value| value.split_whitespace().next());
                matches!(
                    first_word,
                    Some("nameserver" | "search" | "domain" | "options")
                )
            })
        };
        assert!(
            above
                .filter(is_edit)
                .all(|mark| !mark.contains("nameserver")),
            "{text}"
        );
    }
}

fn shown(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string()
}
