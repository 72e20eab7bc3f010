//! Lines that break some reader are named, and we write none.

use resolvkeep_core::{
    finding::Code,
    text::{self, Memory, Rules},
};

const SEARCH_LINES: [(&str, &str, &str); 9] = [
    ("search a.test,b.test", "comma", " a.test b.test"),
    ("search a.test; b.test", "semicolon", " a.test b.test"),
    ("search .", "musl fails", ""),
    ("search a.test . b.test.", "musl fails", " a.test b.test."),
    ("search a.test # b.test", "comment", " a.test"),
    ("search a..test .b.test", "no domain name", " b.test"),
    ("search \"a.test\" ~b.test", "no domain name", ""),
    ("domain a.test b.test", "several domains", " a.test"),
    ("domain .", "musl fails", ""),
];

fn rules() -> Rules {
    Rules {
        pins: vec![[127, 0, 0, 1].into()],
        search: vec!["ocp.test".into()],
        ..Rules::default()
    }
}

fn lines_that_search(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text);
    let lines = text.lines().filter(|line| line.starts_with("search"));
    lines.map(String::from).collect()
}

#[test]
fn each_is_named() {
    let search = SEARCH_LINES.map(|(line, why, _)| (line, Code::SearchFaulty, why));
    let (long, many) = (
        format!("search{}", " abcdefghi.test".repeat(17)),
        format!("search{}", " a".repeat(33)),
    );
    let others = [
        ("search", Code::SearchFaulty, "no domain"),
        (&long, Code::SearchFaulty, "musl skips"),
        (&many, Code::SearchFaulty, "container managers"),
        ("search=a.test", Code::LineSkipped, "every reader"),
        ("nameserver192.0.2.1", Code::LineSkipped, "every reader"),
        ("nameservers 192.0.2.1", Code::LineSkipped, "every reader"),
        (
            "nameserver 192.0.2.1 192.0.2.2",
            Code::LineSkipped,
            "second address",
        ),
        ("nameserver fe80::1", Code::LineSkipped, "interface"),
        ("nameserver 255.255.255.255", Code::LineSkipped, "broadcast"),
    ];
    for (line, code, why) in search.into_iter().chain(others) {
        let findings = text::lint(format!("{line}\n").as_bytes());
        let is_named =
            matches!(&findings[..], [only] if only.code == code && only.message.contains(why));
        assert!(is_named, "{line}: {findings:?}");
    }
    let sound =
        b"search A.test. _b.test\ndomain c\nnameserver fe80::1%eth0\nnameserver 192.0.2.1 # 2\n";
    assert_eq!(text::lint(sound), []);
}

#[test]
fn the_line_that_we_write_or_hold_has_only_the_sound_domains() {
    for (line, _, kept) in SEARCH_LINES {
        let theirs = format!("{line}\nnameserver 192.0.2.1\n").into_bytes();
        let pinned = text::pin(&theirs, &rules(), &Memory::default());
        assert_eq!(
            lines_that_search(&pinned),
            [format!("search ocp.test{kept}")]
        );
        assert_eq!(text::unpin(&pinned), theirs);

        let memory = Memory::learn(&theirs, &rules()).unwrap();
        let holding = text::pin(b"", &Rules::default(), &memory);
        assert_eq!(
            (text::lint(&pinned), text::lint(&holding)),
            (vec![], vec![]),
            "{line}"
        );
    }
}

#[test]
fn a_line_that_we_make_too_long_for_musl_follows_one_that_fits() {
    let domains: String = (10..30).map(|n| format!(" d{n}.abc.test")).collect();
    let theirs = format!("search{}\nnameserver 192.0.2.1\n", &domains[..19 * 13]).into_bytes();
    assert_eq!(text::lint(&theirs), []);
    let pinned = text::pin(&theirs, &rules(), &Memory::default());
    let starting = |count: usize| format!("search ocp.test{}", &domains[..count * 13]);
    assert_eq!(lines_that_search(&pinned), [starting(18), starting(19)]);
    assert_eq!(text::lint(&pinned), []);
    assert!(text::is_right(&pinned, &rules()));
    assert_eq!(text::unpin(&pinned), theirs);
}

#[test]
fn a_server_that_no_query_reaches_is_neither_held_nor_published() {
    let text = b"nameserver fe80::1\nnameserver 224.0.0.251\nnameserver 255.255.255.255\n\
                 nameserver fe80::2%eth0\n";
    let held = Memory::learn(text, &rules()).unwrap();
    assert_eq!(held.as_bytes(), b"nameserver fe80::2%eth0\n");
    let published = text::upstream_conf(&text::servers(text));
    assert_eq!(text::servers(&published), text::servers(held.as_bytes()));
}
