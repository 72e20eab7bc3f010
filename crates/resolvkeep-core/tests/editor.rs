//! The editor's five rules, by example.

use resolvkeep_core::text::{self, Memory, Origin, Rules};

const PIN: &str = "# resolvkeep: pinned 127.0.0.1\nnameserver 127.0.0.1\n";
const UPSTREAM: &str = "nameserver 192.0.2.1\n";

fn rules() -> Rules {
    Rules {
        pins: vec![[127, 0, 0, 1].into()],
        ..Rules::default()
    }
}

fn string(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

fn unpin(text: &str) -> String {
    string(text::unpin(text.as_bytes()))
}

#[track_caller]
fn pin_by(text: &str, rules: &Rules) -> String {
    let pinned = string(text::pin(text.as_bytes(), rules, &Memory::default()));
    assert_eq!(unpin(&pinned), unpin(text));
    assert!(text::is_right(pinned.as_bytes(), rules));
    pinned
}

#[track_caller]
fn pin(text: &str) -> String {
    pin_by(text, &rules())
}

fn pin_remembering(text: &str) -> String {
    let seen = b"search a.test\nnameserver 127.0.0.1\nnameserver 192.0.2.1\noptions ndots:2\n";
    let memory = Memory::learn(seen, &rules()).unwrap_or_default();
    string(text::pin(text.as_bytes(), &rules(), &memory))
}

#[test]
fn the_pin_goes_after_the_leading_comments() {
    assert_eq!(pin(UPSTREAM), format!("{PIN}{UPSTREAM}"));
    assert_eq!(
        pin("# a\n\n; b\n\nsearch x\n"),
        format!("# a\n\n; b\n{PIN}\nsearch x\n")
    );
    assert_eq!(
        pin("#nameserver 127.0.0.1\n"),
        format!("#nameserver 127.0.0.1\n{PIN}")
    );
    assert_eq!(pin("\u{feff}# a\r\n"), format!("\u{feff}# a\r\n{PIN}"));
}

#[test]
fn nothing_follows_an_unfinished_line() {
    assert_eq!(pin("# a\n# b"), format!("# a\n{PIN}# b"));
    assert_eq!(
        pin("nameserver 192.0.2.1"),
        format!("{PIN}nameserver 192.0.2.1")
    );
    assert!(pin("options rotate ndots:1").ends_with("# resolvkeep: off options rotate ndots:1"));
}

#[test]
fn a_pin_that_someone_else_put_first_is_left_alone() {
    let text = "search x\nnameserver 127.0.0.1\nnameserver 192.0.2.1\n";
    assert_eq!(pin(text), text);
}

#[test]
fn a_pin_that_only_some_readers_accept_is_a_duplicate() {
    let long = format!("nameserver 127.0.0.1 #{}\n", "x".repeat(255));
    for odd in [
        " nameserver 127.0.0.1\n",
        "\u{a0}nameserver 127.0.0.1\n",
        "nameserver 127.0.0.1\r\n",
        "nameserver\t127.0.0.1\n",
        "nameserver 127.1\n",
        "nameserver 0177.0.0.1\n",
        "nameserver 0x7f000001\n",
        "nameserver 127.0.0.1 # x\n",
        &long,
    ] {
        let pinned = pin(&format!("{odd}{UPSTREAM}"));
        assert_eq!(pinned, format!("{PIN}# resolvkeep: off {odd}{UPSTREAM}"));
    }
}

#[test]
fn a_line_that_any_reader_could_take_for_a_server_goes_below_the_pin() {
    for odd in [
        "\tnameserver 192.0.2.9\n",
        "nameserver 127.0.0.10\n",
        "nameserver 127.0.0.1:53\n",
        "nameserver 127.0.0.1,192.0.2.9\n",
        "nameserver 127.0.0.1#x\n",
        "nameserver\n",
    ] {
        let pinned = pin(&format!("{odd}nameserver 127.0.0.1\n"));
        assert_eq!(
            pinned,
            format!("{PIN}{odd}# resolvkeep: off nameserver 127.0.0.1\n")
        );
    }
}

#[test]
fn a_line_that_no_reader_takes_may_stay_above_the_pin() {
    for hidden in [
        "NAMESERVER 192.0.2.9\n",
        "\u{feff}nameserver 192.0.2.9\n",
        ";nameserver ::1\n",
    ] {
        let text = format!("{hidden}nameserver 127.0.0.1\n");
        assert_eq!(pin(&text), text);
    }
}

#[test]
fn our_options_go_into_the_last_options_line() {
    let rules = Rules {
        options: vec!["timeout:1".into(), "single-request".into()],
        ..rules()
    };
    let added = |others: &str| {
        let line = format!("options timeout:1 single-request{others}\n");
        format!("# resolvkeep: added {line}{line}")
    };
    assert_eq!(
        pin_by(UPSTREAM, &rules),
        format!("{PIN}{}{UPSTREAM}", added(""))
    );
    let earlier = "options timeout:9 ndots:2\n";
    for (last, others) in [
        ("options edns0\n", " edns0"),
        ("options timeout:5 rotate timeout:1 ndots:3\n", " ndots:3"),
        ("options single-request-reopen\n", " single-request-reopen"),
        ("options timeout:10 single-request\n", ""),
        ("options #timeout:5 timeout:1 single-request\n", ""),
        (" options timeout:1 single-request\n", ""),
        ("options timeout:1 single-request\r\n", ""),
    ] {
        assert_eq!(
            pin_by(&format!("{earlier}{last}"), &rules),
            format!("{PIN}{earlier}# resolvkeep: off {last}{}", added(others))
        );
    }

    let has_them = "options single-request\tndots:2  timeout:1\n";
    assert_eq!(pin_by(has_them, &rules), format!("{PIN}{has_them}"));
    let too_long_for_musl = " edns0".repeat(50);
    let pinned = pin_by(&format!("options{too_long_for_musl}\n"), &rules);
    assert!(pinned.ends_with(&(added("") + &added(&too_long_for_musl))));
}

#[test]
fn rotate_is_switched_off_and_the_other_options_stay() {
    assert_eq!(
        pin("options rotate\n"),
        format!("{PIN}# resolvkeep: off options rotate\n")
    );
    let text = "options  ndots:2 rotate\ttrust-ad\n";
    let kept = "options  ndots:2\ttrust-ad\n";
    assert_eq!(
        pin(text),
        format!("{PIN}# resolvkeep: off {text}# resolvkeep: added {kept}{kept}")
    );
    assert_eq!(
        pin_by(
            text,
            &Rules {
                keep_rotate: true,
                ..rules()
            }
        ),
        format!("{PIN}{text}")
    );
}

#[test]
fn changed_pins_replace_the_old_ones_in_their_order() {
    let two = Rules {
        pins: vec![[192, 0, 2, 7].into(), [127, 0, 0, 2].into()],
        ..rules()
    };
    let servers = text::servers(pin_by(&pin(UPSTREAM), &two).as_bytes());
    let servers: Vec<_> = servers.iter().map(ToString::to_string).collect();
    assert_eq!(servers, ["192.0.2.7", "127.0.0.2", "192.0.2.1"]);
}

#[test]
fn a_line_that_no_longer_matches_its_mark_is_the_users() {
    let edited = PIN.replace("nameserver 127.0.0.1", "nameserver 192.0.2.5");
    assert_eq!(unpin(&edited), "nameserver 192.0.2.5\n");
}

#[test]
fn a_pin_is_still_ours_after_an_insert_or_a_trip_through_windows() {
    let inserted = PIN.replace("\nnameserver", "\nnameserver 192.0.2.1\nnameserver");
    assert_eq!(unpin(&inserted), UPSTREAM);
    let saved = format!("\u{feff}{PIN}{UPSTREAM}").replace('\n', "\r\n");
    assert_eq!(unpin(&saved), "nameserver 192.0.2.1\r\n");
}

#[test]
fn a_working_file_is_not_rewritten_for_a_line_above_the_pin() {
    let text = format!("search x\n{PIN}{UPSTREAM}");
    assert_eq!(pin(&text), text);
}

#[test]
fn a_text_with_no_server_holds_the_last_upstreams_until_it_has_its_own() {
    let held = format!("# resolvkeep: held 192.0.2.1\n{UPSTREAM}");
    let pinned = pin_remembering("# header\nsearch b.test\n");
    assert_eq!(pinned, format!("# header\n{PIN}{held}search b.test\n"));
    assert_eq!(unpin(&pinned), format!("# header\n{held}search b.test\n"));
    assert_eq!(
        pin_remembering(&format!("{pinned}nameserver 192.0.2.2\n")),
        format!("# header\n{PIN}search b.test\nnameserver 192.0.2.2\n")
    );
}

#[test]
fn an_empty_text_holds_search_and_options_too() {
    let pinned = pin_remembering("");
    let active: Vec<_> = pinned
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    assert_eq!(
        active[1..],
        ["nameserver 192.0.2.1", "search a.test", "options ndots:2"]
    );
}

#[test]
fn a_pin_stands_alone_if_we_saw_nothing_or_someone_meant_it() {
    assert_eq!(pin(""), PIN);
    assert_eq!(
        pin_remembering("nameserver 127.0.0.1\n"),
        "nameserver 127.0.0.1\n"
    );
}

#[test]
fn search_domains_come_first_once() {
    let rules = Rules {
        search: vec!["c.test".into()],
        ..rules()
    };
    let search = |text| text::as_glibc_reads(pin_by(text, &rules).as_bytes()).1;
    assert_eq!(search(UPSTREAM), ["c.test"]);
    assert_eq!(search("search a.test C.test.\n"), ["c.test", "a.test"]);
    assert_eq!(search("search a.test\ndomain b.test"), ["c.test", "b.test"]);
    assert_eq!(
        pin_by("search c.test a\n", &rules),
        format!("{PIN}search c.test a\n")
    );
}

#[test]
fn servers_past_the_limit_are_switched_off() {
    let rules = Rules {
        max_nameservers: Some(2),
        ..rules()
    };
    let pinned = pin_by("nameserver 192.0.2.1\nnameserver ::2\n", &rules);
    assert_eq!(
        pinned,
        format!("{PIN}{UPSTREAM}# resolvkeep: off nameserver ::2\n")
    );
}

#[test]
fn an_origin_survives_unpinning_and_any_target() {
    let origin = Origin {
        following: true,
        link: Some("../nameserver 1%\n".into()),
    };
    let marked = string(origin.mark(UPSTREAM.as_bytes()));
    let marks =
        "# resolvkeep: following NetworkManager\n# resolvkeep: link ../%6Eameserver%201%25%0A\n";
    assert_eq!(marked, format!("{marks}{UPSTREAM}"));
    assert_eq!(Origin::read(unpin(&pin(&marked)).as_bytes()), origin);
}

#[test]
fn a_late_write_is_joined_to_what_its_script_appended() {
    let merge = |current: &str| {
        text::merge_late_write(
            b"search late\n",
            pin(UPSTREAM).as_bytes(),
            current.as_bytes(),
        )
    };
    let appended = format!("{PIN}{UPSTREAM}nameserver ::2\n");
    assert_eq!(
        merge(&appended).map(string).as_deref(),
        Some("search late\nnameserver ::2\n")
    );
    assert_eq!(merge("nameserver ::3\n"), None);
}

#[test]
fn upstream_conf_has_no_pin_and_no_loopback() {
    let text = b"nameserver 127.0.0.1\n nameserver fe80::1%eth0\r\nnameserver 127.0.0.53\n\
                 nameserver ::1\nnameserver 0.0.0.0\nnameserver ::ffff:127.0.0.2\n";
    let conf = string(text::upstream_conf(&text::upstreams(text, &rules())));
    assert_eq!(
        conf.lines().skip(1).collect::<Vec<_>>(),
        ["nameserver fe80::1%eth0"]
    );
}

#[test]
fn each_line_that_a_reader_skips_is_named() {
    let utf16: Vec<u8> = "\u{feff}nameserver ::2"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let long = format!("nameserver ::2 #{}", "x".repeat(255));
    for (line, why) in [
        (&b" search x"[..], "indented"),
        (b"nameserver ::2\r\n", "CRLF"),
        (b"search x\r\n", "CRLF"),
        (b"NameServer ::2", "capital"),
        (b"\xef\xbb\xbfnameserver ::2", "BOM"),
        (b"nameserver\xc2\xa0::2", "unusual space"),
        (b"nameserver 10.1", "Go skips"),
        (b"nameserver 192.0.2.1:53", "not a plain address"),
        (b"nameserver", "no address"),
        (&utf16, "is UTF-16"),
        (&utf16[2..], "NUL bytes"),
        (long.as_bytes(), "musl"),
    ] {
        let findings = text::lint(&[PIN.as_bytes(), line].concat());
        assert_eq!(findings.len(), 1, "{why}");
        assert!(findings[0].message.starts_with("line 3 ") && findings[0].message.contains(why));
    }
    assert_eq!(
        text::lint(b"# x\r\nnameserver\t2001:DB8::1 # y\noptions edns0\n"),
        []
    );
}
