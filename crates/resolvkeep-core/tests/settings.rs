use std::path::Path;

use resolvkeep_core::settings::{
    ConfigError, Mode, Settings, comment_out, parse_fragment, salvage_fragment,
};

fn load(text: impl AsRef<[u8]>) -> Result<Settings, ConfigError> {
    Settings::merge(parse_fragment(Path::new("a.toml"), text.as_ref())?)
}

#[test]
fn a_bom_and_crlf_are_fine() {
    let settings = load("\u{feff}# note\r\nmode = \"repair\"\r\n[node_ip]\r\n").unwrap();
    assert_eq!(settings.mode, Mode::Repair);
    assert!(settings.describe().contains("# a.toml:2"));
}

#[test]
fn upstreams_are_held_unless_that_is_turned_off() {
    assert!(load("").unwrap().hold_upstreams);
    assert!(!load("hold_upstreams = false").unwrap().hold_upstreams);
}

#[test]
fn an_error_names_the_file_the_line_and_the_key() {
    for (line, problem) in [
        (
            "nameserver = []",
            "unknown key `nameserver`; did you mean `nameservers`?",
        ),
        ("keep-rotate = true", "did you mean `keep_rotate`?"),
        ("vip = []", "did you mean `node_ip.vip`?"),
        ("node_ip.mode = 'auto'", "did you mean `mode`?"),
        ("mode = 'folow'", "mode: \"folow\" is not"),
        (
            "mode =\u{a0}'repair'",
            "mode: the line has a no-break space",
        ),
        ("mode = repair", "mode: string values must be quoted"),
        ("keep_rotate = 'yes'", "keep_rotate: expected true or false"),
        (
            "resolv_conf = 'here'",
            "resolv_conf: \"here\" is not the absolute path",
        ),
        ("nameservers = []", "nameservers: the list is empty"),
        ("nameservers = ['::1', '::2', '::3']", "more than two"),
        ("nameservers = ['::1', '0::1']", "listed twice"),
        ("nameservers = ['0.0.0.0']", "unspecified"),
        ("nameservers = ['::ffff:0.0.0.0']", "unspecified"),
        ("nameservers = ['ff02::fb']", "multicast"),
        ("nameservers = ['127.0.0.1:53']", "has a port"),
        ("nameservers = ['[::1]:53']", "has a port"),
        (
            "search = [\"a\\nnameserver ::2\"]",
            r#""a\nnameserver ::2" is not a domain"#,
        ),
        (
            "max_nameservers = 1\nnameservers = ['::1', '::2']",
            "no room for both `nameservers`",
        ),
        ("options = 'timeout'", "needs a whole number from 1 to 30"),
        ("options = 'timeout:0.5'", "needs a whole number"),
        ("options = 'timeout: 1'", "as in \"timeout:1\""),
        ("options = 'attempts:0'", "from 1 to 5"),
        ("options = 'ndots:16'", "from 0 to 15"),
        ("options = 'timeout=1'", "did you mean `timeout:N`?"),
        ("options = 'EDNS0'", "did you mean `edns0`?"),
        ("options = 'timeout:1 edns0'", "is not one option"),
        (
            "options = \"edns0\\nnameserver ::2\"",
            r#""edns0\nnameserver ::2" is not one option"#,
        ),
        ("options = ['timeout:1', 'timeout:2']", "contradict"),
        ("options = 'rotate'", "skip the local resolver"),
        ("options = 'no-reload'", "seeing any repair"),
        ("dispatch.timeout = 0", "above 0"),
    ] {
        let error = load(format!("# note\n{line}\n")).unwrap_err().to_string();
        assert!(
            error.starts_with("a.toml:2: ") && error.contains(problem),
            "{error}"
        );
    }
    assert!(
        !load("pullSecret: SECRET==")
            .unwrap_err()
            .to_string()
            .contains("SECRET")
    );
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn utf16_with_a_bom_reads_as_utf8_does() {
    let text = "\u{feff}# café\r\nmode = 'repair'\r\n";
    let with_a_typo = format!("{text}typo\r\n");
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(load(utf16(text, bytes_of)).unwrap().mode, Mode::Repair);

        let broken = utf16(&with_a_typo, bytes_of);
        assert_eq!(load(&broken).unwrap_err().place.0, "a.toml:3");
        let valid_lines = salvage_fragment(Path::new("a.toml"), &broken);
        assert_eq!(Settings::salvage(valid_lines).mode, Mode::Repair);
    }
}

#[test]
fn any_other_encoding_is_refused_with_its_line_and_the_cure() {
    for (bytes, place) in [
        (b"\nresolv_conf = '/caf\xe9'\n".to_vec(), "a.toml:2"),
        (utf16("mode = 'repair'\n", u16::to_le_bytes), "a.toml:1"),
        (utf16("# A note\n", u16::to_be_bytes), "a.toml:1"),
    ] {
        let error = load(&bytes).unwrap_err();
        assert_eq!(error.place.0, place);
        assert!(error.problem.ends_with("as UTF-8"), "{error}");
        assert!(salvage_fragment(Path::new("a.toml"), &bytes).is_empty());
    }
}

#[test]
fn commenting_out_keeps_a_bom_and_never_changes_the_encoding() {
    let text = "\u{feff}mode = 'repair'\r\n";
    let edit = |bytes: &[u8]| comment_out(bytes, &["mode"], "old: ");
    assert_eq!(
        edit(text.as_bytes()).unwrap(),
        "\u{feff}# old: mode = 'repair'\r\n".as_bytes()
    );
    assert_eq!(edit(&utf16(text, u16::to_le_bytes)), None);
}

#[test]
fn the_printed_settings_load_again() {
    let text = "resolv_conf = '/a \"b'\nnameservers = ['node-ip', '::1']\nmax_nameservers = 3\n\
                route_domains = '~C.test.'\n[node_ip]\nmachine_network = ['192.0.2.9/24']\n";
    let values = |settings: &Settings| -> Vec<String> {
        let described = settings.describe();
        described
            .lines()
            .filter_map(|line| Some(line.rsplit_once(" # ")?.0.into()))
            .collect()
    };
    let settings = load(text).unwrap();
    assert_eq!(
        values(&load(settings.describe()).unwrap()),
        values(&settings)
    );
    assert_eq!(settings.route_domains, ["c.test"]);
}

#[test]
fn an_appended_line_counts_whatever_stands_above_it() {
    for above in [
        "mode = 'follow'\nnode_ip.vip = '::2'\n",
        "[node_ip]\nvip = [\n  '::2', # ]\n]\n[dispatch]\ntimeout = 1\n",
        "['node_ip'] # note\r\n",
        "node_ip = { vip = '::2' }\n",
    ] {
        let appended = "mode = 'repair'\nnode_ip.vip = '::3'\ndispatch.timeout = 5\n";
        let settings = load(format!("{above}{appended}")).unwrap();
        assert_eq!(settings.to_toml(), load(appended).unwrap().to_toml());
    }
}

#[test]
fn a_table_that_is_not_ours_is_refused() {
    for (text, error) in [
        ("[other]\n# note\n", "a.toml:1: unknown key `other`"),
        (
            "[other]\n[node_ip]\nvip = []",
            "a.toml:1: unknown key `other`",
        ),
        (
            "[other]\nmode = 'auto'",
            "a.toml:2: unknown key `other.mode`",
        ),
        ("[[node_ip]]\nvip = []", "a.toml:1: unknown key `node_ip`"),
        ("[dispatch]\nvip = []", "did you mean `node_ip.vip`?"),
        ("[node_ip]\nvip = [\n'::1'\n", "unclosed array"),
    ] {
        let said = load(text).unwrap_err().to_string();
        assert!(said.contains(error), "{said}");
    }
}

#[test]
fn an_address_is_no_name_in_any_spelling() {
    use resolvkeep_core::settings::parse_host_name;
    let spellings = "192.0.2.5 192.0.2.5. 192.0.2.5:53 192.0.2.0/24 127.1 3221225989 0xC0000205 \
                     0300.0.2.5 ::1 [::1] [2001:db8::5]:53 fe80::1%eth0 ::ffff:192.0.2.5";
    for word in spellings.split(' ') {
        let error = parse_host_name(word).unwrap_err();
        assert!(error.ends_with("is an address, not a name"), "{error}");
    }
    for name in [
        "192.0.2.5.nip.io",
        "5.2.0.192.in-addr.arpa.",
        "0xygen",
        "cafe",
        "1a",
    ] {
        assert_eq!(parse_host_name(name).as_deref(), Ok(name));
    }
}
