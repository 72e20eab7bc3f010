//! Config keys: their defaults, and every form of value that they take.

use resolvkeep_lab::*;

const DEFAULTS: &[&str] = &[
    r#"resolv_conf = "/etc/resolv.conf""#,
    r#"nameservers = ["127.0.0.1"]"#,
    r#"mode = "auto""#,
    "search = []",
    "route_domains = []",
    "keep_rotate = false",
    "# max_nameservers is not set",
    "node_ip.machine_network = []",
    "node_ip.vip = []",
    "node_ip.hint = []",
    "# node_ip.install_config is not set",
    "# node_ip.network_config is not set",
    "dispatch.timeout = 600",
    "hold_upstreams = true",
    "ignore_warnings = []",
    "options = []",
    "must_resolve = []",
];

/// `config` shows these just as they are written.
const PLAIN_FORMS: &[&str] = &[
    r#"resolv_conf = "/run/other.conf""#,
    r#"nameservers = ["192.0.2.53", "2001:db8::53"]"#,
    r#"nameservers = ["node-ip", "::1"]"#,
    r#"mode = "auto""#,
    r#"mode = "follow""#,
    r#"mode = "repair""#,
    "search = []",
    r#"search = ["a-1.test", "_b"]"#,
    "route_domains = []",
    r#"route_domains = ["a.test", "."]"#,
    "keep_rotate = true",
    "keep_rotate = false",
    "max_nameservers = 2",
    "max_nameservers = 4294967295",
    "node_ip.machine_network = []",
    r#"node_ip.machine_network = ["192.0.2.0/24", "2001:db8::/64"]"#,
    "node_ip.vip = []",
    r#"node_ip.vip = ["192.0.2.5", "2001:db8::5"]"#,
    "node_ip.hint = []",
    r#"node_ip.hint = ["192.0.2.9", "2001:db8::9"]"#,
    r#"node_ip.install_config = "/run/install-config.yaml""#,
    r#"node_ip.network_config = "/run/network.yaml""#,
    "dispatch.timeout = 1",
    "dispatch.timeout = 4294967295",
    "max_nameservers = 1",
    "hold_upstreams = false",
    r#"ignore_warnings = ["no-reload", "server-ignored"]"#,
    r#"options = ["timeout:1", "edns0"]"#,
    r#"must_resolve = ["api-int.cluster.test", "registry"]"#,
];

/// What is written, and what it means.
const OTHER_FORMS: &[(&str, &str)] = &[
    (
        "resolv_conf = '/run//./other.conf'",
        r#"resolv_conf = "/run/other.conf""#,
    ),
    ("nameservers = 'node-ip'", r#"nameservers = ["node-ip"]"#),
    (
        "nameservers = [' ::ffff:192.0.2.53 ']",
        r#"nameservers = ["192.0.2.53"]"#,
    ),
    ("dispatch.timeout = '2m'", "dispatch.timeout = 120"),
    ("search = 'A.Test.'", r#"search = ["a.test"]"#),
    ("route_domains = '~a.test'", r#"route_domains = ["a.test"]"#),
    ("route_domains = ['~.']", r#"route_domains = ["."]"#),
    ("max_nameservers = 0x10", "max_nameservers = 16"),
    (
        "node_ip.machine_network = '192.0.2.9/24'",
        r#"node_ip.machine_network = ["192.0.2.0/24"]"#,
    ),
    (
        "[node_ip]\nvip = '192.0.2.5'",
        r#"node_ip.vip = ["192.0.2.5"]"#,
    ),
    (
        "node_ip = { hint = '192.0.2.9' }",
        r#"node_ip.hint = ["192.0.2.9"]"#,
    ),
    (
        "[node_ip]\n[dispatch]\ntimeout = 1_000",
        "dispatch.timeout = 1000",
    ),
    (
        "\u{feff}# From Windows\r\nmode = 'repair'\r\n",
        r#"mode = "repair""#,
    ),
];

#[track_caller]
fn config_shows(expected: &str) {
    let shown = sh("resolvkeep config");
    // Each line ends in a comment that says where the value came from.
    let mut settings = shown.lines().filter_map(|line| line.rsplit_once(" # "));
    assert!(
        settings.any(|(setting, _)| setting.trim() == expected),
        "no {expected} in\n{shown}"
    );
}

#[test]
fn each_key_keeps_its_default_and_its_forms() {
    scenario(|_| {
        for default in DEFAULTS {
            config_shows(default);
        }
        for form in PLAIN_FORMS {
            file::put("/etc/resolvkeep/config.toml", form);
            config_shows(form);
        }
        for (form, meaning) in OTHER_FORMS {
            file::put("/etc/resolvkeep/config.toml", form);
            config_shows(meaning);
        }
    });
}
