use std::path::Path;

use resolvkeep_core::settings::{ConfigError, Mode, Settings, parse_fragment};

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
    assert!(load(b"\xff\xfem\0").unwrap_err().problem.contains("UTF-16"));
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
