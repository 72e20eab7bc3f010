//! Each limit, from both sides, and the length of what we say about outside text.

use std::path::Path;

use resolvkeep_core::{
    nm_config::NmConfig,
    nsswitch::{Dialect, HostsOrder},
    resolved::{Answer, Plan, Request, configured_servers},
    settings::{Assignment, ConfigError, Place, Settings, Value, parse_fragment},
    text::{self, Memory, Origin, Rules},
};

const A_LINE_OR_TWO: usize = 300;

fn load(text: &str) -> Result<Settings, ConfigError> {
    Settings::merge(parse_fragment(Path::new("a.toml"), text.as_bytes())?)
}

fn numbered(count: usize, entry: impl Fn(usize) -> String) -> String {
    (0..count).map(entry).collect()
}

fn search(count: usize, suffix: &str) -> String {
    format!(
        "search = [{}]\n",
        numbered(count, |index| format!("'d{index}{suffix}',"))
    )
}

#[test]
fn a_config_past_a_limit_is_told_which() {
    for (text, limit) in [
        ("#".repeat((1 << 20) + 1), "over 1 MiB"),
        (
            numbered(1001, |index| format!("k{index}=1\n")),
            "a.toml:1001: the file has over 1000 keys",
        ),
        (format!("{}a=1", "a.".repeat(1000)), "over 1000 keys"),
        (format!("{}a=1", "a.".repeat(100)), "nested over 80 deep"),
        (
            format!("a={}{}", "[".repeat(100), "]".repeat(100)),
            "nested over 80 deep",
        ),
        (format!("[{}]\nk=1", "a".repeat(256)), "over 255 bytes"),
        (
            format!("a=[{}]", "1,".repeat(32_769)),
            "over 32768 list entries",
        ),
        (search(4097, ""), "search: the list has over 4096 entries"),
        (
            search(4000, &".abcdefghi".repeat(7)),
            "search: the list is over 256 KiB",
        ),
        (
            format!("resolv_conf='/{}'", "a".repeat(4095)),
            "over 4095 bytes",
        ),
    ] {
        let error = load(&text)
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        assert!(error.contains(limit), "{limit}: {error:.200}");
    }
}

#[test]
fn a_config_at_the_limits_loads_whatever_its_comments_hold() {
    let comments = "# a.b = [{,\n".repeat(40_000);
    let settings = load(&format!(
        "{comments}{}mode='repair'",
        search(4096, ".a.test")
    ))
    .unwrap();
    assert_eq!(settings.search.len(), 4096);
    assert!(settings.describe().contains("# a.toml:40002\n"));
}

#[test]
fn a_config_error_quotes_only_the_start_of_a_value() {
    let long = "a".repeat(4000);
    let padding = " ".repeat(4000);
    let mut texts: Vec<_> = Settings::key_names()
        .map(|key| format!("{key}='{long}'"))
        .collect();
    texts.push(format!("mode=['{long}']"));
    texts.push(format!("search=['a', 'a{padding}']"));
    for text in texts {
        let error = load(&text).unwrap_err().to_string();
        assert!(error.len() < A_LINE_OR_TWO, "{error:.200}");
    }
    let unknown = Assignment {
        key: long,
        value: Value::Integer(1),
        place: Place("flag".into()),
    };
    assert!(Settings::merge([unknown]).unwrap_err().problem.len() < A_LINE_OR_TWO);
}

#[test]
fn a_finding_quotes_only_the_start_of_a_line() {
    let long = "a".repeat(4000);
    let order = |services: String| {
        let line = format!("hosts: {services}\n");
        HostsOrder::on_host(line.as_bytes(), Dialect::New, |_| true)
    };
    let mut request = Request::default();
    request.pins.servers.push([127, 0, 0, 1].into());
    request.pins.domains.push(long.clone());
    let answer = Answer::default();
    let plan = Plan::new(&request, &Default::default(), &answer, Default::default());
    for finding in [
        order(long.clone()).finding(),
        order(format!("{long} dns")).finding(),
        order("files dns".into()).hosts_finding(format!("::1 {long} name").as_bytes(), "name"),
        plan.findings(&answer).pop(),
    ] {
        let message = finding.unwrap().message;
        assert!(message.len() < A_LINE_OR_TWO, "{message:.200}");
    }
    let mut config = NmConfig::default();
    config.read_main(Path::new("a"), &format!("[main]\nrc-manager={long}"));
    assert!(config.rc_manager.unwrap().value.len() < A_LINE_OR_TWO);
}

#[test]
fn only_so_many_of_resolveds_servers_are_kept() {
    let file = format!(
        "[Resolve]\nDNS={} ::1\n{}",
        "a".repeat(401),
        "DNS=::2 ::3\n".repeat(1000)
    );
    let servers = configured_servers([file.into_bytes()].into_iter());
    assert_eq!((servers.len(), servers[0].as_str()), (1024, "::1"));
}

#[test]
fn a_mark_that_no_link_could_hold_is_a_comment() {
    let link = |length| {
        Origin::read(format!("# resolvkeep: link {}\n", "%41".repeat(length)).as_bytes()).link
    };
    assert!(link(4095).is_some());
    assert!(link(4096).is_none());
}

#[test]
fn a_long_search_line_takes_a_long_list_of_ours() {
    let rules = Rules {
        search: (0..4096).map(|index| format!("d{index}")).collect(),
        ..Rules::default()
    };
    let file = format!("search D7.{}\n", " a".repeat(200_000));
    let pinned = text::pin(file.as_bytes(), &rules, &Memory::default());
    assert_eq!(text::as_glibc_reads(&pinned).1.len(), 204_096);
}
